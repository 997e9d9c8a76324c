"""A room's facts, commitments and decisions as shared things, and the rules that the memory library asks about."""

from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import BaseModel

from bot.core.formatting import news_in
from bot.core.identity.models import Person
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.core.ports import SharedThing
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.models import (
    IRREVERSIBLE,
    ChangeAction,
    Denial,
    ProposedChange,
    ThingChange,
    private_thing,
)
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import Turn
from bot.core.turn_factory import TurnFactory
from memory import Change, Fact, RoomRules, Scope
from memory.memory import Memory
from memory.types import TRACKED

ORDER = "order"  # Under this key, an entry's `after` has the change's place in the memory library's own journal.


class FactVersion(BaseModel):
    """What the journal keeps of a fact. The rest stays in the fact's own history."""

    version: str
    text: str
    pinned: bool = False


def as_thing(fact: Fact, room: str, maker: str | None) -> SharedThing:
    """The fact must be given as the room sees it."""
    kind = fact.kind if fact.kind in TRACKED else "event" if fact.calendar_event else "fact"
    sources = [fact.version, *(source.entry for source in fact.sources), *fact.derived_from]
    title = fact.details.get("task", fact.text) if kind == "commitment" else fact.text
    title = title.partition("; ")[0] if fact.is_entered else title  # The first part has its title and its time.
    return SharedThing(kind=kind, id=fact.id, room=room, maker=maker, title=title, derived_from=sources)


@dataclass
class SharedFacts:
    shared: SharedThingService
    visibility: VisibilityService
    rooms: RoomRepository
    memory: Memory

    async def thing(self, fact: Fact, room: str) -> SharedThing:
        """Returns the thing that decides who may change a fact.

        A pinned one is the admins', whoever said it, and so is a moderated room's decision.
        """
        is_decided = fact.details.get("state") == "decided" and fact.kind == "decision" and room not in fact.claimed_in
        is_admins = fact.pinned or (is_decided and (found := await self.rooms.get(room)) and found.is_moderated)
        return as_thing(fact, room, None if is_admins else await self._maker(fact, room))

    async def check(self, turn: Turn, thing: SharedThing, proposal: ProposedChange | None = None) -> Denial | None:
        """Does what `SharedThingService.check` does, but allows some changes from a room that the thing's can read.

        Those are changes to the person's own thing, and to a commitment.
        """
        if turn.room and turn.room.id != thing.room and (thing.maker == turn.person.id or thing.kind == "commitment"):
            room = await self.rooms.get(thing.room)
            if room and await self.visibility.may_use(room, turn.room):
                turn = turn.in_private_chat()
        return await self.shared.check(turn, thing, proposal)

    async def record(self, turn: Turn, change: Change, action: ChangeAction | None = None) -> None:
        """Adds a change to the journal of each room that can observe it, or else to the person's own.

        What people say of themselves is in no room's journal.
        """
        if change.kind in ("confirmed", "backdated") or turn.cause == "undo":
            return
        changes = []
        is_in_rooms = change.kind != "questioned" and any(fact.rooms for fact in (change.old, change.new) if fact)
        for room, old, new in await self.memory.room_facts.by_room(change) if is_in_rooms else ():
            sides = [fact for fact in (old, new) if fact]
            if any(fact.communal or fact.pinned or fact.person != turn.person.id for fact in sides):
                changes.append(await self._change_in(turn, room, old, new, action))
        if not changes and turn.cause != "request":
            return
        changes.sort(key=lambda each: each.thing.room != turn.scope.room)
        # A private entry holds none of the fact's words, since undoing it needs none.
        first, *others = changes or [ThingChange(private_thing("fact"), "change")]
        if (order := await self.memory.facts.order_of(turn.person.id, change)) is None:
            first = replace(first, reverter=IRREVERSIBLE)
        else:
            first = _pointing_to(first, order)
        await self.shared.record(turn, first, *(replace(each, reverter="") for each in others))

    async def record_privately(self, turn: Turn, change: Change) -> None:
        """Makes a change undoable that its room's journal shows in another way."""
        if order := await self.memory.facts.order_of(turn.person.id, change):
            await self.shared.record(turn, _pointing_to(ThingChange(private_thing("fact"), "change"), order))

    async def record_in(
        self,
        turn: Turn,
        room: str,
        old: Fact | None,
        new: Fact | None,
        action: ChangeAction | None = None,
        now: str = "",
        reverter: str = "",
    ) -> None:
        """Both versions must be given as the room sees them."""
        change = await self._change_in(turn, room, old, new, action, now)
        await self.shared.record(turn, replace(change, reverter=reverter))

    async def _change_in(
        self, turn: Turn, room: str, old: Fact | None, new: Fact | None, action: ChangeAction | None, now: str = ""
    ) -> ThingChange:
        first, *later = [fact for fact in (old, new) if fact]
        thing = with_sources_of(as_thing(first, room, await self._maker(first, room)), *later)
        before, after = (
            FactVersion.model_validate(fact, from_attributes=True) if fact else None for fact in (old, new)
        )
        is_routine = old is None or (new is not None and _is_owners_progress(turn.person.id, old, new))
        action = action or ("add" if old is None else "change" if new else "remove")
        now = now or (news_in(new, old) if old and new else "")
        return ThingChange(thing, action, before, after, now, is_routine)

    async def give(self, turn: Turn, thing: SharedThing, receiver: Person) -> None:
        """Makes a common fact or a decision someone else's in a hand-over. Its lock stays with it."""
        fact = await self.memory.facts.get(Scope(turn.person.id, thing.room), thing.id)
        given = await self.memory.room_facts.hand_over(thing.room, fact.version, receiver.id, receiver.name)
        if given.id != thing.id and await self.shared.locks.switch(thing, locked=False):
            await self.shared.locks.switch(as_thing(given, thing.room, receiver.id), locked=True)

    async def _maker(self, fact: Fact, room: str) -> str:
        """A commitment or an event stays with whoever first recorded it, although others' edits make new versions."""
        if fact.kind != "commitment" and not fact.is_entered:
            return fact.person
        return (await self.memory.tracked.versions(Scope(fact.person, room), [fact.id]) or [fact])[0].person


