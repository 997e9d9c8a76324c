"""Applies new days or times to a repeat's slots.

The words may leave open what becomes of the other slots, so `on_days` and `at_times` return a list of options. The last
option keeps only the days or times that were stated.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import cycle

from bot.timeparse.rrule_builder import day_patterns
from bot.timeparse.schedule import DAY
from bot.timeparse.slots import Slot, single_days, times_by_day
from memory.calendar import rule_fields
from memory.text.time.parts import AHEAD, SHIFT, Parts, TimeOfDay
from memory.text.time.time_of_day import since_midnight, times_of_day


def days_named(change: Parts, slots: Sequence[Slot], upcoming_at: datetime) -> list[str]:
    """Returns a rule for each day that the words name, at the old frequency. One date gives an empty list."""
    rule = rule_fields(slots[0].day)
    frequency, position = rule["FREQ"], rule.get("BYDAY", "")[:-2]
    is_one_date = change.has(*AHEAD, "easter", "not_today") or (change.has(*SHIFT) and not change.relative)
    if is_one_date or frequency == "DAILY" or (frequency == "WEEKLY" and change.has("month", "year")):
        return []
    if change.weekdays and not change.has("nth", "days") and position.lstrip("+-").isdecimal():
        change = change.replace(nth=(int(position),))  # the last Friday, moved to "Monday", is the last Monday
    month = (change.month or upcoming_at.month) if frequency == "YEARLY" else None
    kept = {name: rule[name] for name in ("INTERVAL", "BYMONTH", "WKST") if name in rule}
    patterns = day_patterns(change.replace(frequency=frequency, month=month))
    return [day for pattern in patterns for day in single_days(kept | pattern)]


def on_days(slots: Sequence[Slot], days: Sequence[str]) -> list[list[Slot]]:
    """Returns the options for moving to `days`. A single new day may replace any one of several old days."""
    old = times_by_day(slots)
    spare_times = cycle([times for day, times in old.items() if day not in days] or old.values())
    only_stated = [Slot(day, time) for day in days for time in old.get(day) or next(spare_times)]
    if len(days) != 1 or len(old) == 1 or days[0] in old:
        return [only_stated]
    return [*([Slot(days[0], slot.time) if slot.day == day else slot for slot in slots] for day in old), only_stated]


def at_times(slots: Sequence[Slot], change: Parts, now: datetime) -> list[list[Slot]]:
    """Returns the options for new times. Fewer times than a day has may replace some of those, or shift them all."""
    days, old = times_by_day(slots), sorted({slot.time for slot in slots})
    new = times_named(change, now, old[0] if len(old) == 1 else None)
    only_stated = [_within_its_day(day, time) for day in days for time in new]
    if len(new) >= max(map(len, days.values())):
        return [only_stated]
    if len(new) == 1:
        swaps = [{time: times_named(change, now, time)[0]} for time in old]
        swaps.sort(key=lambda swap: max(abs(after - before) for before, after in swap.items()))
        swaps.insert(2, {time: time + new[0] - old[0] for time in old})
    else:
        swaps = [{min(old, key=lambda before: abs(before - time)): time for time in new}]
    options = [[_within_its_day(slot.day, swap.get(slot.time, slot.time)) for slot in slots] for swap in swaps]
    return [*(option for option in options if len(set(option)) == len(slots)), only_stated]


def times_named(change: Parts, now: datetime, instead_of: timedelta | None) -> list[timedelta]:
    if instead_of is not None:
        change = in_nearest_half_of_day(change, instead_of.seconds // 3600)
    offset = timedelta(seconds=(change.plus_seconds or 0) * change.relative)
    return [time + offset for time in times_of_day(change, now)]


def in_nearest_half_of_day(change: Parts, hour: int) -> Parts:
    """Reads a bare hour as near the old `hour`: for a reminder at 19:00, "make that 8" is 20:00."""
    if len(change.clocks) != 1 or change.clocks[0].is_24_hour or change.dayparts:
        return change
    usual = since_midnight(change.clocks[0]).seconds // 3600
    other = (usual + 12) % 24
    return change.replace(clocks=(TimeOfDay(other if abs(other - hour) <= 3 else usual, change.clocks[0].minute),))


def _within_its_day(day: str, time: timedelta) -> Slot:
    """Returns the slot, on the next day if the time is past midnight: "Friday night at 2" is on Saturday."""
    return Slot(day, time).shifted(timedelta()) or Slot(day, min(max(time, timedelta()), DAY - timedelta(minutes=1)))
