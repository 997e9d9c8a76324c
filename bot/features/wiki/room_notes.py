"""Reads the notes of the other rooms that a place may use. No other kind of page goes from room to room."""

from collections.abc import Sequence
from dataclasses import dataclass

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
        """Returns the notes without their text."""
        visibility = await self.visibility.of(user)
        rooms = {room.id: room for room in visibility.rooms}
        return [RoomNote(rooms[room], page) for room, page in await self.memory.pages.notes_elsewhere(visibility.scope)]

    async def look_up(self, user: UserContext, words: str) -> LookupResult[RoomNote]:
        """The words may have the room's name before the title."""
        return look_up(words, await self.all(user), lambda note: [note.page.title, label(note)])

    async def titled(self, user: UserContext, title: str) -> list[RoomNote]:
        return [note for note in await self.all(user) if is_name_among(title, [note.page.title])]

    async def read(self, user: UserContext, note: RoomNote) -> RoomNote:
        page = await self.memory.pages.get(Scope(user.person.id, note.room.id), note.page.path)
        return RoomNote(note.room, page or note.page)

    async def attributed(self, user: UserContext, room: Room | None, page: Page) -> Sequence[PageLine]:
        """Returns a page's lines for a model. In a moderated room, each that a member wrote says whose claim it is."""
        if room is None or not room.is_moderated or page.kind != "note":
            return page.lines
        written = [id for line in page.lines if line.own for id in line.derived_from]
        writers = {
            entry.id: entry.person for entry in await self.memory.log.get(Scope(user.person.id, room.id), written)
        }
        members = await self.shared.members_among(room, writers.values())

        def with_writer(line: PageLine) -> PageLine:
            names = [members[writers[id]] for id in line.derived_from if writers.get(id) in members]
            claim = (
                {"text": f"[member] {shortened(names[0], 40)} claims: {line.text}", "untrusted": True} if names else {}
            )
            return line.model_copy(update=claim) if line.text else line

        return [with_writer(line) for line in page.lines]


def label(note: RoomNote) -> str:
    return f"{note.room.title}: {note.page.title}"
