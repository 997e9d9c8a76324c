"""Expands iCalendar texts into events. It runs in a process of its own, since a repeat rule can take very long."""

import json
import sys
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import recurring_ical_events
from icalendar import Calendar

MAX_EVENTS = 3000


def expand_events(text: str, start: datetime, end: datetime, zone: ZoneInfo) -> Iterator[dict[str, Any]]:
    def aware(at: date) -> datetime:
        at = at if isinstance(at, datetime) else datetime.combine(at, time.min)
        return at if at.tzinfo else at.replace(tzinfo=zone)

    calendar = Calendar.from_ical(text)
    calendar.subcomponents = [part for part in calendar.subcomponents if part.name != "VEVENT" or _has_times(part)]
    repeating = {str(part.get("UID")) for part in calendar.walk("VEVENT") if "RRULE" in part or "RDATE" in part}
    for event in recurring_ical_events.of(calendar, skip_bad_series=True).between(start, end):
        if str(event.get("STATUS", "")).upper() != "CANCELLED":
            uid, all_day = str(event.get("UID")), not isinstance(event.start, datetime)
            yield {
                "id": f"{uid}/{aware(event['RECURRENCE-ID'].dt).timestamp():.0f}" if uid in repeating else uid,
                "title": " ".join(str(event.get("SUMMARY", "…")).split())[:200],
                "start": aware(event.start).isoformat(),
                "end": aware(event.end).isoformat(),
                "all_day": all_day,
                "busy": str(event.get("TRANSP", "")).upper() != "TRANSPARENT",
            }


def _has_times(event: Any) -> bool:
    return "DTSTART" in event and not {"DTSTART", "DTEND", "DURATION", "RRULE"} & dict(event.errors).keys()


def main(start: str, days: str, zone: str) -> None:
    begins, texts = datetime.fromisoformat(start), json.load(sys.stdin)
    ends = begins + timedelta(int(days))
    events = [event for text in texts for event in expand_events(text, begins, ends, ZoneInfo(zone))]
    events.sort(key=lambda event: datetime.fromisoformat(event["start"]))
    name = next((str(Calendar.from_ical(text).get("X-WR-CALNAME", "")) for text in texts), "")
    first_left_out = events[MAX_EVENTS]["start"] if len(events) > MAX_EVENTS else None
    json.dump([name, events[:MAX_EVENTS], first_left_out], sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
