"""Changes what Kith overhears. Call `configure`, `set_offers` and `set_overheard` in a transaction."""

from dataclasses import dataclass
from datetime import timedelta

from bot.core import PersonRepository, Room, Turn
from bot.core.identity.repository import RoomRepository
from bot.core.ports import SharedThing
from bot.core.services.data_changes.models import EraseOverheard
from bot.core.services.data_changes.service import DataChangeService
from bot.core.services.offers.repository import OfferStateRepository
from bot.core.services.shared.models import Fields, ThingChange, private_thing
from bot.core.services.shared.service import SharedThingService
from bot.features.listening.models import ExpireOverheard
from bot.infra.jobs import JobAttempt, Queue, pools
from memory.clock import Clock
from memory.memory import Memory

MOST_HOURS = 10 * 366 * 24
_CHECK_EVERY = timedelta(hours=1)


@dataclass
class ListeningService:
    rooms: RoomRepository
    people: PersonRepository
    data_changes: DataChangeService
    memory: Memory
    queue: Queue
    clock: Clock
    shared: SharedThingService
    offer_states: OfferStateRepository

    async def configure(self, turn: Turn, room: Room, *, listening: bool, retention_hours: int | None) -> Room:
        """Stores the settings. The caller checks that the person is an admin, which a transaction cannot do."""
        admitted = True if turn.is_owner and listening else room.admitted
        fields = {"listening": listening, "admitted": admitted, "retention_hours": retention_hours}
        fields["answering"] = listening and room.answers_unasked
        thing = SharedThing(kind="listening", id="listening", room=room.id, maker=None, title="")
        now = turn.t("listening.on" if listening else "listening.off")
        await self.shared.record_fields(turn, thing, await self.read(turn, thing), fields, now)
        return await self.write(room, fields)

    async def read(self, _: Turn, thing: SharedThing) -> Fields:
        room = await self.rooms.get(thing.room)
        return room.model_dump(include={"listening", "admitted", "retention_hours", "answering"}) if room else {}

    async def write(self, room: Room, fields: Fields) -> Room:
        room = await self.rooms.update(room, **fields)
        if room.retention_hours:
            await self._check_after(room.id, timedelta())
        return room

    async def offers_enabled(self, room: Room) -> bool | None:
        """Returns None if no admin has chosen."""
        return (await self.offer_states.get(room.id)).enabled

    async def set_offers(self, turn: Turn, room: Room, *, enabled: bool) -> None:
        """The caller checks that the person is an admin."""
        thing = SharedThing(kind="room_offers", id="room_offers", room=room.id, maker=None, title="")
        now, fields = turn.t("listening.on" if enabled else "listening.off"), {"enabled": enabled}
        await self.shared.record_fields(turn, thing, await self.read_offers(turn, thing), fields, now)
        await self.write_offers(turn, thing, fields)

    async def read_offers(self, _: Turn, thing: SharedThing) -> Fields:
        return {"enabled": (await self.offer_states.get(thing.room)).enabled}

    async def write_offers(self, _: Turn, thing: SharedThing, fields: Fields) -> None:
        await self.offer_states.set_enabled(thing.room, fields["enabled"])

    async def set_overheard(self, turn: Turn, overheard: bool) -> None:
        """Stores the person's choice for every room. Opting out also erases what was overheard before."""
        thing, fields = private_thing("being_overheard"), {"not_overheard": not overheard}
        before = await self.read_choice(turn, thing)
        await self.write_choice(turn, thing, fields)
        if overheard:
            await self.shared.record_fields(turn, thing, before, fields)
        else:
            await self.shared.record(turn, ThingChange(thing, "erase"))
            rooms = await self.memory.log.rooms_of(turn.person.id)
            await self.data_changes.submit_for(turn, EraseOverheard(rooms=rooms, person=turn.person.id))

    async def read_choice(self, turn: Turn, _: SharedThing) -> Fields:
        return {"not_overheard": (await self.people.get(turn.person.id) or turn.person).not_overheard}

    async def write_choice(self, turn: Turn, _: SharedThing, fields: Fields) -> None:
        await self.people.update(turn.person, **fields)

    async def expire(self, attempt: JobAttempt) -> None:
        """Erases old overheard talk each hour, even after Kith has stopped listening, until none is left."""
        room = await self.rooms.get(ExpireOverheard.model_validate(attempt.job.payload).room)
        if room is None or not room.retention_hours:
            return
        change = EraseOverheard(rooms=[room.id], before=self.clock.now() - timedelta(hours=room.retention_hours))

        async def work() -> None:
            if await self.memory.log.overheard(room.id, before=change.before, limit=1):
                await self.data_changes.submit(change, rooms=[room.id])
            if room.listening or await self.memory.log.overheard(room.id, limit=1):
                await self._check_after(room.id, _CHECK_EVERY)

        await attempt.commit(work, finish=True)

    async def _check_after(self, room: str, wait: timedelta) -> None:
        job = ExpireOverheard(room=room)
        await self.queue.schedule(
            f"expire:{room}", job.stored_as, job.dump(), self.clock.now() + wait, pool=pools.TIMED
        )
