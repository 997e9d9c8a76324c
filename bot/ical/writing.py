"""Writes events as iCalendar components."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from functools import lru_cache

from icalendar import Calendar, Component, Event, Timezone, vRecur, vText

from memory.calendar import NO_TAKER, UNKNOWN_TAKER, CalendarEvent

# ATTENDEE would have a calendar server send invitations, and needs an address.
GOES, TAKES = "X-KITH-GOES", "X-KITH-TAKES"


def uid_of(id: str) -> str:
    """Returns the UID under which a stored event leaves Kith."""
    return f"kith-event-{id}"


def as_file(events: Mapping[str, CalendarEvent], now: datetime) -> bytes:
    """Returns a whole file of events, which are given by their UIDs."""
    return as_bytes(as_calendar(as_stamped_components(events, now)))


def as_stamped_components(events: Mapping[str, CalendarEvent], now: datetime) -> list[Event]:
    components = [component for uid, event in events.items() for component in as_components(uid, event)]
    for component in components:
        component.add("DTSTAMP", now.astimezone(UTC))
    return components


def as_bytes(calendar: Calendar) -> bytes:
    """Adds the definitions of the zones that the calendar uses, which other programs need."""
    missing = calendar.get_used_tzids() - {zone.tz_name for zone in calendar.timezones} - {"UTC"}
    calendar.subcomponents[:0] = filter(None, map(_definition, sorted(missing)))
    return bytes(calendar.to_ical())


@lru_cache(maxsize=64)
def _definition(zone: str) -> Timezone | None:
    try:
        return Timezone.from_tzid(zone, first_date=date(2000, 1, 1), last_date=date(2050, 1, 1))
    except ValueError:
        return None


def as_calendar(components: Iterable[Component]) -> Calendar:
    """A calendar that is to leave Kith goes through `as_bytes`."""
    calendar = Calendar({"VERSION": "2.0", "PRODID": "-//Kith//Events//EN"})
    calendar.subcomponents += components
    return calendar


def as_components(uid: str, event: CalendarEvent) -> list[Event]:
    """Returns the event's VEVENT, and then one for each changed occurrence."""
    return [_component(uid, each, event) for each in (event, *event.changed)]


def _component(uid: str, event: CalendarEvent, series: CalendarEvent) -> Event:
    component = Event()
    component.add("UID", uid)
    component.add("SUMMARY", event.title)
    component.add("DTSTART", _value(event, event.start))
    component.add("DTEND", _value(event, event.start + event.length))  # iCloud refuses an event without one.
    if event.replaces:
        reach = {"RANGE": "THISANDFUTURE"} if event.and_later else {}
        component.add("RECURRENCE-ID", _value(series, event.replaces), reach)
    for rule in event.rules:
        component.add("RRULE", vRecur.from_ical(rule))
    for name, times in (("RDATE", event.added), ("EXDATE", event.skipped)):
        for local in times:
            component.add(name, _value(event, local))
    takes = event.takes or {True: UNKNOWN_TAKER, False: NO_TAKER, None: ""}[event.needs_taking]
    texts = [("LOCATION", event.place), ("DESCRIPTION", event.notes), *((GOES, name) for name in event.goes)]
    transparency = (
        "TRANSPARENT" if event.is_free else "OPAQUE" * event.all_day
    )  # A whole day is otherwise read as free.
    for name, text in (*texts, (TAKES, takes), ("TRANSP", transparency)):
        if text:
            component.add(name, vText(text))  # The library would not escape the text of an X- property.
    return component


def _value(event: CalendarEvent, local: date) -> date:
    return event.aware(local) if isinstance(local, datetime) else local
