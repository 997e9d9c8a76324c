"""Joins runs of formatted text into plain text that means the same."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal, NamedTuple

Position = Literal["baseline", "raised", "lowered"]

STRUCK_MARK = "[struck-out text]"  # A bare "[struck out]" would seem to describe the words after it.
FRACTION_SLASH = "\u2044"  # With an ordinary slash, 3/4 would also be read as a date.

_PLAIN_DIGITS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_BUILT_FRACTION = re.compile(r"\^(?:(\d+)[/⁄∕]|\((\d+)[/⁄∕]\))([₀-₉]+)|\^(\d+)_\([/⁄∕](\d+)\)")
_FRACTION = re.compile(rf"\d+{FRACTION_SLASH}")
_LOWERED_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ONE_TERM = re.compile(r"\d+|\S")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_LONGEST_SCRIPT = 20  # A longer run is small print, which some people set as raised text.


class TextStyle(NamedTuple):
    struck: bool = False
    hidden: bool = False
    position: Position = "baseline"
    deleted: bool = False  # This is a tracked deletion.

    @property
    def is_read(self) -> bool:
        return not (self.struck or self.hidden or self.deleted)


PLAIN = TextStyle()
StyledRun = tuple[str, TextStyle]


class VisibleText:
    """Reads the runs of one file. `omitted` gains "struck" or "hidden" when such text is left out.

    Struck-out words are never kept, since a passage, an excerpt or a sentence may be cut from any text. A mark takes
    their place, so that what led up to them is not read as leading up to what follows.
    """

    def __init__(self) -> None:
        self.omitted: set[str] = set()

    def keeps(self, text: str, style: TextStyle) -> bool:
        if not style.is_read and text.strip():
            self.omitted.add("hidden" if style.hidden else "struck")
        return style.is_read

    def join(self, runs: Iterable[StyledRun]) -> str:
        groups = groupby(self._kept(runs), lambda run: run[1])
        texts = [("".join(text for text, _ in group), position) for position, group in groups]
        joined = "".join(
            positioned(text, position, texts[at - 1][0] if at else "", texts[at + 1][0] if at + 1 < len(texts) else "")
            for at, (text, position) in enumerate(texts)
        )
        return with_fractions(joined)

    def _kept(self, runs: Iterable[StyledRun]) -> Iterator[tuple[str, Position]]:
        """An omitted phrase leaves one space, so that the 2 and the 5 on either side of it do not become 25."""
        last, follows_gap, is_marked = "", False, False
        for text, style in _whole_strikes(runs):
            position = style.position
            if is_kept := self.keeps(text, style):
                text = apart_from(last, text)
                is_marked = is_marked and not text.strip(" ")
            elif _is_marked(style) and text.strip() and not is_marked:
                text, position = re.sub(r"(?s)\S(?:.*\S)?", STRUCK_MARK, text), "baseline"
                is_marked = not text.endswith("\n")
            else:
                text = "\n" if "\n" in text else " " * any(map(str.isspace, text))
            if last.isspace() and (follows_gap or not is_kept):
                text = text.lstrip(" ")
            follows_gap = not is_kept or (follows_gap and not text)
            if text:
                last = text[-1]
                yield text, position


def _is_marked(style: TextStyle) -> bool:
    return style.struck and not (style.hidden or style.deleted)


def _whole_strikes(runs: Iterable[StyledRun]) -> Iterator[StyledRun]:
    """Makes one run of the struck-out runs that follow each other."""
    for is_struck, group in groupby(runs, lambda run: _is_marked(run[1])):
        parts = list(group)
        yield from [("".join(text for text, _ in parts), TextStyle(struck=True))] if is_struck else parts


def apart_from(before: str, text: str) -> str:
    """Puts a space before a fraction that follows a digit, so that one and a half does not become eleven halves."""
    return f" {text}" if before[-1:].isdigit() and _FRACTION.match(text) else text


def with_fractions(text: str) -> str:
    """Rewrites as a fraction what `positioned` made of a raised number, a slash and a lowered number."""

    def fraction(found: re.Match[str]) -> str:
        written = FRACTION_SLASH.join(filter(None, found.groups())).translate(_PLAIN_DIGITS)
        return apart_from(text[found.start() - 1 : found.start()], written)

    return _BUILT_FRACTION.sub(fraction, text)


def positioned(text: str, position: Position, before: str, after: str) -> str:
    """Writes raised text as 10^4 and lowered text as H₂O or x_i.

    Raised characters are not used, since Unicode has such forms for only a few of the signs that can be raised.
    """
    core = text.strip()
    if position == "baseline" or core == STRUCK_MARK or not any(map(str.isalnum, core)) or len(core) > _LONGEST_SCRIPT:
        return text
    if position == "raised" and ((core.isalpha() and len(core) > 1) or core.startswith("[")):
        return text  # This is an ending such as that of "1st", or a note mark that its brackets set apart.
    if position == "lowered" and core.isascii() and core.isdigit() and not before[-1:].isdigit():
        return text.translate(_LOWERED_DIGITS)
    is_followed = text[-1:].isalnum() and after[:1].isalnum()
    written = f"({core})" if is_followed else grouped(core)
    return text.replace(core, f"{'^' if position == 'raised' else '_'}{written}")


def grouped(text: str) -> str:
    """Puts brackets around a text unless it is one number or one sign, or has them already."""
    return text if _ONE_TERM.fullmatch(text) or _BRACKETED.fullmatch(text) else f"({text})"
