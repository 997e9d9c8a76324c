"""An event with iCalendar's meaning (RFC 5545). It is stored on the fact that tells of it."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Self

from dateutil.rrule import rrulestr
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    NaiveDatetime,
    PlainSerializer,
    computed_field,
)

from memory.text.normalization import plain
from memory.text.periods import zone_of

DAY = timedelta(days=1)
LONGEST_EVENT = 3660 * DAY
WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
UNKNOWN_TAKER, NO_TAKER = "?", "-"
"""Where a name is given for `takes`, these say that somebody must be found, and that nobody is needed."""

_FREQUENCIES = ("DAILY", "WEEKLY", "MONTHLY", "YEARLY")
_SECONDS_OF = {"HOURLY": 3600, "MINUTELY": 60}
_MOST_TIMES_A_DAY = 24
_MOST_COUNTED_TIMES = 1000  # A repeat within a day may be more frequent if it ends after this many times.
_MOST_RULES = 14
_CALENDAR_CYCLE = 400  # Dates fall on the same weekdays again after this many years.


def _from_text(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return datetime.fromisoformat(value) if "T" in value else date.fromisoformat(value)


def _is_plausible(value: date) -> date:
    if not 1600 <= value.year < 9000:
        raise ValueError(f"the year {value.year} is out of range")
    return value


LocalTime = Annotated[
    NaiveDatetime | date,
    BeforeValidator(_from_text),
    AfterValidator(_is_plausible),
    PlainSerializer(lambda value: value.isoformat()),
]
"""A wall-clock time in the event's zone, or a date if the event lasts whole days. BSON has neither, so it is text."""


