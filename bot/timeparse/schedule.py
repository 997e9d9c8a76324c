"""A schedule says when something happens, once or repeatedly, in a person's local time."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time, timedelta
from itertools import count, groupby, islice, pairwise, takewhile
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from dateutil.parser import isoparse
from pydantic import BaseModel, ConfigDict, Field, NaiveDatetime, PlainSerializer, field_validator

from bot.timeparse import recurrence
from memory.calendar import rule_fields, rule_text

SECOND = timedelta(seconds=1)
DAY = timedelta(days=1)
END_OF_DAY = time(23, 59, 59)
MAX_OCCURRENCES = 5000  # At most this many are counted for COUNT, or written as EXDATE.

_LONGEST_CLOCK_CHANGE = timedelta(hours=2)
_LISTED_TIMES = 100
_STAMP = "%Y%m%dT%H%M%S"


class Schedule(BaseModel):
    """Its naive times are wall-clock times in `zone`.

    When the clocks change, a time that they skip moves forward, and a time that they show twice fires once.
    """

    model_config = ConfigDict(frozen=True)

    start: NaiveDatetime
    zone: str
    fold: int = 0  # This is 1 if the start is the second of two equal local times.
    zone_named: bool = False  # The person named the zone, so it stays when they move.
    needs_zone: bool = True  # This is false for "in ten minutes", which is the same instant in every zone.
    rules: tuple[str, ...] = ()  # These are RRULE values, without COUNT or UNTIL.
    until: NaiveDatetime | None = None  # The end is inclusive.
    skipped: tuple[tuple[NaiveDatetime, NaiveDatetime], ...] = ()  # Each break has a start and an exclusive end.
    added: tuple[NaiveDatetime, ...] = ()  # These occur besides the rules' times, as when one occurrence was moved.
    lead_seconds: float = Field(0, repr=False)  # An alarm fires this long before each time that the other fields give.

    @field_validator("rules")
    @classmethod
    def _supported(cls, rules: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(recurrence.check, rules))

    @classmethod
    def once(cls, moment: datetime) -> Self:
        if not isinstance(moment.tzinfo, ZoneInfo):
            moment = moment.astimezone(ZoneInfo("UTC"))
        return cls(start=moment.replace(tzinfo=None, fold=0), fold=moment.fold, zone=str(moment.tzinfo))

    @classmethod
    def from_ical(cls, start: datetime, rules: Iterable[str] = (), exceptions: Iterable[datetime] = ()) -> "Schedule":
        """Reads an event's aware DTSTART, RRULE values and EXDATEs. Raises `ValueError` for an unsupported rule."""
        first = cls.once(start)
        parsed = [rule_fields(rule) for rule in rules]
        ends = [first._read_until(rule.pop("UNTIL")) for rule in parsed if "UNTIL" in rule]
        counts = [int(rule.pop("COUNT")) for rule in parsed if "COUNT" in rule]
        changes = {"rules": [rule_text(rule) for rule in parsed], "until": max(ends, default=None)}
        schedule: Schedule = cls.model_validate(first.model_dump() | changes)
        if counts:
            schedule = schedule.limited_to(sum(counts))
        skipped = tuple((wall, wall + SECOND) for wall in map(schedule.wall_time, exceptions))
        return schedule.model_copy(update={"skipped": skipped})

    def as_series(self, since: datetime) -> list[Self]:
        """Splits the schedule for calendar programs, which need one rule and one time of day in each event.

        They have no repeat of less than a day, so such a repeat becomes its next times from `since`.
        """
        if not self.repeats:
            return [self]
        if self.is_a_few_dates or self.repeats_within_a_day:
            moments = self.model_copy(update={"lead_seconds": 0}).upcoming(since, _LISTED_TIMES)
            return [self.once(moment).model_copy(update={"lead_seconds": self.lead_seconds}) for moment in moments]
        series = [
            self.model_copy(update={"start": start, "rules": (rule,), "added": ()})
            for timed in self.rules
            for rule, start in recurrence.one_for_each_time(timed, self.start)
            if self.until is None or start <= self.until
        ]
        return series + [self.once(moment) for moment in self.added_after(since)]

    def to_ical(self) -> list[str]:
        """Returns the DTSTART, RRULE and EXDATE lines of an event."""
        end = f";UNTIL={self._instant(self.until):{_STAMP}}Z" if self.until else ""
        unskipped = self.model_copy(update={"skipped": ()})
        exceptions = (
            moment
            for begin, stop in self.skipped
            for moment in takewhile(self._instant(stop).__gt__, unskipped._occurrences_from(self._instant(begin)))
        )
        return [
            f"DTSTART;TZID={self.zone}:{self.start:{_STAMP}}",
            *(f"RRULE:{rule}{end}" for rule in self.rules),
            *(f"EXDATE;TZID={self.zone}:{self.wall_time(m):{_STAMP}}" for m in islice(exceptions, MAX_OCCURRENCES)),
        ]

    @property
    def repeats(self) -> bool:
        return bool(self.rules)

    @property
    def repeats_within_a_day(self) -> bool:
        return any(map(recurrence.is_within_a_day, self.rules))

    @property
    def is_a_few_dates(self) -> bool:
        """Whether this is like "Monday and Thursday", which is stored as yearly rules that end within a year."""
        yearly = self.repeats and all(rule.startswith("FREQ=YEARLY") for rule in self.rules)
        return yearly and self.until is not None and (self.until - self.start).days < 365

    @property
    def first(self) -> datetime:
        """The aware start, even if it has passed or is skipped."""
        return self._instant(self.start.replace(fold=self.fold)).astimezone(ZoneInfo(self.zone))

    @property
    def shortest_gap(self) -> timedelta | None:
        """The shortest time between two of the first fifty occurrences, or None if there is only one."""
        moments = islice(self.model_copy(update={"added": ()})._occurrences_from(self.first.astimezone(UTC)), 50)
        return min((later - earlier for earlier, later in pairwise(moments)), default=None)

    def upcoming(self, after: datetime, limit: int = 1) -> list[datetime]:
        """Returns the next occurrences strictly after `after`, in the schedule's zone."""
        return list(islice(self.occurrences_after(after), limit))

    def occurrences_after(self, after: datetime) -> Iterator[datetime]:
        lead = timedelta(seconds=self.lead_seconds)
        moments = self._occurrences_from(after.astimezone(UTC) + lead + timedelta(microseconds=1))
        return ((moment - lead).astimezone(ZoneInfo(self.zone)) for moment in moments)

    def skipping(self, start: datetime, end: datetime) -> Self:
        """Returns a copy without the occurrences from `start` up to but not including `end`."""
        lead = timedelta(seconds=self.lead_seconds)
        return self.model_copy(
            update={"skipped": (*self.skipped, (self.wall_time(start + lead), self.wall_time(end + lead)))}
        )

    def adding(self, moment: datetime) -> Self:
        """Returns a copy with one more occurrence, even if just that one had been skipped."""
        wall = self.wall_time(moment)
        skipped = tuple(span for span in self.skipped if span != (wall, wall + SECOND))
        return self.model_copy(update={"added": tuple(sorted({*self.added, wall})), "skipped": skipped})

    def added_after(self, after: datetime) -> list[datetime]:
        """Returns the added occurrences after `after` that have not been skipped."""
        kept = (wall for wall in self.added if not any(begin <= wall < end for begin, end in self.skipped))
        return [at for wall in kept if (at := wall.replace(tzinfo=ZoneInfo(self.zone))) > after]

    def limited_to(self, times: int) -> Self:
        if not 0 < times <= MAX_OCCURRENCES:
            raise ValueError(f"a repeat can be counted from 1 to {MAX_OCCURRENCES} times")
        moments = list(islice(self._occurrences_from(self.first.astimezone(UTC)), times))
        return self.model_copy(update={"until": self.wall_time(moments[-1])}) if moments else self

    def in_zone(self, zone: str) -> Self:
        """Returns the schedule for a person who has moved. A repeat keeps its local time, and others their instant."""
        if self.zone_named:
            return self
        if self.repeats and self.needs_zone:
            return self.model_copy(update={"zone": zone})

        def convert(wall: datetime) -> datetime:
            return self._instant(wall).astimezone(ZoneInfo(zone)).replace(tzinfo=None)

        start = convert(self.start.replace(fold=self.fold))
        until = self.until and convert(self.until)
        skipped = tuple((convert(begin), convert(end)) for begin, end in self.skipped)
        return self.model_copy(
            update={
                "zone": zone,
                "start": start.replace(fold=0),
                "fold": start.fold,
                "until": until,
                "skipped": skipped,
                "added": tuple(map(convert, self.added)),
            }
        )

    def _occurrences_from(self, earliest: datetime) -> Iterator[datetime]:
        """Yields the occurrences in UTC, since within any other zone Python compares wall-clock times."""
        last = self.until and self._instant(self.until)
        for begin, end in sorted(self.skipped):
            yield from takewhile(self._instant(begin).__gt__, self._unskipped(earliest, last))
            earliest = max(earliest, self._instant(end))
        yield from self._unskipped(earliest, last)

    def _unskipped(self, earliest: datetime, last: datetime | None) -> Iterator[datetime]:
        streams = [self._expand_rule(rule, earliest) for rule in self.rules] or [iter([self.first.astimezone(UTC)])]
        from_rules = takewhile(lambda moment: last is None or moment <= last, heapq.merge(*streams))
        for moment, _ in groupby(heapq.merge(from_rules, map(self._instant, self.added))):
            if moment >= earliest:
                yield moment
                earliest = moment + timedelta(microseconds=1)

    def _expand_rule(self, rule: str, earliest: datetime) -> Iterator[datetime]:
        step = recurrence.step(rule)
        if step and step <= timedelta(hours=1) and "BY" not in rule:
            # These count elapsed time, so "every ten minutes" does not pause when the clocks go back.
            first = self.first.astimezone(UTC)
            return (first + step * index for index in count(max(0, (earliest - first) // step)))
        since = self.wall_time(earliest) - _LONGEST_CLOCK_CHANGE
        return map(self._instant, recurrence.wall_times(rule, self.start, since))

    def _instant(self, wall: datetime) -> datetime:
        return wall.replace(tzinfo=ZoneInfo(self.zone)).astimezone(UTC)

    def wall_time(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.zone)).replace(tzinfo=None, fold=0)

    def _read_until(self, value: str) -> datetime:
        until = isoparse(value if "T" in value else f"{value}T235959")
        return self.wall_time(until) if until.tzinfo else until


# BSON has no time without a zone, so the schedule's are stored as text.
StoredSchedule = Annotated[Schedule, PlainSerializer(lambda schedule: schedule.model_dump(mode="json"))]
