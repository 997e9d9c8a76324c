"""Reads Outlook's whole days, which it writes as times from midnight to midnight with a mark of its own."""

from datetime import UTC, datetime, time, timedelta
from typing import Any

from icalendar import vDDDTypes

ALL_DAY_MARKS = ("X-MICROSOFT-CDO-ALLDAYEVENT", "X-MICROSOFT-MSNCALENDAR-ALLDAYEVENT")

_CLOCK_CHANGE = timedelta(hours=1)
_FURTHEST_EAST = timedelta(hours=13)  # This is New Zealand's summer.


def set_whole_days(component: Any) -> None:
    """Turns the times of a marked event into dates. A mark that the times contradict was left by another program."""
    if not any(str(component.get(name, "")).upper() == "TRUE" for name in ALL_DAY_MARKS):
        return
    start = getattr(component.get("DTSTART"), "dt", None)
    end = getattr(component.get("DTEND"), "dt", None)
    if not isinstance(start, datetime) or (start.time() != time.min and str(start.tzinfo) != "UTC"):
        return
    # In UTC, the midnight of a place further east is on the day before.
    first = (start + _FURTHEST_EAST).date()
    offset = datetime.combine(first, time.min) - start.replace(tzinfo=None)

    def local(at: datetime) -> datetime:
        return (at.astimezone(start.tzinfo or UTC) if at.tzinfo else at).replace(tzinfo=None) + offset

    if isinstance(end, datetime):
        late = local(end) + _CLOCK_CHANGE
        if late - datetime.combine(late, time.min) > 2 * _CLOCK_CHANGE or late.date() <= first:
            return
        component["DTEND"] = vDDDTypes(late.date())
    component["DTSTART"] = vDDDTypes(first)
    rules = component.get("RRULE", [])
    for rule in rules if isinstance(rules, list) else [rules]:
        if (ends := rule.get("UNTIL")) and isinstance(ends[0], datetime):
            rule["UNTIL"] = [(local(ends[0]) + _CLOCK_CHANGE * (ends[0].minute != 59)).date()]
