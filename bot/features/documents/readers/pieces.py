"""What a reader gives, and the limits that it keeps."""

import time
from dataclasses import dataclass, field
from math import inf

Piece = tuple[str, str, str]
"""A unit ("page", "slide", "sheet", "section", "attachment" or ""), which one it is, and its text."""

LEFT_OUT = "left_out"


def left_out(what: str, which: str = "") -> Piece:
    """Notes that something was not read. `what` names a `left_out_` entry under [documents] in wording.toml."""
    return LEFT_OUT, what, which


NO_OCR = left_out("no_ocr")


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
    _started: float = field(default_factory=time.monotonic)

    @property
    def has_time_for_ocr(self) -> bool:
        return time.monotonic() - self._started < self.seconds * 0.7

    def unpack(self, size: int) -> None:
        self.unpacked_bytes -= size
        if self.unpacked_bytes < 0:
            raise ParseFailed("too_large_unpacked")
