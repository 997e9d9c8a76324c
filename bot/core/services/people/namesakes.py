"""Keeps a member of a moderated room from passing as someone else there."""

from contextlib import suppress
from dataclasses import dataclass

from bot.core.identity.models import Person
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.names import with_handle
from bot.core.services.people.platform_cache import PlatformOutage


@dataclass
class Namesakes:
    people: PersonRepository
    rooms: RoomRepository
    membership: MembershipService

    async def told_apart(self, person: Person) -> Person:
        """Adds the person's handle to their name if someone else in a moderated room of theirs has that name.

        The stored name changes, since Kith names people in many places. An admin keeps theirs.
        """
        for room in await self.rooms.some(await self.people.rooms_with_namesake(person)):
            with suppress(PlatformOutage):  # Their next message is checked again.
                if room.is_moderated and not await self.membership.is_admin(person, room):
                    return await self.people.update(person, name=with_handle(person))
        return person
