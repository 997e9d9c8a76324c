"""Saves files and links as documents, and moves and erases them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.channel import TooLarge
from adapters.events import Attachment, Command, DeliveryError, Message
from bot.core import EventBus, PersonRepository, Scheduler, Turn, UserContext
from bot.core.events import DocumentRead, DocumentSaved, FileParsed
from bot.core.identity.repository import RoomRepository
from bot.core.ports import ParsedDocument, StoredDocument, UnreadableDocument
from bot.core.services.data_changes.models import ForgetSome
from bot.core.services.data_changes.service import DataChangeService
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.documents import document_thing
from bot.core.services.shared.models import IRREVERSIBLE, Denial, ProposedChange, ThingChange
from bot.core.services.shared.service import SharedThingService
from bot.features.documents.formats import SUFFIXES
from bot.features.documents.models import BrowseDocument, IndexDocument, RemoveDocument
from bot.features.documents.parsing import DocumentParser
from bot.infra.http import HttpResponse, fetch
from bot.infra.jobs.outbox import Channels
from memory import Entry, Erasure, LogMessage, NotFound, Scope
from memory.documents import Saved
from memory.memory import Memory

_TOPIC_LEVELS = 3
_TOPIC_CHARACTERS = 40


@dataclass
class DocumentService:
    """Provides the `DocumentIngest` port."""

    parser: DocumentParser
    memory: Memory
    channels: Channels
    scheduler: Scheduler
    events: EventBus
    data_changes: DataChangeService
    shared: SharedThingService
    membership: MembershipService
    visibility: VisibilityService
    people: PersonRepository
    rooms: RoomRepository

    def can_read(self, file: Path) -> bool:
        return file.suffix.lower() in SUFFIXES

    async def parse_file(self, user: UserContext, file: Path) -> ParsedDocument:
        try:
            if (await asyncio.to_thread(file.stat)).st_size > user.settings.max_attachment_bytes:
                raise UnreadableDocument("too_large")
            content = await asyncio.to_thread(file.read_bytes)
        except OSError:
            raise UnreadableDocument("not_fetched") from None
        return await self.parser.file(user, file.name, content)

    async def parse_page(self, user: UserContext, page: HttpResponse) -> ParsedDocument:
        return await self.parser.page(user, page)

    async def save_link(self, turn: Turn, url: str) -> tuple[StoredDocument, HttpResponse]:
        page = await fetch(url, turn.settings)
        parsed = await self.parser.page(turn, page)
        return await self._save(turn, parsed.title, parsed, url), page

    async def parse_attachment(self, turn: Turn, file: Attachment) -> ParsedDocument:
        try:
            content = await self.channels[turn.to.platform].download(file, turn.settings.max_attachment_bytes)
        except (TooLarge, DeliveryError) as error:
            raise UnreadableDocument("too_large" if isinstance(error, TooLarge) else "not_fetched") from None
        return await self.parser.file(turn, file.name, content)

    async def save_upload(self, turn: Turn, file: Attachment) -> StoredDocument | None:
        """Returns None if a watch has taken the file as the next version of its document."""
        parsed = await self.parse_attachment(turn, file)
        if await self.events.publish(FileParsed(turn, file.name, parsed)):
            return None
        return await self._save(turn, file.name, parsed)

    async def log_source(self, turn: Turn, name: str) -> Entry:
        id = turn.event.message_id if isinstance(turn.event, Message | Command) else turn.work.id
        message = LogMessage(conversation=turn.conversation, message_id=id, text=f"/save {name}", role="command")
        return await turn.work.log_now(turn.scope, message)

    async def index_soon(self, turn: Turn, saved: Saved) -> None:
        await self.scheduler.schedule(turn.address, f"file:{saved.id}", IndexDocument(id=saved.id), turn.now)
        await self.events.publish(DocumentSaved(turn))

    async def index(self, turn: Turn, _: IndexDocument) -> None:
        await self.memory.index_pending(turn.scope)

    async def text(self, scope: Scope, saved: Saved) -> str:
        return "".join(part.text for part in await self.memory.documents.parts(scope, saved.id))

    async def move(self, turn: Turn, scope: Scope, id: str, topic: Sequence[str]) -> Saved | Denial:
        """Files the current version of a document in `scope` under a topic, and returns it. Raises `NotFound`."""
        saved = (await self.memory.documents.versions(scope, id))[-1]
        names = tuple(name.strip()[:_TOPIC_CHARACTERS] for name in topic if name.strip())[:_TOPIC_LEVELS]
        proposal = ProposedChange("change", BrowseDocument(id=id, topic=names), " › ".join(names))
        if denial := await self.shared.check(turn, document_thing(saved), proposal):
            return denial
        outline = saved.outline.model_copy(update={"topic": names, "has_chosen_topic": True})
        moved = saved.model_copy(update={"outline": outline})
        await self.memory.documents.file_under(Scope(turn.person.id, saved.room), saved.id, moved.outline)
        await self.shared.record(turn, ThingChange(document_thing(saved), "change", saved, moved, proposal.words))
        return moved

    async def may_erase(self, user: UserContext, saved: Saved) -> bool:
        """An erasure cannot be taken back, so even in a trusted room it is for the sender and the admins alone."""
        if saved.person == user.person.id:
            return True
        room = await self.rooms.get(saved.room) if saved.room else None
        return room is not None and await self.membership.administers(user, room)

    async def to_erase(self, turn: Turn, id: str) -> list[Saved] | Denial:
        """Returns the versions of a document that the person may erase, the oldest first."""
        try:
            versions = await self.memory.documents.versions(await self.visibility.scope(turn), id)
        except NotFound:
            return []
        theirs = [saved for saved in versions if await self.may_erase(turn, saved)]
        if theirs and theirs[-1].room:
            proposal = ProposedChange("erase", RemoveDocument(id=id))
            return await self.shared.check(turn, document_thing(theirs[-1]), proposal) or theirs
        return theirs

    async def erase(self, turn: Turn, versions: Sequence[Saved]) -> None:
        """Each version is erased as its sender's own. What the turn has said is sent once the first are gone."""
        await self.shared.record(turn, ThingChange(document_thing(versions[-1]), "erase"))
        for id in dict.fromkeys(saved.person for saved in reversed(versions)):
            if sender := await self.people.get(id):
                erasure = Erasure(documents=tuple(saved.id for saved in versions if saved.person == id))
                change = ForgetSome(person=sender.id, erasure=erasure, asked_by=turn.person.id)
                await self.data_changes.submit_for(turn, change, people=[sender])

    async def _save(self, turn: Turn, title: str, parsed: ParsedDocument, origin: str = "") -> StoredDocument:
        links = await self.memory.documents.list(turn.scope) if origin else ()
        known = next((saved for saved in links if saved.origin == origin), None)
        if (
            known and known.room and await self.shared.locks.covers(document_thing(known))
        ):  # Saving it again would bring in new text.
            await self.shared.require(turn, document_thing(known))
        source = await self.log_source(turn, origin or title)
        try:
            saved = await self.memory.documents.save(turn.scope, title, parsed.parts, origin=origin, source=source)
        except (ValueError, NotFound) as error:
            raise UnreadableDocument("erased" if isinstance(error, NotFound) else "empty") from None
        await turn.work.commit(lambda: self._record_saving(turn, known, saved, source))
        await self.events.publish(DocumentRead(turn, saved, parsed.parts))
        await self.index_soon(turn, saved)
        return StoredDocument(saved, parsed.left_out)

    async def _record_saving(self, turn: Turn, before: Saved | None, saved: Saved, source: Entry) -> None:
        """A document is stored in batches, so its entry follows them. A turn that is run again adds a missing one."""
        thing = document_thing(saved)
        if before and before.digest != saved.digest:
            await self.shared.record(turn, ThingChange(thing, "change", before, saved, reverter=IRREVERSIBLE))
        elif source.id in saved.derived_from and not await self.shared.has_recorded(turn, thing):
            await self.shared.record(turn, ThingChange(thing, "add", after=saved))
