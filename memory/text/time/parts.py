"""What was said about a time, before it is worked out. The wording rules and the model both fill this in."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

Frequency = Literal["MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY"]
Daypart = Literal["morning", "noon", "afternoon", "evening", "night"]


class TimeOfDay(NamedTuple):
    hour: int  # 24 is the midnight that ends the day
    minute: int = 0
    second: int = 0
    settled: bool = True  # false for a bare "at 8", which may be either half of the day


class Parts(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    year: int | None = None
    month: int | None = None
    days: tuple[int, ...] = ()  # of the month; -1 is the last
    weekdays: tuple[int, ...] = ()  # Monday is 0
    nth: tuple[int, ...] = ()  # which of the month's `weekdays`; -1 is the last
    workday: int | None = None  # which working day of the month
    easter: bool = False
    not_today: bool = False  # "this coming Friday", said on a Friday
    days_ahead: int | None = None  # tomorrow is 1
    weeks_ahead: int | None = None  # "next week" is 1, counting in calendar weeks from Monday
    months_ahead: int | None = None
    years_ahead: int | None = None

    plus_months: int | None = None  # "in two months", "three days before", "ten minutes after"
    plus_days: int | None = None
    plus_seconds: int | None = None
    relative: bool = False  # those count from the date or time that is named, and not from now

    clocks: tuple[TimeOfDay, ...] = ()
    dayparts: tuple[Daypart, ...] = ()
    leaning: Daypart | None = None  # "dinner at 7" says which 7, but "dinner" alone is no time
    vague: bool = False  # "after work": without a clock time, the usual hour would be a guess
    same_time: bool = False
    zone: str | None = None

    frequency: Frequency | None = None
    interval: int | None = None
    window: tuple[TimeOfDay, TimeOfDay] | None = None  # "hourly from 9 to 5"
    times_a_day: int | None = None
    count: int | None = None
    excepted: tuple[int, ...] = ()  # weekdays
    starting: "Parts | None" = None
    until: "Parts | None" = None

    doubtful: bool = False  # something sounded like a time and was not understood

    def said(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if _is_said(value)}

    def has(self, *names: str) -> bool:
        return any(_is_said(getattr(self, name)) for name in names)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def without(self, *names: str) -> Self:
        return self.but(**{name: Parts.model_fields[name].default for name in names})

    def joined(self, other: "Parts") -> Self | None:
        """Both at once, or None where they disagree."""
        mine, theirs = self.said(), other.said()
        if any(mine[name] != theirs[name] for name in mine.keys() & theirs.keys()):
            return None
        return self.but(**theirs)

    def overridden_by(self, newer: "Parts") -> "Parts":
        """With the date, the time or the repeat replaced where `newer` says it anew."""
        if newer.plus_seconds and not newer.relative and not self.frequency:
            return newer
        kept = self
        if newer.has("days_ahead", *SHIFT) or (newer.has(*DATE) and self.has("days", "weekdays", "days_ahead")):
            kept = kept.without(*DATE, *SHIFT)
        # "At 8" and "in the evening" complete each other; a full time needs neither.
        if newer.has(*TIME) and any(clock.settled for clock in (newer.clocks or self.clocks)):
            kept = kept.without(*TIME)
        return kept.but(**newer.said())


def calendar_offset(unit: str, count: int) -> Parts:
    """The calendar day, week, month or year that lies `count` after the current one."""
    return Parts.model_validate({f"{unit}s_ahead": count})


def _is_said(value: object) -> bool:
    return value is not None and value is not False and value != ()


AHEAD = ("days_ahead", "weeks_ahead", "months_ahead", "years_ahead")
DATE = ("year", "month", "days", "weekdays", "nth", "workday", "easter", "not_today", *AHEAD)
SHIFT = ("plus_months", "plus_days", "plus_seconds", "relative")
REPEAT = ("frequency", "interval", "window", "times_a_day", "count", "excepted", "starting", "until")
WITHIN_A_DAY = ("MINUTELY", "HOURLY")
TIME = ("clocks", "dayparts", "same_time")
