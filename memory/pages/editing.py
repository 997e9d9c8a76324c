"""Turns the text that a person saved into a page's lines, each of which keeps its sources. All functions are pure."""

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
    """The whole statement, if `text` holds only part of it."""
    shown: tuple[str, ...] = ()
    """The ids of the sources that the line was copied from."""


def statement(text: str) -> str:
    """Returns what a line says, without its bullet, links and evidence. A heading or a bare link says nothing."""
    content = _EVIDENCE.sub("", _BULLET.sub("", text.strip()))
    return "" if content.startswith("#") or not re.search(r"\w", _LINK.sub("", content)) else _LINK.sub(r"\1", content)


def evidence_of(text: str) -> str:
    found = _EVIDENCE.search(text.rstrip())
    return found[0][3:-2] if found else ""


def fact_of(line: PageLine) -> str | None:
    """Returns the id of the fact that a line states. A sentence of prose may join several facts, so it gives None."""
    if line.key.startswith(CORRECTS):
        return line.key.removeprefix(CORRECTS)
    return line.derived_from[0] if line.derived_from and not (line.own or line.key) else None


def code_lines(texts: Sequence[str]) -> set[int]:
    """Returns the positions of the lines that Markdown takes for code."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().disable("inline").parse("\n".join(texts))
    return {at for token in tokens if token.type in ("fence", "code_block") and token.map for at in range(*token.map)}


def merged(base: str, edited: str, current: str) -> tuple[str, bool]:
    """Returns the text to store, and whether the edit clashes with what has changed since it began from `base`."""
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
    found = [unused[line].popleft() if unused[line] else line for line in split_lines(text)]
    gone = [line for same in unused.values() for line in same]
    claims = defaultdict[str, list[PageLine]](list)
    for line in gone:
        if fact_of(line) and evidence_of(line.text):
            claims[evidence_of(line.text)].append(line)

    def written(new: str) -> Written:
        """A line's evidence tells which claim it rewords. Any other line is a new statement, however alike."""
        same_evidence = claims[evidence_of(new)]
        old = max(same_evidence, key=lambda line: fuzz.ratio(statement(line.text), statement(new)), default=None)
        if old:
            same_evidence.remove(old)
        return Written(new, old)

    return [written(line) if isinstance(line, str) else line for line in found], gone
