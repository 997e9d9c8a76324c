"""/wiki: reading pages, their history, and writing notes."""

import re

from pydantic import Field

from bot.core.container import Core
from bot.core.phrases import shortcut_for
from bot.core.plugin import ChatCommand, Feature
from bot.core.tools import SHOWN, Call, Input, Permission, in_parts, tool
from bot.core.turn import Turn
from bot.features.wiki.folders import Folders, mirror_soon, write
from bot.infra.i18n import Markup, bullets, escaped, paragraphs
from memory import NotFound
from memory.pages import INDEX, MEMORY, Page, PageLine, difference, lines_of
from memory.pages.types import file_name, page_id

_SHOWN_LINES = 80
_SHOWN_VERSIONS = 15
_MOST_NOTE_LINES = 300
_VERBS = {"历史": "history", "差异": "diff", "恢复": "revert", "笔记": "note", "log": "history"}
_WORDS = re.compile(
    r"(?:(history|log|diff|revert|note|历史|差异|恢复|笔记)(?:\s+|$))?(.*?)(?:\s+v?(\d{1,6}))?", re.DOTALL
)


class ReadWiki(Input):
    """Read a page of the wiki, or a topic note. With no title, list them."""

    title: str = ""
    part: int = Field(default=1, ge=1)


class WriteNote(Input):
    """Add text to a topic note or how-to in the wiki. The title MEMORY is the note that you are always shown."""

    title: str
    text: str


def shown(turn: Turn, page: Page) -> Markup:
    """Only Kith's own marks are kept as marks: the rest is other people's text."""

    def line(text: str) -> str:
        text = re.sub(r"\[\[(?:[^\]|]*\|)?([^\]]*)\]\]", r"\1", re.sub(r" \*(\(.*\))\*$", r" \1", text))
        if text.startswith("#"):
            return f"\n**{escaped(text.lstrip('# '))}**\n"
        return f"- {escaped(text[2:])}" if text.startswith("- ") else escaped(text)

    left = len(page.lines) - _SHOWN_LINES
    body = Markup("\n".join(line(one.text) for one in page.lines[:_SHOWN_LINES] if one.text).strip())
    return paragraphs(body, turn.t("turn.more", count=left) if left > 0 else None)


async def show_history(turn: Turn, path: str | None) -> None:
    lines = [
        turn.t("wiki.version", title=one.title, version=one.version, day=turn.day(one.at), reason=one.reason)
        for one in await turn.core.memory.pages.history(turn.scope, path, _SHOWN_VERSIONS)
    ]
    turn.say(bullets(lines) or turn.t("wiki.no_history"))


async def revert(turn: Turn, path: str, version: int | None) -> None:
    try:
        revision = await turn.core.memory.pages.revert(turn.scope, path, version)
    except NotFound:
        return turn.say(turn.t("wiki.no_version"))
    await mirror_soon(turn)
    return turn.say(turn.t("wiki.reverted", title=revision.title, version=revision.version))


