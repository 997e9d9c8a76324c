"""Moves a repeat. It keeps its frequency, its end and its breaks, and loses no occurrence without a question."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from bot.timeparse import recurrence
from bot.timeparse.models import Reading, Readings, Unclear
from bot.timeparse.moving_once import move_one_off
from bot.timeparse.resolver import boundary_day, on_day, resolve, with_end
from bot.timeparse.schedule import DAY, END_OF_DAY, MAX_OCCURRENCES, SECOND, Schedule
from bot.timeparse.slot_changes import at_times, days_named, in_nearest_half_of_day, on_days, times_named
from bot.timeparse.slots import Slot, rules_of, slots_of, times_by_day
from memory.calendar import WEEKDAYS, rule_fields, rule_text
from memory.text.time.parts import DATE, REPEAT, SHIFT, Parts, TimeOfDay
from memory.text.time.time_of_day import since_midnight

_CLOCK = ("clocks", "dayparts")


def convert_to_zone(schedule: Schedule, zone: ZoneInfo, now: datetime) -> Schedule:
    """Returns the same occurrences in the local time of `zone`, with an alarm's lead subtracted from each."""
    if schedule.zone == str(zone) and not schedule.lead_seconds:
        return schedule
    at = next(iter(schedule.upcoming(now)), schedule.first)
    offset = (
        at.astimezone(zone).replace(tzinfo=None) - at.replace(tzinfo=None) - timedelta(seconds=schedule.lead_seconds)
    )
    slots = () if schedule.repeats_within_a_day else slots_of(schedule)
    rules = rules_of(slot.shifted(offset) or Slot(slot.day, (slot.time + offset) % DAY) for slot in slots)
    return Schedule(
        start=schedule.start + offset,
        zone=str(zone),
        zone_named=schedule.zone_named,
        needs_zone=schedule.needs_zone,
        rules=rules or schedule.rules,
        until=schedule.until and schedule.until + offset,
        skipped=tuple((begin + offset, end + offset) for begin, end in schedule.skipped),
        added=tuple(wall + offset for wall in schedule.added),
    )


