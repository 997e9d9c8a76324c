"""Moves one moment, or the few of "Monday and Thursday"."""

from datetime import datetime
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from bot.timeparse.models import Reading, Readings, Unclear
from bot.timeparse.resolver import on_day, resolve, several
from bot.timeparse.schedule import Schedule
from bot.timeparse.slot_changes import in_nearest_half_of_day
from memory.text.time.parts import AHEAD, Parts, TimeOfDay

_MOST_DATES = 366


def moved_once(at: datetime, change: Parts, shift: relativedelta | None, now: datetime) -> Schedule | Unclear:
    """`at` is in the zone in which the words are meant. A `shift` takes the place of the `change`."""
    zone = change.zone or (str(at.tzinfo) if str(at.tzinfo) != str(now.tzinfo) else None)
    if shift is not None:
        target = max(at, now.astimezone(at.tzinfo)) + shift
        change = on_day(Parts(clocks=(TimeOfDay(target.hour, target.minute),)), target.date())
    if change.has(*AHEAD[1:]) and not change.has("days", "weekdays"):  # "to next week"
        change = change.but(weekdays=(at.weekday(),)) if change.has("weeks_ahead") else change.but(days=(at.day,))
    known = Parts(clocks=(TimeOfDay(at.hour, at.minute),), zone=zone)
    known = on_day(known, at.date()) if at > now and not change.frequency else known
    return resolve(known.overridden_by(in_nearest_half_of_day(change, at.hour)), now)


def moved_dates(
    schedule: Schedule, zone: ZoneInfo, change: Parts, shift: relativedelta | None, now: datetime
) -> Schedule | Unclear | Readings:
    """They all move, unless some would then fall together."""
    moments = [at.astimezone(zone) for at in schedule.upcoming(now, _MOST_DATES)]
    outcomes = [moved_once(at, change, shift, now) for at in moments]
    new = {
        at: outcome.upcoming(now, _MOST_DATES)
        for at, outcome in zip(moments, outcomes, strict=True)
        if isinstance(outcome, Schedule)
    }
    if not new:
        return outcomes[0]

    def of(times: set[datetime]) -> Schedule:
        in_order = sorted(at.astimezone(ZoneInfo(change.zone) if change.zone else zone) for at in times)
        return several(in_order, Parts(zone=change.zone or (schedule.zone if schedule.zone_named else None)))

    every = {at for times in new.values() for at in times}
    if len(every) >= len(moments):
        return of(every)
    ways = [{*moments} - {at} | {*times} for at, times in new.items()]
    kept = [Reading(kind="always", schedule=of(way)) for way in ways if len(way) >= len(moments) and way != {*moments}]
    return Readings.of([*kept, Reading(kind="fewer", schedule=of(every))])
