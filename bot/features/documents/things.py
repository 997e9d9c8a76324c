"""A room's documents as shared things."""

from dataclasses import dataclass

from bot.core import Person, Room, Turn, UserContext
from bot.core.ports import SharedThing
from bot.core.services.shared.documents import document_thing
from memory import Scope
from memory.memory import Memory


@dataclass
class DocumentThings:
    memory: Memory

    async def in_room(self, user: UserContext, room: Room, _: str = "") -> list[SharedThing]:
        return [document_thing(saved) for saved in await self.memory.documents.list(user.scope)]

    async def give(self, turn: Turn, thing: SharedThing, receiver: Person) -> None:
        await self.memory.documents.give(Scope(turn.person.id, thing.room), thing.id, receiver.id)
