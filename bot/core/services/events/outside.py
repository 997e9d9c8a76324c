"""Prepares an event from another calendar for storing, and compares it with Kith's own."""

from bot.core.services.events.models import LONGEST_WORDS
from bot.ical.reading import in_zone
from bot.infra.i18n import shortened
from bot.infra.owned import fingerprint
from memory import redact
from memory.calendar import CalendarEvent, rule_fields, with_checked_rules
from memory.text.normalization import plain

LONGEST_NOTES = 2000
MOST_CHANGED = 1000
MOST_LISTED_TIMES = 5000


def fit_to_store(event: CalendarEvent, zone: str) -> CalendarEvent:
    """Returns it in the person's zone, and within the limits. Raises `ValueError`, whose message names the cause."""
    if len(event.changed) > MOST_CHANGED:
        raise ValueError(f"more than {MOST_CHANGED:,} of its times are changed")
    if len(event.added) + len(event.skipped) > MOST_LISTED_TIMES:
        raise ValueError(f"it lists more than {MOST_LISTED_TIMES:,} added or skipped times")
    if len(", ".join(event.goes)) > LONGEST_WORDS:
        raise ValueError(f"the names of those who go have more than {LONGEST_WORDS} characters")
    return _shortened(in_zone(with_checked_rules(event), zone).reworded(redact))


def completed_from(outside: CalendarEvent, own: CalendarEvent) -> CalendarEvent:
    """Calendar programs do not show who goes or takes them, and some drop that, so Kith keeps its own."""
    occurrences = {each.replaces: each for each in own.changed}
    changed = tuple(completed_from(each, occurrences.get(each.replaces, own)) for each in outside.changed)
    taker = own if outside.needs_taking is None else outside
    people = {"goes": outside.goes or own.goes, "takes": taker.takes, "needs_taking": taker.needs_taking}
    return outside.replace(**people, changed=changed)


def twin_key(event: CalendarEvent) -> object:
    """Two events with the same key are one event that was entered twice."""
    return plain(event.title), event.start if event.all_day else event.begins_at.timestamp(), _rules(event)


def meaning_digest(event: CalendarEvent | None) -> str:
    """Returns a hash that stays the same when an event is written as iCalendar and read again. No event has ""."""
    if event is None:
        return ""
    event = in_zone(event, "UTC")
    return fingerprint(
        [" ".join(text.split()) for text in (event.title, event.place, event.notes, event.takes, *event.goes)],
        (event.start, event.length, event.all_day or event.zone, event.replaces, event.and_later),
        (event.is_free, bool(event.takes) or event.needs_taking, _rules(event)),
        [sorted({at.isoformat() for at in times}) for times in (event.added, event.skipped)],
        sorted(map(meaning_digest, event.changed)),
    )


def _rules(event: CalendarEvent) -> str:
    return repr(sorted(sorted(({"INTERVAL": "1"} | rule_fields(rule)).items()) for rule in event.rules))


def _shortened(event: CalendarEvent) -> CalendarEvent:
    words = {name: shortened(getattr(event, name), LONGEST_WORDS) for name in ("title", "place", "takes")}
    notes = event.notes if len(event.notes) <= LONGEST_NOTES else f"{event.notes[: LONGEST_NOTES - 1]}…"
    return event.replace(**words, notes=notes, changed=tuple(map(_shortened, event.changed)))
