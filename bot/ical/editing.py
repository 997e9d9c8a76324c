"""Applies a change to an event: to all of it, to the occurrences of some days, or from a day on."""

from datetime import date, datetime, time, timedelta
from typing import Literal

from pydantic import BaseModel

from bot.ical.expansion import Occurrence, on_days
from bot.ical.moving_series import as_own_time, as_usual, following, moved_end, moved_rule, with_exceptions_of
from memory.calendar import (
    DAY,
    LONGEST_EVENT,
    CalendarEvent,
    as_datetime,
    day_of,
    ending_on,
    repeating,
    rule_fields,
)

MOST_EXCEPTIONS = 200

_LONGEST_STRETCH = 366 * DAY

EditProblem = Literal[
    "not_then", "needs_repeat", "one_day_only", "too_many_exceptions", "ends_first", "lasts_too_long", "bad_repeat"
]


class EditRefused(Exception):
    def __init__(self, problem: EditProblem, cause: str = "") -> None:
        super().__init__(cause or problem)
        self.problem = problem


class EventEdit(BaseModel, frozen=True):
    """A field that is None stays as it is. `edited` takes its times to be in the event's zone."""

    first_day: date | None = None  # With this, only the occurrences from this day to `last_day` change.
    last_day: date | None = None  # None means `first_day` alone, and `date.max` all later days.
    cancels: bool = False
    day: date | None = None
    clock: time | None = None
    zone: str | None = None  # The person named this zone for the times.
    all_day: bool = False
    length: timedelta | None = None
    rule: str | None = None
    title: str | None = None
    place: str | None = None
    goes: tuple[str, ...] | None = None
    takes: str | None = None  # It may be `UNKNOWN_TAKER` or `NO_TAKER`.

    @property
    def moves(self) -> bool:
        return self.all_day or any(each is not None for each in (self.day, self.clock, self.length, self.rule))

    @property
    def texts(self) -> list[str]:
        return [text for text in (self.title, self.place, *(self.goes or ()), self.takes) if text]


def edited(event: CalendarEvent, edit: EventEdit, today: date) -> CalendarEvent | None:
    """Returns None if nothing is left of the event. Raises `EditRefused`."""
    first, last = edit.first_day, edit.last_day or edit.first_day
    if first and last and not event.repeats and not _is_within(event, first, last):
        raise EditRefused("not_then")
    if not (first and last and event.repeats):
        return None if edit.cancels else _all_edited(event, edit, today)
    result = _edited_from(event, edit, first, today) if last == date.max else _some_edited(event, edit, first, last)
    if result and len(_coming_exceptions(result, today)) > MOST_EXCEPTIONS:
        raise EditRefused("too_many_exceptions")
    return result


def _is_within(event: CalendarEvent, first: date, last: date) -> bool:
    return day_of(event.start) <= last and first.isoformat() <= event.last_day


def _coming_exceptions(event: CalendarEvent, today: date) -> list[date]:
    times = (*event.skipped, *event.added, *(each.start for each in event.changed))
    return [local for local in times if day_of(local) >= today]


def _one_edited(event: CalendarEvent, edit: EventEdit) -> CalendarEvent:
    day, clock = edit.day or day_of(event.start), edit.clock
    if clock is None and not (event.all_day or edit.all_day):
        clock = as_datetime(event.start).time()
    event = event.starting(day if clock is None else datetime.combine(day, clock))
    if edit.length is not None:
        if edit.length <= timedelta():
            raise EditRefused("ends_first")
        if edit.length > LONGEST_EVENT:
            raise EditRefused("lasts_too_long")
        event = event.replace(end=event.start + (max(edit.length, DAY) if event.all_day else edit.length))
    words = {name: value for name in ("title", "place", "goes") if (value := getattr(edit, name)) is not None}
    event = event.replace(**words)
    return event if edit.takes is None else event.taken_by(edit.takes)


def _some_edited(series: CalendarEvent, edit: EventEdit, first: date, last: date) -> CalendarEvent:
    if last - first > _LONGEST_STRETCH:
        raise EditRefused("too_many_exceptions")
    if edit.moves and first == last and (unskipped := [at for at in series.skipped if day_of(at) == first]):
        series = series.replace(skipped=tuple(at for at in series.skipped if at not in unskipped))
    found = on_days(series, first, last) or _moved_from(series, first, last)
    if not found:
        raise EditRefused("not_then")
    if edit.rule is not None or (edit.day and len(found) > 1):
        raise EditRefused("one_day_only")
    ids = [each.event.replaces for each in found]
    others = tuple(each for each in series.changed if each.replaces not in ids or each.and_later)
    if edit.cancels:
        return series.replace(changed=others, skipped=(*series.skipped, *ids))
    changed = [_one_edited(each.event, edit) for each in found]
    return series.replace(changed=(*others, *(each for each in changed if each != as_usual(series, each))))


