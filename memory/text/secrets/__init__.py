"""Finds passwords, keys and card numbers. Where a person can be asked, they decide about each."""

from collections.abc import Collection, Sequence

from memory.text.secrets.found import MARK, FoundSecret
from memory.text.secrets.labelled import labelled
from memory.text.secrets.naming import is_only_a_mark
from memory.text.secrets.shapes import password_shaped, unmistakable

__all__ = ["MARK", "FoundSecret", "certain_secrets", "find_secrets", "holds_secret", "masked", "redact"]


def find_secrets(text: str) -> list[FoundSecret]:
    """Returns all that may be a credential, in order and without overlaps."""
    return _joined(text, [*unmistakable(text), *labelled(text), *password_shaped(text)])


def certain_secrets(text: str, cleared: Collection[str] = ()) -> list[FoundSecret]:
    """Returns the secrets that cannot be ordinary words, except values that a person has `cleared` as no secret."""
    certain = _joined(text, [*unmistakable(text), *(secret for secret in labelled(text) if secret.is_certain)])
    return [secret for secret in certain if not any(secret.value in value for value in cleared)]


def masked(text: str, found: Sequence[FoundSecret]) -> str:
    """Returns the text with a mark in the place of each secret."""
    starts, ends = [0, *(secret.end for secret in found)], [*(secret.start for secret in found), len(text)]
    return MARK.join(text[start:end] for start, end in zip(starts, ends, strict=True))


def redact(text: str, cleared: Collection[str] = ()) -> str:
    """Mask the certain secrets in a text about which nobody can be asked. The log does this to all that it stores."""
    return masked(text, certain_secrets(text, cleared))


def holds_secret(text: str, cleared: Collection[str] = ()) -> bool:
    """Whether a text cannot be a fact: it has a secret in it, or it says nothing but where one stood."""
    return bool(certain_secrets(text, cleared)) or is_only_a_mark(text)


def _joined(text: str, found: list[FoundSecret]) -> list[FoundSecret]:
    """Finds that overlap become one, so that no part of either is left."""
    kept: list[FoundSecret] = []
    for secret in sorted(found, key=lambda secret: (secret.start, -secret.end, not secret.is_certain)):
        if not kept or secret.start >= kept[-1].end:
            kept.append(secret)
        elif secret.end > (last := kept[-1]).end:
            kept[-1] = FoundSecret(last.start, text[last.start : secret.end], last.is_certain and secret.is_certain)
    return kept