class CalendarEvent(BaseModel):
    """One event, or a whole series. One from outside must go through `with_checked_rules`."""

    model_config = ConfigDict(frozen=True)

    title: str = ""
    """If this is empty, the fact's text stands for it."""
    start: LocalTime
    end: LocalTime | None = None
    """The end is exclusive. Without one, an event on a date lasts that day, and nobody knows how long another lasts."""
    zone: str = "UTC"
    is_zone_assumed: bool = False
    """Its speaker's zone was not known, so its wall-clock times stay when that becomes known."""
    place: str = ""
    notes: str = ""
    goes: tuple[str, ...] = ()
    takes: str = ""
    """This person takes those who go."""
    needs_taking: bool | None = None
    """Somebody has to take those who go. It is None if nobody has said."""
    is_free: bool = False
    """It keeps nobody busy (TRANSP), or its invitation was declined."""
    is_overheard: bool = False
    """It was read from talk that was not addressed to the assistant, and nobody has confirmed it."""
    rules: tuple[str, ...] = ()
    """These are RRULE values."""
    added: tuple[LocalTime, ...] = ()
    """The series also occurs at these times (RDATE)."""
    skipped: tuple[LocalTime, ...] = ()
    """The series does not occur at these times (EXDATE)."""
    changed: tuple["CalendarEvent", ...] = ()
    """Each of these is held in place of the occurrence that it `replaces`."""
    replaces: LocalTime | None = None
    """The start that this occurrence had in its series (RECURRENCE-ID)."""
    and_later: bool = False
    """The change also holds for all later occurrences (RANGE=THISANDFUTURE)."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def last_day(self) -> str:
        """No occurrence ends after this ISO date. It is stored so that a query can leave out what is over."""
        ends = [re.search(r"UNTIL=(\d{8})", rule) for rule in self.rules]
        if not all(ends) or any(each.and_later for each in self.changed):
            return date.max.isoformat()
        # UNTIL is in UTC, where it may be the day before.
        untils = [min(date.fromisoformat(end[1]), date(9000, 1, 1)) + DAY for end in ends if end]
        last_start = max(map(as_datetime, (self.start, *self.added, *untils)))
        own = last_start + min(self.length, LONGEST_EVENT) - (DAY if self.all_day else timedelta())
        return max([own.date().isoformat(), *(each.last_day for each in self.changed)])

    @property
    def all_day(self) -> bool:
        return not isinstance(self.start, datetime)

    @property
    def repeats(self) -> bool:
        return bool(self.rules or self.added)

    @property
    def length(self) -> timedelta:
        stated = as_datetime(self.end) - as_datetime(self.start) if self.end else timedelta()
        return max(stated, DAY if self.all_day else timedelta())

    @property
    def begins_at(self) -> datetime:
        return self.aware(self.start)

    @property
    def texts(self) -> list[str]:
        """All the words that people gave."""
        own = [self.title, self.place, self.notes, *self.goes, self.takes]
        return [*filter(None, own), *(text for each in self.changed for text in each.texts)]

    def aware(self, local: date) -> datetime:
        return as_datetime(local).replace(tzinfo=zone_of(self.zone))

    def replace(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    def starting(self, start: date) -> Self:
        """Returns the event with another start, and the same length if that can be kept."""
        is_alike = isinstance(start, datetime) != self.all_day
        return self.replace(start=start, end=start + self.length if self.end and is_alike else None)

    def taken_by(self, name: str) -> Self:
        takes = "" if name in (UNKNOWN_TAKER, NO_TAKER) else name
        return self.replace(takes=takes, needs_taking=name != NO_TAKER if name else None)

    def reworded(self, change: Callable[[str], str]) -> Self:
        texts = {name: change(getattr(self, name)) for name in ("title", "place", "notes", "takes")}
        changed = tuple(each.reworded(change) for each in self.changed)
        return self.replace(**texts, goes=tuple(map(change, self.goes)), changed=changed)

    def is_for_others_than(self, other: "CalendarEvent") -> bool:
        """Two children may have lessons of one name at one time."""
        return bool(self.goes and other.goes) and set(map(plain, self.goes)) != set(map(plain, other.goes))

    def completed_by(self, earlier: "CalendarEvent") -> Self:
        """Returns the event with what an earlier account of it gave and this one leaves out."""
        names = ("title", "place", "notes", "goes", *(("takes", "needs_taking") if self.needs_taking is None else ()))
        kept = {name: getattr(earlier, name) for name in names if not getattr(self, name)}
        return self.replace(**kept, end=self.end or earlier.starting(self.start).end)


def as_datetime(local: date) -> datetime:
    return local if isinstance(local, datetime) else datetime.combine(local, time.min)


def day_of(local: date) -> date:
    return as_datetime(local).date()


def rule_fields(rule: str) -> dict[str, str]:
    pairs = (part.partition("=") for part in rule.strip().upper().removeprefix("RRULE:").split(";") if part)
    return {name: value for name, _, value in pairs}


def rule_text(fields: dict[str, str]) -> str:
    return ";".join(f"{name}={value}" for name, value in fields.items())


def checked_rule(rule: str, start: date, *, within_a_day: bool = False) -> str:
    """Returns an RRULE value that is safe to expand. Raises `ValueError`, whose message names the cause.

    With `within_a_day` it may also repeat by hours or minutes, as other calendars' events do.
    """
    fields = rule_fields(rule)
    is_frequent = within_a_day and fields.get("FREQ") in _SECONDS_OF and isinstance(start, datetime)
    if fields.get("FREQ") not in _FREQUENCIES and not is_frequent:
        raise ValueError("an event can repeat by days, weeks, months or years, and no more often")
    # With one of these, a frequent rule may fit no time at all, and finding that out takes minutes.
    if is_frequent and {"BYSETPOS", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"} & fields.keys():
        raise ValueError("a repeat by hours or minutes can be limited to weekdays or months, and to no other days")
    if not all(fields.get(name, "1").isdecimal() and int(fields.get(name, "1")) for name in ("INTERVAL", "COUNT")):
        raise ValueError("a repeat's INTERVAL and COUNT must be 1 or more")
    if "UNTIL" in fields:
        datetime.strptime(fields["UNTIL"].removesuffix("Z").ljust(9, "T").ljust(15, "0"), "%Y%m%dT%H%M%S")
    if _times_a_day(fields) > _MOST_TIMES_A_DAY and not (is_frequent and _ends_soon(fields, start)):
        raise ValueError(f"an event can repeat at most {_MOST_TIMES_A_DAY} times a day")
    first_match(rule_text(fields), start)
    return rule_text(fields)


def _times_a_day(fields: dict[str, str]) -> float:
    hours, minutes, seconds = (fields.get(name, "").count(",") + 1 for name in ("BYHOUR", "BYMINUTE", "BYSECOND"))
    if fields["FREQ"] not in _SECONDS_OF:
        return hours * minutes * seconds
    rounds_an_hour = 3600 / _SECONDS_OF[fields["FREQ"]] / int(fields.get("INTERVAL", 1))
    return (hours if "BYHOUR" in fields else 24) * rounds_an_hour * minutes * seconds


def _ends_soon(fields: dict[str, str], start: date) -> bool:
    if "UNTIL" in fields:
        days = (date.fromisoformat(fields["UNTIL"][:8]) - day_of(start)).days + 1
        return days * _times_a_day(fields) <= _MOST_COUNTED_TIMES
    return "COUNT" in fields and int(fields["COUNT"]) <= _MOST_COUNTED_TIMES


def with_checked_rules(event: CalendarEvent) -> CalendarEvent:
    """Returns an event from outside, ready to expand. Raises `ValueError`, whose message names the cause."""
    if len(event.rules) > _MOST_RULES:
        raise ValueError(f"an event can have at most {_MOST_RULES} repeat rules")
    if any(each.length > LONGEST_EVENT for each in (event, *event.changed)):
        raise ValueError("an event can last at most ten years")
    changed = tuple(each.replace(rules=(), added=(), changed=()) for each in event.changed)
    rules = tuple(checked_rule(rule, event.start, within_a_day=True) for rule in event.rules)
    return event.replace(rules=rules, changed=changed)


def first_match(rule: str, start: date) -> date:
    """Returns the first time from `start` on that fits a rule, whatever its end. Raises `ValueError` if none does."""
    # The search ends only with the year 9999, so it is made in the last years that have the same calendar.
    years = (date.max.year - 30 - start.year) // _CALENDAR_CYCLE * _CALENDAR_CYCLE
    endless = {name: value for name, value in rule_fields(rule).items() if name not in ("UNTIL", "COUNT")}
    try:
        times: Iterator[datetime] = iter(
            rrulestr(rule_text(endless), dtstart=as_datetime(start).replace(year=start.year + years))
        )
        found = next(times, None)
    except (ValueError, TypeError, IndexError, OverflowError):
        raise ValueError(f"{rule} is no repeat rule") from None
    if found is None:
        raise ValueError(f"no day fits the repeat {rule}")
    found = found.replace(year=found.year - years)
    return found if isinstance(start, datetime) else found.date()


def ending_on(rule: str, last: date, event: CalendarEvent) -> str:
    """Returns the rule with a last day. iCalendar wants that in UTC unless the event lasts whole days."""
    moment = event.aware(datetime.combine(last, time(23, 59, 59))).astimezone(UTC)
    until = f"{last:%Y%m%d}" if event.all_day else f"{moment:%Y%m%dT%H%M%SZ}"
    return rule_text({name: value for name, value in rule_fields(rule).items() if name != "COUNT"} | {"UNTIL": until})


def repeating(event: CalendarEvent, rule: str, last: date | None = None) -> CalendarEvent:
    """Returns the event as a series that starts on the first day that fits. Raises `ValueError` for a bad rule."""
    rule = checked_rule(rule, event.start)
    if last is None and (until := rule_fields(rule).get("UNTIL")):
        last = date.fromisoformat(until[:8])
    # With an interval, a start that does not fit would put the first time a whole round later.
    every_round = rule_text(rule_fields(rule) | {"INTERVAL": "1"})
    series = event.starting(first_match(every_round, event.start))
    if last and last < day_of(series.start):
        raise ValueError("the repeat ends before it starts")
    return series.replace(rules=(ending_on(rule, last, event) if last else rule,))
