"""When something happens, once or again and again, in a person's local time."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import count, groupby, islice, pairwise, takewhile
from typing import Self
from zoneinfo import ZoneInfo

from dateutil.parser import isoparse
from pydantic import BaseModel, ConfigDict, Field, NaiveDatetime, field_validator

from bot.timeparse import recurrence

_LONGEST_CLOCK_CHANGE = timedelta(hours=2)
MAX_OCCURRENCES = 5000  # occurrences counted for COUNT, or written as EXDATE
_LISTED_TIMES = 100
_STAMP = "%Y%m%dT%H%M%S"


class Schedule(BaseModel):
    """A time that the clocks skip moves forward, and one that they show twice fires once."""

    model_config = ConfigDict(frozen=True)

    start: NaiveDatetime
    zone: str
    fold: int = 0  # 1 for the second of two equal local times
    zone_named: bool = False  # "9am New York time" stays there when the person moves
    needs_zone: bool = True  # "in ten minutes" is the same instant wherever the person is
    rules: tuple[str, ...] = ()  # RRULEs, without COUNT or UNTIL
    until: NaiveDatetime | None = None  # inclusive
    skipped: tuple[tuple[NaiveDatetime, NaiveDatetime], ...] = ()  # from, and up to but not including
    added: tuple[NaiveDatetime, ...] = ()  # beside the rules, as when one occurrence was moved
    lead_seconds: float = Field(0, repr=False)  # an alarm: each time is this long before the one that the rest gives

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
        """From an event's aware DTSTART, its RRULE values and its EXDATEs. Raises ValueError for what Kith lacks."""
        first = cls.once(start)
        named = [recurrence.fields(rule) for rule in rules]
        ends = [first._read_until(rule.pop("UNTIL")) for rule in named if "UNTIL" in rule]
        counts = [int(rule.pop("COUNT")) for rule in named if "COUNT" in rule]
        changes = {"rules": [recurrence.serialize(rule) for rule in named], "until": max(ends, default=None)}
        schedule: Schedule = cls.model_validate(first.model_dump() | changes)
        if counts:
            schedule = schedule.limited_to(sum(counts))
        skipped = tuple((wall, wall + timedelta(seconds=1)) for wall in map(schedule.wall, exceptions))
        return schedule.model_copy(update={"skipped": skipped})

    def as_series(self, since: datetime) -> list[Self]:
        """Schedules with one rule and one time of day each, that start on an occurrence. Calendar programs need that.

        They have no repeat of less than a day, so of such a one there are only the next times from `since`.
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
        """The DTSTART, RRULE and EXDATE lines of an event."""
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
            *(f"EXDATE;TZID={self.zone}:{self.wall(m):{_STAMP}}" for m in islice(exceptions, MAX_OCCURRENCES)),
        ]

    @property
    def repeats(self) -> bool:
        return bool(self.rules)

    @property
    def repeats_within_a_day(self) -> bool:
        return any(map(recurrence.is_within_a_day, self.rules))

    @property
    def is_a_few_dates(self) -> bool:
        """Such as "Monday and Thursday", which is stored as yearly rules that end within the year."""
        yearly = self.repeats and all(rule.startswith("FREQ=YEARLY") for rule in self.rules)
        return yearly and self.until is not None and (self.until - self.start).days < 365

    @property
    def first(self) -> datetime:
        """The aware start, even if it has passed or is skipped."""
        return self._instant(self.start.replace(fold=self.fold)).astimezone(ZoneInfo(self.zone))

    @property
    def shortest_gap(self) -> timedelta | None:
        """Between neighbours among the first fifty occurrences; None if there is only one."""
        moments = islice(self.model_copy(update={"added": ()})._occurrences_from(self.first.astimezone(UTC)), 50)
        return min((later - earlier for earlier, later in pairwise(moments)), default=None)

    def upcoming(self, after: datetime, limit: int = 1) -> list[datetime]:
        """The next occurrences strictly after `after`, in the schedule's zone."""
        return list(islice(self.occurrences_after(after), limit))

    def occurrences_after(self, after: datetime) -> Iterator[datetime]:
        lead = timedelta(seconds=self.lead_seconds)
        moments = self._occurrences_from(after.astimezone(UTC) + lead + timedelta(microseconds=1))
        return ((moment - lead).astimezone(ZoneInfo(self.zone)) for moment in moments)

    def skipping(self, start: datetime, end: datetime) -> Self:
        """Without the occurrences from `start` up to but not including `end`."""
        lead = timedelta(seconds=self.lead_seconds)
        return self.model_copy(update={"skipped": (*self.skipped, (self.wall(start + lead), self.wall(end + lead)))})

    def adding(self, moment: datetime) -> Self:
        """With one more occurrence, even if just that one had been skipped."""
        wall = self.wall(moment)
        skipped = tuple(span for span in self.skipped if span != (wall, wall + timedelta(seconds=1)))
        return self.model_copy(update={"added": tuple(sorted({*self.added, wall})), "skipped": skipped})

    def added_after(self, after: datetime) -> list[datetime]:
        """Those that have not been skipped since."""
        kept = (wall for wall in self.added if not any(begin <= wall < end for begin, end in self.skipped))
        return [at for wall in kept if (at := wall.replace(tzinfo=ZoneInfo(self.zone))) > after]

    def limited_to(self, times: int) -> Self:
        if not 0 < times <= MAX_OCCURRENCES:
            raise ValueError(f"a repeat can be counted from 1 to {MAX_OCCURRENCES} times")
        moments = list(islice(self._occurrences_from(self.first.astimezone(UTC)), times))
        return self.model_copy(update={"until": self.wall(moments[-1])}) if moments else self

    def in_zone(self, zone: str) -> Self:
        """After the person has moved: repeats keep their local time, and everything else its instant."""
        if self.zone_named:
            return self
        if self.repeats and self.needs_zone:
            return self.model_copy(update={"zone": zone})

        def there(wall: datetime) -> datetime:
            return self._instant(wall).astimezone(ZoneInfo(zone)).replace(tzinfo=None)

        start = there(self.start.replace(fold=self.fold))
        until = self.until and there(self.until)
        skipped = tuple((there(begin), there(end)) for begin, end in self.skipped)
        return self.model_copy(
            update={
                "zone": zone,
                "start": start.replace(fold=0),
                "fold": start.fold,
                "until": until,
                "skipped": skipped,
                "added": tuple(map(there, self.added)),
            }
        )

    def _occurrences_from(self, earliest: datetime) -> Iterator[datetime]:
        """Occurrences in UTC, which is the only zone where Python compares instants and not wall clocks."""
        last = self.until and self._instant(self.until)
        for begin, end in sorted(self.skipped):
            yield from takewhile(self._instant(begin).__gt__, self._unskipped(earliest, last))
            earliest = max(earliest, self._instant(end))
        yield from self._unskipped(earliest, last)

    def _unskipped(self, earliest: datetime, last: datetime | None) -> Iterator[datetime]:
        streams = [self._expand_rule(rule, earliest) for rule in self.rules] or [iter([self.first.astimezone(UTC)])]
        ruled = takewhile(lambda moment: last is None or moment <= last, heapq.merge(*streams))
        for moment, _ in groupby(heapq.merge(ruled, map(self._instant, self.added))):
            if moment >= earliest:
                yield moment
                earliest = moment + timedelta(microseconds=1)

    def _expand_rule(self, rule: str, earliest: datetime) -> Iterator[datetime]:
        step = recurrence.step(rule)
        if step and step <= timedelta(hours=1) and "BY" not in rule:
            # Counted in elapsed time: "every ten minutes" must not rest for an hour when the clocks go back.
            first = self.first.astimezone(UTC)
            return (first + step * index for index in count(max(0, (earliest - first) // step)))
        since = self.wall(earliest) - _LONGEST_CLOCK_CHANGE
        return map(self._instant, recurrence.wall_times(rule, self.start, since))

    def _instant(self, wall: datetime) -> datetime:
        return wall.replace(tzinfo=ZoneInfo(self.zone)).astimezone(UTC)

    def wall(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.zone)).replace(tzinfo=None, fold=0)

    def _read_until(self, value: str) -> datetime:
        until = isoparse(value if "T" in value else f"{value}T235959")
        return self.wall(until) if until.tzinfo else until
