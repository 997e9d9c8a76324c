"""Changes an event in a file that another program wrote, and keeps all that Kith does not model."""

from collections.abc import Mapping
from copy import deepcopy
from datetime import date, datetime
from typing import Any

from icalendar import Calendar

from bot.ical.reading import CalendarItem
from bot.ical.writing import GOES, TAKES, as_bytes, as_components
from memory.calendar import CalendarEvent

_SERIES = ("RRULE", "RDATE", "EXDATE")
_SINGLY = ("SUMMARY", "LOCATION", "DESCRIPTION", "TRANSP", GOES, TAKES, *_SERIES)
_GROUPS = (("DTSTART", "DTEND", "DURATION", "RECURRENCE-ID"), *((name,) for name in _SINGLY))


def patched(text: str, item: CalendarItem, new: CalendarEvent, now: datetime) -> bytes:
    """Rewrites only the properties in which `new` differs from `item`, which is what Kith has read from the text."""
    calendar: Any = Calendar.from_ical(text)
    components = calendar.walk("VEVENT")
    stored = {id: components[part.text.position] for id, part in item.parts.items()}
    before, after = _by_id(item.uid, item.event), _by_id(item.uid, new)
    template = deepcopy(stored.get(None, components[0]))
    for id, wanted in after.items():
        if id in before and not _differences(before[id], wanted):
            continue
        if id in stored:
            _update(stored[id], before.get(id), wanted, now)
        else:  # An occurrence that is changed for the first time keeps its series' alarms and guests.
            calendar.add_component(component := deepcopy(template))
            _update(component, None, wanted, now)
    dropped = [each for id, each in stored.items() if id not in after and id not in new.skipped]
    calendar.subcomponents = [each for each in calendar.subcomponents if not any(each is one for one in dropped)]
    return as_bytes(calendar)


def _by_id(uid: str, event: CalendarEvent | None) -> Mapping[date | None, Any]:
    if event is None:
        return {}
    return dict(zip([None, *(each.replaces for each in event.changed)], as_components(uid, event), strict=True))


def _differences(old: Any, new: Any) -> list[tuple[str, ...]]:
    def lines(component: Any, names: tuple[str, ...]) -> list[str]:
        return sorted(line for line in component.content_lines() if line and line.parts()[0] in names)

    return [names for names in _GROUPS if lines(old, names) != lines(new, names)]


def _update(component: Any, old: Any | None, new: Any, now: datetime) -> None:
    for name in (name for names in (_GROUPS if old is None else _differences(old, new)) for name in names):
        if name == "RECURRENCE-ID" and name not in new and old is not None:
            continue  # An invitation to one time of a series stays that.
        component.pop(name, None)
        if name in new:
            component[name] = new[name]
    if str(component.get("STATUS", "")).upper() == "CANCELLED":
        del component["STATUS"]
    sequence = component.pop("SEQUENCE", 0)
    component.add("SEQUENCE", sequence + 1 if isinstance(sequence, int) else 1)
    for name in ("DTSTAMP", "LAST-MODIFIED"):
        component.pop(name, None)
        component.add(name, now)
