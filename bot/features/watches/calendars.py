"""Picks the changes to a calendar that are worth reporting. Events are lines, as the document reader words them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from memory.documents.differences import Difference

_DAY = re.compile(r", (\d\d [A-Z][a-z]{2,8} \d{4})\b")
_IN_UTC = re.compile(r"\d\d [A-Z][a-z]{2,8} \d{4} \d\d:\d\d UTC")


def still_to_come(changes: Sequence[Difference], now: datetime) -> list[Difference]:
    """Leaves out past events, which many calendars drop by themselves. Times in UTC are put in the zone of `now`."""
    local = [Difference(_localised(change.old, now), _localised(change.new, now)) for change in changes]
    return [change for change in local if not all(_is_over(side, now) for side in (change.old, change.new) if side)]


def _localised(event: str, now: datetime) -> str:
    def local(found: re.Match[str]) -> str:
        at = _parsed(found[0], "%d %B %Y %H:%M UTC")
        return f"{at.astimezone(now.tzinfo):%d %B %Y %H:%M %Z}" if at else found[0]

    return _IN_UTC.sub(local, event)


def _is_over(event: str, now: datetime) -> bool:
    day = _parsed(found[1], "%d %B %Y") if (found := _DAY.search(event)) else None
    return day is not None and day.date() < now.date() and "FREQ=" not in event


def _parsed(text: str, form: str) -> datetime | None:
    try:
        at = datetime.strptime(text, form).replace(tzinfo=UTC)
    except ValueError:
        return None
    return at if datetime.min.year < at.year < datetime.max.year else None
