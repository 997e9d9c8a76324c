"""Finds the words of a text that speak of time, by taking the longest rule that matches at each position."""

import heapq
import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from memory.text.time.parts import Frequency, Parts

WORKING_DAYS = (0, 1, 2, 3, 4)
WEEKEND = (5, 6)
DOUBTFUL = Parts(doubtful=True)


class MatchKind(Enum):
    STRONG = auto()
    WEAK = auto()  # Words like "sat" or "Christmas" are a time only beside another match or the request itself.
    NUMBER = auto()  # A bare number may be the hour.
    DATE_ORDER = auto()  # A date like "4/5" is read month first, and swapped later if the region puts the day first.
    HINT = auto()  # A word like "dinner" hints at the time, but stays in the reminder's text.
    DURATION = auto()  # "for five days"
    STARTING = auto()  # These three are markers, which give a role to the matches after them.
    UNTIL = auto()
    EXCEPT = auto()


PartsBuilder = Callable[[re.Match[str]], Parts | None]


class GrammarRule(NamedTuple):
    pattern: str
    build: PartsBuilder
    kind: MatchKind


class RuleMatch(NamedTuple):
    start: int
    end: int
    parts: Parts
    kind: MatchKind


def rule(pattern: str, meaning: PartsBuilder | Parts, kind: MatchKind = MatchKind.STRONG) -> GrammarRule:
    build = (lambda _: meaning) if isinstance(meaning, Parts) else meaning
    return GrammarRule(pattern, build, kind)


def either(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


def find_matches(plain: str, rules: Sequence[GrammarRule], begin: int, end: int) -> Iterator[RuleMatch]:
    """Yields matches that do not overlap, from left to right. Of two equally long ones, the earlier rule's wins.

    Each rule runs through the text once, so the time taken is linear.
    """
    queue: list[tuple[int, int, int, re.Match[str]]] = []

    def queue_next_match(index: int, start: int) -> None:
        if found := _compiled(rules[index].pattern).search(plain, start, end):
            heapq.heappush(queue, (found.start(), -found.end(), index, found))

    for index in range(len(rules)):
        queue_next_match(index, begin)
    position = 0
    while queue:
        start, _, index, found = heapq.heappop(queue)
        if start >= position and (parts := rules[index].build(found)) is not None:
            position = found.end()
            yield RuleMatch(start, position, parts, rules[index].kind)
        queue_next_match(index, max(position, start + 1))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern on first use, since compiling all the rules would slow Kith's start."""
    return re.compile(pattern, re.ASCII)


_SECONDS = {"second": 1, "minute": 60, "hour": 3600}
_DAYS = {"day": 1, "week": 7, "fortnight": 14}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def duration(amounts: Sequence[tuple[float, str]], sign: int = 1) -> Parts:
    """Adds up amounts such as [(1, "hour"), (30, "minute")]. An inexact length, such as half a month, is doubtful."""
    seconds, days, months = (
        sum(amount * table.get(unit, 0) for amount, unit in amounts) for table in (_SECONDS, _DAYS, _MONTHS)
    )
    if months % 1 or (days % 1 and days > 3):
        return DOUBTFUL
    seconds += days % 1 * 86400
    return Parts(
        plus_months=sign * int(months) or None,
        plus_days=sign * int(days) or None,
        plus_seconds=sign * round(seconds) if seconds or not (days or months) else None,
    )


def every(span: Parts) -> Parts:
    """Returns a repeat whose interval is the given duration."""
    seconds, days, months = span.plus_seconds or 0, span.plus_days or 0, span.plus_months or 0
    if span.doubtful or (months and (days or seconds)):
        return DOUBTFUL
    choices: list[tuple[Frequency, float]]
    if months:
        choices = [("YEARLY", months / 12), ("MONTHLY", months)]
    elif days and not seconds:
        choices = [("WEEKLY", days / 7), ("DAILY", days)]
    else:
        choices = [("HOURLY", days * 24 + seconds / 3600), ("MINUTELY", days * 1440 + seconds / 60)]
    # A repeat that is faster than once a minute gets an interval of 0, which is refused.
    frequency, interval = next((choice for choice in choices if choice[1] % 1 == 0), ("MINUTELY", 0))
    return Parts(frequency=frequency, interval=None if interval == 1 else int(interval))


def weekday_range(first: int, last: int) -> tuple[int, ...]:
    return tuple((first + step) % 7 for step in range((last - first) % 7 + 1))
