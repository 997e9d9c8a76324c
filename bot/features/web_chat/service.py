"""Takes what a person sends from the page, and gives the page their private conversation."""

import asyncio
import mimetypes
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from adapters.common.inbound import kind_of, parse_command
from adapters.common.markdown import literal
from adapters.events import Account, Attachment, Command, Message, Place, Press
from bot.core import PersonRepository, UserContext
from bot.core.context import WEB
from bot.core.events import DataRemoved
from bot.core.questions.models import question_id
from bot.core.questions.repository import QuestionRepository
from bot.features.web_chat.models import ChatLine, WebFilePart
from bot.features.web_chat.repository import WebFileRepository, WebMessageRepository
from bot.infra.jobs import Queue
from bot.infra.jobs.inbox import Arrival, JobInbox, turn_lane
from bot.infra.jobs.outbox import Outbox
from bot.infra.keyring import Keyring
from bot.infra.owned import new_id
from memory.erasure.roots import ErasedTexts
from memory.memory import Memory

_SHOWN = 60
_PART_BYTES = 8 * 2**20  # This is half of what MongoDB allows a document.
_FILES_KEPT = timedelta(minutes=15)


@dataclass
class WebChatService:
    messages: WebMessageRepository
    files: WebFileRepository
    questions: QuestionRepository
    people: PersonRepository
    inbox: JobInbox
    outbox: Outbox
    queue: Queue
    memory: Memory
    keyring: Keyring

    async def say(self, user: UserContext, text: str, files: Sequence[tuple[str, bytes]] = ()) -> None:
        attachments = tuple([await self._keep(user, name, content) for name, content in files])
        id = new_id()
        message = Message(
            id=id,
            message_id=id,
            place=_place(user),
            at=user.now,
            sender=_account(user),
            text=text,
            attachments=attachments,
        )
        await self.inbox.store(parse_command(message))

    async def press(self, user: UserContext, data: str) -> None:
        await self.inbox.store(
            Press(id=new_id(), message_id="", place=_place(user), at=user.now, sender=_account(user), data=data)
        )

    async def lines(self, user: UserContext) -> list[ChatLine]:
        """Returns what was said in private on any platform and what was sent only to the page, the oldest first."""
        window = await self.memory.log.window(user.scope, user.conversation, _SHOWN)
        sent = await self.messages.latest(user.person.id, _SHOWN)
        question_ids = [str(entry.details["question"]) for entry in window if "question" in entry.details]
        question_ids += [question_id(message.buttons[0].data) for message in sent if message.buttons]
        buttons = {
            question.id: question.buttons for question in await self.questions.some(user.person.id, question_ids)
        }
        lines = [
            ChatLine(entry.id, entry.at, literal(entry.text), True)
            if entry.role in ("person", "command")
            else ChatLine(entry.id, entry.at, entry.text, buttons=buttons.get(str(entry.details.get("question")), ()))
            for entry in window
            if entry.text
        ]
        logged = {text for entry in window if entry.role != "person" for text in (entry.text, literal(entry.text))}
        lines += [
            ChatLine(
                message.id,
                message.at,
                await self.keyring.opened_in(message.text, message.sealed),
                buttons=buttons.get(question_id(message.buttons[0].data), ()) if message.buttons else (),
                file_name=message.upload.name if message.upload else "",
                is_draft=message.is_draft,
            )
            for message in sent
            if message.upload or message.is_draft or message.text not in logged
        ]
        return sorted(lines, key=lambda line: line.at)[-_SHOWN:]

    async def is_answering(self, user: UserContext) -> bool:
        """Checks the turn before the outbox, since a turn ends in the commit that queues its answer."""
        return await self.queue.has_jobs(turn_lane(_place(user))) or await self.outbox.has_unsent(_place(user))

    async def erase_quotations(self, erased: ErasedTexts) -> None:
        """Deletes the messages that name no source but quote erased text. A file cannot be checked, so it goes too."""
        readers = [erased.person, *await self.people.members(list(erased.rooms))]
        for message in await self.messages.without_sources(readers):
            if message.upload is not None or await asyncio.to_thread(erased.are_quoted_in, message.text):
                await self.messages.delete(message)

    async def delete_read_uploads(self, removed: DataRemoved) -> None:
        """Deletes uploads, since one may be what was erased. Those whose message still waits for its turn are kept."""
        for person in filter(None, [await self.people.get(id) for id in removed.people]):
            lanes = [turn_lane(_place_of(account)) for account in person.accounts]
            jobs = [job for lane in lanes for job in await self.queue.waiting_in(lane)]
            events = [Arrival.model_validate(job.payload).event for job in jobs]
            needed = [
                file.reference for event in events if isinstance(event, Message | Command) for file in event.attachments
            ]
            await self.files.delete_all_but(person.id, needed)

    async def _keep(self, user: UserContext, name: str, content: bytes) -> Attachment:
        reference, media_type = new_id(), mimetypes.guess_type(name)[0]
        for start in range(0, len(content), _PART_BYTES):
            part = WebFilePart(person=user.person.id, file=reference, content=content[start : start + _PART_BYTES])
            await self.files.save(part, keep=_FILES_KEPT)
        is_sound = (media_type or "").startswith("audio/")
        return Attachment(
            reference=reference,
            name=name,
            kind="voice" if is_sound else kind_of(media_type),
            media_type=media_type,
            size=len(content),
        )


def _account(user: UserContext) -> Account:
    return user.to if isinstance(user.to, Account) else user.account


def _place(user: UserContext) -> Place:
    return _place_of(_account(user))


def _place_of(account: Account) -> Place:
    return Place(platform=WEB, chat=account.key, private=True)
