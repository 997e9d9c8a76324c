"""Writes events as iCalendar components."""

from collections.abc import Iterable
from datetime import date, datetime

from icalendar import Calendar, Component, Event, vRecur

from memory.calendar import NO_TAKER, UNKNOWN_TAKER, CalendarEvent

# ATTENDEE would have a calendar server send invitations, and needs an address.
GOES, TAKES = "X-KITH-GOES", "X-KITH-TAKES"


def as_calendar(components: Iterable[Component]) -> Calendar:
    """A calendar that is to leave Kith also needs `add_missing_timezones`."""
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
    if event.end or event.all_day:
        component.add("DTEND", _value(event, event.start + event.length))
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
    for name, text in (*texts, (TAKES, takes), ("TRANSP", "TRANSPARENT" * event.is_free)):
        if text:
            component.add(name, text)
    return component


def _value(event: CalendarEvent, local: date) -> date:
    return event.aware(local) if isinstance(local, datetime) else local
