"""Reading the wiki as it stands now, and adding to or removing a topic note."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Turn, UserContext
from bot.core.services.pages import PageService, PageVersions
from bot.core.services.shared.models import Denial, ProposedChange, ThingChange
from bot.core.turn_log import log_request
from bot.features.wiki.headings import wiki_wording
from bot.features.wiki.models import AddToNote, NoteOutcome, OpenPage
from bot.features.wiki.room_notes import RoomNotes
from bot.infra.models import Models
from memory.consolidation.prose import for_reading
from memory.consolidation.publisher import WikiView
from memory.consolidation.wiki import path_of
from memory.memory import Memory
from memory.pages import MEMORY, Page, PageLine, lines_of
from memory.pages.service import pages_named
from memory.pages.types import is_too_long, page_id
from memory.text.lookup import LookupResult


@dataclass
class WikiService:
    memory: Memory
    models: Models
    page_service: PageService
    other_rooms: RoomNotes

    async def read(self, user: UserContext, name: str) -> tuple[Page | None, int]:
        """Returns the page with the changes that no dream has published yet, and how many messages are still unread."""
        view = await self._view(user)
        page = await self._find(user, name, view)
        return for_reading(page) if page and page.lines else None, view.behind if self.models.can.learn else 0

    async def find(self, user: UserContext, name: str) -> Page | None:
        return await self._find(user, name, await self._view(user))

    async def _find(self, user: UserContext, name: str, view: WikiView) -> Page | None:
        stored = await self.memory.pages.look_up(user.scope, name)
        pages = {page_id(page.path): page for page in (*stored.candidates, *view.pages)}
        page = pages.get(page_id(name)) or pages.get(page_id(path_of(name)))
        if page is None or not page.lines:
            known = await self.memory.entities.known(user.scope)
            if len(meant := known.named(name, user.person.id)) == 1:
                path = path_of(known.title_of(meant[0]))
                page = pages.get(page_id(path)) or await self.memory.pages.get(user.scope, path) or page
        if page is None:
            note = await self.memory.pages.note(user.scope, name)
            page = note if note.lines else pages_named(name, [*pages.values()]).only
        if page and page not in view.pages:
            page = await self.memory.pages.get(user.scope, page.path)
        return page

    async def candidates(self, user: UserContext, name: str) -> Sequence[Page]:
        """Returns the pages to ask about where `read` finds none."""
        return pages_named(name, await self.all_pages(user)).candidates

    async def all_pages(self, user: UserContext) -> list[Page]:
        pages = (*await self.memory.pages.list(user.scope), *(await self._view(user)).pages)
        return [page for _, page in sorted({page_id(page.path): page for page in pages}.items()) if page.lines]

    async def up_to_date(self, user: UserContext, path: str) -> Page | None:
        """Returns a page to edit. The changes that wait for a dream are stored first."""
        pages = [page for page in (await self._view(user)).pages if page_id(page.path) == page_id(path)]
        await self.memory.dreams.wiki.store_changes(user.scope, pages, "Publish changes before an edit")
        return await self.memory.pages.get(user.scope, path)

    async def notes_named(self, user: UserContext, title: str) -> LookupResult[Page]:
        """Only a note's whole title is an exact match."""
        if (note := await self.memory.pages.note(user.scope, title)).lines:
            return LookupResult([note])
        return LookupResult([], pages_named(title, await self.memory.pages.list(user.scope, "notes")).candidates)

    async def remove_note(self, turn: Turn, path: str) -> Page | Denial | None:
        """Returns the note that went, or None if there is none. Its history stays. Call it in a transaction."""
        page = await self.memory.pages.get(turn.scope, path)
        if page is None or page.kind != "note":
            return None
        thing, shared = await self.page_service.thing(turn, turn.room, page), self.page_service.shared
        remove = OpenPage(path=path, verb="remove", version=None)
        if denial := await shared.check(turn, thing, ProposedChange("remove", remove)):
            return denial
        if turn.room:  # /unlock could no longer find it.
            await shared.set_lock(turn, thing, locked=False)
        before, after = (PageVersions(versions=[(page.path, page.version + step)]) for step in (0, 1))
        await shared.record(turn, ThingChange(thing, "remove", before, after, reverter="page"))
        await self.page_service.write_unchecked(turn.scope, [page.with_lines([])], "Remove a note")
        return page

    async def add_typed_note(self, turn: Turn, title: str, text: str) -> NoteOutcome:
        """Adds to a note from the web page. A form has no message, so one is logged for the lines to be erased with."""
        await log_request(turn, f"/wiki note {title}: {text}")
        return await self.add_to_note(turn, title, text)

    async def _view(self, user: UserContext) -> WikiView:
        return await self.memory.dreams.wiki.view(user.scope, user.zone, await wiki_wording(self.memory, user))

    async def add_to_note(
        self, turn: Turn, title: str, text: str, derived_from: Sequence[str] = (), *, only_here: bool = False
    ) -> NoteOutcome:
        """If only a wider room has a note of this title, the outcome offers to pass the text on, unless `only_here`."""
        title, scope, work = " ".join(title.split()), turn.scope, turn.work
        if not (title and text.strip()):
            return "empty"
        if page_id(f"{title.removesuffix('.md')}.md") == page_id(MEMORY):
            page = next(
                iter(await self.memory.pages.some(scope.with_all_talk, [MEMORY], deleted=True)), Page(path=MEMORY)
            )
        else:
            page = await self.memory.pages.note(scope, title)
        wanted, sources = AddToNote(title=title, text=text), [*derived_from, *turn.derived_from]
        is_new_in_room = turn.room and page.kind == "note" and not (page.lines or only_here)
        wider = await self.other_rooms.titled(turn, title) if is_new_in_room else []
        target, room = (wider[0].page, wider[0].room) if len(wider) == 1 else (page, None)
        words, instead = text.strip(), wanted.model_copy(update={"derived_from": sources})
        proposal = ProposedChange("add_to", wanted, words, is_partial=True, only_here=instead)
        if denial := await self.page_service.check(turn, target, proposal, room):
            return denial
        text = text if "\n" in text.strip() else f"- {text.strip().removeprefix('- ')}"
        added = lines_of(text, sources, shown=work.shown, untrusted=work.read_outside_text)
        page = page.with_lines([*(page.lines or [PageLine(text=f"# {title}", key="#")]), *added])
        if is_too_long(page.text):
            return "full"
        await self.page_service.write(turn, [page], "Add to a note", "add_to", words)
        return page
