"""The morning digest, for each person and each room that asks for one."""

from dataclasses import dataclass, replace
from datetime import time

from bot.core import PersonRepository, Scheduler, UserContext
from bot.core.identity.models import NOTIFICATIONS
from bot.core.services.people.notifications import NotificationPreferences, next_time
from bot.core.services.shared.service import SharedThingService
from bot.features.agenda.models import RoomDigest, SendDigest
from bot.features.agenda.repository import RoomDigestRepository

USUAL_DIGEST_TIME = time(8)


@dataclass
class DigestService:
    room_digests: RoomDigestRepository
    people: PersonRepository
    scheduler: Scheduler
    shared: SharedThingService

    async def set_time(self, user: UserContext, at: time | None) -> None:
        """Sets the time of this place's digest. None turns it off."""
        if user.room is None:
            preferences = NotificationPreferences.of(user)
            preferences.digest_at, preferences.silent = at, preferences.silent and at is None
            person = await self.people.prefer(user.person, NOTIFICATIONS, preferences.model_dump(mode="json"))
            user = replace(user, person=person)
        else:
            await self.shared.require_admin(user, user.room)
            if earlier := await self.room_digests.of_room(user.room.id):
                await self.room_digests.delete(earlier)
            if at:
                await self.room_digests.save(RoomDigest(person=user.person.id, room=user.room.id, at=f"{at:%H:%M}"))
        await self.schedule(user)

    async def schedule(self, user: UserContext) -> None:
        if at := await self._time(user):
            timer = f"digest:{user.room.id if user.room else user.person.id}"
            await self.scheduler.schedule(user.address, timer, SendDigest(), next_time(at, user.now))

    async def is_wanted(self, user: UserContext) -> bool:
        return await self._time(user) is not None and (user.room is not None or not user.person.is_silent)

    async def _time(self, user: UserContext) -> time | None:
        if user.room is None:
            return NotificationPreferences.of(user).digest_at
        digest = await self.room_digests.of_room(user.room.id)
        return time.fromisoformat(digest.at) if digest else None
