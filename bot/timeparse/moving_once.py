"""Moves a one-off reminder, or one that is set for a few dates, such as "Monday and Thursday"."""

from datetime import datetime
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from bot.timeparse.models import Reading, Readings, Unclear
from bot.timeparse.resolver import on_day, resolve, schedule_of_moments
from bot.timeparse.schedule import Schedule
from bot.timeparse.slot_changes import in_nearest_half_of_day
from memory.text.time.parts import AHEAD, Parts, TimeOfDay

_MAX_DATES = 366


def move_one_off(at: datetime, change: Parts, shift: relativedelta | None, now: datetime) -> Schedule | Unclear:
    """Moves `at`, which is in the zone in which the words are meant. A `shift` is used instead of the `change`."""
    zone = change.zone or (str(at.tzinfo) if str(at.tzinfo) != str(now.tzinfo) else None)
    if shift is not None:
        target = max(at, now.astimezone(at.tzinfo)) + shift
        change = on_day(Parts(clocks=(TimeOfDay(target.hour, target.minute),)), target.date())
    if change.has(*AHEAD[1:]) and not change.has("days", "weekdays"):  # "to next week"
        change = (
            change.replace(weekdays=(at.weekday(),)) if change.has("weeks_ahead") else change.replace(days=(at.day,))
        )
    known = Parts(clocks=(TimeOfDay(at.hour, at.minute),), zone=zone)
    known = on_day(known, at.date()) if at > now and not change.frequency else known
    return resolve(known.overridden_by(in_nearest_half_of_day(change, at.hour)), now)


def move_dates(
    schedule: Schedule, zone: ZoneInfo, change: Parts, shift: relativedelta | None, now: datetime
) -> Schedule | Unclear | Readings:
    """Moves all the dates. If some would then fall together, it returns readings for the person to choose from."""
    moments = [at.astimezone(zone) for at in schedule.upcoming(now, _MAX_DATES)]
    outcomes = [move_one_off(at, change, shift, now) for at in moments]
    new_times = {
        at: outcome.upcoming(now, _MAX_DATES)
        for at, outcome in zip(moments, outcomes, strict=True)
        if isinstance(outcome, Schedule)
    }
    if not new_times:
        return outcomes[0]

    def schedule_of(times: set[datetime]) -> Schedule:
        in_order = sorted(at.astimezone(ZoneInfo(change.zone) if change.zone else zone) for at in times)
        return schedule_of_moments(
            in_order, Parts(zone=change.zone or (schedule.zone if schedule.zone_named else None))
        )

    all_moved = {at for times in new_times.values() for at in times}
    if len(all_moved) >= len(moments):
        return schedule_of(all_moved)
    one_moved = [{*moments} - {at} | {*times} for at, times in new_times.items()]
    kept = [
        Reading(kind="always", schedule=schedule_of(option))
        for option in one_moved
        if len(option) >= len(moments) and option != {*moments}
    ]
    return Readings.of([*kept, Reading(kind="fewer", schedule=schedule_of(all_moved))])
