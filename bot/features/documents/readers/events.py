"""A calendar as a document. Each event is given as it is stated, so that the passing of time is no change."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Any

from icalendar import Calendar

from bot.features.documents.readers.pieces import Piece


def event_lines(text: str) -> tuple[str, Iterable[Piece]]:
    calendar = Calendar.from_ical(text)
    return str(calendar.get("X-WR-CALNAME", "")), [("", "", "\n".join(sorted(map(_line, calendar.walk("VEVENT")))))]


def _line(event: Any) -> str:
    is_readable = "DTSTART" in event and "DTSTART" not in dict(event.errors)
    start: date | None = event["DTSTART"].dt if is_readable else None
    when = f"{start:%d %B %Y %H:%M %Z}" if isinstance(start, datetime) else f"{start:%d %B %Y}" if start else ""
    rule = event["RRULE"].to_ical().decode() if hasattr(event.get("RRULE"), "to_ical") else ""
    cancelled = "CANCELLED" if event.get("STATUS") == "CANCELLED" else ""
    about = " ".join(str(event.get("DESCRIPTION", "")).split())
    return ", ".join(filter(None, [event.get("SUMMARY"), when.strip(), rule, event.get("LOCATION"), cancelled, about]))
