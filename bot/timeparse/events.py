"""The time of a fact's event, and times that count from it."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from bot.timeparse.requests import read_request
from bot.timeparse.schedule import SECOND, Schedule
from memory import Fact
from memory.calendar import WEEKDAYS, CalendarEvent, as_datetime, rule_fields, rule_text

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


def is_series(fact: Fact | None) -> bool:
    return bool(fact and fact.calendar_event and fact.calendar_event.repeats)


def schedule_from_event(fact: Fact, offset: timedelta, zone: str) -> Schedule | None:
    """Returns each time of the event plus `offset`, with its exceptions, or None if that would be a guess."""
    event = fact.calendar_event
    if event is None or not event.repeats:
        at = time_from_event(fact, offset, zone)
        return Schedule.once(at).model_copy(update={"needs_zone": False}) if at else None
    if (event.all_day and offset % timedelta(days=1)) or any(each.and_later for each in event.changed):
        return None

    def at_its_time(part: CalendarEvent, local: date) -> datetime:
        return part.aware(local if isinstance(local, datetime) else datetime.combine(local, _ALL_DAY_EVENT_TIME))

    with suppress(ValueError):  # A reminder can repeat by fewer kinds of rule than an event.
        schedule = schedule_of_rules(event.replace(start=at_its_time(event, event.start).replace(tzinfo=None)))
        moved = [each for each in event.changed if each.replaces and each.start != each.replaces]
        gone = [at_its_time(event, at) for at in (*event.skipped, *(each.replaces or each.start for each in moved))]
        for at in gone:
            schedule = schedule.skipping(at, at + SECOND)
        extra = [at for local in event.added if (at := at_its_time(event, local)) not in gone]
        for at in (*extra, *(at_its_time(each, each.start) for each in moved if each.replaces not in event.skipped)):
            schedule = schedule.adding(at)
        return schedule.model_copy(update={"lead_seconds": -offset.total_seconds(), "zone_named": True})
    return None


def schedule_of_rules(event: CalendarEvent) -> Schedule:
    """Leaves out the exceptions. Raises `ValueError` for a rule that a schedule cannot have."""
    return Schedule.from_ical(event.begins_at, [_spelt_out(rule, event) for rule in event.rules])


def shifted(at: datetime, offset: timedelta) -> datetime:
    """Whole days keep the local time across daylight saving, and anything else counts elapsed time."""
    return (at.astimezone(UTC) + offset).astimezone(at.tzinfo) if offset % timedelta(days=1) else at + offset


def _spelt_out(rule: str, event: CalendarEvent) -> str:
    """Adds what iCalendar takes from the start."""
    fields, start = rule_fields(rule), as_datetime(event.start)
    implied = {"BYHOUR": str(start.hour), "BYMINUTE": str(start.minute)}
    if not {"BYDAY", "BYMONTHDAY"} & fields.keys():
        implied |= _implied_days(fields["FREQ"], start)
    return rule_text(fields | {name: value for name, value in implied.items() if name not in fields})


def _implied_days(frequency: str, start: datetime) -> dict[str, str]:
    return {
        "WEEKLY": {"BYDAY": WEEKDAYS[start.weekday()]},
        "MONTHLY": {"BYMONTHDAY": str(start.day)},
        "YEARLY": {"BYMONTH": str(start.month), "BYMONTHDAY": str(start.day)},
    }.get(frequency, {})
