"""Reads an iCalendar file's events, and works out the reminders that go with them."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from bot.core.services.events.outside import fit_to_store
from bot.features.transfer.readers.records import ImportedEvent, ImportedTime, ImportFault, ImportItem, guarded
from bot.features.transfer.readers.source import ImportSource
from bot.ical.reading import CalendarFile, CalendarItem, UnreadableItem
from bot.timeparse import Schedule
from memory.calendar import CalendarEvent, as_datetime

_ALL_DAY = time(9)


def calendar(source: ImportSource, zone: ZoneInfo) -> Iterator[ImportItem]:
    with source.text() as lines:
        file = CalendarFile(lines, zone)
    for item in file.items():
        if isinstance(item, UnreadableItem):
            yield ImportFault(f"line {item.line}", item.cause)
        else:
            yield from guarded(f"line {item.line}", _imported, item, zone)


def _imported(item: CalendarItem, zone: ZoneInfo) -> Iterator[ImportItem]:
    event = fit_to_store(item.event, zone.key) if item.event and not item.is_todo else None
    times = tuple(_times(item, item.event, zone)) if item.event else ()
    yield ImportedEvent(item.uid, f"line {item.line}", event, times)


def _times(item: CalendarItem, series: CalendarEvent, zone: ZoneInfo) -> Iterator[ImportedTime]:
    """A reminder has one text and one repeat, so each changed or added occurrence needs its own."""

    def found(id: date | None, event: CalendarEvent, schedule: Schedule) -> ImportedTime:
        name = f"{item.uid}/{series.aware(id) if isinstance(id, datetime) else id}" if id else item.uid
        text = f"{event.title} ({event.place})" if event.place else event.title
        offset = _reminded_at(event, event.start) - event.begins_at
        leads = (lead + offset for lead in item.alarms.get(id, item.alarms.get(None, ())))
        return ImportedTime(name, text, schedule, event.notes, tuple(filter(None, leads)))

    replaced = [each.replaces for each in series.changed if each.replaces]
    left_out = [_reminded_at(series, at) for at in (*series.skipped, *replaced)]
    usual = Schedule.from_ical(_reminded_at(series, series.start), series.rules, left_out)
    usual = usual.model_copy(update={"zone_named": usual.zone != zone.key and usual.repeats})
    turns = sorted(as_datetime(each.replaces) for each in series.changed if each.replaces and each.and_later)
    yield found(None, series, _between(usual, None, turns))
    for each in series.changed:
        if (id := each.replaces) and id not in series.skipped:
            yield found(id, each, Schedule.once(_reminded_at(each, each.start)))
            if each.and_later and series.rules:
                lead = _reminded_at(series, id) - _reminded_at(each, each.start)
                later = _between(usual, as_datetime(id), turns)
                rest = found(id, each, later.model_copy(update={"lead_seconds": lead.total_seconds()}))
                yield ImportedTime(f"{rest.id}/later", rest.text, rest.schedule, rest.description, rest.alarms)
    for at in series.added:
        if at not in (series.start, *series.skipped, *replaced):
            yield found(at, series, Schedule.once(_reminded_at(series, at)))


def _between(schedule: Schedule, since: datetime | None, turns: list[datetime]) -> Schedule:
    """Returns the part of a repeat from `since` to the next of `turns`, at which all later times were changed."""
    ends = [turn - timedelta(seconds=1) for turn in turns if since is None or turn > since]
    until = min([*ends, *filter(None, [schedule.until])], default=None)
    skipped = (*schedule.skipped, *([(schedule.start, since)] if since else []))
    return schedule.model_copy(update={"until": until, "skipped": skipped})


def _reminded_at(event: CalendarEvent, at: date) -> datetime:
    return event.aware(at if isinstance(at, datetime) else datetime.combine(at, _ALL_DAY))
