"""Finds passwords, keys and card numbers. Where a person can be asked, they decide about each."""

from collections.abc import Collection, Sequence

from memory.text.secrets.found import MARK, FoundSecret
from memory.text.secrets.labelled import labelled
from memory.text.secrets.naming import is_only_a_mark
from memory.text.secrets.shapes import password_shaped, unmistakable

__all__ = ["MARK", "FoundSecret", "certain_secrets", "find_secrets", "holds_secret", "masked", "redact"]


def find_secrets(text: str) -> list[FoundSecret]:
    """All that may be a credential, in order and without overlaps."""
    return _joined(text, [*unmistakable(text), *labelled(text), *password_shaped(text)])


def certain_secrets(text: str, cleared: Collection[str] = ()) -> list[FoundSecret]:
    """Those that cannot be ordinary words, less the values that a person has `cleared` as no secret."""
    certain = _joined(text, [*unmistakable(text), *(each for each in labelled(text) if each.is_certain)])
    return [each for each in certain if not any(each.value in value for value in cleared)]


def masked(text: str, found: Sequence[FoundSecret]) -> str:
    """The text with a mark in the place of each of these."""
    starts, ends = [0, *(each.end for each in found)], [*(each.start for each in found), len(text)]
    return MARK.join(text[start:end] for start, end in zip(starts, ends, strict=True))


def redact(text: str, cleared: Collection[str] = ()) -> str:
    """For text about which nobody can be asked. The log does this to all that it stores."""
    return masked(text, certain_secrets(text, cleared))


def holds_secret(text: str, cleared: Collection[str] = ()) -> bool:
    """Whether a text cannot be a fact: it has a secret in it, or it says nothing but where one stood."""
    return bool(certain_secrets(text, cleared)) or is_only_a_mark(text)


def _joined(text: str, found: list[FoundSecret]) -> list[FoundSecret]:
    """Finds that overlap become one, so that no part of either is left."""
    kept: list[FoundSecret] = []
    for each in sorted(found, key=lambda one: (one.start, -one.end, not one.is_certain)):
        if not kept or each.start >= kept[-1].end:
            kept.append(each)
        elif each.end > (last := kept[-1]).end:
            kept[-1] = FoundSecret(last.start, text[last.start : each.end], last.is_certain and each.is_certain)
    return kept
