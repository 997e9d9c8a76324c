"""The model's tools for the wiki and its notes."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool, tool_on_request
from bot.core.formatting import why_revised
from bot.core.tools import in_parts, records_in_parts
from bot.features.wiki import formatting
from bot.features.wiki.consolidation import ConsolidationService
from bot.features.wiki.models import OpenPage
from bot.features.wiki.prose import ProseService
from bot.features.wiki.reverting import RevertService
from bot.features.wiki.room_notes import RoomNotes, label
from bot.features.wiki.service import WikiService
from bot.infra.i18n import shortened
from memory.memory import Memory
from memory.pages import difference

_VERSIONS = 30
_CHANGE_CHARACTERS = 1500


class ReadWiki(ToolInput):
    """Read a page of the wiki, or a topic note. With no title, list them."""

    title: str = ""
    part: int = Field(default=1, ge=1)


class WriteNote(ToolInput):
    """Add text to a topic note or how-to in the wiki. The title MEMORY is the note that you are always shown."""

    title: str
    text: str


class RemoveNote(ToolInput):
    """Remove a whole topic note from the wiki here."""

    title: str


class WikiPageHistory(ToolInput):
    """The versions of a page or note, or of all with no title, the newest first."""

    title: str = ""
    part: int = Field(default=1, ge=1)


class RevertWikiPage(ToolInput):
    """Take a page or note back to an earlier version: by default the one before this."""

    title: str
    version: int | None = Field(None, ge=1)


class TidyUpMemory(ToolInput):
    """Tidy memory and update the wiki now, which people know as a dream, or undo one."""

    action: Literal["run", "undo"]
    number: int | None = Field(
        None, ge=1, description="To undo: its number in show_past_dreams. By default the latest."
    )


class ShowPastDreams(ToolInput):
    """Show them the latest dreams, each with the number by which it can be undone."""


@dataclass
class WikiTools:
    service: WikiService
    prose: ProseService
    reverts: RevertService
    consolidation: ConsolidationService
    other_rooms: RoomNotes
    memory: Memory

    def all(self) -> list[Tool]:
        return [
            tool(
                "read_wiki", ReadWiki, self._read, Permission.READ, untrusted=True, seconds=60, brief="a page or note"
            ),
            tool("write_note", WriteNote, self._write, Permission.CHANGE, brief="you always see the note MEMORY"),
            tool_on_request("remove_note", RemoveNote, self._remove, Permission.CHANGE, confirms=True),
            tool_on_request("wiki_page_history", WikiPageHistory, self._history, Permission.READ, untrusted=True),
            tool_on_request("revert_wiki_page", RevertWikiPage, self._revert, Permission.CHANGE, confirms=True),
            tool_on_request("show_past_dreams", ShowPastDreams, self._past_dreams, Permission.READ, confirms=True),
            tool_on_request("tidy_memory", TidyUpMemory, self._dream, Permission.CHANGE, confirms=True),
        ]

    async def _write(self, call: ToolContext, given: WriteNote) -> ToolResult:
        async def change() -> ToolResult:
            outcome = await self.service.add_to_note(call.turn, given.title, given.text)
            return call.show(replace(formatting.note_added(call.turn, outcome), searchable=True))

        return await call.commit(change)

    async def _remove(self, call: ToolContext, given: RemoveNote) -> ToolResult:
        turn, found = call.turn, await self.service.notes_named(call.turn, given.title)
        if found.candidates and not found.only:
            choices = [OpenPage(path=page.path, verb="remove", version=None) for page in found.candidates]
            return call.show_in(turn.unlogged, formatting.which_page(turn, choices, found.candidates))

        async def change() -> ToolResult:
            outcome = await self.service.remove_note(turn, found.only.path) if found.only else None
            return call.show(formatting.note_removed(turn, outcome))

        return await call.commit(change)

    async def _history(self, call: ToolContext, given: WikiPageHistory) -> object:
        pages, scope = self.memory.pages, call.turn.scope
        found = await pages.look_up(scope, given.title, deleted=True) if given.title else None
        if found and not found.only:
            return {"which_page": [page.path for page in found.candidates]}
        history = await pages.history(scope, found.only.path if found and found.only else None, _VERSIONS + 1)
        records, authors = [], await self.service.page_service.authors(call.turn, history)
        for index, revision in enumerate(history[:_VERSIONS]):
            record = {
                "page": revision.title,
                "version": revision.version,
                "on": f"{revision.at:%F}",
                "why": why_revised(call.turn, revision, authors),
            }
            if found:  # Only one page's versions follow each other.
                before = next(iter(history[index + 1 :]), None)
                record["changes"] = shortened("\n".join(difference(before, revision)), _CHANGE_CHARACTERS)
                call.cite(revision.sources)
            records.append(record)
        return {**records_in_parts(records, given.part), "has_older_versions": len(history) > _VERSIONS}

    async def _revert(self, call: ToolContext, given: RevertWikiPage) -> ToolResult:
        turn = call.turn.unlogged  # A page's words must not enter the log as Kith's own.
        found = await self.memory.pages.look_up(turn.scope, given.title, deleted=True)
        pages = [page for page in found.candidates if page.kind not in ("persona", "skill")]
        if not pages:
            return call.show(turn.t("wiki.no_such"))
        if not found.exact or len(pages) > 1:
            choices = [OpenPage(path=page.path, verb="revert", version=given.version) for page in pages]
            return call.show_in(turn, formatting.which_page(turn, choices, pages))

        async def change() -> ToolResult:
            reverted = await self.reverts.revert(turn, pages[0].path, given.version)
            return call.show_in(turn, formatting.reverted(turn, reverted))

        return await call.commit(change)

    async def _past_dreams(self, call: ToolContext, _: ShowPastDreams) -> ToolResult:
        return call.show(formatting.past_dreams(call.turn, await self.memory.dreams.number(call.turn.scope)))

    async def _dream(self, call: ToolContext, given: TidyUpMemory) -> ToolResult:
        turn = call.turn

        async def change() -> ToolResult:
            if given.action == "undo":
                undone = await self.consolidation.undo_numbered(turn, given.number)
                return call.show(formatting.dream_undone(turn, undone))
            await self.consolidation.start(turn, asked=True)
            return ToolResult("It has started. Kith sends them its report.", shown_to_person=True)

        return await call.commit(change)

    async def _read(self, call: ToolContext, given: ReadWiki) -> str:
        turn = call.turn
        if given.title:
            await self.prose.write(turn, given.title)
        page, unread = await self.service.read(turn, given.title) if given.title else (None, 0)
        room, heading = turn.room, str(formatting.behind(turn, unread) or "")
        if page is None and given.title:
            elsewhere = await self.other_rooms.look_up(turn, given.title)
            if elsewhere.only:
                note = await self.other_rooms.read(turn, elsewhere.only)
                page, room, heading = note.page, note.room, f"A note of the room {note.room.title}:"
            elif near := [
                *(one.path for one in await self.service.candidates(turn, given.title)),
                *map(label, elsewhere.candidates),
            ]:
                return f"That is not the title of just one page. Give one of these: {', '.join(near)}"
        if page:
            call.cite(page.sources)
            text = page.with_lines(await self.other_rooms.attributed(turn, room, page)).text
            return in_parts(f"{heading}\n{text}".lstrip(), given.part)
        own = [page.title for page in await self.memory.pages.list(turn.scope)]
        titles = ", ".join([*own, *map(label, await self.other_rooms.all(turn))])
        return in_parts(titles, given.part) or "There are no pages here yet."
