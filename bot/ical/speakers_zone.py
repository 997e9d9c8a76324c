"""Translates an edit from the zone of whoever asked for it into the zone of the event."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from bot.ical.editing import EventEdit
from bot.ical.expansion import next_occurrence, occurrences
from memory.calendar import DAY, CalendarEvent


def in_one_zone(event: CalendarEvent, edit: EventEdit, now: datetime) -> tuple[CalendarEvent, EventEdit]:
    """A single event that moves, or a series with a new rule, takes the speaker's zone. Any other keeps its own."""
    zone = ZoneInfo(edit.zone) if edit.zone else now.tzinfo
    if event.zone == str(zone) or (event.all_day and edit.clock is None):
        return event, edit
    if event.all_day or edit.rule or (edit.moves and not event.repeats):
        return _converted(event, str(zone)), edit
    first, last = edit.first_day, edit.last_day or edit.first_day
    since = datetime.combine(first, time.min, zone) if first else now.astimezone(zone)
    if first and last and last != date.max:
        found = occurrences(event, since, datetime.combine(last + DAY, time.min, zone))
        found = [each for each in found if each.start >= since]
    else:
        found = list(filter(None, [next_occurrence(event, since)]))
    if not found:
        return event, edit
    changes: dict[str, object] = {"first_day": first and found[0].day}
    changes["last_day"] = found[-1].day if first and last != date.max else last
    if edit.day or edit.clock:
        usual = found[0].start
        at = datetime.combine(edit.day or usual.date(), edit.clock or usual.time(), zone)
        at = at.astimezone(event.begins_at.tzinfo)
        changes |= {"clock": edit.clock and at.time(), "day": at.date() if at.date() != found[0].day else None}
    return event, edit.model_copy(update=changes)


def _converted(event: CalendarEvent, zone: str) -> CalendarEvent:
    def local(at: date) -> date:
        return event.aware(at).astimezone(ZoneInfo(zone)).replace(tzinfo=None) if isinstance(at, datetime) else at

    return event.starting(local(event.start)).replace(
        zone=zone,
        added=tuple(map(local, event.added)),
        skipped=tuple(map(local, event.skipped)),
        changed=tuple(_converted(each, zone) for each in event.changed),
        replaces=event.replaces and local(event.replaces),
    )
