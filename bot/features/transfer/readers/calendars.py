"""Reads an iCalendar file's events, and works out the reminders that go with them."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from bot.core.services.events.models import LONGEST_WORDS
from bot.core.services.events.outside import fit_to_store
from bot.features.transfer.readers.records import (
    ImportedEvent,
    ImportedOccurrence,
    ImportedTime,
    ImportFault,
    ImportItem,
    cause_of,
    guarded,
)
from bot.features.transfer.readers.source import ImportSource
from bot.ical.components import with_whole_characters
from bot.ical.expansion import next_occurrence, on_days
from bot.ical.reading import CalendarFile, CalendarItem, UnreadableItem
from bot.infra.decoding import decode
from bot.infra.i18n import shortened
from bot.timeparse import Schedule
from bot.timeparse.schedule import MAX_OCCURRENCES, SECOND
from memory.calendar import (
    DAY,
    WEEKDAYS,
    CalendarEvent,
    as_datetime,
    day_of,
    rule_fields,
    rule_text,
    with_checked_rules,
)

_ALL_DAY = time(9)
_LONGEST_LISTED = 3660 * DAY


def calendar(source: ImportSource, zone: ZoneInfo) -> Iterator[ImportItem]:
    with source.open() as content:
        file = CalendarFile(decode(with_whole_characters(content.read())).split("\n"), zone)
    source.read_so_far = source.size
    for item in file.items():
        if isinstance(item, UnreadableItem):
            yield ImportFault(f"line {item.line}", item.cause)
        else:
            yield from guarded(f"line {item.line}", _imported, item, zone, file.is_invitation)


def _imported(item: CalendarItem, zone: ZoneInfo, is_invitation: bool) -> Iterator[ImportItem]:
    position, event, times, fault = f"line {item.line}", None, tuple[ImportedTime, ...](), None
    if item.event:
        series = with_checked_rules(item.event)
        event = None if item.is_todo else fit_to_store(series, zone.key)
        try:
            times = tuple(_times(item, series, zone))
        except ValueError as error:  # A reminder can repeat by fewer kinds of rule than an event.
            times = tuple(_times(item, series.replace(rules=()), zone))
            fault = ImportFault(position, f"I took it in, but cannot remind you of its repeats: {cause_of(error)}")
    revision = item.parts[None].revision if None in item.parts and not item.instead_of else None
    title = shortened(next(iter(item.parts.values())).event.title or "…", LONGEST_WORDS)
    yield ImportedEvent(item.uid, position, title, event, times, revision, _occurrences(item, event), is_invitation)
    yield from filter(None, [fault])


def _occurrences(item: CalendarItem, event: CalendarEvent | None) -> tuple[ImportedOccurrence, ...]:
    if item.instead_of:
        return (ImportedOccurrence(item.instead_of, event, item.parts[None].revision),)
    series = item.event or item.parts[None].event
    changed = {each.replaces: each for each in event.changed} if event else {}
    return tuple(
        ImportedOccurrence(series.aware(id) if isinstance(id, datetime) else id, changed.get(id), part.revision)
        for id, part in item.parts.items()
        if id
    )


def _times(item: CalendarItem, series: CalendarEvent, zone: ZoneInfo) -> Iterator[ImportedTime]:
    """A reminder has one text and one repeat, so each changed or added occurrence needs its own."""

    def found(id: date | None, event: CalendarEvent, schedule: Schedule, suffix: str = "") -> ImportedTime:
        name = f"{item.uid}/{series.aware(id) if isinstance(id, datetime) else id}" if id else item.uid
        text = f"{event.title} ({event.place})" if event.place else event.title
        offset = reminded_at(event, event.start) - event.begins_at
        part = item.parts.get(id) or item.parts.get(event.replaces) or item.parts.get(None)
        leads = (lead + offset for lead in (part.alarms if part else ()))
        return ImportedTime(name + suffix, text, schedule, event.notes, tuple(filter(None, leads)), id)

    replaced = [each.replaces for each in series.changed if each.replaces]
    left_out = [reminded_at(series, at) for at in (*series.skipped, *replaced)]
    usual = _schedule_of(series, left_out)
    usual = usual.model_copy(update={"zone_named": usual.zone != zone.key and usual.repeats})
    turns = {as_datetime(each.replaces): each for each in series.changed if each.replaces and each.and_later}
    yield found(None, series, _between(usual, None, sorted(turns)))
    for each in (each.replace(zone=zone.key) if each.all_day else each for each in series.changed):
        if (id := each.replaces) and id not in series.skipped:
            yield found(id, each, Schedule.once(reminded_at(each, each.start)))
            if each.and_later and series.rules:
                shift = reminded_at(each, each.start).replace(tzinfo=None) - usual.wall_time(reminded_at(series, id))
                later = _between(usual, as_datetime(id), sorted(turns))
                yield found(id, each, _moved(later, shift), "/later")
    for at in series.added:
        wall = usual.wall_time(reminded_at(series, at))
        if at not in (*series.skipped, *replaced) and not _is_a_time_of(usual, wall):
            turn = max((turn for turn in turns if turn < as_datetime(at)), default=None)
            event, start = (turns[turn], turns[turn].start + (as_datetime(at) - turn)) if turn else (series, at)
            yield found(at, event, Schedule.once(reminded_at(event, start)))


def _schedule_of(series: CalendarEvent, left_out: list[datetime]) -> Schedule:
    """A schedule has one end and only the times that fit its rules, so the library lists the series' other times."""
    first, bare = reminded_at(series, series.start), series.replace(added=(), skipped=(), changed=())
    rules = [rule_fields(rule) for rule in series.rules]
    rules = [{name: value for name, value in rule.items() if (name, value) != ("BYSECOND", "0")} for rule in rules]
    running = [rule for rule in rules if not {"UNTIL", "COUNT"} & rule.keys()] or rules[:1]
    schedule = Schedule.from_ical(first, map(rule_text, running), left_out)
    if not rules:
        return schedule
    if ending := tuple(rule_text(rule) for rule in rules if rule not in running):
        others, last = bare.replace(rules=ending), day_of(series.start) + _LONGEST_LISTED
        listed = on_days(others, day_of(series.start), last)
        if len(listed) > MAX_OCCURRENCES or next_occurrence(others, others.aware(last)):
            raise ValueError("it has several rules with different ends")
    else:
        listed = on_days(bare, day_of(series.start), day_of(series.start))[:1]
    unbroken = schedule.model_copy(update={"skipped": ()})
    walls = (schedule.wall_time(reminded_at(series, each.event.start)) for each in listed)
    return schedule.model_copy(update={"added": tuple(wall for wall in walls if not _is_a_time_of(unbroken, wall))})


