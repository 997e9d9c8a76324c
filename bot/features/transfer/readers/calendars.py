"""Reads iCalendar (RFC 5545)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from bot.features.transfer.readers.records import MALFORMED, ImportedEvent, ImportFault, ImportItem, guarded, text_of
from bot.features.transfer.readers.source import ImportSource
from bot.features.transfer.readers.zones import zone_like
from bot.infra.owned import fingerprint
from bot.timeparse import Schedule

_ALL_DAY = time(9)
_NEEDED = {"DTSTART", "DUE", "RRULE", "EXDATE", "RDATE", "RECURRENCE-ID"}
_OTHERS = {"BEGIN", "END", "UID", "SUMMARY", "LOCATION", "DESCRIPTION", "STATUS", "DTEND", "DURATION", "TRIGGER"}
_READ = _NEEDED | _OTHERS


@dataclass
class _Calendar:
    zone: ZoneInfo  # This is the person's zone.
    defined: dict[str, tzinfo] = field(default_factory=dict)  # These zones are defined by the file itself.
    moved: dict[str, list[datetime]] = field(default_factory=lambda: defaultdict(list))

    def note(self, text: str) -> None:
        if text.startswith("BEGIN:VTIMEZONE"):
            rules = _parsed(text)
            if str(rules["TZID"]) not in _zone_names():
                self.defined[str(rules["TZID"])] = rules.to_tz(lookup_tzid=False)
        elif "RECURRENCE-ID" in text.upper():
            event = _parsed(text)
            self.moved[str(event["UID"])].append(self._aware(event["RECURRENCE-ID"]))

    def events(self, text: str, position: str) -> Iterator[ImportItem]:
        event = _parsed(text)
        if broken := [name for name, _ in event.errors if name in _NEEDED or not name]:
            raise ValueError(f"its {broken[0] or 'text'} cannot be read")
        begins = event.get("DUE") or event.get("DTSTART")
        over = str(event.get("STATUS", "")).upper() in ("CANCELLED", "COMPLETED")
        if over or (begins is None and event.name == "VTODO"):
            return
        start, occurrence = self._aware(begins or event["DTSTART"]), event.get("RECURRENCE-ID")
        place = f" ({event['LOCATION']})" if event.get("LOCATION") else ""
        title = text_of(f"{event.get('SUMMARY') or '…'}{place}")
        uid = str(event.get("UID") or fingerprint(title, start.isoformat()))
        skipped = [self._aware(each, start, line) for line in _all(event, "EXDATE") for each in line.dts]
        rules = [rule.to_ical().decode() for rule in _all(event, "RRULE")]
        schedule = Schedule.from_ical(start, rules, [*skipped, *([] if occurrence else self.moved[uid])])
        schedule = schedule.model_copy(update={"zone_named": schedule.zone != self.zone.key and schedule.repeats})
        id, about = f"{uid}/{occurrence.dt}" if occurrence else uid, text_of(str(event.get("DESCRIPTION", "")))
        found = ImportedEvent(id, title, schedule, position, about, self._alarms(event, start))
        yield found
        for extra in (self._aware(each, start, line) for line in _all(event, "RDATE") for each in line.dts):
            yield replace(found, id=f"{uid}/{extra}", schedule=Schedule.once(extra))

    def _alarms(self, event: Any, start: datetime) -> tuple[timedelta, ...]:
        """Returns how long before the start each alarm goes off. An all-day event starts at midnight."""
        leads = []
        for alarm in event.walk("VALARM"):
            with suppress(*MALFORMED):
                trigger, begins = alarm["TRIGGER"], (event.get("DUE") or event["DTSTART"]).dt
                base = start if isinstance(begins, datetime) else start.replace(hour=0)
                if trigger.params.get("RELATED") == "END" and event.name == "VEVENT":
                    base += event.duration
                at = base + trigger.dt if isinstance(trigger.dt, timedelta) else self._aware(trigger)
                leads.append(start - at)
        return tuple(dict.fromkeys(lead for lead in leads if lead and abs(lead.days) < 366))

    def _aware(self, value: Any, series: datetime | None = None, line: Any = None) -> datetime:
        at = value.dt[0] if isinstance(value.dt, tuple) else value.dt
        zone_name = (line or value).params.get("TZID")
        if not isinstance(at, datetime):
            return datetime.combine(at, series.timetz() if series else _ALL_DAY.replace(tzinfo=self.zone))
        if zone_name in self.defined:  # The library remembers such a name from other people's files.
            rules = self.defined[zone_name]
            return at.replace(tzinfo=rules).astimezone(zone_like(rules, max(at.year, date.today().year), self.zone))
        if zone_name and not isinstance(at.tzinfo, ZoneInfo):
            raise ValueError(f"its time zone, {zone_name}, is unknown")
        return at if at.tzinfo else at.replace(tzinfo=series.tzinfo if series else self.zone)


def calendar(source: ImportSource, zone: ZoneInfo) -> Iterator[ImportItem]:
    """Reads the file twice, since a moved occurrence may come after the series that must skip it."""
    reader = _Calendar(zone)
    for _, text in _components(source, "VTIMEZONE", "VEVENT", "VTODO"):
        with suppress(*MALFORMED):  # The second pass reports it.
            reader.note(text)
    for line, text in _components(source, "VEVENT", "VTODO"):
        if text:
            yield from guarded(f"line {line}", reader.events, text, f"line {line}")
        else:
            yield ImportFault(f"line {line}", "the event has no END")


@cache
def _zone_names() -> set[str]:
    from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

    return {*available_timezones(), *WINDOWS_TO_OLSON}


def _all(event: Any, name: str) -> list[Any]:
    values = event.get(name, [])
    return values if isinstance(values, list) else [values]


def _parsed(text: str) -> Any:
    from icalendar import Component

    lines = [line.rstrip() for line in re.sub(r"\n[ \t]", "", text).split("\n")]
    if not text.startswith("BEGIN:VTIMEZONE"):  # A mistake in what Kith does not use must cost nothing.
        lines = [line for line in lines if re.split("[:;]", line, maxsplit=1)[0].upper() in _READ]
    return Component.from_ical("\n".join(lines))


def _components(source: ImportSource, *names: str) -> Iterator[tuple[int, str]]:
    """Yields each component's first line number and its text. The text is empty if the component never ends."""
    begins, ends = ({f"{word}:{name}" for name in names} for word in ("BEGIN", "END"))
    first, lines = 0, list[str]()
    with source.text() as file:
        for number, line in enumerate(file, 1):
            marker = line.strip().upper()
            if marker in begins:
                if lines:
                    yield first, ""
                first, lines = number, [f"{marker}\n"]
            elif lines and marker in ends:
                yield first, "".join([*lines, marker])
                lines = []
            elif lines and line.strip("\n"):
                lines.append(line)
    if lines:
        yield first, ""
