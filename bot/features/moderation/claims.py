"""When a room becomes moderated, what its members said before becomes their claim."""

from dataclasses import dataclass

from bot.core import Room, Scheduler, Turn
from bot.core.events import MessageLogged
from bot.core.identity.repository import RoomRepository
from bot.features.moderation.models import MarkClaims
from memory.memory import Memory


@dataclass
class ClaimMarker:
    memory: Memory
    rooms: RoomRepository
    scheduler: Scheduler

    async def on_message_logged(self, logged: MessageLogged) -> None:
        """Notices a room that has become moderated by growing."""
        if logged.turn.room:
            await self.plan(logged.turn, logged.turn.room)

    async def plan(self, turn: Turn, room: Room) -> None:
        if room.is_moderated != room.claims_marked:
            address = turn.in_room(room).address
            await self.scheduler.schedule(address, f"claims:{room.id}", MarkClaims(), turn.now, never_later=True)

    async def mark(self, turn: Turn, _: MarkClaims) -> None:
        room = turn.room
        assert room
        if room.is_moderated and not room.claims_marked:
            await self.memory.room_facts.mark_claims(room.id)
        await turn.work.commit_and_finish(lambda: self.rooms.update(room, claims_marked=room.is_moderated))
