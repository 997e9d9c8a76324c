"""Apply a change of time to a schedule that exists."""

import re
from datetime import date, datetime, time, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from bot.timeparse.extraction import parse_time_only
from bot.timeparse.models import Readings, Unclear
from bot.timeparse.moving_once import moved_dates, moved_once
from bot.timeparse.moving_repeats import RepeatMove, seen_from
from bot.timeparse.resolver import matching_days
from bot.timeparse.schedule import Schedule
from memory.text.time.parts import DATE, SHIFT, TIME, Parts

_DAY = timedelta(days=1)


def moved(schedule: Schedule, words: str, now: datetime, *, region: str | None = None) -> Schedule | Unclear | Readings:
    """The schedule with what `words` name changed and the rest kept: "5" keeps the day, "Friday" keeps the time.

    The words are read in the zone of `now`, unless they name another.
    """
    by = re.fullmatch(r"(.+) (later|earlier)", words.strip())
    change, shift = parse_time_only(by[1] if by else words, now, region), None
    if change is None:
        return Unclear(reason="ambiguous")
    ahead = schedule.upcoming(now, 2)
    if schedule.zone_named and _depends_on_zone(change, next(iter(ahead), schedule.first), now):
        schedule = schedule.model_copy(update={"zone_named": False})
    zone = ZoneInfo(schedule.zone if schedule.zone_named else str(now.tzinfo))
    try:
        if by and change.has(*SHIFT):
            change, shift = Parts(), _duration(change) * (1 if by[2] == "later" else -1)
        if schedule.is_a_few_dates and len(ahead) > 1 and not change.frequency:
            return moved_dates(schedule, zone, change, shift, now)
        if not schedule.repeats or schedule.is_a_few_dates or not ahead:
            change = change.but(zone=change.zone or (schedule.zone if schedule.zone_named else None))
            return moved_once(next(iter(ahead), schedule.first).astimezone(zone), change, shift, now)
        schedule = seen_from(schedule, zone, now)
        if change.zone:
            schedule = schedule.model_copy(update={"zone": change.zone, "zone_named": True})
        return RepeatMove(schedule, change, shift, now).outcome()
    except (ValueError, OverflowError):
        return Unclear(reason="impossible")


def period(words: str, now: datetime, *, region: str | None = None) -> tuple[datetime, datetime] | None:
    """The stretch of whole days that "next week", "tomorrow" or "until Friday" covers; its end is exclusive."""
    parts = parse_time_only(re.sub(r"'s\b", "", words), now, region)
    if parts is None or parts.doubtful:
        return None
    try:
        if parts.has(*SHIFT) and not parts.has(*DATE):
            return now, now + _duration(parts)
        if re.search("weekend|周末", words):
            parts = parts.but(weekdays=(5, 6))
        first = _consecutive_days(parts, now) if parts.has(*DATE) else [now.date()]
        last = _consecutive_days(parts.until, now) if parts.until else first
    except (ValueError, OverflowError):
        return None
    if not first or not last or not parts.has(*DATE, "until"):
        return None
    return datetime.combine(first[0], time(), now.tzinfo), datetime.combine(last[-1] + _DAY, time(), now.tzinfo)


def _depends_on_zone(change: Parts, at: datetime, now: datetime) -> bool:
    """Whether the words mean something else in the zone of `at` than they do to their speaker."""
    if change.zone or str(at.tzinfo) == str(now.tzinfo):
        return False
    return change.has(*TIME) or (change.has(*DATE) and at.date() != at.astimezone(now.tzinfo).date())


def _duration(length: Parts) -> relativedelta:
    return relativedelta(months=length.plus_months or 0, days=length.plus_days or 0, seconds=length.plus_seconds or 0)


def _consecutive_days(parts: Parts, now: datetime) -> list[date]:
    """The first unbroken run of days that fit."""
    days = list(islice(matching_days(parts, now.date()), 366))
    return [day for index, day in enumerate(days) if day == days[0] + index * _DAY]
