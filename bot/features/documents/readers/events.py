"""Reads a calendar as a document. Repeats are not expanded, so that its text does not change as time passes."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from typing import Any

from icalendar import Calendar

from bot.features.documents.readers.pieces import Piece

_DETAILS = ("DTEND", "DURATION", "DUE", "EXDATE", "RDATE", "STATUS", "ORGANIZER", "ATTENDEE", "URL", "COMMENT")


def event_lines(text: str, *, whole: bool) -> tuple[str, Iterable[Piece]]:
    calendar = Calendar.from_ical(text)
    events = calendar.walk("VEVENT") + (calendar.walk("VTODO") if whole else [])
    lines = (", ".join([_line(event), *(_details(event) if whole else [])]) for event in events)
    return str(calendar.get("X-WR-CALNAME", "")), [("", "", "\n".join(sorted(lines)))]


def _details(event: Any) -> list[str]:
    """Returns the event's lines of detail, worded as in the file."""
    return [line for line in map(str, event.content_lines()) if re.split("[:;]", line, maxsplit=1)[0] in _DETAILS]


def _line(event: Any) -> str:
    is_readable = "DTSTART" in event and "DTSTART" not in dict(event.errors)
    start: date | None = event["DTSTART"].dt if is_readable else None
    when = f"{start:%d %B %Y %H:%M %Z}" if isinstance(start, datetime) else f"{start:%d %B %Y}" if start else ""
    rule = event["RRULE"].to_ical().decode() if hasattr(event.get("RRULE"), "to_ical") else ""
    cancelled = "CANCELLED" if event.get("STATUS") == "CANCELLED" else ""
    about = " ".join(str(event.get("DESCRIPTION", "")).split())
    return ", ".join(filter(None, [event.get("SUMMARY"), when.strip(), rule, event.get("LOCATION"), cancelled, about]))
