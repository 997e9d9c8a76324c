"""/wiki and /dream."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from urllib.parse import unquote

from bot.core import Phrases, Reply, Turn, log_message, say, say_not_found
from bot.core.choosing import Option, which_one
from bot.core.services.pages import PageService
from bot.features.wiki.consolidation import ConsolidationService, consolidation_report
from bot.features.wiki.folders import FolderService
from bot.features.wiki.models import OpenPage, UndoConsolidation
from bot.features.wiki.reverting import RevertService, worded_difference
from bot.features.wiki.service import WikiService
from bot.infra.i18n import Markup, bullets, escaped, paragraphs
from memory.memory import Memory
from memory.pages import INDEX, Page
from memory.pages.editing import code_lines
from memory.text.lookup import is_name_among
from memory.text.titles import split_title, split_version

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
_WORDS = re.compile(r"(?:(history|log|diff|revert|note|历史|差异|恢复|笔记)(?:\s+|$))?(.*)", re.DOTALL)


@dataclass
class WikiHandlers:
    service: WikiService
    consolidation: ConsolidationService
    folders: FolderService
    page_service: PageService
    reverts: RevertService
    memory: Memory

    async def dream(self, turn: Turn, words: str) -> None:
        if undo := re.fullmatch(r"(?i)(?:undo|撤销) ?(\d{1,6})?", words):
            chosen = await self.memory.dreams.numbered(turn.scope, int(undo[1])) if undo[1] else None
            await self.consolidation.undo(turn, UndoConsolidation(id=chosen.id if chosen else undo[1]))
        elif words.lower() in ("report", "last", "报告"):
            say(turn, consolidation_report(turn, await self.memory.dreams.latest(turn.scope)))
        elif words.lower() in ("history", "历史"):
            lines = [
                turn.t(f"wiki.past_{dream.state}", time=turn.moment(dream.at), pages=dream.counts.get("pages", 0))
                for dream in await self.memory.dreams.number(turn.scope)
            ]
            say(turn, paragraphs(bullets(lines, numbered=True), turn.t("wiki.undo_how")))
        else:
            await self.consolidation.start(turn, asked=True)

    async def wiki(self, turn: Turn, words: str) -> None:
        await self.folders.mirror.sync(turn.scope.space)
        await turn.work.commit_and_finish(lambda: self._answer(turn, words))

    async def _answer(self, turn: Turn, words: str) -> None:
        said = _WORDS.fullmatch(words)
        assert said
        verb = _VERBS.get(said[1], said[1])
        if not words:
            return await self._index(turn)
        if verb == "note":
            await log_message(turn, "command", f"/wiki {words}")
            return say(turn, await self.service.add_to_note(turn, *split_title(said[2])))
        if verb == "history" and not said[2]:
            return await self.page_service.show_history(turn, None)
        if not verb:
            return await self._read(turn, words)
        wanted, is_sure = await self._meant(turn, verb, said[2])
        if not wanted:
            return say_not_found(turn, turn.t("wiki.no_such"))
        if is_sure and len(wanted) == 1:
            return await self.open(turn, wanted[0])
        return _ask_which(turn, wanted, await self.memory.pages.some(turn.scope, [one.path for one in wanted]))

    async def _meant(self, turn: Turn, verb: str, words: str) -> tuple[list[OpenPage], bool]:
        """What the words may mean, and whether they fit exactly. A last number may be a version or part of a title."""

        async def named(title: str, version: int | None) -> tuple[list[OpenPage], bool, bool]:
            found = await self.memory.pages.look_up(turn.scope, title, deleted=True)
            pages = [page for page in found.candidates if verb != "revert" or page.kind not in ("persona", "skill")]
            is_whole = any(is_name_among(title, [one.title, one.path, one.path.removesuffix(".md")]) for one in pages)
            return [OpenPage(path=page.path, verb=verb, version=version) for page in pages], bool(found.exact), is_whole

        as_title, is_exact, is_whole = await named(words, None)
        title, version = split_version(words)
        if is_whole or version is None:
            return as_title, is_exact
        as_version, _, is_whole = await named(title, None if verb == "history" else version)
        if is_exact and as_title:
            return [*as_title, *(as_version if is_whole else ())], not is_whole
        return as_version or as_title, is_whole

    async def open(self, turn: Turn, wanted: OpenPage) -> None:
        if wanted.verb is None:
            return await self._read(turn, wanted.path)
        if wanted.verb == "history":
            return await self.page_service.show_history(turn, wanted.path)
        if wanted.verb == "revert":
            return await self.reverts.revert(turn, wanted.path, wanted.version)
        return await self._diff(turn, Page(path=wanted.path), wanted.version)

    async def _read(self, turn: Turn, name: str) -> None:
        page, warning = await self.service.read(turn, name)
        if page:
            return say(turn, Reply(paragraphs(_shown(turn, page), warning), page.sources))
        if pages := await self.service.candidates(turn, name):
            return _ask_which(turn, [OpenPage(path=one.path, verb=None, version=None) for one in pages], pages)
        return say_not_found(turn, paragraphs(turn.t("wiki.no_such"), warning))

    async def _index(self, turn: Turn) -> None:
        (index, _), notes = await self.service.read(turn, INDEX), await self.memory.pages.list(turn.scope, "notes")
        index = index if index and index.path == INDEX else None
        if index is None and not notes:
            return say(turn, turn.t("wiki.empty"))
        listed = turn.t("wiki.notes_list", titles=", ".join(note.title for note in notes)) if notes else None
        folder = turn.t("wiki.folder", path=self.folders.mirror.folder(turn.scope.space)) if turn.is_owner else None
        return say(turn, paragraphs(_shown(turn, index) if index else None, listed, turn.t("wiki.how"), folder))

    async def _diff(self, turn: Turn, page: Page, version: int | None) -> None:
        history = await self.memory.pages.history(turn.scope, page.path, 2, up_to=version)
        if not history:
            return say(turn, turn.t("wiki.no_version"))
        heading = turn.t("wiki.diff", title=page.title, version=history[0].version)
        return say(turn, paragraphs(heading, worded_difference(turn, next(iter(history[1:]), None), history[0])))


def _ask_which(turn: Turn, choices: Sequence[OpenPage], pages: Sequence[Page]) -> None:
    def label(choice: OpenPage) -> str:
        title = unquote(choice.path.removesuffix(".md"))
        return f"{title} (v{choice.version})" if choice.version else title

    sources = {page.path: page.sources for page in pages}
    say(turn, which_one(turn, [Option(label(choice), choice, sources.get(choice.path, [])) for choice in choices]))


def _shown(turn: Turn, page: Page) -> Markup:
    """Only Kith's own marks are kept as marks: the rest is other people's text."""

    def line(text: str) -> str:
        text = re.sub(r"\[\[(?:[^\]|]*\|)?([^\]]*)\]\]", r"\1", re.sub(r" \*(\(.*\))\*$", r" \1", text))
        if re.match("#+ ", text):
            return f"\n**{escaped(text.lstrip('#').strip())}**\n"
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
