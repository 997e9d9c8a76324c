"""Asks the platform who is in which room now."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from adapters.channel import Membership
from adapters.events import DeliveryError
from bot.core.context import UserContext
from bot.core.identity.models import Person, Room
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.infra.jobs.outbox import Channels
from memory import Scope

_ASKED_AT_ONCE = 10  # More would meet the platforms' rate limits, and run out of time.
_MOST_TRUSTED = 20
_PLATFORM_SECONDS = 3


@dataclass
class MembershipService:
    channels: Channels
    rooms: RoomRepository
    people: PersonRepository

    async def of(self, person: Person, room: Room) -> Membership:
        """If the platform cannot say, the person counts as absent."""
        channel = self.channels.get(room.place.platform)
        found = {Membership.ABSENT}
        for account in person.accounts:
            if channel and account.platform == channel.platform:
                with suppress(DeliveryError, TimeoutError):
                    async with asyncio.timeout(_PLATFORM_SECONDS):
                        found.add(await channel.membership(room.place, account))
        return max(found, key=list(Membership).index)

    async def is_member(self, user: UserContext, room: Room) -> bool:
        return await self.includes(room, user.person)

    async def includes(self, room: Room, person: Person) -> bool:
        return await self.of(person, room) is not Membership.ABSENT

    async def administers(self, user: UserContext, room: Room) -> bool:
        return user.is_owner or await self.of(user.person, room) is Membership.ADMIN

    async def confirmed_rooms(self, user: UserContext, among: Sequence[str] | None = None) -> list[Room]:
        """Returns the rooms that the person is still in, out of `among` or else all that they have spoken in."""
        rooms = await self.rooms.some(user.person.rooms if among is None else among)
        slots = asyncio.Semaphore(_ASKED_AT_ONCE)

        async def is_in(room: Room) -> bool:
            async with slots:
                return await self.is_member(user, room)

        confirmed = await asyncio.gather(*map(is_in, rooms))
        return [room for room, is_member in zip(rooms, confirmed, strict=True) if is_member]

    async def rooms_here(self, user: UserContext) -> list[Room]:
        """Returns the current room, or in private all the open rooms that they still belong to."""
        if user.room:
            return [user.room]
        return [room for room in await self.confirmed_rooms(user) if room.admitted is not False]

    async def rooms_to_export(self, user: UserContext) -> list[str]:
        """Returns the person's rooms. `kith export` has no platform to ask, so it goes by where they spoke."""
        rooms = await self.rooms.some(user.person.rooms)
        return [one.id for one in rooms if one.place.platform not in self.channels or await self.is_member(user, one)]

    async def hears_moderated_room(self, user: UserContext) -> bool:
        """Whether members' words from a moderated room can reach this place: a large room, or a Discord server's."""
        for room in [user.room] if user.room else await self.rooms.some(user.person.rooms):
            speakers = len(await self.people.members([room.id]))
            if speakers > _MOST_TRUSTED or (speakers > 1 and room.place.platform == "discord" and room.place.workspace):
                return True
        return False

    async def search_scope(self, user: UserContext) -> Scope:
        """In private, a search also covers the person's rooms."""
        if user.room:
            return user.scope
        return replace(user.scope, member_of=tuple(room.id for room in await self.confirmed_rooms(user)))
