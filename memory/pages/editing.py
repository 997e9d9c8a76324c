"""Carries a person's edit of a file over to the page, which may have moved on since the file was written."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from rapidfuzz import fuzz

from memory.pages.types import PageLine

_EVIDENCE = re.compile(r" \*\(.*\)\*$")
_LINK = re.compile(r"\[\[(?:[^\]|]*\|)?([^\]]*)\]\]")


@dataclass(frozen=True)
class Written:
    """A line that the person wrote, and the one that it rewords, if any."""

    text: str
    replaces: PageLine | None


def statement(text: str) -> str:
    """What a line says, without its bullet, links and evidence. Nothing for a heading or a bare link."""
    said = _EVIDENCE.sub("", text.strip().lstrip("-*+ "))
    return "" if said.startswith("#") or not re.search(r"\w", _LINK.sub("", said)) else _LINK.sub(r"\1", said)


def evidence_of(text: str) -> str:
    found = _EVIDENCE.search(text)
    return found[0][3:-2] if found else ""


def merged(lines: Sequence[PageLine], base: str, edited: str, own: Callable[[Written], PageLine]) -> list[PageLine]:
    """Only the difference between `base` and `edited` is applied, so an old file brings back no old line."""
    result = list(lines)
    before, after = base.splitlines(), [line.rstrip() for line in edited.splitlines()]

    def place_of(text: str) -> int | None:
        return next((place for place, line in enumerate(result) if line.text == text and text), None)

    for change, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if change == "equal":
            continue
        gone = [result.pop(place) for text in before[start:end] if (place := place_of(text)) is not None]
        above = [(back, place_of(text)) for back, text in enumerate(reversed(after[:new_start]))]
        at = next((min(place + 1 + back, len(result)) for back, place in above if place is not None), 0)
        for text in after[new_start:new_end]:
            if text in before and (known := [line for line in lines if line.text == text]):  # it was only moved
                result.insert(at, known[0])
            elif text and (text in before or place_of(text) is not None):
                continue
            else:
                # Its evidence tells which claim a line rewords. Any other line is a new statement, however alike.
                same_evidence = [line for line in gone if evidence_of(line.text) == evidence_of(text) != ""]
                old = max(same_evidence, key=lambda line: _likeness(line, text), default=None)
                gone = [line for line in gone if line is not old]
                result.insert(at, own(Written(_EVIDENCE.sub("", text) if old else text, old)))
            at += 1
    return result


def _likeness(line: PageLine, text: str) -> float:
    return fuzz.ratio(statement(line.text), statement(text))
