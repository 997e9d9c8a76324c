"""Changes what Kith holds about a person, and who may see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from bot.core import Room, Turn, UserContext
from bot.core.services.data_changes.models import EraseRepeats
from bot.core.services.data_changes.service import DataChangeService
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.membership import MembershipService
from bot.core.services.shared.facts import SharedFacts, as_thing
from bot.core.services.shared.models import PRIVATE, JournalEntry, ThingChange
from bot.core.services.shared.reverters import ChangedSince, Reversal, Reverter
from bot.core.turn_log import log_request
from bot.features.memory.room_facts import own_fact, refusals_worded
from memory import Change, ConflictChoice, Entry, Fact, NotFound
from memory.facts.views import seen_from
from memory.memory import Memory
from memory.types import OnChange


@dataclass
class MemoryService:
    """A method raises `NotFound` if its fact is gone, and `SecretRefused` if its text holds a secret.

    A chat passes `on_change` to confirm each change in the transaction that makes it. That callback must also
    publish the change, as those of `FactAnnouncer` do.
    """

    memory: Memory
    announcer: FactAnnouncer
    shared: SharedFacts
    membership: MembershipService
    data_changes: DataChangeService

    async def remember(
        self, turn: Turn, text: str, on_change: OnChange | None = None, source: Entry | None = None
    ) -> list[Change]:
        """Returns no changes if the fact was known already. It may call a model, so call it outside a transaction."""
        source = source or await log_request(turn, text)
        return await self.memory.remember(turn.scope, text, source, on_change or partial(self.announcer.publish, turn))

    async def correct(self, turn: Turn, id: str, text: str, *, keep_sharing: bool = False) -> list[Change]:
        """Rewords a fact.

        Its rooms get the new wording with `keep_sharing`, or else lose it. Call it outside a transaction.
        """
        old = await self.memory.facts.own(turn.scope, id)

        async def on_change(change: Change) -> None:
            await self.announcer.publish(turn, change)
            if change.new and change.new.version != old.version and (rooms := await self.rooms_of(turn, old.id)):
                await self._withdraw(turn, old.id, rooms)
                for room in old.rooms if keep_sharing else ():
                    await self.memory.facts.share(turn.scope, change.new.id, room)

        return await self.memory.edit(
            turn.scope, id, text, await log_request(turn, text), on_change, in_every_room=True
        )

    async def resolve_conflict(
        self, turn: Turn, id: str, choice: ConflictChoice, on_change: OnChange | None = None
    ) -> Change:
        on_change = on_change or partial(self.announcer.publish, turn)
        with refusals_worded(turn):
            return await self.memory.facts.answer(turn.scope, id, choice, on_change)

    async def rooms_to_share_with(self, turn: Turn) -> list[Room]:
        """Returns the room in which the person asked, or else all their rooms. Call it outside a transaction."""
        return [turn.origin.room] if turn.origin.room else await self.membership.rooms_here(turn)

    async def share(self, turn: Turn, id: str, version: str, room: str) -> Fact:
        """Shares the `version` that the person saw. A fact that has changed since counts as gone."""
        if (old := await self.memory.facts.get(turn.scope, id)).version != version:
            raise NotFound
        fact = await self.memory.facts.share(turn.scope, id, room)
        for copy in await self.memory.room_facts.copies(fact) if room not in old.rooms else ():
            if copy.rooms == (room,):
                await self.shared.record_in(turn, room, None, copy)
        if room not in old.rooms:
            thing = as_thing(fact, PRIVATE, None).model_copy(update={"kind": "sharing"})
            await self.shared.shared.record(turn, ThingChange(thing, "add", after={"room": room, "version": version}))
        return fact

    async def unshare(self, turn: Turn, id: str, room: str | None) -> None:
        """Takes a fact back from one room, or else from all. What the turn has said is sent once that is done."""
        if rooms := [shared_room for shared_room in await self.rooms_of(turn, id) if room in (None, shared_room)]:
            await self._withdraw(turn, id, rooms)

    async def rooms_of(self, user: UserContext, id: str) -> list[str]:
        """Returns the rooms that see any version of one of the person's facts."""
        versions = [fact for fact in await self.memory.facts.history(user.scope, id) if fact.person == user.person.id]
        return list(dict.fromkeys(room for fact in versions for room in fact.rooms))

    async def _withdraw(self, turn: Turn, id: str, rooms: list[str]) -> None:
        for room in rooms:
            fact = await self.memory.facts.unshare(turn.scope, id, room)
            await self.shared.record_in(turn, room, seen_from(fact, room), None, "erase")
        erasure = EraseRepeats(person=turn.person.id, fact=id)
        await self.data_changes.submit_for(turn, erasure, people=[turn.person], rooms=rooms)


@dataclass
class SharingReverter(Reverter):
    service: MemoryService

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        for entry in entries:
            assert entry.thing and entry.after
            fact, room = await own_fact(self.service.memory, turn, entry.thing.id), entry.after["room"]
            if fact is None or fact.version != entry.after["version"] or room not in fact.rooms:
                raise ChangedSince(entry)
            await self.service.unshare(turn, fact.id, room)
        return Reversal(entries)
