"""The time of a fact's event, and times that count from it."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from bot.timeparse.requests import read_request
from bot.timeparse.schedule import Schedule
from memory import Fact

_ALL_DAY_EVENT_TIME = time(9)


def event_time(fact: Fact, zone: str) -> datetime | None:
    local = ZoneInfo(zone)
    if fact.event_at:
        at = fact.event_at.astimezone(local)
        return datetime.combine(at, _ALL_DAY_EVENT_TIME, local) if fact.all_day else at
    # The fact may have been stored while there was no model to read its date.
    request = read_request(fact.text, fact.valid_from.astimezone(local), commanded=True)
    is_once = request and isinstance(request.when, Schedule) and not request.when.repeats
    return request.when.first if request and isinstance(request.when, Schedule) and is_once else None


def time_from_event(fact: Fact, offset: timedelta, zone: str) -> datetime | None:
    """Returns the event's time plus `offset`, or None if that would be a guess, as an hour before a mere date is."""
    event = event_time(fact, zone)
    return None if event is None or (fact.all_day and offset % timedelta(days=1)) else shifted(event, offset)


def shifted(at: datetime, offset: timedelta) -> datetime:
    """Whole days keep the local time across daylight saving, and anything else counts elapsed time."""
    return (at.astimezone(UTC) + offset).astimezone(at.tzinfo) if offset % timedelta(days=1) else at + offset
