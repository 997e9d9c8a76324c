"""Finds the occurrences that the move of a repeat would double or leave out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice, takewhile

from bot.timeparse import recurrence
from bot.timeparse.schedule import MAX_OCCURRENCES, Schedule
from bot.timeparse.slots import rules_of, slots_of, times_by_day

_SECOND = timedelta(seconds=1)
_DAY = timedelta(days=1)
_SAME_NIGHT = timedelta(hours=6)  # 23:30 that moves to 00:30 is still the same occurrence


@dataclass(frozen=True)
class MoveEffect:
    """`schedule` is the one to store. Its `alternative` brings back what is held back or left out."""

    schedule: Schedule
    held_back: Sequence[datetime] = ()  # today's at the new time, which have been sent at the old one
    left_out: Sequence[datetime] = ()  # at their old times
    alternative: Schedule | None = None
    starts_sooner: bool = False  # the alternative is the new repeat with an earlier start


def passed_today(schedule: Schedule, now: datetime) -> list[datetime]:
    """Those of today that were sent, or were ticked off or skipped beforehand."""
    if not _has_times_of_day(schedule):
        return []
    local = now.astimezone(schedule.first.tzinfo)
    midnight = datetime.combine(local.date(), time(), local.tzinfo)
    ruled = schedule.model_copy(update={"skipped": (), "added": ()})
    return max((_between(each, midnight - _SECOND, now + _SECOND) for each in (schedule, ruled)), key=len)


def effect_of_move(old: Schedule, new: Schedule, passed: Sequence[datetime], now: datetime) -> MoveEffect:
    """`passed` are the occurrences that are behind the person, also those of a schedule before `old`."""
    if not (_has_times_of_day(old) and _has_times_of_day(new)):
        return MoveEffect(new)
    now = now.astimezone(new.first.tzinfo)
    if doubled := _doubled(old, new, passed, now):
        held = new
        for at in doubled:
            held = held.skipping(at, at + _SECOND)
        held = _with_same_count(held, old, new, now)
        return MoveEffect(held, doubled, alternative=_with_same_count(_adding(held, doubled), old, new, now))
    if not (left_out := _left_out(old, new, now)):
        return MoveEffect(new)
    sooner = _started_on(new, _round_of(left_out[0].date(), old, new), now)
    if sooner.upcoming(now) and sooner.upcoming(now) < new.upcoming(now):
        sooner = _with_same_count(sooner, old, new, now)
        return MoveEffect(new, left_out=left_out, alternative=sooner, starts_sooner=True)
    return MoveEffect(new, left_out=left_out, alternative=_with_same_count(_adding(new, left_out), old, new, now))


def _doubled(old: Schedule, new: Schedule, passed: Sequence[datetime], now: datetime) -> list[datetime]:
    """The first of today's new times, as far as the day would have more than either schedule gives it."""
    midnight = _end_of_day(now)
    ahead, owed = _between(new, now, midnight), _between(old, now, midnight)
    whole_day = max(map(len, times_by_day(slots_of(new)).values()))
    had = sum(at >= midnight - _DAY for at in passed)
    surplus = len(ahead) - max(whole_day - had, len(owed))
    ruled = [
        at for at in ahead if new.wall(at) not in new.added and not _between(old, midnight - _SECOND, at + _SAME_NIGHT)
    ]
    return ruled[: max(0, surplus)]


def _left_out(old: Schedule, new: Schedule, now: datetime) -> list[datetime]:
    """Those of the rounds before the new schedule's first, or else those that today loses."""
    if not (upcoming := new.upcoming(now)):
        return []
    [first], midnight = upcoming, _end_of_day(now)
    if first >= midnight:
        begins = datetime.combine(_round_of(first.date(), old, new), time(), now.tzinfo)
        end = begins if _frequency(old) == _frequency(new) else midnight
        return [at.astimezone(now.tzinfo) for at in _between(old, now, end) if first - at > _SAME_NIGHT]
    owed, ahead = _between(old, now, midnight), _between(new, now, midnight + _SAME_NIGHT / 2)
    unmatched = sorted(owed, key=lambda at: min(abs(at - other) for other in ahead))[len(ahead) :]
    return sorted(at.astimezone(now.tzinfo) for at in unmatched)


def _round_of(day: date, old: Schedule, new: Schedule) -> date:
    """The first day of the stretch within which an occurrence has only moved: its day, week, month or year."""
    has_same_days = {slot.day for slot in slots_of(old)} == {slot.day for slot in slots_of(new)}
    if has_same_days or _frequency(old) != _frequency(new):
        return day
    firsts = {
        "WEEKLY": day - day.weekday() * _DAY,
        "MONTHLY": day.replace(day=1),
        "YEARLY": day.replace(month=1, day=1),
    }
    return firsts.get(_frequency(new), day)


def _started_on(schedule: Schedule, day: date, now: datetime) -> Schedule:
    opening = {"rules": rules_of(slots_of(schedule)), "start": datetime.combine(day, time())}
    opened = schedule.model_copy(update=opening)
    first = opened.model_copy(update={"added": ()}).upcoming(now)
    return opened.model_copy(update={"start": opened.wall(first[0])}) if first else schedule


def _with_same_count(schedule: Schedule, old: Schedule, new: Schedule, now: datetime) -> Schedule:
    """If the move kept the number of times that are left, as in a course of tablets, so does this."""
    if old.until is None or new.until is None or new.until.time() == time(23, 59, 59):
        return schedule
    count = len(old.upcoming(now, MAX_OCCURRENCES))
    if count != len(new.upcoming(now, MAX_OCCURRENCES)) or not 0 < count < MAX_OCCURRENCES:
        return schedule
    last = schedule.model_copy(update={"until": None}).upcoming(now, count)[-1]
    return schedule.model_copy(update={"until": schedule.wall(last)})


def _adding(schedule: Schedule, moments: Sequence[datetime]) -> Schedule:
    for at in moments:
        schedule = schedule.adding(at)
    return schedule


def _between(schedule: Schedule, after: datetime, before: datetime) -> list[datetime]:
    return list(islice(takewhile(before.__gt__, schedule.occurrences_after(after)), MAX_OCCURRENCES))


def _end_of_day(now: datetime) -> datetime:
    return datetime.combine(now.date() + _DAY, time(), now.tzinfo)


def _frequency(schedule: Schedule) -> str:
    return recurrence.fields(schedule.rules[0])["FREQ"]


def _has_times_of_day(schedule: Schedule) -> bool:
    return schedule.repeats and not schedule.repeats_within_a_day and not schedule.is_a_few_dates
