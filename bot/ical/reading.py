"""Reads iCalendar (RFC 5545) into `CalendarEvent`s, for imports, followed calendars, CalDAV, documents and tools."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from icalendar.parser import unescape_backslash
from pydantic import ValidationError

from bot.ical.components import ComponentText, FileComponents, clean_text, values_of, words_of
from bot.ical.revisions import EventRevision
from bot.ical.series import LibrarySeries, check_times
from bot.ical.zones import named_zone
from bot.infra.owned import fingerprint
from memory.calendar import CalendarEvent, as_datetime

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError)


@dataclass(frozen=True)
class ItemPart:
    """The component that holds for an event, or for one changed occurrence."""

    text: ComponentText
    event: CalendarEvent  # It is here even if it was cancelled.
    alarms: tuple[timedelta, ...]  # They are before the start.
    revision: EventRevision


@dataclass(frozen=True)
class CalendarItem:
    """All that has one UID."""

    uid: str
    line: int
    event: CalendarEvent | None  # It is None if it was cancelled, completed or declined. Its rules are unchecked.
    is_todo: bool
    parts: Mapping[date | None, ItemPart]  # The key is what an occurrence `replaces`, or None for the event.
    instead_of: date | None = None  # The file has only this time of a series. A time of day has its zone.


@dataclass(frozen=True)
class UnreadableItem:
    line: int
    cause: str
    text: ComponentText


class CalendarFile:
    """Times that name no zone are in the file's own, or else in `zone`. `owner` holds its owner's mail addresses."""

    def __init__(self, lines: Iterable[str], zone: ZoneInfo, owner: Collection[str] = ()) -> None:
        self._file = FileComponents(lines, zone)
        self.name = clean_text(unescape_backslash(self._file.headers.get("X-WR-CALNAME", "")))
        self._wide_zone = named_zone(self._file.headers.get("X-WR-TIMEZONE", ""))
        self._zone = zone
        self._method = self._file.headers.get("METHOD", "").upper()
        self._owner = {address.casefold().removeprefix("mailto:") for address in (*owner, self.name) if address}

    @property
    def is_invitation(self) -> bool:
        """Whether it is a message about an event, and not a calendar's contents."""
        return self._method not in ("", "PUBLISH")

    @property
    def undated_todos(self) -> list[ComponentText]:
        """They are no items, since nothing says when they are."""
        return [text for texts in self._file.by_uid.values() for text in texts if text.is_undated_todo]

    def items(self) -> Iterator[CalendarItem | UnreadableItem]:
        """A changed occurrence that cannot be read is reported after its series, which is read without it."""
        for texts in self._file.by_uid.values():
            readable, faults = [], []
            for text in (text for text in texts if not text.is_undated_todo):
                try:
                    check_times(component := self._file.parsed(text))
                    readable.append((text, component))
                except _MALFORMED as error:
                    faults.append(UnreadableItem(text.line, _cause(error), text))
            try:
                yield from [self._item(readable)] if readable else ()
            except _MALFORMED as error:
                faults.append(UnreadableItem(readable[0][0].line, _cause(error), readable[0][0]))
            yield from faults
        yield from (UnreadableItem(text.line, "the event has no END", text) for text in self._file.unended)

    def _item(self, readable: list[tuple[ComponentText, Any]]) -> CalendarItem:
        found = LibrarySeries([component for _, component in readable], self._zone, self._wide_zone)
        (first_text, first_component), series = readable[found.index], found.event
        is_whole = found.has_own_component or len(readable) == 1
        own = ItemPart(first_text, series, self._alarms(first_component, series), EventRevision.of(first_component))
        parts: dict[date | None, ItemPart] = {None: own} if is_whole else {}
        changed, skipped = {each.replaces: each for each in series.changed}, dict.fromkeys(series.skipped)
        for index, event in found.changes() if len(readable) > 1 else ():
            (text, component), id = readable[index], event.replaces or event.start
            reach = str(component["RECURRENCE-ID"].params.get("RANGE", ""))
            event = event.replace(title=event.title or series.title, and_later=reach.upper() == "THISANDFUTURE")
            parts[id] = ItemPart(text, event, self._alarms(component, event), EventRevision.of(component))
            if self._is_off(component):
                skipped[id] = None
            else:
                changed[id] = in_zone(event, series.zone)
                skipped.pop(id, None)
        if not is_whole:
            ids = tuple(filter(None, parts))
            series = series.replace(added=ids).starting(min(ids))
        series = series.replace(changed=tuple(changed.values()), skipped=tuple(skipped))
        return CalendarItem(
            first_text.uid or fingerprint(series.title, series.start),
            readable[0][0].line,
            None if is_whole and self._is_off(first_component) else series.replace(title=series.title or "…"),
            first_text.kind == "VTODO",
            parts,
            found.instead_of if is_whole else None,
        )

    def _is_off(self, component: Any) -> bool:
        if self._method == "CANCEL" or words_of(component, "STATUS").upper() in ("CANCELLED", "COMPLETED"):
            return True
        invited = values_of(component, "ATTENDEE")
        own = [each for each in invited if self._is_owner(each)]
        # A published calendar that names one guest names its owner.
        if not own and len(invited) == 1 and not any(map(self._is_owner, values_of(component, "ORGANIZER"))):
            own = invited
        return any(str(each.params.get("PARTSTAT", "")).upper() == "DECLINED" for each in own)

    def _is_owner(self, person: Any) -> bool:
        address = str(person).casefold().removeprefix("mailto:")
        return address in self._owner or address.partition("@")[0] in self._owner

    def _alarms(self, component: Any, event: CalendarEvent) -> tuple[timedelta, ...]:
        leads = []
        for alarm in component.walk("VALARM"):
            with suppress(*_MALFORMED):
                trigger = alarm["TRIGGER"]
                if isinstance(trigger.dt, timedelta):
                    leads.append(-trigger.dt - event.length * (trigger.params.get("RELATED") == "END"))
                else:
                    at = as_datetime(trigger.dt)
                    leads.append(event.begins_at - (at if at.tzinfo else event.aware(at)))
        return tuple(dict.fromkeys(lead for lead in leads if abs(lead.days) < 366))


def in_zone(event: CalendarEvent, zone: str) -> CalendarEvent:
    """Returns a single event with its times in another zone. A series keeps the zone in which it repeats."""
    moved = event.replace(zone=zone)
    if event.repeats or event.changed or event.zone == zone:
        return event
    if event.all_day:
        return moved
    start, end = (event.aware(at).astimezone(moved.begins_at.tzinfo) for at in (event.start, event.end or event.start))
    if start.fold or end.fold:  # The clocks show that time twice there.
        return event
    return moved.replace(start=start.replace(tzinfo=None), end=event.end and end.replace(tzinfo=None))


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return error.errors()[0]["msg"].removeprefix("Value error, ")[:200]
    if isinstance(error, KeyError):
        return f"it lacks {error}"[:200]
    return str(error)[:200] if isinstance(error, ValueError) else "it has the wrong shape"