@dataclass(frozen=True)
class RepeatMove:
    """Works out one move. `old` is in the zone in which the words are meant.

    A `shift`, such as "an hour later", is used instead of the `change`.
    """

    old: Schedule
    change: Parts
    shift: relativedelta | None
    now: datetime

    def outcome(self) -> Schedule | Unclear | Readings:
        """Returns the new schedule, or what to ask. Raises `ValueError` or `OverflowError` for an impossible day."""
        change = self.change
        if change.has("frequency", "interval", "window", "times_a_day", "excepted"):
            return self._replace_repeat()
        trial = resolve(Parts(clocks=change.clocks, doubtful=change.doubtful, frequency="DAILY"), self.now)
        if isinstance(trial, Unclear):
            return trial
        if change.vague and not change.has(*_CLOCK):
            return Unclear(reason="missing", lacks="time")
        candidates = self._move_start() if self.old.repeats_within_a_day else self._move_slots()
        if isinstance(candidates, Unclear):
            return candidates
        if not (readings := [reading for reading in candidates if reading.schedule.upcoming(self.now)]):
            return Unclear(reason="past")
        is_plain = len(candidates) == 1 and candidates[0].kind == "always"
        return readings[0].schedule if is_plain else Readings.of(readings)

    @cached_property
    def _next_by_rules(self) -> datetime:
        """The next time that the rules give, whatever was skipped or added."""
        rules_only = self.old.model_copy(update={"skipped": (), "added": (), "until": None})
        return next(iter(rules_only.upcoming(self.now)), self.old.first)

    @cached_property
    def _slots(self) -> list[Slot]:
        return [] if self.old.repeats_within_a_day else slots_of(self.old)

    @property
    def _rule(self) -> dict[str, str]:
        return rule_fields(self.old.rules[0])

    @property
    def _wall_now(self) -> datetime:
        return self.old.wall_time(self.now)

    def _replace_repeat(self) -> Schedule | Unclear:
        """Applies words that state a new repeat, such as "every other day". What they leave out stays as it was."""
        change, times = self.change, max(times_by_day(self._slots).values(), key=len, default=())
        clocks = [TimeOfDay(*divmod(offset.seconds // 60, 60)) for offset in times]
        known = Parts(clocks=tuple(clocks) or (TimeOfDay(self._next_by_rules.hour, self._next_by_rules.minute),))
        if not change.frequency:
            days = [day for rule in self.old.rules for day in rule_fields(rule).get("BYDAY", "").split(",")]
            weekdays = tuple(number for number, day in enumerate(WEEKDAYS) if day in days)
            known = known.replace(frequency=self._rule["FREQ"], interval=int(self._rule.get("INTERVAL", 1)))
            known = known.replace(weekdays=weekdays)
        change = in_nearest_half_of_day(change, known.clocks[0].hour) if len(known.clocks) == 1 else change
        new = resolve(
            known.overridden_by(change).replace(zone=self.old.zone if self.old.zone_named else None), self.now
        )
        if isinstance(new, Unclear):
            return new
        slot_count = 0 if new.repeats_within_a_day else len(slots_of(new))
        endings = (
            [self._with_breaks(new)] if new.until else self._with_old_end(new, same_size=slot_count == len(self._slots))
        )
        return next((ending for ending in reversed(endings) if ending.upcoming(self.now)), new)

    def _move_start(self) -> list[Reading] | Unclear:
        """Moves a repeat of hours or minutes. It has no days or times of its own, so only its start can move."""
        change, start = self.change, self.old.start
        if len(change.clocks) > 1 or self._rule.keys() & {"BYHOUR", "BYMINUTE"}:
            return Unclear(reason="ambiguous")
        if self.shift is not None or change.has(*DATE, *SHIFT, "starting"):
            target = self._target_time(
                change.starting.overridden_by(change.without(*REPEAT)) if change.starting else change
            )
            if isinstance(target, Unclear):
                return target
            start = self.old.wall_time(target)
        elif change.has(*_CLOCK):
            midnight = datetime.combine(self._wall_now.date(), time())
            start = midnight + times_named(change, self.now, timedelta(hours=self._next_by_rules.hour))[0]
        needs_zone = self.old.needs_zone or change.has(*_CLOCK, *DATE)
        return self._readings_with_end(
            self.old.model_copy(update={"start": start, "fold": 0, "needs_zone": needs_zone})
        )

    def _move_slots(self) -> list[Reading] | Unclear:
        """Moves a daily or rarer repeat, by changing the days or the times of its slots."""
        change, slots = self.change, self._slots
        if self.shift is not None:
            offset = self._next_by_rules + self.shift - self._next_by_rules
            shifted = [new_slot for slot in slots if (new_slot := slot.shifted(offset))]
            if abs(offset) < DAY and len(shifted) == len(slots):
                return self._readings_for_slots(shifted, anchor=(self.old.start + offset).date())
            return self._move_to_date()
        begins = boundary_day(change.starting, self.now.date()) if change.starting else None
        if not change.has(*DATE) and (change.relative or not change.has(*SHIFT)):
            return [
                reading for option in self._at_new_times(slots) for reading in self._readings_for_slots(option, begins)
            ]
        if not (days := days_named(change, slots, self._next_by_rules)):
            return self._move_to_date()
        if change.has("year") or (change.month and self._rule["FREQ"] == "MONTHLY"):
            if isinstance(target := self._target_time(change), Unclear):
                return target
            begins = target.date()
        options = [option for on_its_days in on_days(slots, days) for option in self._at_new_times(on_its_days)]
        readings = [
            reading for option in options for reading in self._readings_for_slots(option, begins or self._first_day())
        ]
        old_days = times_by_day(slots)
        if len(days) >= len(old_days):
            return readings
        retimed = self._at_new_times(slots)[:1] if change.has(*_CLOCK) else []
        if retimed and {*days} <= {*old_days}:  # the time may be meant for the named days alone
            named_slots = [slot for slot in slots if slot.day in days]
            retimed.append([*self._at_new_times(named_slots)[0], *(slot for slot in slots if slot not in named_slots)])
        return [
            *self._one_off_readings(self._target_time(change)),
            *(reading for option in retimed for reading in self._readings_for_slots(option)),
            *readings,
        ]

    def _move_to_date(self) -> list[Reading] | Unclear:
        """Reads a move to one date, which may mean "just this once" or "from then on"."""
        if isinstance(target := self._target_time(self.change), Unclear):
            return target
        slots = self._slots
        days = days_named(on_day(Parts(), target.date()), slots, self._next_by_rules)
        days = days or days_named(Parts(weekdays=(target.weekday(),)), slots, self._next_by_rules)
        slots = on_days(slots, days)[-1] if days and len(times_by_day(slots)) == 1 else slots
        if self.change.has(*_CLOCK) or target.time() != self._next_by_rules.time():
            slots = at_times(slots, Parts(clocks=(TimeOfDay(target.hour, target.minute),)), self.now)[0]
        readings = [*self._one_off_readings(target), *self._readings_for_slots(slots, target.date())]
        if self._rule["FREQ"] == "DAILY" and self.change.stated_fields().keys() & {*DATE} == {"weekdays"}:
            weekly = RepeatMove(self.old, self.change.replace(frequency="WEEKLY"), None, self.now)._replace_repeat()
            readings += [Reading(kind="fewer", schedule=weekly)] if isinstance(weekly, Schedule) else []
        # A single reading is asked about too, since all that comes before that date would go.
        return [
            reading.model_copy(update={"kind": "from"}) if reading.kind == "always" else reading for reading in readings
        ]

    def _target_time(self, change: Parts) -> datetime | Unclear:
        at = next(iter(self.old.upcoming(self.now)), self._next_by_rules)
        if len(change.clocks) == 1 and not change.dayparts and len({slot.time for slot in self._slots}) > 1:
            hour = since_midnight(change.clocks[0]).seconds // 3600  # the next one's half of the day says nothing
            change = change.replace(clocks=(change.clocks[0]._replace(hour=hour, is_24_hour=True),))
        once = move_one_off(at, change.without(*REPEAT, "same_time"), self.shift, self.now)
        return once if isinstance(once, Unclear) else once.first.astimezone(at.tzinfo)

    def _one_off_readings(self, target: datetime | Unclear) -> list[Reading]:
        """Returns the readings in which only one occurrence goes to `target`.

        It replaces that day's nearest occurrence, or else the next one. If it comes before the next, it may also be an
        extra one. A reading is left out if `target` falls in a break.
        """
        if isinstance(target, Unclear) or not (ahead := self.old.upcoming(self.now)):
            return []
        that_day = self._occurrences_on_day(self.old, target)
        if target in that_day:
            return []
        replaced = min(that_day or ahead, key=lambda at: abs(at - target))
        extra = self.old.adding(target)
        readings = [Reading(kind="once", schedule=extra.skipping(replaced, replaced + SECOND), at=target)]
        readings += [Reading(kind="extra", schedule=extra, at=target)] if target < ahead[0] and not that_day else []
        return [reading for reading in readings if target in reading.schedule.upcoming(target - SECOND)]

    def _occurrences_on_day(self, schedule: Schedule, moment: datetime) -> list[datetime]:
        since = max(self.now, moment.replace(hour=0, minute=0, second=0) - SECOND)
        return [at for at in schedule.upcoming(since, len(self._slots) + 2) if at.date() == moment.date()]

    def _at_new_times(self, slots: Sequence[Slot]) -> list[list[Slot]]:
        return at_times(slots, self.change, self.now) if self.change.has(*_CLOCK) else [list(slots)]

    def _first_day(self) -> date:
        """Returns the day from which new days apply: today, unless the repeat skips rounds or has not begun."""
        if not self._keeps_its_start():
            return self._wall_now.date()
        return recurrence.first_day_of_round(self._next_by_rules.date(), self._rule["FREQ"])

    def _keeps_its_start(self) -> bool:
        today = datetime.combine(self._wall_now.date(), time())
        soonest = _first_occurrence(rules_of(self._slots), today, self._wall_now + SECOND)
        return self._rule.get("INTERVAL", "1") != "1" or soonest < self.old.start

    def _readings_for_slots(
        self, slots: Sequence[Slot], begins: date | None = None, *, anchor: date | None = None
    ) -> list[Reading]:
        """Returns the readings of a repeat with these slots.

        An interval, such as "every other week", is counted afresh from `begins`. Without that, it is counted as before,
        from `anchor` or the old start.
        """
        rules, today = rules_of(slots), self._wall_now.date()
        if begins:
            opening = max(begins, today)
            search_rules = [rule_text(rule_fields(rule) | {"INTERVAL": "1"}) for rule in rules]
        else:
            opening, search_rules = (anchor or self.old.start.date()) if self._keeps_its_start() else today, list(rules)
        start = _first_occurrence(search_rules, datetime.combine(opening, time()), self._wall_now + SECOND)
        new = self.old.model_copy(update={"start": start, "fold": 0, "rules": rules})
        return self._readings_with_end(new, len({*slots}) - len(self._slots))

    def _readings_with_end(self, new: Schedule, more_slots: int = 0) -> list[Reading]:
        new = new.model_copy(update={"until": None})
        if self.change.has("until", "count"):
            endings = [self._with_breaks(with_end(new, self.change, self.now.astimezone(self._next_by_rules.tzinfo)))]
        else:
            endings = self._with_old_end(new, same_size=not more_slots)
        return [
            Reading(kind="fewer" if more_slots < 0 or index else "always", schedule=ending)
            for index, ending in enumerate(endings)
        ]

    def _with_old_end(self, new: Schedule, *, same_size: bool) -> list[Schedule]:
        """Gives `new` the old end: the same number of occurrences, or the same last day.

        If that last day would now cut an occurrence off, it returns a schedule for each of the two.
        """
        new, until = self._with_breaks(new), self.old.until
        if until is None:
            return [new]
        remaining = self.old.model_copy(update={"added": ()}).upcoming(self.now, MAX_OCCURRENCES + 1)
        if not same_size or not 0 < len(remaining) <= MAX_OCCURRENCES:
            end = until if self.old.repeats_within_a_day else datetime.combine(until.date(), END_OF_DAY)
            return [new.model_copy(update={"until": end})]
        last = new.wall_time(new.model_copy(update={"added": ()}).upcoming(self.now, len(remaining))[-1])
        by_count, by_date = (new.model_copy(update={"until": end}) for end in (last, until))
        # A count is stored as its last occurrence, and "for five days" as the second before the sixth.
        if until == self.old.wall_time(remaining[-1]) or (
            until.time() != END_OF_DAY and not self.old.repeats_within_a_day
        ):
            return [by_count]
        return [by_date] if last <= until else [by_count, by_date]

    def _with_breaks(self, new: Schedule) -> Schedule:
        """Gives `new` the old breaks and added occurrences. A skipped occurrence stays skipped at its new time."""
        rules_only = new.model_copy(update={"skipped": (), "added": (), "until": None})
        future_skips = [(begin, end) for begin, end in self.old.skipped if end > self._wall_now]
        added = [wall for wall in self.old.added if wall > self._wall_now and (wall, wall + SECOND) not in future_skips]
        breaks = [(begin, end) for begin, end in future_skips if end - begin > SECOND]
        for begin, end in future_skips:
            if end - begin == SECOND and begin not in self.old.added:
                free = (
                    rules_only.wall_time(at)
                    for at in self._occurrences_on_day(rules_only, begin.replace(tzinfo=self._next_by_rules.tzinfo))
                )
                nearest = sorted((abs(at - begin), at) for at in free if (at, at + SECOND) not in breaks)
                breaks += [(at, at + SECOND) for _, at in nearest[:1] if at not in added]
        return new.model_copy(update={"skipped": tuple(breaks), "added": tuple(added)})


def _first_occurrence(rules: Sequence[str], opening: datetime, since: datetime) -> datetime:
    """Returns the rules' first time from `since` on. Raises `ValueError` if they never fire."""
    return min(at for rule in rules if (at := next(recurrence.wall_times(rule, opening, max(opening, since)), None)))
