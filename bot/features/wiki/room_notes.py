"""Reads rooms' pages for a place: other rooms' notes, and who wrote each line. No other page leaves its room."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core import Room, UserContext
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.service import SharedThingService
from bot.features.wiki.models import RoomNote
from bot.infra.i18n import shortened
from memory import Scope
from memory.memory import Memory
from memory.pages import Page, PageLine
from memory.text.lookup import LookupResult, is_name_among, look_up


@dataclass
class RoomNotes:
    memory: Memory
    visibility: VisibilityService
    shared: SharedThingService

    async def all(self, user: UserContext) -> list[RoomNote]:
        return await self.among(user, await self.visibility.rooms(user))

    async def among(self, user: UserContext, usable: Sequence[Room]) -> list[RoomNote]:
        """Returns the notes without their text."""
        rooms = {room.id: room for room in usable}
        notes = await self.memory.pages.notes_elsewhere(replace(user.scope, readable=tuple(rooms)))
        return [RoomNote(rooms[room], page) for room, page in notes]

    async def look_up(self, user: UserContext, words: str) -> LookupResult[RoomNote]:
        """The words may have the room's name before the title."""
        return look_up(words, await self.all(user), lambda note: [note.page.title, label(note)])

    async def titled(self, user: UserContext, title: str) -> list[RoomNote]:
        return [note for note in await self.all(user) if is_name_among(title, [note.page.title])]

    async def read(self, user: UserContext, note: RoomNote) -> RoomNote:
        page = await self.memory.pages.get(Scope(user.person.id, note.room.id), note.page.path)
        return RoomNote(note.room, page or note.page)

    async def claimants(self, user: UserContext, room: Room | None, page: Page) -> dict[PageLine, str]:
        """Returns, for each line that rests on the words of a moderated room's member, that member's name."""
        if room is None or not room.is_moderated or page.kind not in ("note", "memory", "wiki"):
            return {}
        writers = await self.memory.pages.contributors(Scope(user.person.id, room.id), page)
        members = await self.shared.members_among(room, writers.values())
        return {
            line: shortened(members[writers[id]], 40)
            for line in page.lines
            for id in reversed(line.derived_from)
            if line.text and writers.get(id) in members
        }

    async def attributed(self, user: UserContext, room: Room | None, page: Page) -> Sequence[PageLine]:
        """Returns a page's lines for a model. In a moderated room, each that rests on a member's words says so.

        MEMORY is the admins' there, so it loses the lines that a dream drew from members.
        """
        claimants = await self.claimants(user, room, page)

        def with_writer(line: PageLine) -> PageLine:
            if name := claimants.get(line):
                return line.model_copy(update={"text": f"[member] {name} claims: {line.text}", "untrusted": True})
            return line

        pairs = [(line, with_writer(line)) for line in page.lines]
        return [new for old, new in pairs if page.kind != "memory" or old.own or new == old]


def label(note: RoomNote) -> str:
    return f"{note.room.title}: {note.page.title}"
