"""Moves a repeat. It keeps its frequency, its end and its breaks, and loses no occurrence without a question."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from bot.timeparse import recurrence
from bot.timeparse.models import Reading, Readings, Unclear
from bot.timeparse.moving_once import moved_once
from bot.timeparse.resolver import boundary_day, on_day, resolve, with_end
from bot.timeparse.schedule import MAX_OCCURRENCES, Schedule
from bot.timeparse.slot_changes import at_times, days_named, in_nearest_half_of_day, on_days, times_named
from bot.timeparse.slots import Slot, rules_of, slots_of, times_by_day
from memory.text.time.parts import DATE, REPEAT, SHIFT, Parts, TimeOfDay
from memory.text.time.time_of_day import since_midnight

_SECOND = timedelta(seconds=1)
_DAY = timedelta(days=1)
_END_OF_DAY = time(23, 59, 59)
_CLOCK = ("clocks", "dayparts")


def seen_from(schedule: Schedule, zone: ZoneInfo, now: datetime) -> Schedule:
    """The same times as the clocks of a zone show them, and with an alarm's lead counted in."""
    if schedule.zone == str(zone) and not schedule.lead_seconds:
        return schedule
    at = next(iter(schedule.upcoming(now)), schedule.first)
    by = at.astimezone(zone).replace(tzinfo=None) - at.replace(tzinfo=None) - timedelta(seconds=schedule.lead_seconds)
    slots = () if schedule.repeats_within_a_day else slots_of(schedule)
    rules = rules_of(slot.shifted(by) or Slot(slot.day, (slot.time + by) % _DAY) for slot in slots)
    return Schedule(
        start=schedule.start + by,
        zone=str(zone),
        zone_named=schedule.zone_named,
        needs_zone=schedule.needs_zone,
        rules=rules or schedule.rules,
        until=schedule.until and schedule.until + by,
        skipped=tuple((begin + by, end + by) for begin, end in schedule.skipped),
        added=tuple(wall + by for wall in schedule.added),
    )