def _pointing_to(change: ThingChange, order: int) -> ThingChange:
    return replace(change, after={**dict(change.after or {}), ORDER: order}, reverter="fact")


def _is_owners_progress(person: str, old: Fact, new: Fact) -> bool:
    """Whether an owner has only taken or finished their commitment, which its maker need not hear of."""
    is_theirs = old.details.get("owner") == new.details.get("owner") == person
    return (
        is_theirs and new.details.get("state") in ("open", "done") and new.details.get("due") == old.details.get("due")
    )


def with_sources_of(thing: SharedThing, *facts: Fact) -> SharedThing:
    """Returns the thing with more sources, so that a request or an entry which quotes the facts is erased with them."""
    sources = [id for fact in facts for id in as_thing(fact, thing.room, None).sources]
    return thing.model_copy(update={"derived_from": [*thing.derived_from, *sources]})


@dataclass
class ChatRoomRules(RoomRules):
    facts: SharedFacts
    shared: SharedThingService
    membership: MembershipService
    visibility: VisibilityService
    people: PersonRepository
    rooms: RoomRepository
    turns: TurnFactory

    async def readable(self, scope: Scope) -> Scope:
        person, room = await self.people.get(scope.person), await self.rooms.get(scope.room) if scope.room else None
        if person is None or (scope.room and room is None):
            return scope
        return await self.visibility.scope(self.turns.user(person, room))

    async def titles(self, scope: Scope) -> dict[str, str]:
        """Returns, by id, the titles of the rooms that the scope's place may use."""
        ids = [*filter(None, [scope.room]), *(await self.readable(scope)).other_rooms]
        return {room.id: room.title for room in await self.rooms.some(ids)}

    async def may_read(self, room: str, source: str) -> bool:
        place, other = await self.rooms.get(room), await self.rooms.get(source)
        return place is not None and other is not None and await self.visibility.may_use(place, other)

    async def is_moderated(self, room: str) -> bool:
        return (found := await self.rooms.get(room)) is not None and found.is_moderated

    async def is_admin(self, person: str, room: str) -> bool:
        member, found = await self.people.get(person), await self.rooms.get(room)
        return member is not None and found is not None and await self.membership.is_admin(member, found)

    async def trusted_members(self, room: str) -> list[str]:
        return [] if await self.is_moderated(room) else [person.id for person in await self.people.everyone(room)]

    async def may_change(self, person: str, room: str, fact: Fact) -> bool:
        member, found = await self.people.get(person), await self.rooms.get(room)
        if member is None or found is None:
            return False
        return await self.shared.allows(member, await self.facts.thing(fact, room), found)

    async def hidden_before(self, scope: Scope, room: str) -> datetime | None:
        found = await self.rooms.get(room)
        if found is None or found.hidden_before is None:
            return None
        if scope.room == room:
            return found.hidden_before
        visible = await self.readable(scope)
        return visible.since.get(room) if room in visible.other_rooms else found.hidden_before
