"""Find the period that a text names, such as "last March", "Thursday at 3pm" or "这个月"."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil.relativedelta import relativedelta

from memory.text.time import chinese, english
from memory.text.time.normalization import NormalizedText, is_chinese
from memory.text.time.parts import AHEAD, Parts
from memory.text.time.rules import find_matches
from memory.text.time.time_of_day import since_midnight

PeriodUnit = Literal["minute", "day", "week", "month", "year"]
Lean = Literal[-1, 1]
_ShiftedParts = tuple[Parts, int | None]  # The number is -1, 0 or 1 if the phrase begins with "last", "this" or "next".

_MAX_CHARACTERS = 2000
_YEARS = range(1900, 2100)
_STEPS: dict[PeriodUnit, relativedelta] = {
    "minute": relativedelta(minutes=1),
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_SHIFTS = {"last": -1, "this": 0, "next": 1}
# Where a text names several periods, the first one with a field of the earliest of these groups is taken.
_PRECEDENCE = (["days"], ["month"], ["weekdays"], ["days_ahead"], AHEAD, ["year"])


@dataclass(frozen=True)
class Period:
    start: datetime
    unit: PeriodUnit

    @property
    def end(self) -> datetime:
        return self.start + _STEPS[self.unit]


def zone_of(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return UTC


def find_period(text: str, now: datetime, zone: str = "UTC", lean: Lean = -1) -> Period | None:
    """`lean` says whether a bare "Thursday" or "March" is the last one (-1) or the next (1)."""
    found = _scan(text)
    for parts, shift in (each for fields in _PRECEDENCE for each in found if each[0].has(*fields)):
        with suppress(ValueError, OverflowError):  # The date may not exist, like the 31st of February.
            if period := _resolve(parts, shift, now.astimezone(zone_of(zone)), lean):
                return _at_first_clock(period, found) if period.unit == "day" else period
    return None


def at_clock(day: Period, text: str) -> Period:
    """Narrow a day to the first time of day that the text names, if it names one."""
    return _at_first_clock(day, _scan(text))


def _at_first_clock(day: Period, found: list[_ShiftedParts]) -> Period:
    parts = next((parts for parts, _ in found if parts.has("clocks", "window")), Parts())
    clock = next(iter(parts.clocks or parts.window or ()), None)
    if clock is None or clock.hour > 23 or clock.minute > 59:
        return day
    return Period(day.start + since_midnight(clock._replace(second=0), next(iter(parts.dayparts), None)), "minute")


@lru_cache(maxsize=64)  # one message is scanned several times in its turn
def _scan(text: str) -> list[_ShiftedParts]:
    plain = NormalizedText(text[:_MAX_CHARACTERS], literal=True).plain
    rules = [*english.PERIOD_RULES, *(chinese.PERIOD_RULES if is_chinese(plain) else ())]
    found: list[_ShiftedParts] = []
    end = 0
    for match in find_matches(plain, rules, 0, len(plain)):
        adjacent = found and plain[end : match.start] in ("", " ", "的")
        if adjacent and _narrows(found[-1][0], match.parts) and (joined := found[-1][0].merge(match.parts)):
            found[-1] = (joined, found[-1][1])
        else:
            found.append((match.parts, _SHIFTS.get(plain[match.start : match.end].partition(" ")[0])))
        end = match.end
    return found


def _narrows(parts: Parts, following: Parts) -> bool:
    """Whether the two are one phrase: a year and its month, a month and its day, or "tonight" and "at 8"."""
    if following.clocks:
        return bool(parts.dayparts)
    return following.has("month", "days") and parts.has("year", "years_ahead", "month")


def _resolve(parts: Parts, shift: int | None, now: datetime, lean: Lean) -> Period | None:
    if parts.has("month", "year"):
        return _calendar_date(parts, shift, now, lean) if parts.year is None or parts.year in _YEARS else None
    if parts.weekdays:
        ahead = parts.weekdays[0] - now.weekday()
        if shift == -1:  # "Last Friday" is the most recent one, even if that was in this week.
            return _containing(now, "day", -(-ahead % 7 or 7))
        if (weeks := parts.weeks_ahead if shift is None else shift) is not None:
            return _containing(now, "day", ahead + 7 * weeks)
        return _containing(now, "day", lean * (lean * ahead % 7))
    for unit in _STEPS:
        if (count := getattr(parts, f"{unit}s_ahead", None)) is not None:
            return _containing(now, unit, count)
    return None


def _calendar_date(parts: Parts, shift: int | None, now: datetime, lean: Lean) -> Period:
    year = (parts.year or now.year) + (parts.years_ahead or 0)
    start = datetime(year, 1 if parts.month is None else parts.month, (*parts.days, 1)[0], tzinfo=now.tzinfo)
    period = Period(start, "day" if parts.days else "month" if parts.month else "year")
    if parts.has("year", "years_ahead"):
        return period
    if period.start <= now < period.end:
        years = shift or 0
    else:
        direction = lean if shift is None else shift
        years = direction if (direction < 0) == (period.start > now) else 0
    return Period(period.start + relativedelta(years=years), period.unit)


def _containing(moment: datetime, unit: PeriodUnit, shift: int) -> Period:
    start = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    if unit == "week":
        start -= relativedelta(days=start.weekday())
    elif unit != "day":
        start = start.replace(day=1, month=1 if unit == "year" else start.month)
    return Period(start + _STEPS[unit] * shift, unit)
