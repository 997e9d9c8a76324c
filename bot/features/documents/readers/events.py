"""Reads a calendar as a document. Repeats are not expanded, so that its text does not change as time passes."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from bot.features.documents.readers.pieces import Piece
from bot.ical.components import ComponentText, name_of, parse_event, values_of, words_of
from bot.ical.reading import CalendarFile, UnreadableItem
from memory.calendar import CalendarEvent

_DETAILS = ("DTEND", "DURATION", "DUE", "EXDATE", "RDATE", "STATUS", "ORGANIZER", "ATTENDEE", "URL", "COMMENT")
_NO_ZONE = "Factory"  # The tz database has this name for a zone that nobody has set. A document has many readers.


def event_lines(text: str, *, whole: bool) -> tuple[str, Iterable[Piece]]:
    file = CalendarFile(text.split("\n"), ZoneInfo(_NO_ZONE))
    dated = [*_with_times(file, whole=whole), *((todo, "") for todo in file.undated_todos)]
    lines = (_line(each, when, whole=whole) for each, when in dated if whole or each.kind == "VEVENT")
    return file.name, [("", "", "\n".join(sorted(lines)))]


def _with_times(file: CalendarFile, *, whole: bool) -> Iterator[tuple[ComponentText, str]]:
    for item in file.items():
        if isinstance(item, UnreadableItem):
            written = [line for line in item.text.own_lines if name_of(line) == "DTSTART"]
            yield item.text, " ".join([*written, f"({item.cause})"])
            continue
        for replaces, part in item.parts.items():
            event, when = part.event, _start(part.event, part.text)
            if whole and not event.all_day and event.zone not in (_NO_ZONE, "UTC") and not when.endswith("UTC"):
                when += f" ({event.zone})"
            if whole and replaces and None in item.parts:
                when += f" in place of {_moment(item.parts[None].event, replaces)}"
                when += " and likewise from then on" if event.and_later else ""
            yield part.text, when


def _start(event: CalendarEvent, text: ComponentText) -> str:
    """A single time in UTC stays so, since a watch puts such a time in its reader's zone."""
    is_in_utc = any(name_of(line) == "DTSTART" and line.endswith("Z") for line in text.lines)
    if is_in_utc and not (event.repeats or event.all_day):
        return f"{event.begins_at.astimezone(UTC):%d %B %Y %H:%M} UTC"
    return _moment(event, event.start)


def _moment(event: CalendarEvent, local: date) -> str:
    if not isinstance(local, datetime):
        return f"{local:%d %B %Y}"
    return f"{local:%d %B %Y %H:%M}" if event.zone == _NO_ZONE else f"{event.aware(local):%d %B %Y %H:%M %Z}"


def _line(text: ComponentText, when: str, *, whole: bool) -> str:
    """The details are worded as in the file."""
    lines = text.own_lines
    component = parse_event(line for line in lines if name_of(line) in ("SUMMARY", "LOCATION", "DESCRIPTION", "RRULE"))
    rules = [rule.to_ical().decode() for rule in values_of(component, "RRULE")]
    cancelled = "CANCELLED" if "STATUS:CANCELLED" in map(str.upper, lines) else ""
    about = " ".join(words_of(component, "DESCRIPTION").split())
    details = [line for line in lines if whole and name_of(line) in _DETAILS]
    words = [words_of(component, "SUMMARY"), when, *rules, words_of(component, "LOCATION"), cancelled, about, *details]
    return ", ".join(filter(None, words))