@dataclass(frozen=True)
class RepeatMove:
    """`old` is in the zone in which the words are meant. A `shift` takes the place of the `change`."""

    old: Schedule
    change: Parts
    shift: relativedelta | None
    now: datetime

    def outcome(self) -> Schedule | Unclear | Readings:
        """Raises `ValueError` or `OverflowError` for a day that no calendar has."""
        change = self.change
        if change.has("frequency", "interval", "window", "times_a_day", "excepted"):
            return self._restated()
        checked = resolve(Parts(clocks=change.clocks, doubtful=change.doubtful, frequency="DAILY"), self.now)
        if isinstance(checked, Unclear):
            return checked
        if change.vague and not change.has(*_CLOCK):
            return Unclear(reason="missing", lacks="time")
        found = self._within_a_day() if self.old.repeats_within_a_day else self._by_slots()
        if isinstance(found, Unclear):
            return found
        if not (readings := [each for each in found if each.schedule.upcoming(self.now)]):
            return Unclear(reason="past")
        is_plain = len(found) == 1 and found[0].kind == "always"
        return readings[0].schedule if is_plain else Readings.of(readings)

    @cached_property
    def _next(self) -> datetime:
        """By its rules, whatever was skipped or added."""
        bare = self.old.model_copy(update={"skipped": (), "added": (), "until": None})
        return next(iter(bare.upcoming(self.now)), self.old.first)

    @cached_property
    def _slots(self) -> list[Slot]:
        return [] if self.old.repeats_within_a_day else slots_of(self.old)

    @property
    def _rule(self) -> dict[str, str]:
        return recurrence.fields(self.old.rules[0])

    @property
    def _wall_now(self) -> datetime:
        return self.old.wall(self.now)

    def _restated(self) -> Schedule | Unclear:
        change, times = self.change, max(times_by_day(self._slots).values(), key=len, default=())
        clocks = [TimeOfDay(*divmod(each.seconds // 60, 60)) for each in times]
        known = Parts(clocks=tuple(clocks) or (TimeOfDay(self._next.hour, self._next.minute),))
        if not change.frequency:
            days = [day for rule in self.old.rules for day in recurrence.fields(rule).get("BYDAY", "").split(",")]
            weekdays = tuple(number for number, day in enumerate(recurrence.WEEKDAYS) if day in days)
            known = known.but(frequency=self._rule["FREQ"], interval=int(self._rule.get("INTERVAL", 1)))
            known = known.but(weekdays=weekdays)
        change = in_nearest_half_of_day(change, known.clocks[0].hour) if len(known.clocks) == 1 else change
        new = resolve(known.overridden_by(change).but(zone=self.old.zone if self.old.zone_named else None), self.now)
        if isinstance(new, Unclear):
            return new
        size = 0 if new.repeats_within_a_day else len(slots_of(new))
        endings = [self._with_breaks(new)] if new.until else self._endings(new, same_size=size == len(self._slots))
        return next((each for each in reversed(endings) if each.upcoming(self.now)), new)

    def _within_a_day(self) -> list[Reading] | Unclear:
        """Such a repeat has no days or times of its own, so it is its start that moves."""
        change, start = self.change, self.old.start
        if len(change.clocks) > 1 or self._rule.keys() & {"BYHOUR", "BYMINUTE"}:
            return Unclear(reason="ambiguous")
        if self.shift is not None or change.has(*DATE, *SHIFT, "starting"):
            target = self._target(change.starting.overridden_by(change.without(*REPEAT)) if change.starting else change)
            if isinstance(target, Unclear):
                return target
            start = self.old.wall(target)
        elif change.has(*_CLOCK):
            midnight = datetime.combine(self._wall_now.date(), time())
            start = midnight + times_named(change, self.now, timedelta(hours=self._next.hour))[0]
        needs_zone = self.old.needs_zone or change.has(*_CLOCK, *DATE)
        return self._readings(self.old.model_copy(update={"start": start, "fold": 0, "needs_zone": needs_zone}))

    def _by_slots(self) -> list[Reading] | Unclear:
        change, slots = self.change, self._slots
        if self.shift is not None:
            by = self._next + self.shift - self._next
            shifted = [moved for slot in slots if (moved := slot.shifted(by))]
            if abs(by) < _DAY and len(shifted) == len(slots):
                return self._from(shifted, anchor=(self.old.start + by).date())
            return self._to_one_date()
        begins = boundary_day(change.starting, self.now.date()) if change.starting else None
        if not change.has(*DATE) and (change.relative or not change.has(*SHIFT)):
            return [each for way in self._timed(slots) for each in self._from(way, begins)]
        if not (days := days_named(change, slots, self._next)):
            return self._to_one_date()
        if change.has("year") or (change.month and self._rule["FREQ"] == "MONTHLY"):
            if isinstance(target := self._target(change), Unclear):
                return target
            begins = target.date()
        ways = [way for on_its_days in on_days(slots, days) for way in self._timed(on_its_days)]
        readings = [each for way in ways for each in self._from(way, begins or self._round_begins())]
        old_days = times_by_day(slots)
        if len(days) >= len(old_days):
            return readings
        retimed = self._timed(slots)[:1] if change.has(*_CLOCK) else []
        if retimed and {*days} <= {*old_days}:  # the time may be meant for the named days alone
            named = [slot for slot in slots if slot.day in days]
            retimed.append([*self._timed(named)[0], *(slot for slot in slots if slot not in named)])
        return [*self._just_once(self._target(change)), *(one for way in retimed for one in self._from(way)), *readings]

    def _to_one_date(self) -> list[Reading] | Unclear:
        """The words may mean this once, or from then on."""
        if isinstance(target := self._target(self.change), Unclear):
            return target
        slots = self._slots
        days = days_named(on_day(Parts(), target.date()), slots, self._next)
        days = days or days_named(Parts(weekdays=(target.weekday(),)), slots, self._next)
        slots = on_days(slots, days)[-1] if days and len(times_by_day(slots)) == 1 else slots
        if self.change.has(*_CLOCK) or target.time() != self._next.time():
            slots = at_times(slots, Parts(clocks=(TimeOfDay(target.hour, target.minute),)), self.now)[0]
        readings = [*self._just_once(target), *self._from(slots, target.date())]
        if self._rule["FREQ"] == "DAILY" and self.change.said().keys() & {*DATE} == {"weekdays"}:
            weekly = RepeatMove(self.old, self.change.but(frequency="WEEKLY"), None, self.now)._restated()
            readings += [Reading(kind="fewer", schedule=weekly)] if isinstance(weekly, Schedule) else []
        # A single reading is asked about too, since all that comes before that date would go.
        return [each.model_copy(update={"kind": "from"}) if each.kind == "always" else each for each in readings]

    def _target(self, change: Parts) -> datetime | Unclear:
        at = next(iter(self.old.upcoming(self.now)), self._next)
        if len(change.clocks) == 1 and not change.dayparts and len({slot.time for slot in self._slots}) > 1:
            hour = since_midnight(change.clocks[0]).seconds // 3600  # the next one's half of the day says nothing
            change = change.but(clocks=(change.clocks[0]._replace(hour=hour, settled=True),))
        once = moved_once(at, change.without(*REPEAT, "same_time"), self.shift, self.now)
        return once if isinstance(once, Unclear) else once.first.astimezone(at.tzinfo)

    def _just_once(self, target: datetime | Unclear) -> list[Reading]:
        """It replaces that day's nearest occurrence, or else the next. Before the next, it may be an extra one."""
        if isinstance(target, Unclear) or not (ahead := self.old.upcoming(self.now)):
            return []
        that_day = self._on_day_of(self.old, target)
        if target in that_day:
            return []
        replaced = min(that_day or ahead, key=lambda at: abs(at - target))
        extra = self.old.adding(target)
        readings = [Reading(kind="once", schedule=extra.skipping(replaced, replaced + _SECOND), at=target)]
        readings += [Reading(kind="extra", schedule=extra, at=target)] if target < ahead[0] and not that_day else []
        return [each for each in readings if target in each.schedule.upcoming(target - _SECOND)]  # not in a break

    def _on_day_of(self, schedule: Schedule, moment: datetime) -> list[datetime]:
        since = max(self.now, moment.replace(hour=0, minute=0, second=0) - _SECOND)
        return [at for at in schedule.upcoming(since, len(self._slots) + 2) if at.date() == moment.date()]

    def _timed(self, slots: Sequence[Slot]) -> list[list[Slot]]:
        return at_times(slots, self.change, self.now) if self.change.has(*_CLOCK) else [list(slots)]

    def _round_begins(self) -> date:
        """Other days begin at once, unless the repeat leaves out rounds or has not begun."""
        if not self._keeps_its_start():
            return self._wall_now.date()
        day = self._next.date()
        firsts = {"WEEKLY": day - day.weekday() * _DAY, "MONTHLY": day.replace(day=1)}
        return firsts.get(self._rule["FREQ"], day.replace(month=1, day=1))

    def _keeps_its_start(self) -> bool:
        today = datetime.combine(self._wall_now.date(), time())
        soonest = _first(rules_of(self._slots), today, self._wall_now + _SECOND)
        return self._rule.get("INTERVAL", "1") != "1" or soonest < self.old.start

    def _from(self, slots: Sequence[Slot], begins: date | None = None, *, anchor: date | None = None) -> list[Reading]:
        """Rounds are counted afresh from where it `begins`, and otherwise as they were from its `anchor`."""
        rules, today = rules_of(slots), self._wall_now.date()
        if begins:
            opening = max(begins, today)
            counted = [recurrence.serialize(recurrence.fields(rule) | {"INTERVAL": "1"}) for rule in rules]
        else:
            opening, counted = (anchor or self.old.start.date()) if self._keeps_its_start() else today, list(rules)
        start = _first(counted, datetime.combine(opening, time()), self._wall_now + _SECOND)
        new = self.old.model_copy(update={"start": start, "fold": 0, "rules": rules})
        return self._readings(new, len({*slots}) - len(self._slots))

    def _readings(self, new: Schedule, more_slots: int = 0) -> list[Reading]:
        new = new.model_copy(update={"until": None})
        if self.change.has("until", "count"):
            endings = [self._with_breaks(with_end(new, self.change, self.now.astimezone(self._next.tzinfo)))]
        else:
            endings = self._endings(new, same_size=not more_slots)
        return [
            Reading(kind="fewer" if more_slots < 0 or place else "always", schedule=each)
            for place, each in enumerate(endings)
        ]

    def _endings(self, new: Schedule, *, same_size: bool) -> list[Schedule]:
        """A count stays a count, and a last day the last day. If that day would now cut one off, there are both."""
        new, until = self._with_breaks(new), self.old.until
        if until is None:
            return [new]
        left = self.old.model_copy(update={"added": ()}).upcoming(self.now, MAX_OCCURRENCES + 1)
        if not same_size or not 0 < len(left) <= MAX_OCCURRENCES:
            end = until if self.old.repeats_within_a_day else datetime.combine(until.date(), _END_OF_DAY)
            return [new.model_copy(update={"until": end})]
        last = new.wall(new.model_copy(update={"added": ()}).upcoming(self.now, len(left))[-1])
        by_count, by_date = (new.model_copy(update={"until": end}) for end in (last, until))
        # A count is stored as its last occurrence, and "for five days" as the second before the sixth.
        if until == self.old.wall(left[-1]) or (until.time() != _END_OF_DAY and not self.old.repeats_within_a_day):
            return [by_count]
        return [by_date] if last <= until else [by_count, by_date]

    def _with_breaks(self, new: Schedule) -> Schedule:
        """One occurrence that was skipped stays skipped at its day's new time."""
        bare = new.model_copy(update={"skipped": (), "added": (), "until": None})
        ahead = [(begin, end) for begin, end in self.old.skipped if end > self._wall_now]
        added = [wall for wall in self.old.added if wall > self._wall_now and (wall, wall + _SECOND) not in ahead]
        breaks = [(begin, end) for begin, end in ahead if end - begin > _SECOND]
        for begin, end in ahead:
            if end - begin == _SECOND and begin not in self.old.added:
                free = (bare.wall(at) for at in self._on_day_of(bare, begin.replace(tzinfo=self._next.tzinfo)))
                nearest = sorted((abs(at - begin), at) for at in free if (at, at + _SECOND) not in breaks)
                breaks += [(at, at + _SECOND) for _, at in nearest[:1] if at not in added]
        return new.model_copy(update={"skipped": tuple(breaks), "added": tuple(added)})


def _first(rules: Sequence[str], opening: datetime, since: datetime) -> datetime:
    """Raises `ValueError` if the rules never fire."""
    return min(at for rule in rules if (at := next(recurrence.wall_times(rule, opening, max(opening, since)), None)))
