"""Tells a room that its events go to someone's calendar, or no longer do."""

from dataclasses import dataclass

from bot.core import Person, Room, Turn, say
from bot.core.services.people.language import for_whole_room
from memory.memory import Memory


@dataclass
class LinkAnnouncer:
    memory: Memory

    async def tell_room(self, turn: Turn, room: Room, owner: Person, *, is_linked: bool) -> None:
        there = await for_whole_room(self.memory, turn.in_room(room).unlogged)
        key = "calendars.room_linked" if is_linked else "calendars.room_unlinked"
        say(there, there.t(key, name=owner.name, room=room.title))
