"""Reads iCalendar (RFC 5545) into `CalendarEvent`s. Imports, followed calendars and CalDAV all use this reader."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from icalendar import Component, vText
from pydantic import ValidationError

from bot.ical.expansion import on_days
from bot.ical.writing import GOES, TAKES
from bot.ical.zones import named_zone, zone_like
from bot.infra.owned import fingerprint
from memory.calendar import DAY, CalendarEvent, as_datetime, day_of, rule_fields, rule_text, with_checked_rules

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError)
_NEEDED = {"DTSTART", "DUE", "RRULE", "EXDATE", "RDATE", "RECURRENCE-ID"}
_WORDS = {"SUMMARY", "LOCATION", "DESCRIPTION", GOES, TAKES}
_OTHERS = {"BEGIN", "END", "UID", "SEQUENCE", "STATUS", "TRANSP", "DTEND", "DURATION", "TRIGGER"}
_READ = _NEEDED | _WORDS | _OTHERS | {"ATTENDEE", "ORGANIZER"}
_COMPONENTS = ("VTIMEZONE", "VEVENT", "VTODO")
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f]")


@dataclass(frozen=True)
class CalendarItem:
    """All that has one UID. In both mappings, the key is what an occurrence `replaces`, or None for the event."""

    uid: str
    line: int
    event: CalendarEvent | None  # It is None if it was cancelled, completed or declined. Its rules are unchecked.
    is_todo: bool = False
    alarms: Mapping[date | None, tuple[timedelta, ...]] = field(default_factory=dict)  # They are before the start.
    positions: Mapping[date | None, int] = field(default_factory=dict)  # They count the file's VEVENTs from 0.


@dataclass(frozen=True)
class UnreadableItem:
    line: int
    cause: str


@dataclass(frozen=True)
class _Text:
    line: int
    position: int
    lines: list[str]


class CalendarFile:
    """Times that name no zone are in the file's own, or else in `zone`. `owner` holds its owner's mail addresses."""

    def __init__(self, lines: Iterable[str], zone: ZoneInfo, owner: Collection[str] = ()) -> None:
        self._headers: dict[str, str] = {}
        self._defined: dict[str, tzinfo] = {}
        self._by_uid: dict[str | int, list[_Text]] = defaultdict(list)
        self._unended: list[int] = []
        self._split(lines)
        self.name = _clean(vText.from_ical(self._headers.get("X-WR-CALNAME", "")))
        self._wide_zone = named_zone(self._headers.get("X-WR-TIMEZONE", ""))
        self._zone = zone
        self._owner = {address.casefold().removeprefix("mailto:") for address in (*owner, self.name) if address}

    def items(self) -> Iterator[CalendarItem | UnreadableItem]:
        """A changed occurrence that cannot be read is reported after its series, which is read without it."""
        for texts in self._by_uid.values():
            faults: list[UnreadableItem] = []
            if item := self._item(texts, faults):
                yield item
            yield from faults
        yield from (UnreadableItem(line, "the event has no END") for line in self._unended)

    def _split(self, lines: Iterable[str]) -> None:
        """Each component is parsed alone, so that a mistake in one costs no other."""
        current, events = None, 0
        for number, line in _unfolded(lines):
            name, value = _name_of(line), line.partition(":")[2].strip()
            if name in ("BEGIN", "END") and value.upper() in _COMPONENTS:
                if name == "BEGIN":
                    self._unended += [current.line] if current else []
                    current = _Text(number, events, [line.upper()])
                    events += value.upper() == "VEVENT"
                elif current:
                    current.lines.append(line.upper())
                    self._keep(current)
                    current = None
            elif current is None:
                self._headers.setdefault(name, value)
            elif current.lines[0] == "BEGIN:VTIMEZONE" or (name in _READ and value):
                # Without its type, the library leaves the text of an X- property escaped.
                is_untyped = name in (GOES, TAKES) and line[len(name) :].startswith(":")
                current.lines.append(f"{name};VALUE=TEXT:{value}" if is_untyped else line)
        self._unended += [current.line] if current else []

    def _keep(self, text: _Text) -> None:
        if text.lines[0] != "BEGIN:VTIMEZONE":
            return self._by_uid[_uid_in(text) or text.line].append(text)
        with suppress(*_MALFORMED):  # An event in that zone reports it.
            rules = [rule_fields(line) for line in text.lines if _name_of(line) == "RRULE"]
            name = next(vText.from_ical(line.partition(":")[2]) for line in [*text.lines, "TZID"] if line[:4] == "TZID")
            # Any other rule could take very long to follow.
            if not named_zone(name) and all(rule["FREQ"] == "YEARLY" and "BYSECOND" not in rule for rule in rules):
                self._defined[name] = _parsed(text).to_tz(lookup_tzid=False)

    def _item(self, texts: list[_Text], faults: list[UnreadableItem]) -> CalendarItem | None:
        parts: list[tuple[_Text, Any, CalendarEvent]] = []
        for text in texts:
            try:
                component = _parsed(text)
                if broken := [name for name, _ in component.errors if name in _NEEDED or not name]:
                    raise ValueError(f"its {broken[0] or 'text'} cannot be read")
                if component.name == "VEVENT" or "DUE" in component or "DTSTART" in component:
                    parts.append((text, component, self._event(component)))
            except _MALFORMED as error:
                faults.append(UnreadableItem(text.line, _cause(error)))
        if not parts:
            return None
        parts.sort(key=lambda part: _sequence(part[1]))  # Of two revisions, the later one holds.
        try:
            return self._joined(parts)
        except _MALFORMED as error:
            faults.append(UnreadableItem(texts[0].line, _cause(error)))
            return None

    def _joined(self, parts: list[tuple[_Text, Any, CalendarEvent]]) -> CalendarItem:
        own = [part for part in parts if "RECURRENCE-ID" not in part[1]]
        text, component, series = own[-1] if own else parts[0]
        is_whole = bool(own) or len(parts) == 1
        latest: dict[date | None, tuple[_Text, Any, CalendarEvent]] = {None: (text, component, series)}
        if not is_whole:  # Someone who is invited to some times of a series gets only those.
            latest = {}
        for part in parts if len(parts) > 1 else ():
            if "RECURRENCE-ID" in part[1]:
                replaces = self._in_series(series, part[1]["RECURRENCE-ID"])
                # Some programs leave a changed occurrence behind, with its old repeat, when its series loses that time.
                is_left_over = own and part[2].repeats and _sequence(part[1]) < _sequence(component)
                if not is_left_over or _occurs_at(series, replaces):
                    latest[replaces] = part
        if not own:
            ids = tuple(filter(None, latest))
            series = series.replace(rules=(), added=ids, skipped=(), changed=())
            series = series.starting(min(ids)) if ids else series
        changed, skipped = {each.replaces: each for each in series.changed}, list(series.skipped)
        for id, (_, source, event) in latest.items():
            if id and self._is_off(source):
                skipped.append(id)
            elif id:
                and_later = str(source["RECURRENCE-ID"].params.get("RANGE", "")).upper() == "THISANDFUTURE"
                single = in_zone(event.replace(rules=(), added=(), skipped=(), changed=()), series.zone)
                changed[id] = single.replace(replaces=id, and_later=and_later, title=event.title or series.title)
        series = series.replace(changed=tuple(changed.values()), skipped=tuple(dict.fromkeys(skipped)))
        return CalendarItem(
            _uid_in(text) or fingerprint(series.title, series.start),
            min(part[0].line for part in parts),
            None if is_whole and self._is_off(component) else series.replace(title=series.title or "…"),
            component.name == "VTODO",
            {id: self._alarms(source, event) for id, (_, source, event) in latest.items()},
            {id: part[0].position for id, part in latest.items()},
        )

    def _event(self, component: Any) -> CalendarEvent:
        start = self._moment(component.get("DUE") or component["DTSTART"])
        zone = str(start.tzinfo if isinstance(start, datetime) else self._zone)
        event = CalendarEvent(
            title=_words(component, "SUMMARY"),
            start=start.replace(tzinfo=None) if isinstance(start, datetime) else start,
            zone=zone,
            place=_words(component, "LOCATION"),
            notes=_words(component, "DESCRIPTION"),
            goes=tuple(filter(None, map(_clean, _all(component, GOES)))),
        ).taken_by(_words(component, TAKES))
        event = self._with_end(event, component)
        # Calendar programs leave a whole day free unless it is marked as busy.
        transparency = _words(component, "TRANSP").upper()
        is_free = transparency == "TRANSPARENT" or (event.all_day and transparency != "OPAQUE")
        added, changed = [], []
        for line in _all(component, "RDATE"):
            for value in line.dts:
                added.append(at := self._in_series(event, value, line))
                if isinstance(value.dt, tuple):
                    begins, ends = value.dt
                    length = ends if isinstance(ends, timedelta) else ends - begins
                    changed.append(event.replace(start=at, end=at + length, replaces=at, is_free=is_free))
        skipped = [self._in_series(event, value, line) for line in _all(component, "EXDATE") for value in line.dts]
        rules = dict.fromkeys(_rule(rule.to_ical().decode(), event) for rule in _all(component, "RRULE"))
        repeats = {"rules": tuple(rules), "added": added, "skipped": skipped, "changed": changed}
        return CalendarEvent.model_validate(dict(event) | repeats | {"is_free": is_free})

    def _with_end(self, event: CalendarEvent, component: Any) -> CalendarEvent:
        with suppress(*_MALFORMED):  # Without its end, an event is still worth having.
            if "DTEND" in component:
                end = self._moment(component["DTEND"], zone=event.begins_at.tzinfo)
                if isinstance(end, datetime):
                    end = (end if event.all_day else end.astimezone(event.begins_at.tzinfo)).replace(tzinfo=None)
            else:
                end = as_datetime(event.start) + component["DURATION"].dt
            end = (as_datetime(end) + DAY - timedelta.resolution).date() if event.all_day else as_datetime(end)
            if as_datetime(end) > as_datetime(event.start) and component.name == "VEVENT":
                return CalendarEvent.model_validate(dict(event) | {"end": end})
        return event

    def _moment(self, value: Any, line: Any = None, zone: tzinfo | None = None) -> date:
        """Returns a date, or a time in a zone of the tz database. `zone` is for a time that names none."""
        at: date = value.dt[0] if isinstance(value.dt, tuple) else value.dt
        if not isinstance(at, date):
            raise ValueError("it has a time that is no date")
        if not isinstance(at, datetime):
            return at
        # The library's own zone is not used, since it remembers names from other people's files.
        if name := (line or value).params.get("TZID"):
            if rules := self._defined.get(name):
                like = zone_like(rules, max(at.year, date.today().year), self._zone)
                return at.replace(tzinfo=rules).astimezone(like)
            if known := named_zone(name):
                return at.replace(tzinfo=known)
            raise ValueError(f"its time zone, {name}, is unknown")
        if at.tzinfo:
            return at.astimezone(self._wide_zone or ZoneInfo("UTC"))
        return at.replace(tzinfo=zone or self._wide_zone or self._zone)

    def _in_series(self, series: CalendarEvent, value: Any, line: Any = None) -> date:
        """Returns a time of a series as the series gives its own. Programs mix dates and times of day."""
        at = self._moment(value, line, series.begins_at.tzinfo)
        if not isinstance(at, datetime):
            return at if series.all_day else datetime.combine(at, as_datetime(series.start).time())
        if series.all_day:  # In UTC, the midnight of a place further east is on the day before.
            return at.date() + DAY * (str(at.tzinfo) == "UTC" and at.time() > time(12))
        return at.astimezone(series.begins_at.tzinfo).replace(tzinfo=None)

    def _is_off(self, component: Any) -> bool:
        if _words(component, "STATUS").upper() in ("CANCELLED", "COMPLETED"):
            return True
        invited = _all(component, "ATTENDEE")
        own = [each for each in invited if self._is_owner(each)]
        # A published calendar that names one guest names its owner.
        if not own and len(invited) == 1 and not any(map(self._is_owner, _all(component, "ORGANIZER"))):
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
                if not isinstance(trigger.dt, timedelta):
                    leads.append(event.begins_at - as_datetime(self._moment(trigger)))
                else:
                    leads.append(-trigger.dt - event.length * (trigger.params.get("RELATED") == "END"))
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


def _occurs_at(series: CalendarEvent, at: date) -> bool:
    day = day_of(at)
    return any(each.event.start == at for each in on_days(with_checked_rules(series), day, day))


def _rule(rule: str, event: CalendarEvent) -> str:
    """Mends what some programs write: a negative COUNT for none, and an UNTIL that is not in UTC."""
    fields = {name: value for name, value in rule_fields(rule).items() if (name, value[:1]) != ("COUNT", "-")}
    if (until := fields.get("UNTIL")) and event.all_day:
        fields["UNTIL"] = until[:8]
    elif until and not until.endswith("Z"):
        local = datetime.fromisoformat(until if "T" in until else f"{until}T235959")
        fields["UNTIL"] = f"{event.aware(min(local, datetime(9000, 1, 1))).astimezone(UTC):%Y%m%dT%H%M%SZ}"
    return rule_text(fields)


def _unfolded(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yields each content line with the number of its first line in the file."""
    first, pieces = 0, list[str]()
    for number, line in enumerate(lines, 1):
        if not (line := line.rstrip("\r\n")):
            continue
        if pieces and line[0] in " \t":
            pieces.append(line[1:])
            continue
        if pieces:
            yield first, "".join(pieces).strip()
        first, pieces = number, [line]
    if pieces:
        yield first, "".join(pieces).strip()


def _name_of(line: str) -> str:
    return re.split("[:;]", line, maxsplit=1)[0].upper()


def _uid_in(text: _Text) -> str:
    """An alarm may have a UID of its own."""
    depth = 0
    for line in text.lines:
        name = _name_of(line)
        depth += (name == "BEGIN") - (name == "END")
        if name == "UID" and depth == 1:
            return str(vText.from_ical(line.partition(":")[2].strip()))
    return ""


def _parsed(text: _Text) -> Any:
    return Component.from_ical("\n".join(text.lines))


def _sequence(component: Any) -> int:
    sequence = component.get("SEQUENCE")
    return sequence if isinstance(sequence, int) else -1


def _all(component: Any, name: str) -> list[Any]:
    values = component.get(name, [])
    return values if isinstance(values, list) else [values]


def _words(component: Any, name: str) -> str:
    return next(map(_clean, _all(component, name)), "")


def _clean(value: object) -> str:
    return _CONTROLS.sub("", str(value)).encode(errors="replace").decode().strip()


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return error.errors()[0]["msg"].removeprefix("Value error, ")[:200]
    if isinstance(error, KeyError):
        return f"it lacks {error}"[:200]
    return str(error)[:200] if isinstance(error, ValueError) else "it has the wrong shape"
