"""/wiki, its buttons, and the report on an edit in a folder."""

import re
from dataclasses import dataclass

from bot.core import Phrases, Reply, Turn, log_message, say, say_not_found
from bot.core.formatting import LISTED_VERSIONS, page_history
from bot.core.services.people.membership import MembershipService
from bot.features.wiki import formatting
from bot.features.wiki.folders import FolderService
from bot.features.wiki.models import AddToNote, OpenPage, ReportEdit, RoomNote
from bot.features.wiki.prose import ProseService
from bot.features.wiki.reverting import RevertService
from bot.features.wiki.room_notes import RoomNotes
from bot.features.wiki.service import WikiService
from bot.infra.i18n import Markup, paragraphs
from memory.memory import Memory
from memory.pages import INDEX, Page
from memory.text.lookup import is_name_among
from memory.text.titles import split_title, split_version

WIKI_PHRASES = Phrases(
    (r"(?:show|open)(?: me)? (?:my|our|the) wiki|(?:看看|打开|查看)(?:我们?的)?(?:维基|知识库)", ""),
    (r"(?:show|open)(?: me)? the wiki page (?:for|on|about) (.+)", r"\1"),
    (r"(?:show(?: me)? )?the (history|diff) of the wiki page (?:for |on |about )?(.+)", r"\1 \2"),
    (r"revert the wiki page (?:for |on |about )?(.+)", r"revert \1"),
)

_VERBS = {
    "历史": "history",
    "差异": "diff",
    "恢复": "revert",
    "笔记": "note",
    "log": "history",
    "删除": "remove",
    "delete": "remove",
}
_WORDS = re.compile(
    r"(?:(history|log|diff|revert|remove|delete|note|删除|历史|差异|恢复|笔记)(?:\s+|$))?(.*)", re.DOTALL
)


