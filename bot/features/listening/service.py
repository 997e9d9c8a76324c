"""Changes what Kith overhears. Call `configure` and `set_overheard` in a transaction."""

from dataclasses import dataclass
from datetime import timedelta

from bot.core import PersonRepository, Room, Turn, UserContext
from bot.core.identity.repository import RoomRepository
from bot.core.services.data_changes.models import EraseOverheard
from bot.core.services.data_changes.service import DataChangeService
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

    async def configure(self, user: UserContext, room: Room, *, listening: bool, retention_hours: int | None) -> Room:
        """Stores the settings. The caller checks that the person is an admin, which a transaction cannot do."""
        admitted = True if user.is_owner and listening else room.admitted
        room = await self.rooms.update(room, listening=listening, admitted=admitted, retention_hours=retention_hours)
        if retention_hours:
            await self._check_after(room.id, timedelta())
        return room

    async def set_overheard(self, turn: Turn, overheard: bool) -> None:
        """Stores the person's choice for every room. Opting out also erases what was overheard before."""
        await self.people.update(turn.person, not_overheard=not overheard)
        if not overheard:
            rooms = await self.memory.log.rooms_of(turn.person.id)
            await self.data_changes.submit_for(turn, EraseOverheard(rooms=rooms, person=turn.person.id))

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
