"""Letting people and rooms in."""

from dataclasses import dataclass

from adapters.events import Place
from bot.core import EventBus, Person, PersonRepository, Turn
from bot.core.events import AccessChanged, PersonErasureStarted
from bot.core.identity.models import Room
from bot.core.identity.repository import RoomRepository
from bot.core.ports import SharedThing
from bot.core.services.data_changes.notes import ErasureNotes
from bot.core.services.shared.models import PRIVATE, Fields, private_thing
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import NotAllowed
from bot.features.accounts.models import AccessRefused, AccessTarget, Admission
from bot.features.accounts.repository import CodeRepository
from bot.infra.database import Transactions
from bot.infra.jobs import Queue, pools
from bot.infra.settings import Settings


@dataclass
class AccountService:
    settings: Settings
    codes: CodeRepository
    people: PersonRepository
    rooms: RoomRepository
    queue: Queue
    notes: ErasureNotes
    events: EventBus
    transactions: Transactions
    shared: SharedThingService

    async def needs_owner(self) -> bool:
        return not self.settings.owners and not await self.people.anyone_paired()

    async def set_access(self, turn: Turn, target: AccessTarget, admitted: bool) -> Admission:
        """Sets access. For a person, it issues an invitation or revokes all open ones. Raises `AccessRefused`."""
        if not turn.is_owner:
            raise AccessRefused("owners_only")
        if target == "workspace":
            if not (isinstance(turn.to, Place) and turn.to.workspace):
                raise AccessRefused("no_workspace")
            thing = private_thing("workspace_access", f"{turn.to.platform}:{turn.to.workspace}")
        elif target == "room" and turn.room:
            thing = private_thing("room_access", turn.room.id)
        elif admitted:
            await self.shared.record_irreversible(turn, "invitation")
            return Admission("person", admitted, await self.codes.issue("invite", turn.person.id))
        else:
            await self.shared.record_irreversible(turn, "closed_invitations")
            await self.codes.revoke(purpose="invite")
            return Admission("person", admitted)
        before = await self.read_access(turn, thing)
        after = {**before, "admitted": admitted, "listening": before["listening"] and admitted}
        await self.write_access(turn, thing, after)
        await self.shared.record_fields(turn, thing, before, after)
        return Admission(target, admitted)

    async def set_removed_by_owner(self, turn: Turn, person: Person, removed: bool) -> None:
        """The person counts as the maker, so that their erasure takes their name out of the journal."""
        thing = SharedThing(kind="person_access", id=person.id, room=PRIVATE, maker=person.id, title=person.name)
        await self.set_removed(person, removed)
        await self.shared.record_fields(turn, thing, {"admitted": not person.removed}, {"admitted": not removed})

    async def read_access(self, turn: Turn, thing: SharedThing) -> Fields:
        """Raises `NotAllowed` for anyone but an owner."""
        if not turn.is_owner:
            raise NotAllowed(turn.t("accounts.owners_only"))
        if thing.kind == "workspace_access":
            return {"admitted": await self.rooms.in_admitted_workspace(_workspace(thing)), "listening": False}
        if thing.kind == "room_access":
            room = await self.rooms.get(thing.id)
            return {"admitted": room.admitted, "listening": room.listening} if room else {}
        return {"admitted": not person.removed} if (person := await self.people.get(thing.id)) else {}

    async def write_access(self, _: Turn, thing: SharedThing, fields: Fields) -> None:
        if thing.kind == "workspace_access":
            await self.rooms.admit_workspace(_workspace(thing), fields["admitted"])
        elif thing.kind == "room_access" and (room := await self.rooms.get(thing.id)):
            await self.rooms.update(room, **fields)
        elif person := await self.people.get(thing.id):
            await self.set_removed(person, not fields["admitted"])
        await self._resume_jobs()

    async def set_room_admitted(self, room: Room, admitted: bool) -> None:
        await self.rooms.update(room, admitted=admitted, listening=room.listening and admitted)
        await self._resume_jobs()

    async def set_removed(self, person: Person, removed: bool) -> None:
        """Shuts a person out, or lets them back in."""

        async def change() -> None:
            await self.people.update(person, removed=removed, paired=person.paired and not removed)
            await self.notes.write_applied("shut_out" if removed else "let_in", person)
            await self.events.publish(AccessChanged(person.id))
            await self._resume_jobs()

        if removed != person.removed:
            await self.transactions.transaction(change)

    async def make_owner(self, person: Person) -> None:
        await self.people.update(person, paired=True)
        await self.codes.revoke(purpose="owner")

    async def revoke_codes(self, erasure: PersonErasureStarted) -> None:
        for id in erasure.ids:
            await self.codes.revoke(person=id)

    async def _resume_jobs(self) -> None:
        """Jobs wait while their person or room is shut out. A job that is still shut out goes back to waiting."""
        for pool in (pools.TIMED, pools.TASKS, pools.BACKGROUND):
            await self.queue.hurry(pool)


def _workspace(thing: SharedThing) -> Place:
    platform, _, workspace = thing.id.partition(":")
    return Place(platform=platform, chat="", private=False, workspace=workspace)
