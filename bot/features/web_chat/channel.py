"""The page's chat, as the rest of Kith sees it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from adapters.channel import Inbox, Membership, MenuEntry
from adapters.common.http import check_size
from adapters.events import Account, Attachment, Outgoing, Place, Refused
from bot.core import PersonRepository
from bot.core.context import WEB
from bot.features.web_chat.models import WebMessage
from bot.features.web_chat.repository import WebFileRepository, WebMessageRepository
from bot.infra.database import DatabaseError
from bot.infra.jobs.outbox import OutboxMessage
from memory.clock import Clock

_MESSAGES_KEPT = timedelta(hours=1)
_DRAFTS_KEPT = timedelta(minutes=5)


@dataclass
class WebChannel:
    messages: WebMessageRepository
    files: WebFileRepository
    people: PersonRepository
    clock: Clock

    def __post_init__(self) -> None:
        self.platform = WEB

    async def open(self) -> str:
        return "Kith"

    async def close(self) -> None:
        pass

    async def listen(self, inbox: Inbox, menu: Sequence[MenuEntry]) -> None:
        """The page stores its own events."""

    def split(self, message: Outgoing) -> list[Outgoing]:
        return [message]

    async def send(self, part: Outgoing) -> str:
        await self.keep(OutboxMessage(message=part))
        return part.key

    async def keep(self, outgoing: OutboxMessage) -> None:
        sources = {"derived_from": outgoing.derived_from, "shown": outgoing.shown}
        if message := await self._message(outgoing.message):
            id = outgoing.rewrites or message.id
            await self.messages.save(
                message.model_copy(update=sources | {"id": id, "sealed": outgoing.sealed}), keep=_MESSAGES_KEPT
            )

    def draft_interval(self, place: Place) -> float:
        return 0.3

    async def show_draft(self, draft: Outgoing) -> None:
        if message := await self._message(draft):
            await self.messages.save(message.model_copy(update={"is_draft": True}), keep=_DRAFTS_KEPT)

    async def end_draft(self, draft: Outgoing) -> None:
        with suppress(DatabaseError):
            if message := await self._message(draft):
                await self.messages.delete(message)

    async def show_typing(self, place: Place, message_id: str) -> None:
        """The page sees from the queue that an answer is coming."""

    async def membership(self, room: Place, account: Account) -> Membership:
        return Membership.ABSENT

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        check_size(attachment.size, limit)
        content = b"".join(part.content for part in await self.files.parts_of(attachment.reference))
        if len(content) != attachment.size:
            raise Refused("the file is no longer kept")
        return content

    async def _message(self, sent: Outgoing) -> WebMessage | None:
        person = await self.people.by_account(sent.to.chat) if isinstance(sent.to, Place) else None
        if person is None:
            return None
        fields = {"text": sent.text, "buttons": sent.buttons, "upload": sent.upload}
        return WebMessage.model_validate({"id": sent.key, "person": person.id, "at": self.clock.now(), **fields})
