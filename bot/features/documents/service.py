"""Taking in a file or a link."""

import re
from collections.abc import Awaitable, Callable
from functools import partial

from adapters.channel import TooLarge
from adapters.events import Attachment, Command, DeliveryError, Message
from bot.core.container import Core
from bot.core.phrases import shortcut_for
from bot.core.plugin import ChatCommand, Feature
from bot.core.tools import SHOWN, Call, Fault, Input, Permission, ToolFailed, tool
from bot.core.turn import Turn, errand
from bot.features.documents.formats import Unreadable
from bot.features.documents.outlines import file_document, file_soon
from bot.features.documents.parsing import Parsed, Parser, refusal
from bot.infra.http import FetchFailed, HttpResponse, fetch
from bot.infra.i18n import paragraphs, shortened
from bot.infra.models import Tier
from memory import Entry, NotFound
from memory import Message as Logged
from memory.documents import Saved
from memory.text.speech import seeks_knowledge

ADDRESS = r"(?:https?|webcal)://[^\s<>]+"
_ONLY_SAVE = re.compile(
    r"(?:please |请|帮我)*(?:save|keep|index|保存|存一?下)?(?: (?:this|it|these)(?: files?)?)?\W*", re.I
)
_PRESENTS = re.compile(
    r"(?!.*(?:remind|remember|提醒|记住|[?？]))(?:here|this is|fyi|see|for your|这是|大家看|请?看)", re.I
)


class SaveLink(Input):
    """Save a web page or an online file (PDF, Word, Excel…) to the documents here, to answer from later."""

    url: str


def address_in(words: str) -> str | None:
    if found := re.search(ADDRESS, words):
        return found[0].rstrip(".,;。，")
    return f"https://{words}" if re.fullmatch(r"www\.\S+|[\w-]+(?:\.[\w-]+)+/\S*", words) else None


class Saving:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.parser = Parser()
        self.as_new_version: Callable[[Turn, str, Parsed], Awaitable[bool]] | None = None
        """May take an uploaded file as the next version of one that is watched."""

    def feature(self) -> Feature:
        tools = [tool("save_link", SaveLink, self._save_tool, Permission.CHANGE, address="url", seconds=180)]
        return Feature(
            commands={"save": ChatCommand(self._command, personal=False, atomic=False)},
            jobs={"document.file": errand(self._core, file_document, atomic=False)},
            shortcut=shortcut_for(
                "save",
                (
                    rf"(?:save|index|bookmark|保存|收藏)"
                    rf"(?: this| the|一下|这个)?(?: page| link|网页|链接)?[:： ]*({ADDRESS})",
                    r"\1",
                ),
            ),
            intake=self._intake,
            tools=lambda _: tools,
        )

    async def link(self, turn: Turn, url: str) -> tuple[Saved, HttpResponse]:
        """Raises `FetchFailed` or `Unreadable`."""
        page = await fetch(url, self._core.settings)
        parsed = await self.parser.page(turn, page)
        return await self.keep(turn, parsed.title, parsed, url), page

    async def keep(self, turn: Turn, title: str, parsed: Parsed, origin: str = "") -> Saved:
        source = await self.source(turn, origin or title)
        try:
            saved = await self._core.memory.documents.save(
                turn.scope, title, parsed.parts, origin=origin, source=source
            )
        except ValueError:
            raise Unreadable("empty") from None
        except NotFound:
            raise Unreadable("erased") from None
        await file_soon(turn, saved)
        return saved

    async def source(self, turn: Turn, name: str) -> Entry:
        """An entry of the document's own, so that forgetting something else in the same message spares it."""
        event = turn.event if isinstance(turn.event, Message | Command) else None
        id = event.message_id if event else turn.run.job.key
        said = Logged(conversation=turn.conversation, message_id=id, text=f"/save {name}", role="command")
        return (await self._core.memory.log.observe(turn.scope, said))[0]

    async def attached(self, turn: Turn) -> list[Saved]:
        """Save each attached file, and say how that went."""
        return [saved for file in turn.attachments if file.kind == "file" and (saved := await self._take(turn, file))]

    def confirm(self, turn: Turn, saved: Saved) -> str:
        topic = " › ".join(saved.outline.topic) or turn.t("documents.unfiled")
        heading = turn.t("documents.saved", title=saved.title, topic=topic)
        turn.say(paragraphs(heading, shortened(saved.outline.summary, 300)))
        # The talk gets none of the document's words: they would reach later prompts as Kith's own.
        turn.record("assistant", turn.t("documents.noted", title=saved.title), [saved.id])
        return heading

    async def _intake(self, turn: Turn) -> None:
        if all(file.kind != "file" for file in turn.attachments):
            return
        saved = await self.attached(turn)
        if _ONLY_SAVE.fullmatch(turn.text.strip()) or (not saved and seeks_knowledge(turn.text)):
            await turn.finish()
        elif saved and self._core.models.tier is Tier.NONE and _PRESENTS.match(turn.text):
            await turn.finish(turn.log)  # "I can't chat" would be no answer to it
        elif self._core.models.tier is Tier.FULL and saved:
            await turn.step(turn.flush)

    async def _command(self, turn: Turn, words: str) -> None:
        if any(file.kind == "file" for file in turn.attachments):
            await self.attached(turn)
        elif url := address_in(words):
            await self.explaining(turn, url, partial(self._save_link, turn, url))
        elif words.startswith(("/", "~")) or words[1:3] == ":\\":
            await turn.command("watch", words)
        else:
            turn.say(turn.t("documents.how"))

    async def explaining(self, turn: Turn, name: str, work: Callable[[], Awaitable[object]]) -> None:
        try:
            await work()
        except FetchFailed as failure:
            turn.say(turn.t("documents.refused", name=name, cause=str(failure)))
        except Unreadable as error:
            turn.say(refusal(turn, name, error.cause))

    async def _save_link(self, turn: Turn, url: str) -> str:
        return self.confirm(turn, (await self.link(turn, url))[0])

    async def _save_tool(self, call: Call, given: SaveLink) -> str:
        call.taint()  # the title is the page's own text
        try:
            return SHOWN + await self._save_link(call.turn, given.url)
        except FetchFailed as failure:
            raise ToolFailed(Fault.UNAVAILABLE, str(failure)) from None
        except Unreadable as error:
            raise ToolFailed(Fault.UNAVAILABLE, refusal(call.turn, given.url, error.cause)) from None

    async def _take(self, turn: Turn, file: Attachment) -> Saved | None:
        try:
            content = await self._core.channels[turn.to.platform].download(
                file, self._core.settings.max_attachment_bytes
            )
            parsed = await self.parser.file(turn, file.name, content)
            if self.as_new_version and await self.as_new_version(turn, file.name, parsed):
                return None
            saved = await self.keep(turn, file.name, parsed)
        except (TooLarge, DeliveryError, Unreadable) as error:
            failed = "too_large" if isinstance(error, TooLarge) else "not_fetched"
            turn.say(refusal(turn, file.name, error.cause if isinstance(error, Unreadable) else failed))
            return None
        self.confirm(turn, saved)
        return saved
