"""Letting people and rooms in."""

from dataclasses import dataclass

from adapters.events import Place
from bot.core import EventBus, Person, PersonRepository, UserContext
from bot.core.events import AccessChanged, PersonErasureStarted
from bot.core.identity.repository import RoomRepository
from bot.core.services.data_changes.notes import ErasureNotes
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

    async def needs_owner(self) -> bool:
        return not self.settings.owners and not await self.people.anyone_paired()

    async def set_access(self, user: UserContext, target: AccessTarget, admitted: bool) -> Admission:
        """Sets access. For a person, it issues an invitation or revokes all open ones. Raises `AccessRefused`."""
        if not user.is_owner:
            raise AccessRefused("owners_only")
        if target == "workspace":
            if not (isinstance(user.to, Place) and user.to.workspace):
                raise AccessRefused("no_workspace")
            await self.rooms.admit_workspace(user.to, admitted)
        elif target == "room" and user.room:
            await self.rooms.update(user.room, admitted=admitted, listening=user.room.listening and admitted)
        elif admitted:
            return Admission("person", admitted, await self.codes.issue("invite", user.person.id))
        else:
            await self.codes.revoke(purpose="invite")
            return Admission("person", admitted)
        await self._resume_jobs()
        return Admission(target, admitted)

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
