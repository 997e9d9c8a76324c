"""Applies a change of time to an existing schedule."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.timeparse.extraction import parse_time_only
from bot.timeparse.models import Readings, Unclear
from bot.timeparse.moving_once import move_dates, move_one_off
from bot.timeparse.moving_repeats import RepeatMove, convert_to_zone
from bot.timeparse.periods import duration
from bot.timeparse.schedule import Schedule
from memory.text.time.parts import DATE, SHIFT, TIME, Parts


def move_schedule(
    schedule: Schedule, words: str, now: datetime, *, region: str | None = None
) -> Schedule | Unclear | Readings:
    """Changes what `words` name and keeps the rest: "5" keeps the day, and "Friday" keeps the time.

    The words are read in the zone of `now`, unless they name another.
    """
    offset = re.fullmatch(r"(.+) (later|earlier)", words.strip())
    change, shift = parse_time_only(offset[1] if offset else words, now, region), None
    if change is None:
        return Unclear(reason="ambiguous")
    ahead = schedule.upcoming(now, 2)
    if schedule.zone_named and _depends_on_zone(change, next(iter(ahead), schedule.first), now):
        schedule = schedule.model_copy(update={"zone_named": False})
    zone = ZoneInfo(schedule.zone if schedule.zone_named else str(now.tzinfo))
    try:
        if offset and change.has(*SHIFT):
            change, shift = Parts(), duration(change) * (1 if offset[2] == "later" else -1)
        if schedule.is_a_few_dates and len(ahead) > 1 and not change.frequency:
            return move_dates(schedule, zone, change, shift, now)
        if not schedule.repeats or schedule.is_a_few_dates or not ahead:
            change = change.replace(zone=change.zone or (schedule.zone if schedule.zone_named else None))
            return move_one_off(next(iter(ahead), schedule.first).astimezone(zone), change, shift, now)
        schedule = convert_to_zone(schedule, zone, now)
        if change.zone:
            schedule = schedule.model_copy(update={"zone": change.zone, "zone_named": True})
        return RepeatMove(schedule, change, shift, now).outcome()
    except (ValueError, OverflowError):
        return Unclear(reason="impossible")


def _depends_on_zone(change: Parts, at: datetime, now: datetime) -> bool:
    """Returns whether the words mean something else in the zone of `at` than in their speaker's zone."""
    if change.zone or str(at.tzinfo) == str(now.tzinfo):
        return False
    return change.has(*TIME) or (change.has(*DATE) and at.date() != at.astimezone(now.tzinfo).date())
