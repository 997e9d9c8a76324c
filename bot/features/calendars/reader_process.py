"""Reads calendars from outside. It runs in a process of its own, since a repeat rule can take very long."""

import sys
from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from bot.ical.expansion import occurrences
from bot.ical.reading import CalendarFile, CalendarItem, UnreadableItem
from memory.calendar import DAY, CalendarEvent, with_checked_rules

MAX_EVENTS = 3000


class FilesToRead(BaseModel):
    texts: list[tuple[str, str]]  # Each text comes after a name, which is given back with what was read from it.
    zone: str
    owner: list[str]
    period: tuple[datetime, datetime] | None = None  # With this, the events are expanded.


class ReadObject(BaseModel):
    """What one object of a CalDAV calendar holds."""

    uid: str = ""
    event: CalendarEvent | None = None
    fault: str = ""


class ReadOccurrence(BaseModel):
    source: str
    id: str  # It stays the same when the event is moved.
    event: CalendarEvent
    start: datetime
    end: datetime


class UnreadEvent(BaseModel):
    source: str
    title: str = ""
    cause: str


class FilesRead(BaseModel):
    name: str = ""
    objects: dict[str, ReadObject] = {}
    occurrences: list[ReadOccurrence] = []
    cut_at: datetime | None = None  # Occurrences from this moment on are left out.
    unreadable: list[UnreadEvent] = []


def read(given: FilesToRead) -> FilesRead:
    zone = ZoneInfo(given.zone)
    files = [(name, CalendarFile(text.split("\n"), zone, given.owner)) for name, text in given.texts]
    if given.period is None:
        return FilesRead(objects={name: _object(file) for name, file in files})
    result = FilesRead(name=next((file.name for _, file in files), ""))
    result.unreadable += [UnreadEvent(source=name, cause="it is empty") for name, text in given.texts if not text]
    for name, item in ((name, item) for name, file in files for item in file.items()):
        if isinstance(item, UnreadableItem):
            result.unreadable.append(UnreadEvent(source=name, title=item.text.title, cause=item.cause))
            continue
        try:
            result.occurrences += list(_expanded(name, item, *(at.astimezone(zone) for at in given.period)))
        except (ValueError, OverflowError):
            title = item.event.title if item.event else ""
            result.unreadable.append(UnreadEvent(source=name, title=title, cause="its times cannot be worked out"))
    result.occurrences.sort(key=lambda each: each.start)
    if result.occurrences[MAX_EVENTS:]:
        result.occurrences, result.cut_at = result.occurrences[:MAX_EVENTS], result.occurrences[MAX_EVENTS].start
    return result


def _object(file: CalendarFile) -> ReadObject:
    found = list(file.items())
    items = [each for each in found if isinstance(each, CalendarItem)]
    uid = items[0].uid if items else ""
    if fault := next((each for each in found if isinstance(each, UnreadableItem)), None):
        return ReadObject(uid=uid, fault=fault.cause)
    if len(items) != 1 or items[0].is_todo:
        return ReadObject(uid=uid, fault="it does not hold exactly one event")
    try:
        return ReadObject(uid=uid, event=items[0].event and with_checked_rules(items[0].event))
    except ValueError as error:
        return ReadObject(uid=uid, fault=str(error))


def _expanded(source: str, item: CalendarItem, start: datetime, end: datetime) -> Iterator[ReadOccurrence]:
    if item.event is None or item.is_todo or item.event.last_day < (start - DAY).date().isoformat():
        return
    for each in occurrences(item.event, start, end):
        usual = each.event.replaces if item.event.repeats else None
        id = f"{item.uid}/{item.event.aware(usual).timestamp():.0f}" if usual else item.uid
        event = each.event.replace(notes="", title=each.event.title[:1000], place=each.event.place[:1000])
        yield ReadOccurrence(source=source, id=id, event=event, start=each.start, end=each.end or each.start)


if __name__ == "__main__":
    sys.stdout.buffer.write(read(FilesToRead.model_validate_json(sys.stdin.buffer.read())).model_dump_json().encode())
