"""The morning digest, for each person and each room that asks for one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import time

from bot.core import PersonRepository, Room, Scheduler, Turn, UserContext
from bot.core.ports import SharedThing
from bot.core.services.people.notifications import NotificationPreferences, next_time
from bot.core.services.shared.models import ChangeAction, Fields, ThingChange
from bot.core.services.shared.preferences import NotificationSettings
from bot.core.services.shared.reverters import ChangedSince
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
    settings: NotificationSettings

    async def set_time(self, user: Turn, at: time | None) -> None:
        """Sets the time of this place's digest. None turns it off. A room's rule may raise `NotAllowed`."""
        if user.room is None:
            preferences = NotificationPreferences.of(user)
            preferences.digest_at, preferences.silent = at, preferences.silent and at is None
            person = await self.settings.change(user, "own_digest", preferences, f"{at:%H:%M}" if at else "")
            user = replace(user, person=person)
        else:
            await self._set_for_room(user, user.room, at)
        await self.schedule(user)

    async def restore_own(self, turn: Turn, thing: SharedThing, fields: Fields) -> None:
        await self.schedule(replace(turn, person=await self.settings.write(turn, thing, fields)))

    async def resume(self, turn: Turn, restored: Sequence[RoomDigest]) -> None:
        """Sets the timer of a room's digest that /undo has brought back, unless the room has a newer one."""
        if await self.room_digests.of_room(restored[0].room) != restored[0]:
            raise ChangedSince
        await self.schedule(turn.for_person(await self.people.get(restored[0].person) or turn.person))

    async def things(self, _: UserContext, room: Room, __: str) -> list[SharedThing]:
        return [_thing(room, await self.room_digests.of_room(room.id))]

    async def _set_for_room(self, turn: Turn, room: Room, at: time | None) -> None:
        old = await self.room_digests.of_room(room.id)
        new = RoomDigest(person=turn.person.id, room=room.id, at=f"{at:%H:%M}") if at else None
        await self.shared.require(turn, _thing(room, old))
        if old:
            await self.room_digests.delete(old)
        if new:
            await self.room_digests.save(new)
        if old or new:
            action: ChangeAction = "remove" if new is None else "move" if old else "add"
            await self.shared.record(turn, ThingChange(_thing(room, old), action, old, new, new.at if new else ""))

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


def _thing(room: Room, digest: RoomDigest | None) -> SharedThing:
    """A digest is posted to everyone, so in a moderated room it is the admins'."""
    maker = digest.person if digest else None
    return SharedThing(kind="digest", id="digest", room=room.id, maker=maker, title="", shapes_kith=True)
