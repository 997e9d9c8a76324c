"""Saving a file or a link as a document."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from adapters.channel import TooLarge
from adapters.events import Attachment, Command, DeliveryError, Message
from bot.core import EventBus, Scheduler, Turn, UserContext, note_change, say
from bot.core.events import DocumentRead, DocumentSaved, FileParsed
from bot.core.formatting import document_refusal
from bot.core.ports import ParsedDocument, UnreadableDocument
from bot.core.services.data_changes.service import DataChangeService
from bot.core.turn_log import log_own_entry
from bot.features.documents.formats import SUFFIXES
from bot.features.documents.models import IndexDocument, RemoveDocument
from bot.features.documents.parsing import DocumentParser, unreadable
from bot.features.documents.versions import VersionService
from bot.infra.http import HttpResponse, fetch
from bot.infra.i18n import bullets, paragraphs, shortened
from bot.infra.jobs.outbox import Channels
from memory import Entry, Erasure, LogMessage, NotFound
from memory.documents import Saved
from memory.memory import Memory


@dataclass
class DocumentService:
    """Provides the `DocumentIngest` port."""

    parser: DocumentParser
    versions: VersionService
    memory: Memory
    channels: Channels
    scheduler: Scheduler
    events: EventBus
    data_changes: DataChangeService

    def can_read(self, file: Path) -> bool:
        return file.suffix.lower() in SUFFIXES

    async def parse_file(self, user: UserContext, file: Path) -> ParsedDocument:
        try:
            if (await asyncio.to_thread(file.stat)).st_size > user.settings.max_attachment_bytes:
                raise unreadable(user, "too_large")
            content = await asyncio.to_thread(file.read_bytes)
        except OSError:
            raise unreadable(user, "not_fetched") from None
        return await self.parser.file(user, file.name, content)

    async def parse_page(self, user: UserContext, page: HttpResponse) -> ParsedDocument:
        return await self.parser.page(user, page)

    async def save_link(self, turn: Turn, url: str) -> tuple[Saved, HttpResponse]:
        page = await fetch(url, turn.settings)
        parsed = await self.parser.page(turn, page)
        return await self._save(turn, parsed.title, parsed, url), page

    async def save_attachments(self, turn: Turn) -> list[Saved]:
        files = [file for file in turn.attachments if file.kind == "file"]
        return [saved for file in files if (saved := await self._save_attachment(turn, file))]

    async def log_source(self, turn: Turn, name: str) -> Entry:
        id = turn.event.message_id if isinstance(turn.event, Message | Command) else turn.work.id
        said = LogMessage(conversation=turn.conversation, message_id=id, text=f"/save {name}", role="command")
        return await turn.work.log_now(turn.scope, said)

    async def index_soon(self, turn: Turn, saved: Saved) -> None:
        await self.scheduler.schedule(turn.address, f"file:{saved.id}", IndexDocument(id=saved.id), turn.now)
        if turn.attachments:  # a command or a tool is noted as such
            note_change(turn)
        await self.events.publish(DocumentSaved(turn))

    async def remove(self, turn: Turn, document: RemoveDocument) -> None:
        """With all of its versions that this person sent."""
        ids = [document.id]
        with suppress(NotFound):
            ids = [saved.id for saved in await self.memory.documents.versions(turn.scope, document.id)]
        say(turn, turn.t("documents.removed"))
        await self.data_changes.forget(turn, Erasure(documents=tuple(ids)))

    def confirm(self, turn: Turn, saved: Saved) -> str:
        topic = " › ".join(saved.outline.topic) or turn.t("documents.unfiled")
        heading = turn.t("documents.saved", title=saved.title, topic=topic)
        say(turn.unlogged, paragraphs(heading, shortened(saved.outline.summary, 300)))
        # The log gets none of the document's words, since they would reach later prompts as Kith's own.
        log_own_entry(turn, "assistant", turn.t("documents.noted", title=saved.title), [saved.id])
        return heading

    async def _save_attachment(self, turn: Turn, file: Attachment) -> Saved | None:
        try:
            parsed = await self.parser.file(turn, file.name, await self._download(turn, file))
            if await self.events.publish(FileParsed(turn, file.name, parsed)):
                return None
            saved = await self._save(turn, file.name, parsed)
        except UnreadableDocument as error:
            say(turn, document_refusal(turn, file.name, error))
            return None
        if not await self.versions.take_as_version(turn, saved):
            self.confirm(turn, saved)
        return await self.memory.documents.get(turn.scope, saved.id)

    async def _download(self, turn: Turn, file: Attachment) -> bytes:
        try:
            return await self.channels[turn.to.platform].download(file, turn.settings.max_attachment_bytes)
        except (TooLarge, DeliveryError) as error:
            raise unreadable(turn, "too_large" if isinstance(error, TooLarge) else "not_fetched") from None

    async def _save(self, turn: Turn, title: str, parsed: ParsedDocument, origin: str = "") -> Saved:
        source = await self.log_source(turn, origin or title)
        try:
            saved = await self.memory.documents.save(turn.scope, title, parsed.parts, origin=origin, source=source)
        except (ValueError, NotFound) as error:
            raise unreadable(turn, "erased" if isinstance(error, NotFound) else "empty") from None
        await self.events.publish(DocumentRead(turn, saved, parsed.parts))
        await self.index_soon(turn, saved)
        if parsed.left_out:
            say(turn.unlogged, paragraphs(turn.t("documents.left_out", title=title), bullets(list(parsed.left_out))))
        return saved