def _is_a_time_of(schedule: Schedule, wall: datetime) -> bool:
    at = wall.replace(tzinfo=ZoneInfo(schedule.zone))
    return schedule.upcoming(at - SECOND) == [at]


def _between(schedule: Schedule, since: datetime | None, turns: list[datetime]) -> Schedule:
    """Returns the part of a repeat from `since` to the next of `turns`, at which all later times were changed."""
    ends = [turn - SECOND for turn in turns if since is None or turn > since]
    until = min([*ends, *filter(None, [schedule.until])], default=None)
    skipped = (*schedule.skipped, *([(schedule.start, since)] if since else []))
    added = tuple(wall for wall in schedule.added if not ends or wall <= ends[0])
    return schedule.model_copy(update={"until": until, "skipped": skipped, "added": added})


def _moved(schedule: Schedule, shift: timedelta) -> Schedule:
    """Moves each time of a repeat. Its rules move where they can, since a lead is wrong when the clocks change."""
    start, rules = schedule.start + shift, [rule_fields(rule) for rule in schedule.rules]
    days = (start.date() - schedule.start.date()).days
    picks = {name for rule in rules for name in rule if name.startswith("BY")}
    is_by_weekdays = all(rule["FREQ"] in ("DAILY", "WEEKLY") for rule in rules) and picks <= {"BYDAY"}
    if picks & {"BYHOUR", "BYMINUTE"} or (days and not is_by_weekdays):
        return schedule.model_copy(update={"lead_seconds": -shift.total_seconds()})
    moved = {
        "start": start,
        "rules": tuple(_on_later_weekdays(rule, days) for rule in rules),
        "until": schedule.until and schedule.until + shift,
        "skipped": tuple((begin + shift, end + shift) for begin, end in schedule.skipped),
        "added": tuple(wall + shift for wall in schedule.added),
    }
    return schedule.model_copy(update=moved)


def _on_later_weekdays(rule: dict[str, str], days: int) -> str:
    """The first day of the week moves too, so that "every other week" keeps its weeks."""
    if not days or "BYDAY" not in rule:
        return rule_text(rule)
    later = {day: WEEKDAYS[(number + days) % 7] for number, day in enumerate(WEEKDAYS)}
    weekdays = ",".join(later[day[-2:]] for day in rule["BYDAY"].split(","))
    first_day = {"WKST": later[rule.get("WKST", "MO")]} if rule.get("INTERVAL", "1") != "1" else {}
    return rule_text(rule | {"BYDAY": weekdays} | first_day)


def reminded_at(event: CalendarEvent, at: date) -> datetime:
    return event.aware(at if isinstance(at, datetime) else datetime.combine(at, _ALL_DAY))
