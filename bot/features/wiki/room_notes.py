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

    async def attributed(self, user: UserContext, room: Room | None, page: Page) -> Sequence[PageLine]:
        """Returns a page's lines for a model. In a moderated room, each that rests on a member's words says so.

        MEMORY is the admins' there, so it loses the lines that a dream drew from members.
        """
        if room is None or not room.is_moderated or page.kind not in ("note", "memory", "wiki"):
            return page.lines
        writers = await self.memory.pages.contributors(Scope(user.person.id, room.id), page)
        members = await self.shared.members_among(room, writers.values())

        def with_writer(line: PageLine) -> PageLine:
            names = [members[writers[id]] for id in line.derived_from if writers.get(id) in members]
            claim = (
                {"text": f"[member] {shortened(names[0], 40)} claims: {line.text}", "untrusted": True} if names else {}
            )
            return line.model_copy(update=claim) if line.text else line

        pairs = [(line, with_writer(line)) for line in page.lines]
        return [new for old, new in pairs if page.kind != "memory" or old.own or new == old]


def label(note: RoomNote) -> str:
    return f"{note.room.title}: {note.page.title}"
