"""Apply a change of time to a schedule that exists."""

import re
from datetime import date, datetime, time, timedelta
from itertools import islice

from dateutil.relativedelta import relativedelta

from bot.timeparse import recurrence
from bot.timeparse.extraction import parse_time_only
from bot.timeparse.models import Unclear
from bot.timeparse.resolver import matching_days, on_day, resolve
from bot.timeparse.schedule import Schedule
from memory.text.time.parts import AHEAD, DATE, SHIFT, Parts, TimeOfDay
from memory.text.time.time_of_day import since_midnight

_DAY = timedelta(days=1)


def moved(schedule: Schedule, words: str, now: datetime, *, region: str | None = None) -> Schedule | Unclear:
    """The schedule with what `words` name changed and the rest kept: "5" keeps the day, "Friday" keeps the time."""
    by = re.fullmatch(r"(.+) (later|earlier)", words.strip())
    change = parse_time_only(by[1] if by else words, now, region)
    if change is None:
        return Unclear(reason="ambiguous")
    upcoming_at = next(iter(schedule.upcoming(now)), schedule.first)
    if schedule.is_a_few_dates:
        schedule = Schedule.once(upcoming_at)
    if by and change.has(*SHIFT):
        try:
            target = _add_duration(max(upcoming_at, now), change, 1 if by[2] == "later" else -1)
        except (ValueError, OverflowError):
            return Unclear(reason="impossible")
        change = Parts(clocks=(TimeOfDay(target.hour, target.minute),))
        change = change if schedule.repeats and target.date() == upcoming_at.date() else on_day(change, target.date())
    known = _as_parts(schedule, upcoming_at, now)
    if len(change.clocks) == 1 and not change.clocks[0].settled and not change.dayparts:
        change = change.but(clocks=(_nearest_half_of_day(change.clocks[0], upcoming_at),))
    if change.has(*AHEAD[1:]) and not change.has("days", "weekdays"):  # "to next week"
        change = (
            change.but(weekdays=(upcoming_at.weekday(),))
            if change.has("weeks_ahead")
            else change.but(days=(upcoming_at.day,))
        )
    if change.frequency:
        known = known.without(*DATE, "interval", "frequency")
    elif schedule.repeats and (
        change.has(*AHEAD, *SHIFT, "year") or (change.has(*DATE) and known.frequency == "DAILY")
    ):
        return Unclear(reason="ambiguous", known=known.without(*DATE))  # this once, or from now on?
    outcome = resolve(known.overridden_by(change), now)
    if isinstance(outcome, Schedule) and outcome.repeats and not change.frequency:
        kept = {"until": outcome.until or schedule.until, "skipped": schedule.skipped}
        outcome = outcome.model_copy(update=kept)
        return outcome if outcome.upcoming(now) else Unclear(reason="past")
    return outcome


def period(words: str, now: datetime, *, region: str | None = None) -> tuple[datetime, datetime] | None:
    """The stretch of whole days that "next week", "tomorrow" or "until Friday" covers; its end is exclusive."""
    parts = parse_time_only(re.sub(r"'s\b", "", words), now, region)
    if parts is None or parts.doubtful:
        return None
    try:
        if parts.has(*SHIFT) and not parts.has(*DATE):
            return now, _add_duration(now, parts)
        if re.search("weekend|周末", words):
            parts = parts.but(weekdays=(5, 6))
        first = _consecutive_days(parts, now) if parts.has(*DATE) else [now.date()]
        last = _consecutive_days(parts.until, now) if parts.until else first
    except (ValueError, OverflowError):
        return None
    if not first or not last or not parts.has(*DATE, "until"):
        return None
    return datetime.combine(first[0], time(), now.tzinfo), datetime.combine(last[-1] + _DAY, time(), now.tzinfo)


def _add_duration(moment: datetime, length: Parts, sign: int = 1) -> datetime:
    months, days, seconds = length.plus_months or 0, length.plus_days or 0, length.plus_seconds or 0
    return moment + relativedelta(months=months, days=days, seconds=seconds) * sign


def _consecutive_days(parts: Parts, now: datetime) -> list[date]:
    """The first unbroken run of days that fit."""
    days = list(islice(matching_days(parts, now.date()), 366))
    return [day for index, day in enumerate(days) if day == days[0] + index * _DAY]


def _nearest_half_of_day(clock: TimeOfDay, upcoming_at: datetime) -> TimeOfDay:
    """For a reminder at seven in the evening, "make that 8" is eight in the evening."""
    usual = since_midnight(clock).seconds // 3600
    other = (usual + 12) % 24
    return clock._replace(hour=other if abs(other - upcoming_at.hour) <= 3 else usual, settled=True)


def _as_parts(schedule: Schedule, upcoming_at: datetime, now: datetime) -> Parts:
    parts = Parts(
        clocks=(TimeOfDay(upcoming_at.hour, upcoming_at.minute),), zone=schedule.zone if schedule.zone_named else None
    )
    if not schedule.repeats:
        return on_day(parts, upcoming_at.date()) if upcoming_at > now else parts
    rules = [recurrence.fields(rule) for rule in schedule.rules]
    rule = rules[0]
    by_day = [day for day in rule.get("BYDAY", "").split(",") if day]
    workday = int(rule["BYSETPOS"]) if by_day and "BYSETPOS" in rule else None
    days = tuple(dict.fromkeys(int(r["BYMONTHDAY"].split(",")[-1]) for r in rules if "BYMONTHDAY" in r))
    clocks = {
        TimeOfDay(int(hour), int(r.get("BYMINUTE", 0)))
        for r in rules
        if "BYHOUR" in r
        for hour in r["BYHOUR"].split(",")
    }
    interval = int(rule.get("INTERVAL", 1))
    return parts.but(
        frequency=rule["FREQ"],
        interval=interval,
        clocks=tuple(sorted(clocks)) or parts.clocks,
        weekdays=() if workday else tuple(dict.fromkeys(recurrence.WEEKDAYS.index(day[-2:]) for day in by_day)),
        nth=tuple(dict.fromkeys(int(day[:-2]) for day in by_day if day[:-2])),
        workday=workday,
        days=days,
        month=int(rule["BYMONTH"].split(",")[0]) if "BYMONTH" in rule else None,
        # Keeps "every other Friday" on the same Fridays, and gives an imported rule the day that it leaves implicit.
        starting=on_day(Parts(), upcoming_at.date()) if interval > 1 or not (by_day or days or clocks) else None,
    )
