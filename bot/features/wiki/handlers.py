"""/wiki and /dream."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from bot.core import Option, PageService, Phrases, Turn, ask_to_choose, listing
from bot.features.wiki.consolidation import ConsolidationService, consolidation_report
from bot.features.wiki.folders import FolderService
from bot.features.wiki.models import OpenPage, UndoConsolidation
from bot.features.wiki.service import WikiService
from bot.infra.i18n import Markup, bullets, escaped, paragraphs
from memory.memory import Memory
from memory.pages import INDEX, Page, difference
from memory.pages.editing import code_lines

WIKI_PHRASES = Phrases(
    (r"(?:show|open)(?: me)? (?:my|our|the) wiki|(?:看看|打开|查看)(?:我们?的)?(?:维基|知识库)", ""),
    (r"(?:show|open)(?: me)? the wiki page (?:for|on|about) (.+)", r"\1"),
    (r"(?:show(?: me)? )?the (history|diff) of the wiki page (?:for |on |about )?(.+)", r"\1 \2"),
    (r"revert the wiki page (?:for |on |about )?(.+)", r"revert \1"),
)
DREAM_PHRASES = Phrases(
    (r"dream(?: now)?|(?:tidy|clean) up (?:your|my|our) memor(?:y|ies)|整理一?下?(?:你的|我的)?记忆", ""),
    (r"(?:update|publish|rebuild|write) (?:the|my|our) wiki|更新(?:维基|知识库)", ""),
    (r"undo (?:the|your|that) (?:last )?dream|撤销(?:上次的?)?整理", "undo"),
)

_SHOWN_LINES = 80
_VERBS = {"历史": "history", "差异": "diff", "恢复": "revert", "笔记": "note", "log": "history"}
_WORDS = re.compile(
    r"(?:(history|log|diff|revert|note|历史|差异|恢复|笔记)(?:\s+|$))?(.*?)(?:\s+v?(\d{1,6}))?", re.DOTALL
)


@dataclass
class WikiHandlers:
    service: WikiService
    consolidation: ConsolidationService
    folders: FolderService
    page_service: PageService
    memory: Memory

    async def dream(self, turn: Turn, words: str) -> None:
        if undo := re.fullmatch(r"(?i)(?:undo|撤销) ?(\d{1,2})?", words):
            recent = dict(enumerate(await self.memory.dreams.recent(turn.scope), 1))
            chosen = recent.get(int(undo[1])) if undo[1] else None
            await self.consolidation.undo(turn, UndoConsolidation(id=chosen.id if chosen else undo[1]))
        elif words.lower() in ("report", "last", "报告"):
            turn.say(consolidation_report(turn, await self.memory.dreams.latest(turn.scope)))
        elif words.lower() in ("history", "历史"):
            lines = [
                turn.t(f"wiki.past_{dream.state}", time=turn.moment(dream.at), pages=dream.counts.get("pages", 0))
                for dream in await self.memory.dreams.recent(turn.scope)
            ]
            turn.say(paragraphs(bullets(lines, numbered=True), turn.t("wiki.undo_how")))
        else:
            await self.consolidation.start(turn, asked=True)

    async def wiki(self, turn: Turn, words: str) -> None:
        await self.folders.mirror.sync(turn.scope.space)
        await turn.work.commit_and_finish(lambda: self._answer(turn, words))

    async def _answer(self, turn: Turn, words: str) -> None:
        said = _WORDS.fullmatch(words)
        assert said
        verb, version = _VERBS.get(said[1], said[1]), int(said[3]) if said[3] else None
        if not words:
            return await self._index(turn)
        if verb == "note":
            title, *text = re.split(r"[:：]", words.removeprefix(said[1]), maxsplit=1)
            await turn.log("command", f"/wiki {words}")
            return turn.say(await self.service.add_to_note(turn, title, "".join(text).lstrip(" ")))
        if verb == "history" and not said[2]:
            return await self.page_service.show_history(turn, None)
        if not verb:
            return await self._read(turn, words)
        found = await self.memory.pages.look_up(turn.scope, said[2], deleted=True)
        pages = [page for page in found.candidates if verb != "revert" or page.kind not in ("persona", "skill")]
        if not pages:
            return turn.not_found(turn.t("wiki.no_such"))
        if found.exact and len(pages) == 1:
            return await self.open(turn, OpenPage(path=pages[0].path, verb=verb, version=version))
        written = {page.path: page for page in await self.memory.pages.some(turn.scope, [one.path for one in pages])}
        return _ask_which(turn, [written.get(page.path, page) for page in pages], verb, version)

    async def open(self, turn: Turn, wanted: OpenPage) -> None:
        if wanted.verb is None:
            return await self._read(turn, wanted.path)
        if wanted.verb == "history":
            return await self.page_service.show_history(turn, wanted.path)
        if wanted.verb == "revert":
            return await self.page_service.revert(turn, wanted.path, wanted.version)
        return await self._diff(turn, Page(path=wanted.path), wanted.version)

    async def _read(self, turn: Turn, name: str) -> None:
        page, warning = await self.service.read(turn, name)
        if page:
            return turn.say(paragraphs(_shown(turn, page), warning), quotes=page.sources)
        if pages := await self.service.candidates(turn, name):
            return _ask_which(turn, pages, None, None)
        return turn.not_found(paragraphs(turn.t("wiki.no_such"), warning))

    async def _index(self, turn: Turn) -> None:
        (index, _), notes = await self.service.read(turn, INDEX), await self.memory.pages.list(turn.scope, "notes")
        index = index if index and index.path == INDEX else None
        if index is None and not notes:
            return turn.say(turn.t("wiki.empty"))
        listed = turn.t("wiki.notes_list", titles=", ".join(note.title for note in notes)) if notes else None
        folder = turn.t("wiki.folder", path=self.folders.mirror.folder(turn.scope.space)) if turn.is_owner else None
        return turn.say(paragraphs(_shown(turn, index) if index else None, listed, turn.t("wiki.how"), folder))

    async def _diff(self, turn: Turn, page: Page, version: int | None) -> None:
        history = await self.memory.pages.history(turn.scope, page.path, 2, up_to=version)
        if not history:
            return turn.say(turn.t("wiki.no_version"))
        lines = difference(history[1] if len(history) > 1 else None, history[0])
        worded = [
            turn.t("wiki.added" if line[0] == "+" else "wiki.removed", text=line[1:].removeprefix("- "))
            for line in lines
        ]
        heading = turn.t("wiki.diff", title=page.title, version=history[0].version)
        return turn.say(paragraphs(heading, listing(turn, worded, _SHOWN_LINES)))


def _ask_which(turn: Turn, pages: Sequence[Page], verb: str | None, version: int | None) -> None:
    options = [
        Option(page.path.removesuffix(".md"), OpenPage(path=page.path, verb=verb, version=version), page.sources)
        for page in pages
    ]
    ask_to_choose(turn, options)


def _shown(turn: Turn, page: Page) -> Markup:
    """Only Kith's own marks are kept as marks: the rest is other people's text."""

    def line(text: str) -> str:
        text = re.sub(r"\[\[(?:[^\]|]*\|)?([^\]]*)\]\]", r"\1", re.sub(r" \*(\(.*\))\*$", r" \1", text))
        if text.startswith("#"):
            return f"\n**{escaped(text.lstrip('# '))}**\n"
        return f"- {escaped(text[2:])}" if text.startswith("- ") else escaped(text)

    def code(texts: list[str]) -> str:
        fenced = re.fullmatch(r"\s*(?:```|~~~)[^\n]*\n(.*?)(?:\n\s*(?:```+|~~~+)\s*)?", "\n".join(texts), re.DOTALL)
        body = fenced[1] if fenced else "\n".join(texts)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
        return f"{fence}\n{body}\n{fence}"

    lines, left, shown = page.lines[:_SHOWN_LINES], len(page.lines) - _SHOWN_LINES, list[str]()
    in_code = code_lines([one.text for one in lines])
    for is_code, run in groupby(enumerate(lines), lambda placed: placed[0] in in_code):
        some = [one for _, one in run]
        shown += [code([one.text for one in some])] if is_code else [line(o.text) for o in some if o.text or o.own]
    return paragraphs(Markup("\n".join(shown).strip()), turn.t("wiki.more_lines", count=left) if left > 0 else None)