class Wiki:
    def __init__(self, core: Core, folders: Folders) -> None:
        self._pages = core.memory.pages
        self._mirror = folders.mirror

    def feature(self) -> Feature:
        invited = re.compile(r"\b(?:wiki|notes?|write (?:\w+ )?down)\b|笔记|维基", re.IGNORECASE)
        tools = [
            tool("read_wiki", ReadWiki, self._read_tool, Permission.READ, untrusted=True),
            tool("write_note", WriteNote, self._note_tool, Permission.CHANGE, invited_by=invited),
        ]
        return Feature(
            commands={"wiki": ChatCommand(self._command, personal=False, atomic=False)},
            shortcut=shortcut_for(
                "wiki",
                (r"(?:show|open)(?: me)? (?:my|our|the) wiki|(?:看看|打开|查看)(?:我们?的)?(?:维基|知识库)", ""),
                (r"(?:show|open)(?: me)? the wiki page (?:for|on|about) (.+)", r"\1"),
                (r"(?:show(?: me)? )?the (history|diff) of the wiki page (?:for |on |about )?(.+)", r"\1 \2"),
                (r"revert the wiki page (?:for |on |about )?(.+)", r"revert \1"),
            ),
            tools=lambda _: tools,
        )

    async def _command(self, turn: Turn, words: str) -> None:
        await self._mirror.sync(turn.scope.space)
        await turn.finish(lambda: self._answer(turn, words))

    async def _answer(self, turn: Turn, words: str) -> None:
        said = _WORDS.fullmatch(words)
        assert said
        verb, version = _VERBS.get(said[1], said[1]), int(said[3]) if said[3] else None
        if not words:
            return await self._index(turn)
        if verb == "note":
            title, *text = re.split(r"[:：]", words.removeprefix(said[1]), maxsplit=1)
            await turn.log("command", f"/wiki {words}")
            return turn.say(await self._note(turn, title.strip(), "".join(text), turn.rests_on))
        if verb == "history" and not said[2]:
            return await show_history(turn, None)
        page = await self._pages.named(turn.scope, said[2] if verb else words, deleted=bool(verb))
        if page is None or (page.kind in ("persona", "skill") and verb == "revert"):
            return turn.not_found(turn.t("wiki.no_such"))
        if verb == "history":
            return await show_history(turn, page.path)
        if verb == "revert":
            return await revert(turn, page.path, version)
        return await self._diff(turn, page, version) if verb else turn.say(shown(turn, page))

    async def _index(self, turn: Turn) -> None:
        index, notes = await self._pages.get(turn.scope, INDEX), await self._pages.list(turn.scope, "notes")
        if index is None and not notes:
            return turn.say(turn.t("wiki.empty"))
        listed = turn.t("wiki.notes_list", titles=", ".join(note.title for note in notes)) if notes else None
        folder = turn.t("wiki.folder", path=self._mirror.folder(turn.scope.space)) if turn.is_owner else None
        return turn.say(paragraphs(shown(turn, index) if index else None, listed, turn.t("wiki.how"), folder))

    async def _diff(self, turn: Turn, page: Page, version: int | None) -> None:
        history = [one for one in await self._pages.history(turn.scope, page.path) if one.version <= (version or 1e9)]
        if not history:
            return turn.say(turn.t("wiki.no_version"))
        lines = difference(history[1] if len(history) > 1 else None, history[0])[:_SHOWN_LINES]
        worded = [
            turn.t("wiki.added" if line[0] == "+" else "wiki.removed", text=line[1:].lstrip("- ")) for line in lines
        ]
        return turn.say(paragraphs(turn.t("wiki.diff", title=page.title, version=history[0].version), bullets(worded)))

    async def _note(self, turn: Turn, title: str, text: str, rests_on: list[str]) -> Markup:
        if not (title and text.strip()):
            return turn.t("wiki.how")
        path = (
            MEMORY if page_id(f"{title.removesuffix('.md')}.md") == page_id(MEMORY) else f"notes/{file_name(title)}.md"
        )
        page = await self._pages.get(turn.scope, path) or Page(path=path, lines=(PageLine(text=f"# {title}", key="#"),))
        lines = [*page.lines, *lines_of(text if "\n" in text.strip() else f"- {text.strip()}", rests_on)]
        if len(lines) > _MOST_NOTE_LINES:
            return turn.t("wiki.note_full", limit=_MOST_NOTE_LINES)
        await write(turn, [page.holding(lines)], "Add to a note")
        return turn.t("wiki.noted", title=page.title)

    async def _note_tool(self, call: Call, given: WriteNote) -> str:
        async def change() -> str:
            text = await self._note(call.turn, given.title, given.text, [*call.turn.rests_on, *call.rests_on])
            call.turn.say(text, rests_on=call.rests_on)
            return SHOWN + text

        return await call.once(change)

    async def _read_tool(self, call: Call, given: ReadWiki) -> str:
        scope = call.turn.scope
        pages = [page] if given.title and (page := await self._pages.named(scope, given.title)) else []
        call.rests_on.extend(id for page in pages for id in page.rests_on)
        if pages:
            return in_parts(pages[0].text, given.part)
        return ", ".join(page.title for page in await self._pages.list(scope)) or "There are no pages here yet."
