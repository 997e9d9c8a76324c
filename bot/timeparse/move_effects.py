"""Finds the occurrences that the move of a repeat would double or leave out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice, takewhile

from bot.timeparse import recurrence
from bot.timeparse.schedule import DAY, END_OF_DAY, MAX_OCCURRENCES, SECOND, Schedule
from bot.timeparse.slots import rules_of, slots_of, times_by_day
from memory.calendar import rule_fields

_SAME_NIGHT = timedelta(hours=6)  # 23:30 that moves to 00:30 is still the same occurrence


@dataclass(frozen=True)
class MoveEffect:
    """The outcome of a move. `schedule` is stored, and `alternative` restores what is held back or left out."""

    schedule: Schedule
    held_back: Sequence[datetime] = ()  # These are today's new times, whose reminders went at the old times.
    left_out: Sequence[datetime] = ()  # The move loses these occurrences of the old schedule.
    alternative: Schedule | None = None
    starts_sooner: bool = False  # The alternative is the new repeat with an earlier start.


def passed_today(schedule: Schedule, now: datetime) -> list[datetime]:
    """Returns today's occurrences up to now, whether they were sent, or were ticked off or skipped beforehand."""
    if not _has_times_of_day(schedule):
        return []
    local = now.astimezone(schedule.first.tzinfo)
    midnight = datetime.combine(local.date(), time(), local.tzinfo)
    rules_only = schedule.model_copy(update={"skipped": (), "added": ()})
    return max((_between(variant, midnight - SECOND, now + SECOND) for variant in (schedule, rules_only)), key=len)


def effect_of_move(old: Schedule, new: Schedule, passed: Sequence[datetime], now: datetime) -> MoveEffect:
    """Compares the schedules. `passed` holds the occurrences that are over, also of schedules before `old`."""
    if not (_has_times_of_day(old) and _has_times_of_day(new)):
        return MoveEffect(new)
    now = now.astimezone(new.first.tzinfo)
    if doubled := _doubled_occurrences(old, new, passed, now):
        reduced = new
        for at in doubled:
            reduced = reduced.skipping(at, at + SECOND)
        reduced = _with_same_count(reduced, old, new, now)
        return MoveEffect(reduced, doubled, alternative=_with_same_count(_with_added(reduced, doubled), old, new, now))
    if not (left_out := _lost_occurrences(old, new, now)):
        return MoveEffect(new)
    sooner = _with_start(new, _start_of_round(left_out[0].date(), old, new), now)
    if sooner.upcoming(now) and sooner.upcoming(now) < new.upcoming(now):
        sooner = _with_same_count(sooner, old, new, now)
        return MoveEffect(new, left_out=left_out, alternative=sooner, starts_sooner=True)
    return MoveEffect(new, left_out=left_out, alternative=_with_same_count(_with_added(new, left_out), old, new, now))


def _doubled_occurrences(old: Schedule, new: Schedule, passed: Sequence[datetime], now: datetime) -> list[datetime]:
    """Returns the earliest of today's new times that would give the day more reminders than either schedule does."""
    midnight = _end_of_day(now)
    new_today, old_today = _between(new, now, midnight), _between(old, now, midnight)
    times_per_day = max(map(len, times_by_day(slots_of(new)).values()))
    passed_count = sum(at >= midnight - DAY for at in passed)
    surplus = len(new_today) - max(times_per_day - passed_count, len(old_today))
    from_rules = [at for at in new_today if new.wall_time(at) not in new.added]
    # A time that has only moved back across midnight stands for tomorrow's occurrence, and so doubles nothing.
    candidates = [at for at in from_rules if not _between(old, midnight - SECOND, at + _SAME_NIGHT)]
    return candidates[: max(0, surplus)]


def _lost_occurrences(old: Schedule, new: Schedule, now: datetime) -> list[datetime]:
    """Returns the old occurrences before the new schedule's first round, or else those that today loses."""
    if not (upcoming := new.upcoming(now)):
        return []
    [first], midnight = upcoming, _end_of_day(now)
    if first >= midnight:
        begins = datetime.combine(_start_of_round(first.date(), old, new), time(), now.tzinfo)
        end = begins if _frequency(old) == _frequency(new) else midnight
        return [at.astimezone(now.tzinfo) for at in _between(old, now, end) if first - at > _SAME_NIGHT]
    old_today, new_today = _between(old, now, midnight), _between(new, now, midnight + _SAME_NIGHT / 2)
    unmatched = sorted(old_today, key=lambda at: min(abs(at - other) for other in new_today))[len(new_today) :]
    return sorted(at.astimezone(now.tzinfo) for at in unmatched)


def _start_of_round(day: date, old: Schedule, new: Schedule) -> date:
    """Returns the first day of the day, week, month or year within which an occurrence counts as only moved."""
    has_same_days = {slot.day for slot in slots_of(old)} == {slot.day for slot in slots_of(new)}
    if has_same_days or _frequency(old) != _frequency(new):
        return day
    return recurrence.first_day_of_round(day, _frequency(new))


def _with_start(schedule: Schedule, day: date, now: datetime) -> Schedule:
    changes = {"rules": rules_of(slots_of(schedule)), "start": datetime.combine(day, time())}
    restarted = schedule.model_copy(update=changes)
    first = restarted.model_copy(update={"added": ()}).upcoming(now)
    return restarted.model_copy(update={"start": restarted.wall_time(first[0])}) if first else schedule


def _with_same_count(schedule: Schedule, old: Schedule, new: Schedule, now: datetime) -> Schedule:
    """Ends `schedule` after as many occurrences as `old` had left, if `new` kept that number too.

    A course of tablets then keeps its number of doses.
    """
    if old.until is None or new.until is None or new.until.time() == END_OF_DAY:
        return schedule
    count = len(old.upcoming(now, MAX_OCCURRENCES))
    if count != len(new.upcoming(now, MAX_OCCURRENCES)) or not 0 < count < MAX_OCCURRENCES:
        return schedule
    last = schedule.model_copy(update={"until": None}).upcoming(now, count)[-1]
    return schedule.model_copy(update={"until": schedule.wall_time(last)})


def _with_added(schedule: Schedule, moments: Sequence[datetime]) -> Schedule:
    for at in moments:
        schedule = schedule.adding(at)
    return schedule


def _between(schedule: Schedule, after: datetime, before: datetime) -> list[datetime]:
    return list(islice(takewhile(before.__gt__, schedule.occurrences_after(after)), MAX_OCCURRENCES))


def _end_of_day(now: datetime) -> datetime:
    return datetime.combine(now.date() + DAY, time(), now.tzinfo)


def _frequency(schedule: Schedule) -> str:
    return rule_fields(schedule.rules[0])["FREQ"]


def _has_times_of_day(schedule: Schedule) -> bool:
    return schedule.repeats and not schedule.repeats_within_a_day and not schedule.is_a_few_dates
