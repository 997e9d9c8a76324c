"""Applies a change to an event: to all of it, to the occurrences of some days, or from a day on."""

from datetime import date, datetime, time, timedelta
from typing import Literal

from pydantic import BaseModel

from bot.ical.expansion import Occurrence, on_days
from memory.calendar import (
    DAY,
    WEEKDAYS,
    CalendarEvent,
    as_datetime,
    ending_on,
    repeating,
    rule_fields,
    rule_text,
)

MOST_EXCEPTIONS = 200

_LONGEST_STRETCH = 366 * DAY
_SAME_WEEK = 3 * DAY

EditProblem = Literal["not_then", "needs_repeat", "one_day_only", "too_many_exceptions", "ends_first", "bad_repeat"]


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
    return _day(event.start) <= last and first.isoformat() <= event.last_day


def _coming_exceptions(event: CalendarEvent, today: date) -> list[date]:
    times = (*event.skipped, *event.added, *(each.start for each in event.changed))
    return [local for local in times if _day(local) >= today]


def _one_edited(event: CalendarEvent, edit: EventEdit) -> CalendarEvent:
    day, clock = edit.day or _day(event.start), edit.clock
    if clock is None and not (event.all_day or edit.all_day):
        clock = as_datetime(event.start).time()
    event = event.starting(day if clock is None else datetime.combine(day, clock))
    if edit.length is not None:
        if edit.length <= timedelta():
            raise EditRefused("ends_first")
        event = event.replace(end=event.start + (max(edit.length, DAY) if event.all_day else edit.length))
    words = {name: value for name in ("title", "place", "goes") if (value := getattr(edit, name)) is not None}
    event = event.replace(**words)
    return event if edit.takes is None else event.taken_by(edit.takes)


def _some_edited(series: CalendarEvent, edit: EventEdit, first: date, last: date) -> CalendarEvent:
    if last - first > _LONGEST_STRETCH:
        raise EditRefused("too_many_exceptions")
    if not edit.cancels and first == last and (unskipped := [at for at in series.skipped if _day(at) == first]):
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
    return series.replace(changed=(*others, *(each for each in changed if each != _as_usual(series, each))))


def _moved_from(series: CalendarEvent, first: date, last: date) -> list[Occurrence]:
    """People go on calling an occurrence by the day on which it usually is."""
    moved = [each for each in series.changed if each.replaces and first <= _day(each.replaces) <= last]
    return [Occurrence(each, each.begins_at, None) for each in moved if each.replaces not in series.skipped]


def _as_usual(series: CalendarEvent, occurrence: CalendarEvent) -> CalendarEvent:
    usual = series.starting(occurrence.replaces or series.start)
    return usual.replace(rules=(), added=(), skipped=(), changed=(), replaces=occurrence.replaces)


def _edited_from(series: CalendarEvent, edit: EventEdit, first: date, today: date) -> CalendarEvent | None:
    if first - today > _LONGEST_STRETCH and not edit.cancels:
        raise EditRefused("too_many_exceptions")
    if edit.cancels:
        if first <= min(map(_day, (series.start, *series.added))):
            return None
        last_left = on_days(series.replace(changed=()), first, first + _LONGEST_STRETCH)
        ending = series.replace(rules=tuple(ending_on(rule, first - DAY, series) for rule in series.rules))
        added, changed = (at for at in series.added if _day(at) < first), series.changed
        kept = tuple(each for each in changed if _day(each.replaces or each.start) < first)
        if not last_left and len(kept) == len(changed):
            raise EditRefused("not_then")
        return ending.replace(added=tuple(added), changed=kept)
    # The series starts anew, and the times before then stay as they are.
    before = [each.event for each in on_days(series, today, first - DAY)] if today < first else []
    later = _all_edited(series, edit, first)
    ids = [_alike(later, each.start) for each in before]
    kept = tuple(each.replace(replaces=id) for each, id in zip(before, ids, strict=True))
    return later.replace(added=(*ids, *later.added), changed=(*kept, *later.changed))


