"""Reads and changes events, for every feature that has to do with them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from bot.core.context import UserContext
from bot.core.identity.models import Room
from bot.core.payloads import Payload
from bot.core.services.events.formatting import as_statement, title_of
from bot.core.services.events.models import (
    LONGEST_WORDS,
    MOST_EVENTS,
    AddEvent,
    EditEvent,
    EventOrigin,
    EventOutcome,
    EventRefused,
    EventSaved,
    StoredEvent,
)
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.language import room_language
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.facts import SharedFacts, with_sources_of
from bot.core.services.shared.models import Denial, ProposedChange
from bot.core.turn import Turn
from bot.ical.editing import EditRefused, EventEdit, edited
from bot.ical.expansion import on_days
from bot.ical.speakers_zone import in_one_zone
from bot.infra.i18n import Translator
from memory import Entity, Entry, Fact, NotFound, redact
from memory.calendar import CalendarEvent
from memory.facts.views import with_disputes_marked, with_event
from memory.memory import Memory
from memory.text.normalization import plain
from memory.types import new_id

_UNKNOWN_ORIGIN = EventOrigin()


@dataclass
class EventService:
    """Call the methods that change an event in a transaction. They check the room's rule, and record the change."""

    memory: Memory
    visibility: VisibilityService
    shared: SharedFacts
    announcer: FactAnnouncer

    async def visible(self, user: UserContext, first: date, last: date = date.max) -> list[StoredEvent]:
        """Returns the events of this place and of the rooms that it may use. Some may not fall on these days."""
        visible = await self.visibility.of(user)
        # The other side of a dispute may lie on other days.
        facts = with_disputes_marked(await self.memory.facts.events(visible.scope, min(first, user.now.date())))
        then = [fact for fact in facts if fact.event_at is None or (fact.event_at.date() - last).days <= 1]
        return [each for fact in then if _is_reachable(each := stored_event(user, fact, visible.rooms))]

    async def of_place(self, user: UserContext, room: Room | None, first: date) -> list[StoredEvent]:
        """Returns a room's own events from a day on, or with no room those that the person has in private alone.

        The caller must know that the person may read the room.
        """
        facts = await self.memory.facts.events(replace(user, room=room).scope, first)
        return [stored_event(user, fact, [room] if room else []) for fact in facts if room or not fact.rooms]

    async def get(self, user: UserContext, id: str) -> StoredEvent | None:
        """Returns None if the event has been cancelled, or may not be seen here."""
        visible = await self.visibility.of(user)
        with suppress(NotFound):
            fact = await self.memory.facts.get(visible.scope, id)
            stored = stored_event(user, fact, visible.rooms) if fact.live and fact.calendar_event else None
            return stored if stored and _is_reachable(stored) else None
        return None

    async def add(
        self, turn: Turn, room: Room | None, event: CalendarEvent, origin: EventOrigin = _UNKNOWN_ORIGIN
    ) -> EventOutcome:
        """Adding the same event twice adds it once. If Kith had only overheard it, that confirms it."""
        known = await self.of_place(turn, room, min(turn.now, event.begins_at).date())
        if twin := next((each for each in known if each.fact.live and _is_twin(each.event, event)), None):
            if twin.is_anothers_own(turn.person.id):
                return EventSaved(twin, twin)
            completed = event.completed_by(twin.event)
            exceptions = {name: getattr(event, name) or getattr(twin.event, name) for name in ("skipped", "changed")}
            return await self.replace(turn, twin, completed.replace(**exceptions), origin)
        if len(known) >= MOST_EVENTS:
            return EventRefused("too_many")
        proposal = AddEvent(
            room=room.id if room else None,
            event=event,
            derived_from=origin.sources,
            untrusted=origin.untrusted,
        )
        return await self._write(turn, None, event, room, origin, proposal)

    async def add_from_calendar(
        self, turn: Turn, room: Room | None, event: CalendarEvent, origin: EventOrigin
    ) -> EventOutcome:
        """Adds one of what may be thousands. The caller knows that it is new, and that the place is within its limit.

        The addition is journalled, but the other features do not hear of it.
        """
        return await self._write(turn, None, event, room, origin, None, is_announced=False)

    async def edit(
        self, turn: Turn, old: StoredEvent, edit: EventEdit, origin: EventOrigin = _UNKNOWN_ORIGIN
    ) -> EventOutcome:
        """The edit's times are in the person's zone. An edit that changes nothing confirms an overheard event."""
        try:
            new = await asyncio.to_thread(lambda: edited(*in_one_zone(old.event, edit, turn.now), turn.now.date()))
        except EditRefused as refusal:
            return EventRefused(refusal.problem, old, str(refusal))
        # Anyone may offer to take someone, but what people say of their own days is theirs to change.
        changes_more = edit.cancels or edit.moves or {edit.title, edit.place, edit.goes} != {None}
        if changes_more and old.is_anothers_own(turn.person.id):
            return EventRefused("anothers_own", old)
        proposal = EditEvent(id=old.id, edit=edit, derived_from=origin.sources, untrusted=origin.untrusted)
        return await self.replace(turn, old, new, origin, proposal)

    async def replace(
        self,
        turn: Turn,
        old: StoredEvent,
        new: CalendarEvent | None,
        origin: EventOrigin = _UNKNOWN_ORIGIN,
        proposal: Payload | None = None,
    ) -> EventOutcome:
        """Gives an event a new version, or with None cancels it. With no proposal, a denied change is not requested."""
        try:
            if new is None:
                return await self._cancel(turn, old, origin, proposal)
            new = new.replace(
                is_overheard=False, changed=tuple(each.replace(is_overheard=False) for each in new.changed)
            )
            if new == old.event:
                return EventSaved(old, old)
            # What someone adds in private to an appointment of their own is not for its room.
            is_private = not turn.room and old.owner == turn.person.id and set(new.texts) - set(old.event.texts)
            return await self._write(turn, old, new, None if is_private else old.room, origin, proposal)
        except NotFound:
            return EventRefused("gone")

    async def _write(
        self,
        turn: Turn,
        old: StoredEvent | None,
        event: CalendarEvent,
        room: Room | None,
        origin: EventOrigin,
        proposal: Payload | None,
        *,
        is_announced: bool = True,
    ) -> EventOutcome:
        if any(len(text) > LONGEST_WORDS for text in (event.title, event.place, event.takes, ", ".join(event.goes))):
            return EventRefused("too_long")
        event = event.reworded(partial(redact, cleared=turn.cleared))
        fact = await self._as_fact(turn, old, event, room, origin)
        if room and (old or room != turn.room):
            change = ProposedChange("change" if old else "add", proposal, fact.text) if proposal else None
            thing = await self.shared.thing(await self._as_room_sees(old, room) if old else fact, room.id)
            if denial := await self.shared.check(turn, with_sources_of(thing, fact), change):
                return denial
        record = partial(self.announcer.record if is_announced else self.shared.record, turn)
        approver = (turn.approved_by or turn.person).id
        before = old.fact if old else None
        written = await self.memory.tracked.write(turn.scope, fact, before, record, approved_by=approver)
        await self.announcer.offer(turn, written.offers)
        assert written.new
        return EventSaved(old, StoredEvent(written.new, fact.calendar_event or event, room))

    async def _cancel(
        self, turn: Turn, old: StoredEvent, origin: EventOrigin, proposal: Payload | None
    ) -> EventSaved | EventRefused | Denial:
        record, room = partial(self.announcer.record, turn), old.room
        if room:
            thing = await self.shared.thing(await self._as_room_sees(old, room), room.id)
            if denial := await self.shared.check(turn, thing, ProposedChange("remove", proposal) if proposal else None):
                return denial
        if old.fact.person == turn.person.id and (room is None or old.fact.is_personal):
            await self.memory.facts.retract(turn.scope, old.id, record)
        elif room and (old.fact.is_common or old.fact.claimed_in):
            source, approver = origin.entry.source if origin.entry else None, (turn.approved_by or turn.person).id
            change = await self.memory.room_facts.retract(
                turn.scope, room.id, old.fact.version, source, record, approved_by=approver
            )
            await self.announcer.offer(turn, change.offers)
        else:
            return EventRefused("anothers_own", old)
        return EventSaved(old, None)

    async def _as_room_sees(self, stored: StoredEvent, room: Room) -> Fact:
        """In private, a person's own fact holds more than its room has heard."""
        copies = await self.memory.room_facts.copies(stored.fact)
        return next((copy for copy in copies if room.id in copy.rooms), stored.fact)

    async def _as_fact(
        self, turn: Turn, old: StoredEvent | None, event: CalendarEvent, room: Room | None, origin: EventOrigin
    ) -> Fact:
        t = Translator(await room_language(self.memory, turn, room) if room else turn.person.language)
        earlier, entry, version, now = old.fact if old else None, origin.entry, new_id(), turn.clock.now()
        is_own = earlier is not None and earlier.is_personal and earlier.person == turn.person.id
        if earlier and earlier.is_personal and not (is_own or event.goes or earlier.may_be_common):
            event = event.replace(goes=(earlier.speaker,))
        rooms, people = (room.id,) if room else (), (*event.goes, *filter(None, [event.takes]))
        fact = Fact(
            id=version,
            version=version,
            text=as_statement(t, event, turn.now),
            subject="self" if is_own else event.title,
            attribute=earlier.attribute if earlier and earlier.attribute else "event",
            is_entered=True,
            kind="event",
            details={"owner": old.owner} if old and old.owner and room and not is_own else {},
            entities=tuple(Entity(name=name, kind="person") for name in dict.fromkeys(people)),
            communal=room is not None and not is_own,
            person=turn.person.id,
            speaker=turn.person.name,
            rooms=rooms,
            shared_with=() if turn.room == room else rooms,
            sources=(entry.source,) if entry else (),
            derived_from=tuple(dict.fromkeys([*_sources_of_words(old, event, entry), *origin.derived_from])),
            untrusted=origin.untrusted or bool(earlier and earlier.untrusted),
            valid_from=entry.at if entry else now,
            learned_at=now,
        )
        return with_event(fact, event)


