"""The one rule for who may change a shared thing."""

from enum import Enum, auto


class Verdict(Enum):
    ALLOWED = auto()
    NEEDS_APPROVAL = auto()  # The maker or an admin has to agree.
    ADMINS_ONLY = auto()
    LOCKED = auto()


def decide(*, is_admin: bool, is_maker: bool, is_moderated: bool, is_locked: bool, shapes_kith: bool) -> Verdict:
    """Decides for a member of the thing's room."""
    if is_admin:
        return Verdict.ALLOWED
    if is_locked:
        return Verdict.LOCKED
    if not is_moderated:
        return Verdict.ALLOWED
    if shapes_kith:
        return Verdict.ADMINS_ONLY
    return Verdict.ALLOWED if is_maker else Verdict.NEEDS_APPROVAL
