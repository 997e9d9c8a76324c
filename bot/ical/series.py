"""Stores what recurring-ical-events makes of the components with one UID as a `CalendarEvent`.

The library decides which revision holds, when it starts and ends, when its rules end, and what an exception means.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import recurring_ical_events
from icalendar import Calendar
from recurring_ical_events import BadRuleStringFormat, EventAdapter
from recurring_ical_events.util import convert_to_datetime, to_recurrence_ids

from bot.ical.components import clean_text, values_of, words_of
from bot.ical.expansion import local_time
from bot.ical.writing import GOES, TAKES
from memory.calendar import DAY, CalendarEvent, as_datetime, day_of, rule_fields, rule_text, with_checked_rules

_INDEX = "X-KITH-INDEX"
_LAST_UNTIL = datetime(9000, 1, 1)
_MOST_YEARS_SEARCHED = 100


class LibrarySeries:
    """Times that name no zone are in `wide_zone` (X-WR-TIMEZONE), or else in `zone`. Raises `ValueError`."""

    def __init__(self, components: Sequence[Any], zone: ZoneInfo, wide_zone: ZoneInfo | None) -> None:
        calendar = Calendar({"X-WR-TIMEZONE": wide_zone.key} if wide_zone else {})
        for index, component in enumerate(components):
            component[_INDEX] = str(index)
            calendar.add_component(component)
        try:
            self._series: Any = recurring_ical_events.of(calendar).series[0]
        except BadRuleStringFormat:
            raise ValueError("its RRULE cannot be read") from None
        self._zone = zone
        self._recurrence: Any = self._series.recurrence
        self._changes = sorted(self._series.modifications, key=_index_of)
        self.has_own_component: bool = self._recurrence.has_core  # Someone invited to some times gets only those.
        first = self._recurrence.core if self.has_own_component else self._changes[0]
        self.index = _index_of(first)
        self.event = self._repeating(first) if self.has_own_component else self._single(first, first.start, first.end)

    @property
    def instead_of(self) -> date | None:
        """The time in its series of the first changed occurrence, if the series itself is missing."""
        if self.has_own_component:
            return None
        moment: date = self._changes[0].as_component()["RECURRENCE-ID"].dt
        return self.event.aware(moment) if isinstance(moment, datetime) and not moment.tzinfo else moment

    def changes(self) -> Iterator[tuple[int, CalendarEvent]]:
        """Yields each changed occurrence after the index of its component. It is in its own zone."""
        for change in self._changes:
            [replaces, *_] = self._own_times(self.event, change.as_component()["RECURRENCE-ID"].dt)
            if not self._is_dropped(change):
                yield _index_of(change), self._single(change, change.start, change.end).replace(replaces=replaces)

    def _is_dropped(self, change: Any) -> bool:
        """Some programs leave a changed occurrence behind when its series loses that time."""
        if self._recurrence.check_exdates_datetime & set(change.recurrence_ids):
            return True
        may_be_left_over = change.has_recurrence_rules() and self._can_search(self.event, change.recurrence_ids[0])
        return bool(may_be_left_over and self._series.skip_core_modification(change))

    def _single(self, adapter: Any, start: date, end: date) -> CalendarEvent:
        component = adapter.as_component()
        if isinstance(start, datetime) and start.fold:  # A local time could not say which of the two it is.
            start = start.astimezone(ZoneInfo("UTC"))
        zone = start.tzinfo if isinstance(start, datetime) else None
        transparency = words_of(component, "TRANSP").upper()
        event = CalendarEvent(
            title=words_of(component, "SUMMARY"),
            start=start.replace(tzinfo=None) if isinstance(start, datetime) else start,
            zone=str(zone or self._zone),
            place=words_of(component, "LOCATION"),
            notes=words_of(component, "DESCRIPTION"),
            goes=tuple(filter(None, map(clean_text, values_of(component, GOES)))),
            # Calendar programs leave a whole day free unless it is marked as busy.
            is_free=transparency == "TRANSPARENT" or (not isinstance(start, datetime) and transparency != "OPAQUE"),
        ).taken_by(words_of(component, TAKES))
        with suppress(ValueError, OverflowError):  # Without its end, an event is still worth having.
            if (end := local_time(event, end)) > event.start + event.length:
                return CalendarEvent.model_validate(dict(event) | {"end": end})
        return event

    def _repeating(self, core: Any) -> CalendarEvent:
        recurrence = self._recurrence
        event = self._single(core, *map(recurrence.convert_to_original_type, (recurrence.start, recurrence.end)))
        rules = sorted({self._rule(event, rule) for rule in recurrence.rrules[1:]})  # The first holds the RDATEs.
        added, periods = [], []
        for moment in sorted(recurrence.rdates):
            added.append(at := local_time(event, recurrence.convert_to_original_type(moment)))
            lengths = [recurrence.replace_ends[id] for id in to_recurrence_ids(moment) if id in recurrence.replace_ends]
            periods += [event.replace(start=at, end=at + length, replaces=at) for length in lengths[:1]]
        event = CalendarEvent.model_validate(dict(event) | {"rules": rules, "added": added, "changed": periods})
        skipped = [at for moment in core.exdates for at in self._own_times(event, moment)]
        return CalendarEvent.model_validate(dict(event) | {"skipped": tuple(dict.fromkeys(skipped))})

    def _rule(self, event: CalendarEvent, rule: Any) -> str:
        """Kith's events end their rules on a date if they last whole days, and else in UTC."""
        fields = rule_fields(rule.string)
        if "UNTIL" in fields:
            until = datetime.fromisoformat(fields["UNTIL"])
            until = min(until.replace(tzinfo=None), _LAST_UNTIL).replace(tzinfo=until.tzinfo)
            zone = self._recurrence.tzinfo or event.begins_at.tzinfo
            until = until.astimezone(zone) if until.tzinfo else until.replace(tzinfo=zone)
            fields["UNTIL"] = f"{until:%Y%m%d}" if event.all_day else f"{until.astimezone(UTC):%Y%m%dT%H%M%SZ}"
        return rule_text(fields)

    def _own_times(self, series: CalendarEvent, moment: date) -> list[date]:
        """Returns the times of a series that an EXDATE or a RECURRENCE-ID means, which may be written another way."""
        if not isinstance(moment, datetime):
            nearest = moment if series.all_day else datetime.combine(moment, as_datetime(series.start).time())
        elif series.all_day:  # In UTC, the midnight of a place further east is on the day before.
            nearest = moment.date() + DAY * (str(moment.tzinfo) == "UTC" and moment.time() > time(12))
        else:
            nearest = local_time(series, moment)
        is_usual = isinstance(moment, datetime) and as_datetime(nearest).time() == as_datetime(series.start).time()
        if series.all_day or is_usual or not self._can_search(series, moment):
            return [nearest]
        around, ids = convert_to_datetime(moment, self._recurrence.tzinfo), set(to_recurrence_ids(moment))
        meant = [
            local_time(series, start)
            for start in self._recurrence.rrule_between(around - DAY, around + DAY)
            if start.date() == moment or ids & set(to_recurrence_ids(start))
        ]
        return [nearest] if nearest in meant and isinstance(moment, datetime) else meant or [nearest]

    def _can_search(self, series: CalendarEvent, moment: date) -> bool:
        """Whether the library would soon have found the series' times up to that moment."""
        with suppress(ValueError):
            with_checked_rules(series)
            return self.has_own_component and moment.year - series.start.year < _MOST_YEARS_SEARCHED
        return False


def check_times(component: Any) -> None:
    """Raises an error for a component that would keep the library from reading the others of its series."""
    values = [component["DTSTART"], *values_of(component, "RECURRENCE-ID")]
    if not all(isinstance(value.dt, date) for value in values):
        raise ValueError("it has a time that is no date")
    CalendarEvent(start=day_of(component["DTSTART"].dt))
    try:
        EventAdapter(component).duration  # noqa: B018
    except (ValueError, TypeError, AttributeError, OverflowError):  # Without its end, an event is still worth having.
        component.pop("DTEND", None)
        component.pop("DURATION", None)


def _index_of(adapter: Any) -> int:
    return int(adapter.as_component()[_INDEX])
