"""Expands an event into its occurrences, with recurring-ical-events. A long series is slow, so use a thread."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

import recurring_ical_events

from bot.ical.writing import as_calendar, as_components
from memory.calendar import DAY, CalendarEvent, day_of

_INDEX = "X-KITH-INDEX"
_INSTANT = timedelta(seconds=1)


@dataclass(frozen=True)
class Occurrence:
    event: CalendarEvent  # This is the one time alone. In a series, `replaces` says which time it is.
    start: datetime  # Whole days start and end at the reader's midnight.
    end: datetime | None
    is_changed: bool = False

    @property
    def day(self) -> date:
        """Its day in the event's own zone."""
        return day_of(self.event.start)


def occurrences(event: CalendarEvent, start: datetime, end: datetime) -> list[Occurrence]:
    """Returns those that overlap a period, the soonest first. Their times are in the zone of `start`."""
    zone, parts = start.tzinfo, (event, *event.changed)
    components = as_components("event", event)
    for index, component in enumerate(components):
        component.add(_INDEX, str(index))
    found = []
    # The library reads whole days in the zone of the period, and its ends as the event's, so it is asked for more.
    for each in recurring_ical_events.of(as_calendar(components)).between(start - DAY, end + DAY):
        source = parts[int(str(each[_INDEX]))]
        replaces = local_time(event, each["RECURRENCE-ID"].dt) if event.repeats or event.changed else None
        single = source.starting(local_time(source, each.start))
        single = single.replace(rules=(), added=(), skipped=(), changed=(), and_later=False, replaces=replaces)
        ends = _in_zone(single, single.start + single.length, zone) if single.length else None
        found.append(Occurrence(single, _in_zone(single, single.start, zone), ends, source is not event))
    overlapping = [each for each in found if each.start < end and (each.end or each.start + _INSTANT) > start]
    return sorted(overlapping, key=lambda each: each.start)


def on_days(event: CalendarEvent, first: date, last: date) -> list[Occurrence]:
    """Returns the occurrences that start on these days in the event's own zone."""
    found = occurrences(event, event.aware(first), event.aware(last + DAY))
    return [each for each in found if first <= each.day <= last]


def next_occurrence(event: CalendarEvent, now: datetime) -> Occurrence | None:
    """Returns the first that has not ended, if one starts within about five years of now or of the event's start."""
    since = max(now, min(each.begins_at for each in (event, *event.changed)).astimezone(now.tzinfo) - DAY)
    for days in (9, 70, 1900):
        if found := occurrences(event, since, since + days * DAY):
            return found[0]
    return None


def local_time(event: CalendarEvent, moment: date) -> date:
    if isinstance(moment, datetime) and moment.tzinfo:
        return moment.astimezone(event.begins_at.tzinfo).replace(tzinfo=None)
    return moment


def _in_zone(event: CalendarEvent, local: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(local, time.min, zone) if event.all_day else event.aware(local).astimezone(zone)