def _moved_from(series: CalendarEvent, first: date, last: date) -> list[Occurrence]:
    """People go on calling an occurrence by the day on which it usually is."""
    moved = [each for each in series.changed if each.replaces and first <= day_of(each.replaces) <= last]
    return [Occurrence(each, each.begins_at, None) for each in moved if each.replaces not in series.skipped]


def _edited_from(series: CalendarEvent, edit: EventEdit, first: date, today: date) -> CalendarEvent | None:
    if first - today > _LONGEST_STRETCH and not edit.cancels:
        raise EditRefused("too_many_exceptions")
    if edit.cancels:
        if first <= min(map(day_of, (series.start, *series.added))):
            return None
        last_left = on_days(series.replace(changed=()), first, first + _LONGEST_STRETCH)
        ending = series.replace(rules=tuple(ending_on(rule, first - DAY, series) for rule in series.rules))
        added, changed = (at for at in series.added if day_of(at) < first), series.changed
        kept = tuple(each for each in changed if day_of(each.replaces or each.start) < first)
        if not last_left and len(kept) == len(changed):
            raise EditRefused("not_then")
        return ending.replace(added=tuple(added), changed=kept)
    # The series starts anew, and the times before then stay as they are.
    before = [each.event for each in on_days(series, today, first - DAY)] if today < first else []
    later = _all_edited(series, edit, first)
    earlier = [each.replace(replaces=as_own_time(later, each.start)) for each in before]
    times = (*(each.replaces for each in earlier), *later.added)
    return later.replace(
        added=times, changed=(*(each for each in earlier if each != as_usual(later, each)), *later.changed)
    )


def _all_edited(event: CalendarEvent, edit: EventEdit, since: date) -> CalendarEvent:
    if not event.repeats:
        single = _one_edited(event, edit)
        return _with_rule(single, edit.rule) if edit.rule else single
    if not (edit.moves or edit.first_day):
        new = _one_edited(event, edit)
        return new.replace(changed=tuple(following(each, event, new, each.replaces) for each in event.changed))
    bare = event.replace(skipped=(), changed=(), added=())
    coming = on_days(bare, since, max(since, day_of(event.start)) + _LONGEST_STRETCH)
    extra = sorted(day_of(at) for at in event.added if day_of(at) >= since)
    if not coming:
        raise EditRefused("not_then")
    # A new day is that of the next time, which may be one from before the rule starts.
    is_same_day = edit.day is None or any(each.day == edit.day for each in coming)
    shift = edit.day - min([coming[0].day, *extra]) if edit.day and not is_same_day else timedelta()
    start = edit.day if edit.rule or is_same_day else coming[0].day + shift
    new = _one_edited(bare.starting(coming[0].event.start), edit.model_copy(update={"day": start}))
    has_new_time = bool(edit.clock or edit.all_day)
    moved = [moved_rule(rule, None if is_same_day else start, has_new_time=has_new_time) for rule in event.rules]
    rules = [edit.rule] if edit.rule else [*filter(None, moved)]
    if not edit.rule and (None in moved or (len(moved) > 1 and not is_same_day)):
        raise EditRefused("needs_repeat")
    has_own_end = edit.rule and {"UNTIL", "COUNT"} & rule_fields(edit.rule).keys()
    last = None if has_own_end else moved_end(bare, since, shift)
    new = _with_rule(new, rules[0], last) if len(rules) == 1 else new.replace(rules=tuple(rules))

    def move(local: date) -> date | None:
        times = edit.model_copy(update={"day": day_of(local) + shift})
        return None if edit.rule else as_own_time(new, _one_edited(bare.starting(local), times).start)

    return with_exceptions_of(event, new, since, move)


def _with_rule(event: CalendarEvent, rule: str, last: date | None = None) -> CalendarEvent:
    try:
        return repeating(event, rule, last)
    except ValueError as error:
        raise EditRefused("bad_repeat", str(error)) from None
