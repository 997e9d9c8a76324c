"""Reads the stretch of time that a listing, a skip or an event covers."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import islice

from dateutil.relativedelta import relativedelta

from bot.timeparse.extraction import parse_time_only
from bot.timeparse.resolver import matching_days
from bot.timeparse.schedule import DAY
from memory.text.time.parts import AHEAD, DATE, SHIFT, TIME, Parts

YEARS_AWAY = 100  # A day further from today is a slip, and a series would take long to reach it.

_COUNTED = re.compile(r"(?i)(?:(?:for|in|over) )?(?:the )?(?:(next|coming)|last|past) (?=\w+ \w)|过去|最近")
_TO = re.compile(r"(?i) (?:to|until|till|through) |(?<!\d{4})(?<!\d{4}-\d\d)\s?[-–—]\s?|[到至]")
_BARE_DAY = re.compile(r"(?i)(?:from )?(\d\d?)(?:st|nd|rd|th|[日号])?")
_LONGEST = 200


def read_period(words: str, now: datetime, *, region: str | None = None) -> tuple[datetime, datetime] | None:
    """Returns the start and the exclusive end of "next week", "next 14 days", "12 to 14 April" or the like."""
    words = re.sub(r"'s\b", "", words).strip()
    try:
        days = read_range(words, now, region) or _counted_days(words, now, region)
        if days is None:
            parts = parse_time_only(words, now, region)
            if parts is None or parts.doubtful:
                return None
            if parts.has(*SHIFT) and not parts.has(*DATE):
                return now, now + duration(parts)
            days = _named_days(parts.replace(weekdays=(5, 6)) if re.search("weekend|周末", words) else parts, now)
        is_near = days and all(abs(day.year - now.year) <= YEARS_AWAY for day in days)
        return (_midnight(days[0], now), _midnight(days[1] + DAY, now)) if days and is_near else None
    except (ValueError, OverflowError):
        return None


def read_range(words: str, now: datetime, region: str | None) -> tuple[date, date] | None:
    """Returns the first and the last day of "Friday to Sunday" or the like. One that has begun starts in the past."""
    for first, last in sides_of_range(words, now, region):
        if first.has(*DATE) and last.has(*DATE) and not (first.has(*TIME, "frequency") or last.has(*TIME)):
            is_dated = last.has("month", *AHEAD)
            # "1 to 31 March", said in March, is this March.
            ends = _consecutive_days(last, now.date()) if is_dated else []
            since = ends[0] - relativedelta(months=11) if ends and first.month else now.date()
            starts = _consecutive_days(first, since if not first.has(*AHEAD) else now.date())
            ends = ends or (_consecutive_days(last, starts[0]) if starts else [])
            if starts and ends and starts[0] <= ends[-1]:
                return starts[0], ends[-1]
    return None


def sides_of_range(words: str, now: datetime, region: str | None) -> Iterator[tuple[Parts, Parts]]:
    """Yields each way to read the words as one time, then "to" or a dash, and then another."""
    for separator in _TO.finditer(words if len(words) <= _LONGEST else ""):
        texts = words[: separator.start()].strip(), words[separator.end() :].strip()
        first, last = (parse_time_only(text, now, region) for text in texts)
        first, last = _with_month(texts[0], first, last), _with_month(texts[1], last, first)
        if first and last and not (first.has("doubtful", "until") or last.has("doubtful", "frequency", "until")):
            yield first, last


def duration(length: Parts) -> relativedelta:
    return relativedelta(months=length.plus_months or 0, days=length.plus_days or 0, seconds=length.plus_seconds or 0)


def _with_month(text: str, side: Parts | None, other: Parts | None) -> Parts | None:
    """In "12 to 14 April", the 12 is a day of April."""
    bare = _BARE_DAY.fullmatch(text)
    if bare and other and other.month and other.days and not other.has(*TIME):
        return Parts(year=other.year, month=other.month, days=(int(bare[1]),))
    return side


def _counted_days(words: str, now: datetime, region: str | None) -> tuple[date, date] | None:
    """Both "the next 14 days" and "the last 14 days" count today as one of them."""
    opening = _COUNTED.match(words)
    parts = parse_time_only(words[opening.end() :], now, region) if opening else None
    if not (opening and parts and parts.stated_fields().keys() <= {"plus_days", "plus_months"}):
        return None
    today, length = now.date(), duration(parts)
    if today + length <= today:
        return None
    return (today, today + length - DAY) if opening[1] else (today - length + DAY, today)


def _named_days(parts: Parts, now: datetime) -> tuple[date, date] | None:
    first = _consecutive_days(parts, now.date()) if parts.has(*DATE) else [now.date()]
    last = _consecutive_days(parts.until, now.date()) if parts.until else first
    return (first[0], last[-1]) if first and last and parts.has(*DATE, "until") else None


def _consecutive_days(parts: Parts, today: date) -> list[date]:
    """Returns the first unbroken run of days that fit `parts`."""
    days = list(islice(matching_days(parts, today), 366))
    return [day for index, day in enumerate(days) if day == days[0] + index * DAY]


def _midnight(day: date, now: datetime) -> datetime:
    return datetime.combine(day, time(), now.tzinfo)
