"""What a reader gives, and the limits that it keeps."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from math import inf

from bot.infra.typography.runs import VisibleText

Piece = tuple[str, str, str]
"""A unit ("page", "slide", "sheet", "section", "attachment", "member" or ""), which one it is, and its text.

In a file that is inside another, the first two name each level, outermost first, with `LEVEL` between them.
"""

ReadInnerFile = Callable[[str, bytes], list[Piece]]
"""Reads an attachment or a zip's member from its name and content. Raises `ParseFailed`."""

LEFT_OUT = "left_out"
LEVEL = "\0"
_FILE_NAME = re.compile(r"\S+\.(?:png|jpe?g|gif|bmp|svg|webp|emf|wmf)", re.IGNORECASE)
MOST_FILES = 500  # The wording of `too_many_files` states this.


def left_out(what: str, which: str = "") -> Piece:
    """Notes that something was not read. `what` names a `left_out_` entry under [documents] in wording.toml."""
    return LEFT_OUT, what, which


NO_OCR = left_out("no_ocr")


def omissions_of(visible: VisibleText) -> list[Piece]:
    return [left_out(what) for what in sorted(visible.omitted)]


def picture(description: str | None) -> str:
    """Returns what stands for a picture with this alternative text. Some programs put the file's name there."""
    words = " ".join((description or "").split())
    return f" [Picture: {words}] " if words and not _FILE_NAME.fullmatch(words) else ""


def inside(unit: str, name: str, pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Gives the pieces of an inner file as those of the file that holds it."""
    for inner, which, text in pieces:
        if inner == LEFT_OUT:
            yield inner, which, text
        elif inner:
            yield f"{unit}{LEVEL}{inner}", f"{name}{LEVEL}{which}", text
        else:
            yield unit, name, text


class ParseFailed(Exception):
    """A file cannot be read. `cause` names an entry under [documents] in wording.toml."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


@dataclass
class ReadingLimits:
    """A file shares these limits with the files inside it."""

    pages: int
    unpacked_bytes: int
    seconds: float = inf
    whole: bool = True
    """This is False for what was fetched from the web, of which only the main text is wanted."""
    files: int = MOST_FILES
    _started: float = field(default_factory=time.monotonic)

    @property
    def has_time_for_ocr(self) -> bool:
        return time.monotonic() - self._started < self.seconds * 0.7

    def unpack(self, size: int) -> None:
        self.unpacked_bytes -= size
        if self.unpacked_bytes < 0:
            raise ParseFailed("too_large_unpacked")

    def count_files(self, count: int) -> None:
        self.files -= count
        if self.files < 0:
            raise ParseFailed("too_many_files")