@dataclass
class WikiHandlers:
    service: WikiService
    prose: ProseService
    folders: FolderService
    reverts: RevertService
    other_rooms: RoomNotes
    membership: MembershipService
    memory: Memory

    async def wiki(self, turn: Turn, words: str) -> None:
        await self.folders.mirror.sync(turn.scope.space)
        if (match := _WORDS.fullmatch(words)) and words and not match[1]:
            await self.prose.write(turn, words)
        await turn.work.commit_and_finish(lambda: self._answer(turn, words))

    async def press(self, turn: Turn, wanted: OpenPage) -> None:
        if wanted.verb is None and not wanted.room:
            await self.prose.write(turn, wanted.path)
        await turn.work.commit_and_finish(lambda: self.open(turn, wanted))

    async def _answer(self, turn: Turn, words: str) -> None:
        match = _WORDS.fullmatch(words)
        assert match
        verb = _VERBS.get(match[1], match[1])
        if not words:
            return await self._index(turn)
        if verb == "note":
            await log_message(turn, "command", f"/wiki {words}")
            return say(turn, formatting.note_added(turn, await self.service.add_to_note(turn, *split_title(match[2]))))
        if verb == "history" and not match[2]:
            return await self._history(turn, None)
        if not verb or (verb == "remove" and (await self.memory.pages.note(turn.scope, words)).lines):
            return await self._read(turn, words)  # A note may be called "Remove stains".
        if verb == "remove":
            return await self._remove(turn, match[2])
        wanted, is_sure = await self._find(turn, verb, match[2])
        if not wanted:
            return say_not_found(turn, turn.t("wiki.no_such"))
        if is_sure and len(wanted) == 1:
            return await self.open(turn, wanted[0])
        pages = await self.memory.pages.some(turn.scope, [candidate.path for candidate in wanted])
        return say(turn, formatting.which_page(turn, wanted, pages))

    async def _remove(self, turn: Turn, title: str) -> None:
        found = await self.service.notes_named(turn, title)
        wanted = [OpenPage(path=page.path, verb="remove", version=None) for page in found.candidates]
        if found.only:
            return await self.open(turn, wanted[0])
        return say(
            turn, formatting.which_page(turn, wanted, found.candidates) if wanted else turn.t("wiki.no_such_note")
        )

    async def _find(self, turn: Turn, verb: str, words: str) -> tuple[list[OpenPage], bool]:
        """Returns what the words may mean, and whether they fit exactly. A last number may be a version."""

        async def pages_titled(title: str, version: int | None) -> tuple[list[OpenPage], bool, bool]:
            found = await self.memory.pages.look_up(turn.scope, title, deleted=True)
            pages = [page for page in found.candidates if verb != "revert" or page.kind not in ("persona", "skill")]
            is_whole = any(
                is_name_among(title, [page.title, page.path, page.path.removesuffix(".md")]) for page in pages
            )
            return [OpenPage(path=page.path, verb=verb, version=version) for page in pages], bool(found.exact), is_whole

        as_title, is_exact, is_whole = await pages_titled(words, None)
        title, version = split_version(words)
        if is_whole or version is None:
            return as_title, is_exact
        as_version, _, is_whole = await pages_titled(title, None if verb == "history" else version)
        if is_exact and as_title:
            return [*as_title, *(as_version if is_whole else ())], not is_whole
        return as_version or as_title, is_whole

    async def open(self, turn: Turn, wanted: OpenPage) -> None:
        if wanted.room:
            notes = await self.other_rooms.all(turn)
            note = next((one for one in notes if (one.room.id, one.page.path) == (wanted.room, wanted.path)), None)
            say(turn, await self._room_note(turn, note) if note else turn.t("wiki.no_such"))
        elif wanted.verb is None:
            await self._read(turn, wanted.path)
        elif wanted.verb == "history":
            await self._history(turn, wanted.path)
        elif wanted.verb == "remove":
            say(turn, formatting.note_removed(turn, await self.service.remove_note(turn, wanted.path)))
        elif wanted.verb == "revert":
            say(turn, formatting.reverted(turn, await self.reverts.revert(turn, wanted.path, wanted.version)))
        else:
            history = await self.memory.pages.history(turn.scope, wanted.path, 2, up_to=wanted.version)
            say(turn, formatting.latest_change(turn, wanted.path, history))

    async def add_to_note(self, turn: Turn, wanted: AddToNote) -> None:
        added = await self.service.add_to_note(turn, wanted.title, wanted.text, wanted.derived_from, only_here=True)
        say(turn, formatting.note_added(turn, added))

    async def _history(self, turn: Turn, path: str | None) -> None:
        history = await self.memory.pages.history(turn.scope, path, LISTED_VERSIONS + 1)
        say(turn, page_history(turn, history, await self.service.page_service.authors(turn, history)))

    async def report_edit(self, turn: Turn, edit: ReportEdit) -> None:
        if edit.outcome == "clash" and (page := await self.memory.pages.get(turn.scope, edit.path)):
            say(turn, Reply(turn.t("wiki.file_clash", path=edit.path), page.sources))
        elif edit.outcome == "too_long":
            say(turn, turn.t("wiki.file_refused", path=edit.path, reason=formatting.too_long(turn)))

    async def _read(self, turn: Turn, name: str) -> None:
        page, unread = await self.service.read(turn, name)
        warning = formatting.behind(turn, unread)
        if page:
            say(turn, Reply(paragraphs(await self._text(turn, page), warning), page.sources))
        elif (elsewhere := await self.other_rooms.look_up(turn, name)).only:
            say(turn, await self._room_note(turn, elsewhere.exact[0]))
        elif pages := await self.service.candidates(turn, name):
            choices = [OpenPage(path=candidate.path, verb=None, version=None) for candidate in pages]
            say(turn, formatting.which_page(turn, choices, pages))
        elif elsewhere.candidates:
            notes = [await self.other_rooms.read(turn, note) for note in elsewhere.candidates]
            say(turn, formatting.which_room_note(turn, notes))
        else:
            say_not_found(turn, paragraphs(turn.t("wiki.no_such"), warning, formatting.hidden(turn)))

    async def _text(self, turn: Turn, page: Page) -> Markup:
        return formatting.page_text(turn, page, await self.other_rooms.claimants(turn, turn.room, page))

    async def _room_note(self, turn: Turn, listed: RoomNote) -> Reply:
        note = await self.other_rooms.read(turn, listed)
        return formatting.room_note(turn, note, await self.other_rooms.claimants(turn, note.room, note.page))

    async def _index(self, turn: Turn) -> None:
        (index, _), notes = await self.service.read(turn, INDEX), await self.memory.pages.list(turn.scope, "notes")
        index = index if index and index.path == INDEX else None
        elsewhere = formatting.room_notes(turn, await self.other_rooms.all(turn))
        hidden = formatting.hidden(turn)
        in_rooms = None if turn.room else formatting.wikis_of(turn, await self.membership.rooms_here(turn))
        if not (index or notes or elsewhere):
            return say(turn, paragraphs(hidden or turn.t("wiki.empty"), in_rooms))
        listed = turn.t("wiki.notes_list", titles=", ".join(note.title for note in notes)) if notes else None
        folder = turn.t("wiki.folder", path=self.folders.mirror.folder(turn.scope.space)) if turn.is_owner else None
        return say(
            turn,
            paragraphs(
                await self._text(turn, index) if index else hidden,
                listed,
                elsewhere,
                in_rooms,
                turn.t("wiki.how"),
                folder,
            ),
        )
