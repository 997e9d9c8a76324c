"""Gives what one person has in a room to another, as when the first is leaving."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bot.core import Person, PersonRepository, Room, Turn
from bot.core.ports import Handover, SharedThing
from bot.core.registry import PluginRegistry
from bot.core.services.people.directory import PeopleDirectory
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.names import people_named
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.models import IRREVERSIBLE, JournalEntry, ThingChange
from bot.core.services.shared.reverters import ChangedSince, Reversal, Reverter
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import NotAllowed
from bot.features.moderation import notifications
from bot.features.moderation.models import HandoverPlan, HandoverRefused


@dataclass
class HandoverService:
    """It is for admins, and raises `NotAllowed` for anyone else."""

    shared: SharedThingService
    membership: MembershipService
    visibility: VisibilityService
    directory: PeopleDirectory
    people: PersonRepository
    plugins: PluginRegistry

    async def plan(self, turn: Turn, room: Room, giver: str, receiver: str) -> HandoverPlan | HandoverRefused:
        """The giver is looked for among those who have things here, since they may have left the room."""
        await self.shared.require_admin(turn, room, even_if_trusted=True)
        held = await self._held(turn, room)
        holders = list({holder.id: holder for holder, _, _ in held}.values())
        givers = people_named(giver.strip("@ "), holders) or [
            person for person in await self.directory.find(turn, giver, [room]) if person in holders
        ]
        named = await self.directory.find(turn, receiver, [room])
        receivers = [person for person in named if await self.membership.includes(room, person)]
        if not givers:
            return HandoverRefused("nothing_to_hand_over", giver)
        if not receivers:
            return HandoverRefused("unknown_receiver", receiver)
        if several := next((people for people in (givers, receivers) if len(people) > 1), None):
            return HandoverRefused("which_person", ", ".join(person.name for person in several))
        if givers[0].id == receivers[0].id:
            return HandoverRefused("same_person", givers[0].name)
        things = [thing for holder, thing, _ in held if holder.id == givers[0].id]
        other_rooms = [
            other
            for other in await self.visibility.rooms(turn)
            if other.id != room.id
            and any(holder.id == givers[0].id for holder, _, _ in await self._held(turn.in_room(other), other))
        ]
        return HandoverPlan(room, givers[0], receivers[0], things, other_rooms)

    async def carry_out(
        self, turn: Turn, room: Room, giver_id: str, receiver_id: str, keys: Collection[str]
    ) -> HandoverPlan | None:
        """Hands over those of the confirmed things that the giver still has. Returns None if there is none."""
        await self.shared.require_admin(turn, room, even_if_trusted=True)
        giver, receiver = await self.people.get(giver_id), await self.people.get(receiver_id)
        if not (giver and receiver) or receiver.removed or not await self.membership.includes(room, receiver):
            return None
        given, held = [], await self._held(turn, room)
        shared_with_receiver = {thing.key for holder, thing, _ in held if holder.id == receiver.id}
        for holder, thing, handover in held:
            if holder.id == giver.id and thing.key in keys:
                await handover.give(turn, thing, receiver)
                given.append(thing)
        if not given:
            return None
        before, after = {"person": giver.id}, {"person": receiver.id}
        now, names = f"→ {receiver.name}", [receiver.id]

        def reverter(thing: SharedThing) -> str:
            """A commitment's new version has an entry of its own. Lines of one note can no longer be told apart."""
            return (
                "" if thing.kind == "commitment" else IRREVERSIBLE if thing.key in shared_with_receiver else "handover"
            )

        changes = [
            ThingChange(thing, "hand_over", before, after, now, names=names, reverter=reverter(thing))
            for thing in given
        ]
        await self.shared.record(turn, *changes)
        theirs = [thing.model_copy(update={"maker": receiver.id, "derived_from": ()}) for thing in given]
        done = HandoverPlan(room, giver, receiver, theirs)
        notifications.tell_receiver(turn, done)
        return done

    async def give_back(self, turn: Turn, room: Room, entries: Sequence[JournalEntry]) -> None:
        """Raises `ChangedSince` if a thing has changed since it was handed over, or if its giver has gone."""
        held = {(holder.id, thing.key): (thing, how) for holder, thing, how in await self._held(turn, room)}
        for entry in entries:
            assert entry.thing and entry.before and entry.after
            giver, found = await self.people.get(entry.before["person"]), held.get((entry.after["person"], entry.key))
            later = [each for each in await self.shared.journal.of_thing(entry.thing) if each.order > entry.order]
            if found is None or any(each.step and not each.is_undone for each in later):
                raise ChangedSince(entry)
            if giver is None or giver.removed or not await self.membership.includes(room, giver):
                raise NotAllowed(turn.t("moderation.giver_has_left"))
            await found[1].give(turn, found[0], giver)

    async def _held(self, turn: Turn, room: Room) -> list[tuple[Person, SharedThing, Handover]]:
        sources = [plugin.shared_things for plugin in self.plugins.plugins if plugin.shared_things]
        things = [
            (thing, source.handover)
            for source in sources
            if source.handover
            for thing in await source.handover.things(turn, room)
        ]
        holders = {id: await self.people.get(id) for id in {thing.maker for thing, _ in things} if id}
        return [(holder, thing, how) for thing, how in things if (holder := holders.get(thing.maker or ""))]


@dataclass
class HandoverReverter(Reverter):
    service: HandoverService
    for_admins = True

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        assert turn.room
        await self.service.give_back(turn, turn.room, entries)
        return Reversal(entries)
