"""Decides whose private use rests on a room, and ends it with their last one."""

from dataclasses import dataclass

from adapters.events import Account, Place
from bot.core.identity.models import Person, Room
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.core.services.people.membership import MembershipService, accounts_for, check_rooms
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.services.people.readers import ReaderService
from bot.infra.jobs import Queue, pools
from bot.infra.settings import Settings

# Whoever can type into these is already running Kith's own program.
LOCAL_PLATFORMS = ("terminal", "replay")


@dataclass
class PrivateAccess:
    settings: Settings
    people: PersonRepository
    rooms: RoomRepository
    readers: ReaderService
    membership: MembershipService
    queue: Queue

    async def is_in_admitted_room(self, account: Account) -> bool:
        """Whether someone whom Kith has never heard is in an admitted room or workspace. Raises `PlatformOutage`."""

        async def admits(room: Room) -> bool:
            if room.bans([account]):
                return False
            if await self._is_in_admitted_workspace(room, account):
                return True
            is_listed = await self.rooms.is_admitted(room) and (await self.readers.roster(room)).is_from_platform
            return is_listed and await self.readers.is_member(room, account)

        checked = await check_rooms([room for room in await self.rooms.all() if accounts_for(room, [account])], admits)
        if checked.unanswered and not checked.confirmed:
            raise PlatformOutage(account.platform)
        return bool(checked.confirmed)

    async def review(self, person: Person, chat: Place | None = None) -> Person:
        """Notes the rooms that a person is in now, and whether they have left the last. An outage changes nothing.

        `chat` is the private chat in which they have just written.
        """
        checked = await self.membership.rooms_of(person)
        person = await self.people.add_rooms(person, [room.id for room in checked.confirmed])
        if chat and chat.platform in LOCAL_PLATFORMS and not (person.rooms or person.invited):
            return await self.invite(person)
        if checked.confirmed or person.invited or person.is_owner(self.settings.owners) or not person.rooms:
            return await self._set_left(person, False)
        if chat and await self.rooms.in_admitted_workspace(chat):
            return await self._set_left(person, False)
        staying = await check_rooms(await self.rooms.some(person.rooms), lambda room: self._stays(person, room))
        if checked.unanswered or staying.unanswered:
            return person
        return await self._set_left(person, not staying.confirmed)

    async def note_spoke_in_room(self, person: Person) -> Person:
        return await self._set_left(person, False)

    async def invite(self, person: Person) -> Person:
        """Lets a person use Kith in private whatever rooms they are in."""
        return await self._set_left(await self.people.update(person, invited=True), False)

    async def _stays(self, person: Person, room: Room) -> bool:
        for account in accounts_for(room, person.accounts):
            if await self._is_in_admitted_workspace(room, account):
                return True
            if not room.bans(person.accounts) and await self.readers.may_still_be_in(room, account):
                return True
        return False

    async def _is_in_admitted_workspace(self, room: Room, account: Account) -> bool:
        is_admitted = await self.rooms.in_admitted_workspace(room.place)
        return is_admitted and await self.readers.belongs_to_workspace(room, account)

    async def _set_left(self, person: Person, left: bool) -> Person:
        if left == person.left:
            return person
        person = await self.people.update(person, left=left)
        for pool in () if left else (pools.TASKS, pools.BACKGROUND):  # Their jobs have waited.
            await self.queue.hurry(pool)
        return person