def stored_event(user: UserContext, fact: Fact, rooms: Sequence[Room]) -> StoredEvent:
    """`rooms` are those that the place may use. A fact that a room heard in other words is its owner's own."""
    assert fact.calendar_event
    holders = [room for room in rooms if room.id in fact.rooms and room.id not in fact.wordings]
    room = user.room if user.room in holders else next(iter(holders), None)
    return StoredEvent(fact, fact.calendar_event.replace(title=fact.calendar_event.title or title_of(fact)), room)


def _sources_of_words(old: StoredEvent | None, event: CalendarEvent, entry: Entry | None) -> list[str]:
    """A version is erased with each message that gave some of its words, and so goes back to an earlier version."""
    if old is None or set(old.event.texts).isdisjoint(event.texts):
        return []
    carried = old.fact.derived_from or [source.entry for source in old.fact.sources]
    return [*carried, *([entry.id] if entry and set(event.texts) - set(old.event.texts) else [])]


def _is_reachable(stored: StoredEvent) -> bool:
    """Whoever last changed a room's event keeps that version as a fact when they leave, but not as their event."""
    return bool(stored.room or not (stored.fact.communal and stored.fact.rooms))


def _is_twin(one: CalendarEvent, other: CalendarEvent) -> bool:
    if one.is_for_others_than(other):
        return False
    is_alike = (plain(one.title), one.all_day, one.rules) == (plain(other.title), other.all_day, other.rules)
    if one.rules and is_alike:  # A series that is stated again starts at its next time.
        return one.begins_at.timetz() == other.begins_at.timetz() and _same_round(one, other)
    return is_alike and one.begins_at == other.begins_at


def _same_round(one: CalendarEvent, other: CalendarEvent) -> bool:
    earlier, later = sorted([one, other], key=lambda event: event.begins_at)
    day = later.begins_at.date()
    return bool(on_days(earlier.replace(skipped=(), changed=()), day, day))
