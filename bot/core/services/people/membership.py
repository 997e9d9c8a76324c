"""Says who is a member or an admin of which room now."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from adapters.channel import Membership
from adapters.events import Account
from bot.core.context import UserContext
from bot.core.identity.models import Person, Room
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.core.services.people.platform_cache import PATIENCE_SECONDS, PlatformOutage
from bot.core.services.people.readers import ReaderService
from bot.core.turn import Turn
from bot.infra.settings import Settings


@dataclass(frozen=True)
class CheckedRooms:
    confirmed: list[Room]
    unanswered: list[Room]  # Their platform did not answer.


async def check_rooms(rooms: Sequence[Room], test: Callable[[Room], Awaitable[bool]]) -> CheckedRooms:
    """Tests the rooms side by side, for a few seconds in all."""

    async def result(room: Room) -> bool | None:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                return await test(room)
        except (PlatformOutage, TimeoutError):
            return None

    results = list(zip(rooms, await asyncio.gather(*map(result, rooms)), strict=True))
    return CheckedRooms([room for room, yes in results if yes], [room for room, yes in results if yes is None])


def accounts_for(room: Room, accounts: Sequence[Account]) -> list[Account]:
    return [account for account in accounts if account.platform == room.place.platform]


def on_platforms_of(person: Person, rooms: Sequence[Room]) -> list[Room]:
    """Returns those of the rooms that the person could be in. The one where they spoke last is first."""
    order = {id: position for position, id in enumerate(person.rooms)}
    possible = [room for room in rooms if accounts_for(room, person.accounts) and not room.bans(person.accounts)]
    return sorted(possible, key=lambda room: order.get(room.id, len(order)))


@dataclass
class MembershipService:
    """Answers are cached, so a transaction may ask. A question about a single room may raise `PlatformOutage`."""

    readers: ReaderService
    rooms: RoomRepository
    people: PersonRepository
    settings: Settings

    async def includes(self, room: Room, person: Person) -> bool:
        accounts = [] if room.bans(person.accounts) else accounts_for(room, person.accounts)
        return any([await self.readers.is_member(room, account) for account in accounts])

    async def is_member(self, user: UserContext, room: Room) -> bool:
        return await self.includes(room, user.person)

    async def unlogged_if_left(self, turn: Turn) -> Turn:
        """What Kith posts in a room is also filed under the turn's person, and a leaver must not get it by export."""
        with suppress(PlatformOutage):
            if turn.room is None or await self.includes(turn.room, turn.person):
                return turn
        return turn.unlogged

    async def is_admin(self, person: Person, room: Room) -> bool:
        """Admins are the platform's, Kith's owners, and the members whom they have named."""
        if person.is_owner(self.settings.owners):
            return True
        if room.admins and {person.id, *await self.people.former_ids(person)} & set(room.admins):
            return await self.includes(room, person)
        admins, accounts = (await self.readers.roster(room)).readers.admins, accounts_for(room, person.accounts)
        if admins is not None:
            return any(account.id in admins for account in accounts)
        return Membership.ADMIN in [await self.readers.membership(room, account) for account in accounts]

    async def administers(self, user: UserContext, room: Room) -> bool:
        return await self.is_admin(user.person, room)

    async def admins(self, room: Room) -> list[Person]:
        """Returns the room's admins who are in it. Where the platform lists none, they are among those Kith knows.

        One of whom Kith has no record, perhaps because they have erased it, is not stored.
        """
        readers = (await self.readers.roster(room)).readers
        if readers.admins is None:
            candidates = await self.people.everyone(room.id)
        else:
            names = {account.id: account for account in readers.members or ()}
            accounts = [names.get(id) or Account(platform=room.place.platform, id=id) for id in sorted(readers.admins)]
            known = await self.people.by_accounts([account.key for account in accounts])
            candidates = [known.get(account.key) or Person.listed_in(room.id, account) for account in accounts]
        named = [person for id in room.admins if (person := await self.people.get(id))]
        candidates += [*named, *await self.people.owners(self.settings.owners)]
        return [
            person
            for person in {person.id: person for person in candidates}.values()
            if not person.removed and await self.is_admin(person, room) and await self.includes(room, person)
        ]

    async def rooms_of(self, person: Person) -> CheckedRooms:
        """Returns the rooms that a person is a member of, whether or not they have spoken there."""

        async def is_in(room: Room) -> bool:
            return await self.may_be_in(room, person) and await self.includes(room, person)

        return await check_rooms(on_platforms_of(person, await self.rooms.all()), is_in)

    async def may_be_in(self, room: Room, person: Person) -> bool:
        """Where Kith may not list a room's readers, it asks only about those who have spoken there."""
        return room.id in person.rooms or (await self.readers.roster(room)).is_from_platform

    async def rooms_here(self, user: UserContext) -> list[Room]:
        """Returns the rooms in which the person can act from here: this one, or in private all their open ones."""
        if user.room:
            return [user.room]
        rooms = await self.rooms_of(user.person)
        self.note_unanswered(user, rooms)
        return [room for room in rooms.confirmed if room.admitted is not False]

    async def rooms_to_export(self, user: UserContext) -> list[str]:
        """Returns the person's rooms. `kith export` has no platform to ask, so it goes by where they have been."""
        rooms = await self.rooms_of(user.person)
        if unanswered := [room for room in rooms.unanswered if room.place.platform in self.readers.channels]:
            raise PlatformOutage(unanswered[0].place.platform)
        return [room.id for room in rooms.confirmed] + [
            one.id for one in rooms.unanswered if one.id in user.person.rooms
        ]

    def note_unanswered(self, user: UserContext, rooms: CheckedRooms) -> None:
        """Has the turn's replies say that rooms were left out. A platform that this process never opens is no news."""
        platforms = [room.place.platform for room in rooms.unanswered if room.place.platform in self.readers.channels]
        if platforms and isinstance(user, Turn):
            user.work.unanswered_platform = platforms[0]
