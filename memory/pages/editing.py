"""Turns the text that a person saved into a page's lines, each of which keeps what it rests on. Pure functions."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from memory.pages.merging import Clash, merge_lines
from memory.pages.types import CORRECTS, PageLine, split_lines, with_unix_newlines

_BULLET = re.compile(r"^[-*+]\s+")
_EVIDENCE = re.compile(r" \*\(.*\)\*$")
_LINK = re.compile(r"\[\[(?:[^\]|]*\|)?([^\]]*)\]\]")


@dataclass(frozen=True)
class Written:
    """A line that the person wrote, and the claim that it rewords, if any."""

    text: str
    replaces: PageLine | None
    said: str = ""
    """What it states, where the text has only part of that."""
    shown: tuple[str, ...] = ()
    """What it was copied from."""


def statement(text: str) -> str:
    """What a line says, without its bullet, links and evidence. Nothing for a heading or a bare link."""
    said = _EVIDENCE.sub("", _BULLET.sub("", text.strip()))
    return "" if said.startswith("#") or not re.search(r"\w", _LINK.sub("", said)) else _LINK.sub(r"\1", said)


def evidence_of(text: str) -> str:
    found = _EVIDENCE.search(text.rstrip())
    return found[0][3:-2] if found else ""


def fact_of(line: PageLine) -> str | None:
    """The id of what a claim states. A sentence of prose may join several facts, so it has none."""
    if line.key.startswith(CORRECTS):
        return line.key.removeprefix(CORRECTS)
    return line.derived_from[0] if line.derived_from and not (line.own or line.key) else None


def code_lines(texts: Sequence[str]) -> set[int]:
    """The places of the lines that Markdown takes for code."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().disable("inline").parse("\n".join(texts))
    return {at for one in tokens if one.type in ("fence", "code_block") and one.map for at in range(*one.map)}


def merged(base: str, edited: str, current: str) -> tuple[str, bool]:
    """The text to store, and whether the edit clashes with what has changed since it began from `base`."""
    base, edited = with_unix_newlines(base), with_unix_newlines(edited)
    if split_lines(current) in (split_lines(base), split_lines(edited)):
        return edited, False
    parts = merged_parts(base, edited, current)
    lines = [line for part in parts for line in ([part] if isinstance(part, str) else [*part.edited, *part.current])]
    return "".join(f"{line}\n" for line in lines), any(isinstance(part, Clash) for part in parts)


def merged_parts(base: str, edited: str, current: str) -> list[str | Clash]:
    return merge_lines(split_lines(base), split_lines(edited), split_lines(current))


def matched(lines: Sequence[PageLine], text: str) -> tuple[list[PageLine | Written], list[PageLine]]:
    """Returns each line of `text`, as the stored line if there is one, and the stored lines that are gone."""
    unused = defaultdict[str, deque[PageLine]](deque)
    for line in lines:
        unused[line.text].append(line)
    found = [unused[one].popleft() if unused[one] else one for one in split_lines(text)]
    gone = [line for same in unused.values() for line in same]
    claims = defaultdict[str, list[PageLine]](list)
    for line in gone:
        if fact_of(line) and evidence_of(line.text):
            claims[evidence_of(line.text)].append(line)

    def written(new: str) -> Written:
        """Its evidence tells which claim a line rewords. Any other line is a new statement, however alike."""
        same_evidence = claims[evidence_of(new)]
        old = max(same_evidence, key=lambda line: fuzz.ratio(statement(line.text), statement(new)), default=None)
        if old:
            same_evidence.remove(old)
        return Written(new, old)

    return [written(one) if isinstance(one, str) else one for one in found], gone
