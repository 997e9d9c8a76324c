"""Reads iCalendar (RFC 5545)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from bot.features.transfer.readers.records import MALFORMED, ImportedEvent, ImportFault, ImportItem, guarded, text_of
from bot.features.transfer.readers.source import ImportSource
from bot.infra.owned import fingerprint
from bot.timeparse import Schedule

_ALL_DAY = time(9)


def calendar(source: ImportSource, zone: ZoneInfo) -> Iterator[ImportItem]:
    """Twice through the file, since a moved occurrence may come after the series that must skip it."""
    moved: dict[str, list[datetime]] = defaultdict(list)
    for _, text in _components(source, "VTIMEZONE", "VEVENT", "VTODO"):
        with suppress(*MALFORMED):  # the second pass reports it
            if text.startswith("BEGIN:VTIMEZONE"):
                _parsed(text)  # the library keeps the zone, for the events that name it
            elif "RECURRENCE-ID" in text.upper():
                event = _parsed(text)
                moved[str(event["UID"])].append(_aware(event["RECURRENCE-ID"], zone))
    for line, text in _components(source, "VEVENT", "VTODO"):
        if text:
            yield from guarded(f"line {line}", _event, text, moved, zone, f"line {line}")
        else:
            yield ImportFault(f"line {line}", "the event has no END")


def _event(text: str, moved: dict[str, list[datetime]], zone: ZoneInfo, position: str) -> Iterator[ImportItem]:
    event = _parsed(text)
    if event.errors:
        raise ValueError(f"its {event.errors[0][0] or 'text'} cannot be read")
    begins = event.get("DUE") or event.get("DTSTART")
    over = str(event.get("STATUS", "")).upper() in ("CANCELLED", "COMPLETED")
    if over or (begins is None and event.name == "VTODO"):
        return
    start, occurrence = _aware(begins or event["DTSTART"], zone), event.get("RECURRENCE-ID")
    place = f" ({event['LOCATION']})" if event.get("LOCATION") else ""
    title = text_of(f"{event.get('SUMMARY') or '…'}{place}")
    uid = str(event.get("UID") or fingerprint(title, start.isoformat()))
    skipped = [_aware(each, zone, start) for line in _all(event, "EXDATE") for each in line.dts]
    rules = [rule.to_ical().decode() for rule in _all(event, "RRULE")]
    schedule = Schedule.from_ical(start, rules, [*skipped, *([] if occurrence else moved[uid])])
    schedule = schedule.model_copy(update={"zone_named": schedule.zone != zone.key and schedule.repeats})
    yield ImportedEvent(f"{uid}/{occurrence.dt}" if occurrence else uid, title, schedule, position)
    for also in (_aware(each, zone, start) for line in _all(event, "RDATE") for each in line.dts):
        yield ImportedEvent(f"{uid}/{also}", title, Schedule.once(also), position)


def _aware(value: Any, zone: ZoneInfo, series: datetime | None = None) -> datetime:
    at = value.dt[0] if isinstance(value.dt, tuple) else value.dt
    if not isinstance(at, datetime):
        return datetime.combine(at, series.timetz() if series else _ALL_DAY.replace(tzinfo=zone))
    if at.tzinfo is None and "TZID" in value.params:
        raise ValueError(f"its time zone, {value.params['TZID']}, is unknown")
    if at.tzinfo is None:
        return at.replace(tzinfo=series.tzinfo if series else zone)
    # A zone that only the file defines is most likely the person's own under another name.
    return at if isinstance(at.tzinfo, ZoneInfo) else at.astimezone(zone)


def _all(event: Any, name: str) -> list[Any]:
    values = event.get(name, [])
    return values if isinstance(values, list) else [values]


def _parsed(text: str) -> Any:
    from icalendar import Component

    unfolded = re.sub(r"\n[ \t]", "", text)
    return Component.from_ical("\n".join(line.rstrip() for line in unfolded.split("\n")))


def _components(source: ImportSource, *names: str) -> Iterator[tuple[int, str]]:
    """Each with its first line's number. One that never ends comes as an empty text."""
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
