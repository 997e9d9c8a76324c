"""The one rule for who may change a shared thing."""

from enum import Enum, auto


class Ruling(Enum):
    ALLOWED = auto()
    NEEDS_APPROVAL = auto()  # The maker or an admin has to agree.
    ADMINS_ONLY = auto()
    LOCKED = auto()


def decide(*, is_admin: bool, is_maker: bool, is_moderated: bool, is_locked: bool, shapes_kith: bool) -> Ruling:
    """Decides for a member of the thing's room."""
    if is_admin:
        return Ruling.ALLOWED
    if is_locked:
        return Ruling.LOCKED
    if not is_moderated:
        return Ruling.ALLOWED
    if shapes_kith:
        return Ruling.ADMINS_ONLY
    return Ruling.ALLOWED if is_maker else Ruling.NEEDS_APPROVAL