def _all_edited(event: CalendarEvent, edit: EventEdit, since: date) -> CalendarEvent:
    if not event.repeats:
        single = _one_edited(event, edit)
        return _with_rule(single, edit.rule) if edit.rule else single
    if not (edit.moves or edit.first_day):
        new = _one_edited(event, edit)
        return new.replace(changed=tuple(_following(each, event, new, each.replaces) for each in event.changed))
    bare = event.replace(skipped=(), changed=(), added=())
    coming = on_days(bare, since, max(since, _day(event.start)) + _LONGEST_STRETCH) if event.rules else []
    new = _one_edited(bare.starting(coming[0].event.start) if coming else bare, edit)
    rules = [edit.rule] if edit.rule else [_moved_rule(rule, event, new, coming, edit) for rule in event.rules]
    ends = None if edit.rule and {"UNTIL", "COUNT"} & rule_fields(edit.rule).keys() else _last_day(event, coming)
    new = _with_rule(new, rules[0], ends) if len(rules) == 1 else new.replace(rules=tuple(rules))
    return _with_exceptions_of(event, new, since)


def _with_rule(event: CalendarEvent, rule: str, last: date | None = None) -> CalendarEvent:
    try:
        return repeating(event, rule, last)
    except ValueError as error:
        raise EditRefused("bad_repeat", str(error)) from None


def _last_day(series: CalendarEvent, coming: list[Occurrence]) -> date | None:
    """A moved series ends when it did. Its count would start again, so that becomes a day."""
    rules = [rule_fields(rule) for rule in series.rules]
    if coming and any("COUNT" in rule for rule in rules):
        return max(each.day for each in on_days(series, coming[0].day, coming[0].day + 10 * _LONGEST_STRETCH) or coming)
    untils = [rule["UNTIL"] for rule in rules if "UNTIL" in rule]
    last = datetime.fromisoformat(max(untils)) if untils else None
    return last and (last.astimezone(series.begins_at.tzinfo) if last.tzinfo else last).date()


def _moved_rule(rule: str, old: CalendarEvent, new: CalendarEvent, coming: list[Occurrence], edit: EventEdit) -> str:
    fields = rule_fields(rule)
    if edit.clock or edit.all_day:
        fields = {name: value for name, value in fields.items() if name not in ("BYHOUR", "BYMINUTE", "BYSECOND")}
    day = _day(new.start)
    if edit.day is None or any(each.day == day for each in coming):
        return rule_text(fields)
    picks_days = {name: value for name, value in fields.items() if name.startswith("BY")}
    is_simple = picks_days.keys() <= {"BYDAY" if fields["FREQ"] == "WEEKLY" else "BYMONTHDAY"}
    if len(old.rules) > 1 or not is_simple or "," in "".join(picks_days.values()):
        raise EditRefused("needs_repeat")
    moved = {"BYDAY": WEEKDAYS[day.weekday()], "BYMONTHDAY": str(day.day)}
    return rule_text(fields | {name: moved[name] for name in picks_days})


def _with_exceptions_of(old: CalendarEvent, new: CalendarEvent, since: date) -> CalendarEvent:
    """A break or a swap is for a day or a week, so it goes to the moved series' nearest time."""

    def nearest(local: date | None) -> date | None:
        day = _day(local or old.start)
        found = on_days(new, day - _SAME_WEEK, day + _SAME_WEEK) if day >= since else []
        return min(found, key=lambda each: abs(each.day - day)).event.start if found else None

    added = {at: _alike(new, at) for at in old.added if _day(at) >= since}
    ids = {each.replaces: added.get(each.replaces or old.start) or nearest(each.replaces) for each in old.changed}
    changed = [_following(each, old, new, ids[each.replaces]) for each in old.changed if ids[each.replaces]]
    skipped = dict.fromkeys(filter(None, (added.get(at) or nearest(at) for at in old.skipped)))
    return new.replace(added=tuple(added.values()), skipped=tuple(skipped), changed=tuple(changed))


def _following(occurrence: CalendarEvent, old: CalendarEvent, new: CalendarEvent, id: date | None) -> CalendarEvent:
    """Returns a changed occurrence that keeps only what was special about it, and otherwise follows its series."""
    usual, renamed = _as_usual(old, occurrence), occurrence.replace(replaces=id)
    groups = [("start", "end"), ("takes", "needs_taking"), ("title",), ("place",), ("goes",), ("notes",)]
    special = [group for group in groups if any(getattr(occurrence, name) != getattr(usual, name) for name in group)]
    kept = {name: getattr(occurrence, name) for group in special for name in group}
    return _as_usual(new, renamed).replace(**kept, and_later=occurrence.and_later)


def _alike(series: CalendarEvent, local: date) -> date:
    """A series' own times are all dates, or all times of day."""
    if series.all_day:
        return _day(local)
    return local if isinstance(local, datetime) else datetime.combine(local, as_datetime(series.start).time())


def _day(local: date) -> date:
    return as_datetime(local).date()
