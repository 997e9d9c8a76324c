"""Corrects, retracts and pins facts that may be a room's, under the rule for shared things."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from bot.core import Room, Turn, UserContext
from bot.core.events import RequestDeclined
from bot.core.identity.repository import RoomRepository
from bot.core.ports import SharedThing
from bot.core.services.facts import FactAnnouncer, ReplaceFact
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.facts import SharedFacts, as_thing
from bot.core.services.shared.models import PRIVATE, Denial, Fields, ThingChange
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import NotAllowed
from bot.core.turn_log import log_request
from memory import Change, Entry, Fact, NotFound, NotPermitted, Replacement, Scope
from memory.memory import Memory
from memory.types import TRACKED

_FOUND = 10


@contextmanager
def refusals_worded(user: UserContext) -> Iterator[None]:
    """Turns the memory library's refusal into the one that every surface shows."""
    try:
        yield
    except NotPermitted:
        raise NotAllowed(user.t("memory.not_permitted")) from None


async def own_fact(memory: Memory, user: UserContext, id: str) -> Fact | None:
    try:
        return await memory.facts.own(user.scope, id)
    except NotFound:
        return None


@dataclass
class RoomFactService:
    """A method raises `NotFound` if its fact no longer holds, and `NotAllowed` if the change cannot be asked for."""

    memory: Memory
    announcer: FactAnnouncer
    shared: SharedThingService
    shared_facts: SharedFacts
    visibility: VisibilityService
    rooms: RoomRepository

    async def find(self, user: UserContext, words: str) -> list[Fact]:
        """Returns the live facts that the words may mean. Commitments and decisions have their own commands."""
        found = await self.memory.facts.find(await self.visibility.scope(user), words, _FOUND, everyone=True)
        return [fact for fact in found if fact.live and fact.kind not in TRACKED]

    async def get(self, user: UserContext, id: str) -> Fact:
        fact = await self.memory.facts.get(await self.visibility.scope(user), id)
        if not fact.live:
            raise NotFound
        return fact

    async def things(self, user: UserContext, room: Room, words: str) -> list[SharedThing]:
        """Returns the room's facts, for /lock."""
        return [as_thing(fact, room.id, fact.person) for fact in await self._all_in(user, room)]

    async def common_matters(self, user: UserContext, room: Room) -> list[SharedThing]:
        """Returns the room's common facts, for /handover."""
        return [as_thing(fact, room.id, fact.person) for fact in await self._all_in(user, room) if fact.communal]

    async def is_up_to_speaker(self, user: UserContext, fact: Fact) -> bool:
        """Returns whether the person's change is put to the fact's speaker, whom the fact may be about."""
        if not fact.may_be_common or fact.person == user.person.id:
            return False
        room, rules = user.scope.room or fact.rooms[0], self.memory.rules
        return room in fact.rooms and not (await rules.is_moderated(room) or await rules.is_admin(user.person.id, room))

    async def correct(self, turn: Turn, fact: Fact, text: str, source: Entry | None = None) -> list[Change]:
        """Confirms each change itself. It may call a model, so call it outside a transaction."""
        announce = self.announcer.on_change(turn)
        if fact.is_common or fact.person == turn.person.id or (turn.room and await self.is_up_to_speaker(turn, fact)):
            scope, source = await self.visibility.scope(turn), source or await log_request(turn, text)
            return await self.memory.edit(scope, fact.id, text, source, announce)
        # What someone else said outside a common matter stays theirs. The room loses it, and gets the admin's words.
        if turn.room is None or turn.room.id not in fact.rooms:
            raise NotAllowed(turn.t("memory.correct_in_its_room"))
        room, publish = turn.room, partial(self.announcer.publish, turn)
        await self.shared.require_admin(turn, room, even_if_trusted=True)

        async def retract_and_announce(change: Change) -> None:
            if any(
                each.live
                for each in await self.memory.facts.history(turn.scope, fact.id)
                if each.version == fact.version
            ):
                await self.memory.room_facts.retract(turn.scope, room.id, fact.version, None, publish)
            await announce(change)

        source = source or await log_request(turn, text)
        return await self.memory.remember(turn.scope, text, source, retract_and_announce)

    async def retract(self, turn: Turn, fact: Fact) -> Change | Denial:
        """In private, the person's own fact ends everywhere. Call it in a transaction."""
        if turn.room is None and fact.person == turn.person.id:
            with refusals_worded(turn):
                return await self.memory.facts.retract(turn.scope, fact.id, partial(self.announcer.record, turn))
        room = turn.room.id if turn.room and turn.room.id in fact.rooms else fact.rooms[0]
        return await self.replace(turn, Replacement(room=room, old=fact.version, person=turn.person.id, retracts=True))

    async def replace(self, turn: Turn, replacement: Replacement) -> Change | Denial:
        """Makes a change in a room, or asks those who may. Call it in a transaction."""
        if denial := await self.announcer.check(turn, replacement):
            return denial
        facts, record = self.memory.room_facts, partial(self.announcer.record, turn)
        approver = turn.approved_by.id if turn.approved_by else None
        with refusals_worded(turn):
            if replacement.new:
                return await facts.replace(turn.scope, replacement, record, approved_by=approver)
            room, version = replacement.room, replacement.old
            return await facts.retract(turn.scope, room, version, None, record, approved_by=approver)

    async def end_declined_claim(self, declined: RequestDeclined) -> None:
        if declined.payload.action == ReplaceFact.stored_as:
            await self.memory.room_facts.decline(Replacement.model_validate(declined.payload.arguments))

    async def to_pin(self, turn: Turn, words: str) -> Sequence[Fact]:
        """Returns the facts that the words may mean: those of the room where the person asked, and then their own."""
        here = turn.origin.scope
        in_room = await self.memory.facts.find(here, words, everyone=True) if here.room else []
        own = await self.memory.facts.find(Scope(turn.person.id), words)
        return [*in_room, *(fact for fact in own if all(fact.id != other.id for other in in_room))]

    async def pin(self, turn: Turn, id: str, pinned: bool, room_id: str | None = None) -> Fact:
        """Pins the room's fact if it has that one, and otherwise the person's own. Call it in a transaction."""
        room = await self.rooms.get(room_id) if room_id else None
        in_room = await self._in_room(turn, room, id) if room else None
        old = in_room or await self.memory.facts.own(turn.scope, id)
        copies_before = {seen.rooms: seen for seen in await self.memory.room_facts.copies(old)}
        with refusals_worded(turn):
            if room and in_room:
                thing = as_thing(old, room.id, old.person).model_copy(update={"shapes_kith": True})
                await self.shared.require(turn, thing)
                fact = await self.memory.room_facts.pin(turn.scope, room.id, old.version, pinned)
            else:
                fact = await self.memory.facts.pin(turn.scope, id, pinned)
        now = turn.t("memory.pinned_note" if pinned else "memory.unpinned_note")
        for seen in await self.memory.room_facts.copies(fact):
            if (before := copies_before[seen.rooms]).pinned != seen.pinned:
                reverter = "pin" if in_room and seen.rooms[0] == room_id else ""
                await self.shared_facts.record_in(turn, seen.rooms[0], before, seen, now=now, reverter=reverter)
        if not in_room and old.pinned != fact.pinned:
            was, has_become = ({"version": each.version, "pinned": each.pinned} for each in (old, fact))
            await self.shared.record(
                turn, ThingChange(as_thing(old, PRIVATE, None), "change", was, has_become, now, reverter="pin")
            )
        return fact

    async def read_pin(self, turn: Turn, thing: SharedThing) -> Fields:
        fact = (
            await self._in_room(turn, turn.room, thing.id) if turn.room else await own_fact(self.memory, turn, thing.id)
        )
        return fact.model_dump(include={"version", "text", "pinned"}) if fact else {}

    async def write_pin(self, turn: Turn, thing: SharedThing, fields: Fields) -> None:
        await self.pin(turn, thing.id, fields["pinned"], turn.scope.room)

    async def _all_in(self, user: UserContext, room: Room) -> list[Fact]:
        facts = await self.memory.facts.list(await self.visibility.scope_of_one(user, room), everyone=True)
        return [fact for fact in facts if fact.kind not in TRACKED]

    async def _in_room(self, user: UserContext, room: Room, id: str) -> Fact | None:
        try:
            return await self.memory.facts.get(Scope(user.person.id, room.id), id)
        except NotFound:
            return None
