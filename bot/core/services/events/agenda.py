"""Gives the occurrences of events as entries of the agenda. It may ask the platform."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from adapters.common.markdown import plain as plain_text
from bot.core.context import UserContext
from bot.core.ports import AgendaEntry
from bot.core.services.events.attribution import caveat_of, concerned_name, source_of
from bot.core.services.events.conflicts import with_warnings
from bot.core.services.events.formatting import taker
from bot.core.services.events.models import StoredEvent
from bot.core.services.events.service import EventService
from bot.core.services.people.directory import PeopleDirectory
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.followers import Following
from bot.ical.descriptions import describe_rules
from bot.ical.expansion import Occurrence, next_occurrence, occurrences
from bot.ical.writing import uid_of
from memory.calendar import DAY, CalendarEvent, rule_fields
from memory.memory import Memory
from memory.text.normalization import fold, plain

SERIES_AHEAD = 366 * DAY  # A series is expanded this far from the start of a period.

_CHECKED_AHEAD = 56 * DAY
_MOST_DAYS = 5


@dataclass
class EventAgenda:
    events: EventService
    following: Following
    visibility: VisibilityService
    directory: PeopleDirectory
    memory: Memory

    async def entries(self, user: UserContext, start: datetime, end: datetime) -> list[AgendaEntry]:
        found = await self.events.visible(user, start.date(), end.date())
        in_doubt = await self.following.in_doubt(user, {each.id: each.fact.person for each in found})
        return await asyncio.to_thread(_entries, user, found, in_doubt, start, end)

    async def for_other_programs(self, user: UserContext) -> dict[str, CalendarEvent]:
        """Returns the coming events by UID. Other programs show only the title and notes, so those say all the rest."""
        found = await self.events.visible(user, user.now.date())
        in_doubt = await self.following.in_doubt(user, {each.id: each.fact.person for each in found})

        def noted(stored: StoredEvent, event: CalendarEvent) -> CalendarEvent:
            entry = _entry(user, stored, Occurrence(event, event.begins_at, None), is_in_doubt=stored.id in in_doubt)
            notes = "\n".join(filter(None, [entry.source, taker(user.t, event), event.notes]))
            title = f"{entry.text} ({entry.caveat})" if entry.caveat else entry.text
            return event.replace(title=title, notes=notes, changed=tuple(noted(stored, each) for each in event.changed))

        return {uid_of(each.id): noted(each, each.event) for each in found}

    async def with_warnings(self, user: UserContext, entries: Sequence[AgendaEntry]) -> list[AgendaEntry]:
        """Marks each clash, and each child with nobody to take them."""
        if not any(entry.kind == "event" for entry in entries):
            return list(entries)
        visible = await self.visibility.of(user)
        known = await self.memory.entities.known(visible.scope)
        trusted = [room for room in visible.rooms if not room.is_moderated]
        members = [user.person.name, *(person.name for person in await self.directory.all_members(trusted))]

        def identity(name: str) -> str:
            named = known.named(name, user.person.id)
            return fold(named[0].name if len(named) == 1 else name)

        return await asyncio.to_thread(with_warnings, user, _with_reminders_tied(user, entries), members, identity)

    async def warned_of(self, user: UserContext, stored: StoredEvent) -> list[AgendaEntry]:
        """Returns the occurrences of an event's next few weeks that have a warning."""
        if (first := await asyncio.to_thread(next_occurrence, stored.event, user.now)) is None:
            return []
        start = max(first.start - DAY, user.now)
        found = await self.events.visible(user, start.date(), (start + _CHECKED_AHEAD).date())
        entries = await asyncio.to_thread(_entries, user, found, set(), start, start + _CHECKED_AHEAD)
        return [entry for entry in await self.with_warnings(user, entries) if entry.id == stored.id and entry.warnings]


def _with_reminders_tied(user: UserContext, entries: Sequence[AgendaEntry]) -> list[AgendaEntry]:
    """A changed occurrence of an imported series has a reminder of its own, which must not look like a second event."""

    def day_of(entry: AgendaEntry) -> date:
        return entry.start.astimezone(user.now.tzinfo).date()

    events = [entry for entry in entries if entry.kind == "event"]
    ids = {(day_of(each), text): each.id for each in events for text in (each.text, f"{each.text} ({each.place})")}
    listed = set(ids.values())

    def tied(reminder: AgendaEntry) -> str | None:
        own = reminder.timed_by
        return own if own in listed else ids.get((day_of(reminder), reminder.text), own)

    return [replace(each, timed_by=tied(each)) if each.kind == "reminder" else each for each in entries]


def _entries(
    user: UserContext, events: Sequence[StoredEvent], in_doubt: set[str], start: datetime, end: datetime
) -> list[AgendaEntry]:
    entries: dict[object, AgendaEntry] = {}
    for stored in sorted(events, key=lambda each: bool(each.fact.claimed_in)):  # A claim never hides the room's word.
        until = min(end, start + SERIES_AHEAD) if stored.event.rules else end
        for occurrence in occurrences(stored.event, start, until):
            entry = _entry(user, stored, occurrence, is_in_doubt=stored.id in in_doubt)
            entries.setdefault((entry.start, plain(entry.text), *map(plain, occurrence.event.goes)), entry)
    return list(entries.values())


def _entry(user: UserContext, stored: StoredEvent, occurrence: Occurrence, *, is_in_doubt: bool) -> AgendaEntry:
    fact, event = stored.fact, occurrence.event
    room = plain_text(user.t("events.in", room=stored.room.title)) if stored.room and stored.room != user.room else ""
    is_speakers = fact.is_personal and not (fact.may_be_common and fact.rooms)
    is_nobodys = stored.room is None and not concerned_name(fact)
    people = event.goes or [fact.speaker if is_speakers or is_nobodys else concerned_name(fact)]
    caveats = [caveat_of(user, fact, is_in_doubt=is_in_doubt), event.is_overheard and user.t("events.overheard")]
    return AgendaEntry(
        stored.id,
        occurrence.start,
        event.title or stored.event.title,
        event.all_day,
        occurrence.end,
        source=source_of(user, fact, event.goes, room),
        derived_from=[stored.id],
        is_outside_text=fact.untrusted,
        caveat="; ".join(plain_text(each) for each in caveats if each),
        routine="" if occurrence.is_changed else _routine(user, stored.event),
        people=list(filter(None, people)),
        keeps_busy=not event.is_free and fact.status != "disputed",  # Only one side of a dispute is true.
        taker=event.takes,
        needs_taking=event.needs_taking,
        place=event.place,
    )


def _routine(user: UserContext, event: CalendarEvent) -> str:
    """An event on most days is a routine. While it has a break ahead, its days are listed, so that the break shows."""
    rules = [rule_fields(rule) for rule in event.rules]
    is_frequent = any(
        rule.get("INTERVAL", "1") == "1" and (rule.get("BYDAY", "").count(",") + 1 >= _MOST_DAYS or _is_daily(rule))
        for rule in rules
    )
    has_break = any(event.aware(at) >= user.now - DAY for at in event.skipped)
    return describe_rules(event, user.t.language) if is_frequent and not has_break else ""


def _is_daily(rule: dict[str, str]) -> bool:
    return rule["FREQ"] == "DAILY" and "BYDAY" not in rule
