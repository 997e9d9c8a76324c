"""Works out how long after each dose its carers are told. Pure functions."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from bot.timeparse import Schedule

Waits = Mapping[str, float]
"""For each of a routine's times of day, as HH:MM, the seconds from the dose to its deadline."""

_USUAL_WAIT = 3600.0
_MOST_EXTRA_WAIT = 3 * 3600
_MOST_TIMES = 300
_DAY, _WEEK = timedelta(days=1), timedelta(weeks=1)


@lru_cache(maxsize=256)
def waits_until(schedule: Schedule, clock: time) -> Waits:
    """One time cannot suit every dose of a day. A dose that lies far from it gets the wait of the closest dose."""
    waits = {at: _seconds_until(time.fromisoformat(at), clock) for at in times_of_day(schedule)}
    shortest = min(waits.values(), default=_USUAL_WAIT)
    return {at: wait if wait <= shortest + _MOST_EXTRA_WAIT else shortest for at, wait in waits.items()}


def waits_after_move(waits: Waits, new: Schedule) -> Waits:
    """A dose keeps its wait. The times that have gone are paired with the new ones in the order of the day."""
    times = times_of_day(new)
    moved = dict(zip((at for at in times if at not in waits), (at for at in waits if at not in times), strict=False))
    return {at: _wait(waits, moved.get(at, at)) for at in times}


def deadline_of(schedule: Schedule, waits: Waits, due_at: datetime) -> datetime:
    """The wait is elapsed time, so a change of the clocks makes it neither longer nor shorter."""
    return due_at.astimezone(UTC) + timedelta(seconds=_wait(waits, planned_time(schedule, due_at)))


def planned_time(schedule: Schedule, due_at: datetime) -> str:
    """Returns a dose's time of day as it was set. A dose that the clocks have skipped is due later than that."""
    zone, due_at = ZoneInfo(schedule.zone), due_at.astimezone(UTC)
    by_old_clocks = (due_at - _DAY).astimezone(zone).replace(tzinfo=None) + _DAY
    was_skipped = by_old_clocks.replace(tzinfo=zone).timestamp() == due_at.timestamp()
    shown = f"{due_at.astimezone(zone):%H:%M}"
    return f"{by_old_clocks:%H:%M}" if was_skipped and shown not in times_of_day(schedule) else shown


@lru_cache(maxsize=256)
def times_of_day(schedule: Schedule) -> tuple[str, ...]:
    """Returns the regular times as HH:MM, in order. They are read in UTC, where the clocks never change."""
    regular = schedule.model_copy(update={"zone": "UTC", "added": (), "skipped": ()})
    start = regular.first - timedelta(seconds=schedule.lead_seconds + 1)
    moments = regular.occurrences_after(start)
    first = next(moments, start)
    later = takewhile(lambda at: at - first <= 5 * _WEEK, islice(moments, _MOST_TIMES))
    return tuple(sorted({f"{at:%H:%M}" for at in (first, *later)}))


def _wait(waits: Waits, at: str) -> float:
    return waits.get(at) or min(waits.values(), default=_USUAL_WAIT)


def _seconds_until(dose: time, clock: time) -> float:
    """After a dose at 18:00, "by 8" is 20:00."""
    seconds = (datetime.combine(date.min, clock) - datetime.combine(date.min, dose)).total_seconds()
    period = (12 if clock.hour < 12 else 24) * 3600
    return seconds % period or period
