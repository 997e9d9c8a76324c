"""Judges from their names and their texts whether one file is a new version of another."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from rapidfuzz import fuzz

from memory.documents import Part, Saved
from memory.documents.differences import overlap
from memory.text.normalization import fold, plain

Likeness = Literal["same", "unclear", "other"]

_VERSION_MARKS = re.compile(
    r"\b(?:v|ver|version|rev|revision|draft) ?\d+(?:\.\d+)*[a-z]?\b|\(\d{1,2}\)|第?[\d一二三四五]+版"
    r"|\b(?:final|draft|copy|of|new|latest|updated|revised|edited|clean)\d?\b|最终版?|修订版?|终稿|副本|新版"
)
_VERSION_NUMBER = re.compile(r"(?:v|ver|version|rev|revision)[ _-]?(\d+(?:\.\d+)*)|第(\d+)版")
_SHARED_IF_SAME_NAME, _SHARED_IF_OTHER_NAME = 0.3, 0.6  # These are shares of the two texts' terms.


def base_name(title: str) -> str:
    """Turns "Spec v2 FINAL.docx" into "spec". A date stays, since March's invoice is no version of February's."""
    name = re.sub(r"[_-]+", " ", re.sub(r"\.\w{1,8}$", "", fold(title)))
    return plain(_VERSION_MARKS.sub(" ", re.sub(r"(?<=[^\W\d])(v\d)", r" \1", name))) or plain(name)


def _version_number(title: str) -> tuple[int, ...]:
    found = _VERSION_NUMBER.search(fold(title))
    return tuple(map(int, (found[1] or found[2]).split("."))) if found else ()


def likeness(old_title: str, old: Sequence[Part], new_title: str, new: Sequence[Part]) -> Likeness:
    """Returns "same" only for the same name or a higher version number, as "Invoice (1)" may be a new invoice."""
    shared = overlap(old, new)
    if base_name(old_title) == base_name(new_title):
        is_stated = fold(old_title) == fold(new_title) or _version_number(new_title) > _version_number(old_title)
        return "same" if is_stated and shared >= _SHARED_IF_SAME_NAME else "unclear"
    return "unclear" if shared >= _SHARED_IF_OTHER_NAME else "other"


def best_candidates(new: Saved, others: Sequence[Saved], limit: int) -> list[Saved]:
    """Returns those worth comparing in full. Namesakes are first, and among them the sender's own."""

    def rank(other: Saved) -> tuple[bool, float, datetime]:
        is_namesake = base_name(other.title) == base_name(new.title)
        similarity = fuzz.token_set_ratio(*(f"{saved.title} {saved.outline.summary}" for saved in (new, other)))
        return is_namesake, other.person == new.person if is_namesake else similarity, other.changed_at

    return sorted(others, key=rank, reverse=True)[:limit]
