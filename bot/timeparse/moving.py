"""Apply a change of time to a schedule that exists."""

import re
from datetime import date, datetime, time, timedelta
from itertools import islice

from dateutil.relativedelta import relativedelta

from bot.timeparse import recurrence
from bot.timeparse.clocks import since_midnight
from bot.timeparse.finding import only_time
from bot.timeparse.parts import AHEAD, DATE, SHIFT, Parts, TimeOfDay
from bot.timeparse.readings import Unclear
from bot.timeparse.resolving import matching_days, on_day, resolve
from bot.timeparse.schedule import Schedule

_DAY = timedelta(days=1)


def moved(schedule: Schedule, words: str, now: datetime, *, region: str | None = None) -> Schedule | Unclear:
    """The schedule with what `words` name changed and the rest kept: "5" keeps the day, "Friday" keeps the time."""
    by = re.fullmatch(r"(.+) (later|earlier)", words.strip())
    said = only_time(by[1] if by else words, now, region)
    if said is None:
        return Unclear(reason="ambiguous")
    coming = next(iter(schedule.upcoming(now)), schedule.first)
    if schedule.is_a_few_dates:
        schedule = Schedule.once(coming)
    if by and said.has(*SHIFT):
        try:
            target = _after(max(coming, now), said, 1 if by[2] == "later" else -1)
        except (ValueError, OverflowError):
            return Unclear(reason="impossible")
        said = Parts(clocks=(TimeOfDay(target.hour, target.minute),))
        said = said if schedule.repeats and target.date() == coming.date() else on_day(said, target.date())
    known = _as_parts(schedule, coming, now)
    if len(said.clocks) == 1 and not said.clocks[0].settled and not said.dayparts:
        said = said.but(clocks=(_nearest(said.clocks[0], coming),))
    if said.has(*AHEAD[1:]) and not said.has("days", "weekdays"):  # "to next week"
        said = said.but(weekdays=(coming.weekday(),)) if said.has("weeks_ahead") else said.but(days=(coming.day,))
    if said.frequency:
        known = known.without(*DATE, "interval", "frequency")
    elif schedule.repeats and (said.has(*AHEAD, *SHIFT, "year") or (said.has(*DATE) and known.frequency == "DAILY")):
        return Unclear(reason="ambiguous", known=known.without(*DATE))  # this once, or from now on?
    outcome = resolve(known.overlaid(said), now)
    if isinstance(outcome, Schedule) and outcome.repeats and not said.frequency:
        kept = {"until": outcome.until or schedule.until, "skipped": schedule.skipped}
        outcome = outcome.model_copy(update=kept)
        return outcome if outcome.upcoming(now) else Unclear(reason="past")
    return outcome


def period(words: str, now: datetime, *, region: str | None = None) -> tuple[datetime, datetime] | None:
    """The stretch of whole days that "next week", "tomorrow" or "until Friday" covers; its end is exclusive."""
    parts = only_time(re.sub(r"'s\b", "", words), now, region)
    if parts is None or parts.doubtful:
        return None
    try:
        if parts.has(*SHIFT) and not parts.has(*DATE):
            return now, _after(now, parts)
        if re.search("weekend|周末", words):
            parts = parts.but(weekdays=(5, 6))
        first = _days(parts, now) if parts.has(*DATE) else [now.date()]
        last = _days(parts.until, now) if parts.until else first
    except (ValueError, OverflowError):
        return None
    if not first or not last or not parts.has(*DATE, "until"):
        return None
    return datetime.combine(first[0], time(), now.tzinfo), datetime.combine(last[-1] + _DAY, time(), now.tzinfo)


def _after(moment: datetime, length: Parts, sign: int = 1) -> datetime:
    months, days, seconds = length.plus_months or 0, length.plus_days or 0, length.plus_seconds or 0
    return moment + relativedelta(months=months, days=days, seconds=seconds) * sign


def _days(parts: Parts, now: datetime) -> list[date]:
    """The first unbroken run of days that fit."""
    days = list(islice(matching_days(parts, now.date()), 366))
    return [day for index, day in enumerate(days) if day == days[0] + index * _DAY]


def _nearest(clock: TimeOfDay, coming: datetime) -> TimeOfDay:
    """For a reminder at seven in the evening, "make that 8" is eight in the evening."""
    usual = since_midnight(clock).seconds // 3600
    other = (usual + 12) % 24
    return clock._replace(hour=other if abs(other - coming.hour) <= 3 else usual, settled=True)


def _as_parts(schedule: Schedule, coming: datetime, now: datetime) -> Parts:
    parts = Parts(clocks=(TimeOfDay(coming.hour, coming.minute),), zone=schedule.zone if schedule.zone_named else None)
    if not schedule.repeats:
        return on_day(parts, coming.date()) if coming > now else parts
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
        starting=on_day(Parts(), coming.date()) if interval > 1 or not (by_day or days or clocks) else None,
    )
