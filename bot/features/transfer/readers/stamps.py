"""Finds the date and time that start a line of a WhatsApp export, by their shape and in any digits."""

import re
from dataclasses import dataclass

from bot.features.transfer.readers.day_periods import StampWords
from bot.features.transfer.readers.written_dates import WrittenDate

DIRECTION_MARKS = "\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufeff"

_MARKS = f"[{DIRECTION_MARKS}]*"
_DASH = rf"\s{_MARKS}[-–—]{_MARKS}\s"
_COLON = rf"[:：]{_MARKS}\s"
_FILLER = rf"(?:(?!{_DASH})[^\d\[\]:：\n])"
_DATE = (
    r"(?P<first>\d{1,4})(?P<separator>[^\d\[\]:：,]{1,4})(?P<second>\d\d?)[^\d\[\]:：,]{1,4}(?P<third>\d{1,4})(?!\d)"
)
# Some languages write words between the parts of a time, as in "18 h 04".
_IN_TIME = rf"{_MARKS}(?:[:：.٫]|\s?[^\W\d]{_FILLER}{{0,10}}){_MARKS}"
_TIME = rf"(?P<hour>\d\d?){_IN_TIME}(?P<minute>\d\d|(?<=:)\d)(?:{_IN_TIME}(?P<seconds>\d\d|(?<=:)\d))?(?!\d)"
_JOINT = rf"(?P<joint>(?![./-]\d)(?:{_FILLER}{{1,30}}|{_DASH}))"
_STAMPS = [
    re.compile(
        rf"{_MARKS}(?P<bracket>\[)?(?P<before>{_FILLER}{{0,24}}){one}{_JOINT}{other}(?P<after>{_FILLER}{{0,30}}?)"
        rf"(?(bracket)\]{_MARKS}\s|(?:(?P<dash>{_DASH})|{_COLON}))"
    )
    for one, other in [(_DATE, _TIME), (_TIME, _DATE)]
]
_WITHOUT_MARKS = dict.fromkeys(map(ord, DIRECTION_MARKS))


@dataclass(frozen=True)
class Stamp:
    layout: tuple[str, str]  # This is how it ends and what separates its date's numbers. A file has one layout.
    date: WrittenDate
    time: tuple[int, int, int]
    words: StampWords
    length: int

    @property
    def is_from_an_iphone(self) -> bool:
        return self.layout[0] != "-"


def stamp_of(line: str) -> Stamp | None:
    found = next(filter(None, (pattern.match(line) for pattern in _STAMPS)), None)
    if found is None:
        return None
    before, joint, after, separator = (_tidied(found[name]) for name in ("before", "joint", "after", "separator"))
    return Stamp(
        ("]" if found["bracket"] else "-" if found["dash"] else ":", separator),
        WrittenDate(found.group("first", "second", "third"), separator, before),
        (int(found["hour"]), int(found["minute"]), int(found["seconds"] or 0)),
        (before, joint, after),
        found.end(),
    )


def without_marks(text: str) -> str:
    return text.translate(_WITHOUT_MARKS)


def _tidied(text: str) -> str:
    return " ".join(without_marks(text).split())
