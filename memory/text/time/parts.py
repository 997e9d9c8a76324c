"""The parts of a time as a person stated them, before they are resolved against the calendar."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

Frequency = Literal["MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY"]
Daypart = Literal["morning", "noon", "afternoon", "evening", "night"]


class TimeOfDay(NamedTuple):
    hour: int  # 24 is the midnight that ends the day.
    minute: int = 0
    second: int = 0
    is_24_hour: bool = True  # This is false for a bare "at 8", which may be in either half of the day.


class Parts(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    year: int | None = None
    month: int | None = None
    days: tuple[int, ...] = ()  # These are days of the month, and -1 is the last.
    weekdays: tuple[int, ...] = ()  # Monday is 0
    nth: tuple[int, ...] = ()  # "The second Monday" of a month is 2, and "the last Monday" is -1.
    workday: int | None = None  # "The third working day" of a month is 3.
    easter: bool = False
    not_today: bool = False  # "This coming Friday", said on a Friday, does not mean today.
    days_ahead: int | None = None  # tomorrow is 1
    weeks_ahead: int | None = None  # "next week" is 1, counting in calendar weeks from Monday
    months_ahead: int | None = None
    years_ahead: int | None = None

    plus_months: int | None = None  # These three are offsets, as in "in two months" or "three days before".
    plus_days: int | None = None
    plus_seconds: int | None = None
    relative: bool = False  # The offsets count from the date or time that is named, and not from now.

    clocks: tuple[TimeOfDay, ...] = ()
    dayparts: tuple[Daypart, ...] = ()
    leaning: Daypart | None = None  # "Dinner at 7" suggests the evening, but "dinner" alone names no time.
    vague: bool = False  # The words are like "after work", so Kith asks unless a time of day is given too.
    same_time: bool = False
    zone: str | None = None

    frequency: Frequency | None = None
    interval: int | None = None
    window: tuple[TimeOfDay, TimeOfDay] | None = None  # "hourly from 9 to 5"
    times_a_day: int | None = None
    count: int | None = None
    excepted: tuple[int, ...] = ()  # The repeat leaves out these weekdays.
    starting: "Parts | None" = None
    until: "Parts | None" = None

    doubtful: bool = False  # Some words sounded like a time and were not understood.

    def stated_fields(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if _is_stated(value)}

    def has(self, *names: str) -> bool:
        """Returns whether any of these fields was stated."""
        return any(_is_stated(getattr(self, name)) for name in names)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def without(self, *names: str) -> Self:
        return self.replace(**{name: Parts.model_fields[name].default for name in names})

    def merge(self, other: "Parts") -> Self | None:
        """Returns the fields of both, or None if the two disagree on a field."""
        own_fields, other_fields = self.stated_fields(), other.stated_fields()
        if any(own_fields[name] != other_fields[name] for name in own_fields.keys() & other_fields.keys()):
            return None
        return self.replace(**other_fields)

    def overridden_by(self, newer: "Parts") -> "Parts":
        """Returns these parts with the date, the time or the repeat replaced wherever `newer` states one."""
        if newer.plus_seconds and not newer.relative and not self.frequency:
            return newer
        kept = self
        if newer.has("days_ahead", *SHIFT) or (newer.has(*DATE) and self.has("days", "weekdays", "days_ahead")):
            kept = kept.without(*DATE, *SHIFT)
        # "At 8" and "in the evening" complete each other; a full time needs neither.
        if newer.has(*TIME) and any(clock.is_24_hour for clock in (newer.clocks or self.clocks)):
            kept = kept.without(*TIME)
        return kept.replace(**newer.stated_fields())


def calendar_offset(unit: str, count: int) -> Parts:
    """Returns the calendar day, week, month or year that lies `count` after the current one."""
    return Parts.model_validate({f"{unit}s_ahead": count})


def _is_stated(value: object) -> bool:
    return value is not None and value is not False and value != ()


# These are groups of field names, for `Parts.has` and `Parts.without`.
AHEAD = ("days_ahead", "weeks_ahead", "months_ahead", "years_ahead")
DATE = ("year", "month", "days", "weekdays", "nth", "workday", "easter", "not_today", *AHEAD)
SHIFT = ("plus_months", "plus_days", "plus_seconds", "relative")
REPEAT = ("frequency", "interval", "window", "times_a_day", "count", "excepted", "starting", "until")
TIME = ("clocks", "dayparts", "same_time")

WITHIN_A_DAY = ("MINUTELY", "HOURLY")
