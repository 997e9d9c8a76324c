"""Works out what a line would do to the calendar."""

from collections.abc import Sequence
from datetime import datetime

from bot.core.services.events.models import StoredEvent
from bot.features.letters.models import CardLine, LinePreview
from bot.ical.editing import EventEdit, edited
from bot.ical.expansion import next_occurrence, on_days
from bot.ical.parsing import new_event
from memory.calendar import DAY, CalendarEvent, as_datetime, day_of
from memory.text.lookup import look_up
from memory.text.normalization import plain
from memory.text.terms import terms


def as_event(line: CardLine, now: datetime) -> CalendarEvent:
    """Returns a new line's event, in the zone of `now`. A deadline keeps nobody busy. Raises `EditRefused`."""
    event = new_event(line.title, line.edit, now).replace(is_free=line.is_deadline)
    clock = as_datetime(event.start).time()
    return event.replace(skipped=tuple(day if event.all_day else datetime.combine(day, clock) for day in line.skipped))


def as_change(line: CardLine, stored: StoredEvent) -> EventEdit:
    """Returns what the line would change in an event that it names or resembles."""
    edit = line.edit
    if line.resembles and edit.all_day and edit.day == day_of(stored.event.start) and edit.length:
        # The grammar reads "moved from 12 May to 19 May" as a stretch of days.
        return edit if edit.length == stored.event.length else EventEdit(day=day_of(edit.day + edit.length - DAY))
    return edit


def preview(line: CardLine, stored: StoredEvent | None, now: datetime) -> LinePreview:
    """`stored` is the event that the line changes or resembles. Raises `EditRefused`."""
    if stored is None:
        return LinePreview(line, after=None if line.changes else as_event(line, now))
    edit, event = as_change(line, stored), stored.event
    after = edited(event, edit, now.date())
    if edit.first_day and (times := on_days(event, edit.first_day, edit.first_day)):
        one = times[0].event
        return LinePreview(line, stored, one, edited(one, edit.model_copy(update={"first_day": None}), now.date()))
    return LinePreview(line, stored, event, after)


def is_past(event: CalendarEvent, now: datetime) -> bool:
    return next_occurrence(event, now) is None


def is_same(one: CalendarEvent, other: CalendarEvent) -> bool:
    return plain(one.title) == plain(other.title) and is_at_same_time(one, other) and not one.is_for_others_than(other)


def is_at_same_time(one: CalendarEvent, other: CalendarEvent) -> bool:
    return (one.begins_at, one.all_day, one.rules) == (other.begins_at, other.all_day, other.rules)


def most_like(event: CalendarEvent, others: Sequence[StoredEvent]) -> StoredEvent | None:
    """Returns the event whose title is most like this one's, if any is. That may only make Kith ask."""
    own = set(terms(event.title))

    def likeness(other: StoredEvent) -> float:
        theirs = set(terms(other.event.title))
        shared = len(own & theirs) / max(1, min(len(own), len(theirs)))
        return max(shared, 0.5 if look_up(other.event.title, [event.title], lambda title: [title]).candidates else 0)

    best = max(others, key=likeness, default=None)
    return best if best and likeness(best) >= 0.5 else None


def starts_within(event: CalendarEvent, series: CalendarEvent) -> bool:
    day = day_of(event.start)
    return any(each.event.start == event.start for each in on_days(series.replace(skipped=(), changed=()), day, day))
