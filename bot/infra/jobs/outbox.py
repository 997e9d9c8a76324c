"""Sends Kith's messages. Each is committed with whatever caused it, and they are sent in order until they arrive."""

import asyncio
from datetime import timedelta
from functools import partial
from typing import Protocol, runtime_checkable

from pydantic import BaseModel

from adapters.channel import Channel, DeletesMessages
from adapters.common.outbound import unformatted
from adapters.events import (
    Account,
    BadFormatting,
    Command,
    DeliveryError,
    Edit,
    InDoubt,
    Message,
    Outgoing,
    Place,
    Press,
    Refused,
    TryLater,
)
from bot.infra.jobs import pools
from bot.infra.jobs.attempt import JobAttempt, JobHandler, PermanentError, Postpone, RecordResult
from bot.infra.jobs.holds import HoldRepository
from bot.infra.jobs.queue import Queue
from bot.infra.jobs.sent import SentMessage, SentRepository
from bot.infra.keyring import Keyring
from bot.infra.metrics import SENDS
from bot.infra.owned import Sourced, fingerprint, new_id

_RETRY_FOR = timedelta(days=3)
_REACTIONS_WITHIN = timedelta(days=30)
BUTTONS_WORK_FOR = timedelta(days=60)  # A message with buttons may also be edited for this long.
_SPLIT_IN_A_THREAD = 8000
_MOST_DOUBTS = 3  # A send that may have arrived is repeated, but not so often that it floods the chat.


class OutboxMessage(Sourced):
    message: Outgoing
    person: str | None = None
    room: str | None = None
    entry: str | None = None  # This is the id of the message in the log.
    if_erased: str | None = None  # This text is sent instead if one of the message's sources is erased first.
    about: str | None = None  # This is the id of the reminder that the message delivers.
    otherwise: tuple[Outgoing, ...] = ()  # These are tried in turn if the platform refuses the message.
    rewrites: str | None = None  # Messages with the same name here are shown as one, which is edited in place.
    sealed: str | None = None  # This encrypted value stands in the text, and is decrypted only to be sent.
    parts_sent: int = 0  # A long message goes in parts, and a retry starts after these.
    doubts: int = 0  # This counts the attempts that may or may not have arrived.
    version_of: str | None = None  # See `supersedes`.

    def supersedes(self, earlier: "OutboxMessage") -> bool:
        """Whether this says all that the earlier message does, which then need not be sent."""
        return self.version_of is not None and (self.version_of, self.person) == (earlier.version_of, earlier.person)


class _Unsend(BaseModel):
    to: Place | Account
    message_id: str
    if_refused: OutboxMessage | None


@runtime_checkable
class KeepsMessages(Protocol):
    """A channel that keeps messages in Kith's own database, and so needs their sources for erasure to find them."""

    async def keep(self, outgoing: OutboxMessage) -> None:
        """Store the message. This runs in the transaction that finishes its job."""


class Channels(dict[str, Channel]):
    """The channels that this process has open, by platform."""


class Outbox:
    def __init__(
        self, queue: Queue, channels: Channels, holds: HoldRepository, sent: SentRepository, keyring: Keyring
    ) -> None:
        self._queue = queue
        self._channels = channels
        self._holds = holds
        self._sent = sent
        self._keyring = keyring
        self.handlers = {"send": JobHandler(self._deliver), "unsend": JobHandler(self._delete)}

    async def post(self, outgoing: OutboxMessage) -> None:
        to, payload = outgoing.message.to, outgoing.model_dump(exclude_defaults=True)
        first_of_its_name = outgoing.rewrites if outgoing.message.key == outgoing.rewrites else None
        await self._queue.push(
            _lane(to),
            "send",
            payload,
            pool=pools.sends(to.platform),
            key=first_of_its_name,
            person=outgoing.person,
        )

    async def reply(self, event: Message | Command | Edit | Press, text: str) -> None:
        """Answer an event that has no turn, because its sender is unknown or its turn failed."""
        message = Outgoing(key=new_id(), to=event.place, text=text, addressee=event.sender, reply_url=event.reply_url)
        await self.post(OutboxMessage(message=message))

    async def unsend(self, to: Place | Account, message_id: str, if_refused: OutboxMessage | None = None) -> None:
        """Have the platform delete one of Kith's messages. It has a lane of its own, so it delays no answer."""
        payload = _Unsend(to=to, message_id=message_id, if_refused=if_refused).model_dump(exclude_defaults=True)
        await self._queue.push(f"un{_lane(to)}", "unsend", payload, pool=pools.sends(to.platform))

    async def has_unsent(self, to: Place | Account) -> bool:
        return await self._queue.has_jobs(_lane(to))

    async def undelivered(self, person: str) -> list[OutboxMessage]:
        return [
            OutboxMessage.model_validate(job.payload) for job in await self._queue.dead(person) if job.kind == "send"
        ]

    async def _deliver(self, attempt: JobAttempt) -> None:
        outgoing = OutboxMessage.model_validate(attempt.job.payload)
        platform = outgoing.message.to.platform
        (await self._holds.current()).check(outgoing.person, outgoing.room, only_own=bool(outgoing.about))
        if isinstance(channel := self._channels[platform], KeepsMessages):
            return await attempt.commit(lambda: channel.keep(outgoing), finish=True)
        try:
            await self._send(attempt, outgoing)
        except TryLater as error:
            SENDS.labels(platform, "later").inc()
            if self._queue.clock.now() - attempt.job.created_at < _RETRY_FOR:
                raise Postpone(error.seconds) from None
            await self._fall_back(attempt, outgoing, error)
        except InDoubt as error:
            SENDS.labels(platform, "in_doubt").inc()
            if outgoing.doubts < _MOST_DOUBTS:
                await attempt.save_progress(doubts=outgoing.doubts + 1)
                raise Postpone(4**outgoing.doubts) from None
            await self._fall_back(attempt, outgoing, error)
        except Refused as error:
            SENDS.labels(platform, "refused").inc()
            await self._fall_back(attempt, outgoing, error)

    async def _send(self, attempt: JobAttempt, outgoing: OutboxMessage) -> None:
        """Send the parts that have not gone yet. The last one finishes the job."""
        text = await self._keyring.opened_in(outgoing.message.text, outgoing.sealed)
        message, message_id = outgoing.message.model_copy(update={"text": text}), None
        channel = self._channels[message.to.platform]
        if outgoing.rewrites and outgoing.rewrites != message.key:
            earlier = await self._queue.result(_lane(message.to), outgoing.rewrites)
            message = message.model_copy(update={"replaces": earlier})
        long = len(message.text) > _SPLIT_IN_A_THREAD
        parts = await asyncio.to_thread(channel.split, message) if long else channel.split(message)
        for index in range(outgoing.parts_sent, len(parts)):
            await attempt.renew_if_nearly_over()
            try:
                message_id = await channel.send(parts[index])
            except BadFormatting:
                for piece in channel.split(unformatted(parts[index])):
                    message_id = await channel.send(piece)
            assert message_id is not None
            SENDS.labels(channel.platform, "sent").inc()
            record = self._recorder(channel, outgoing, message_id)
            if index + 1 == len(parts):
                await attempt.finish(message_id, record)
            else:
                await attempt.save_progress(record, parts_sent=index + 1)
        if message.buttons and outgoing.rewrites == message.key:
            await self._queue.keep_result(_lane(message.to), message.key, BUTTONS_WORK_FOR)

    def _recorder(self, channel: Channel, outgoing: OutboxMessage, message_id: str) -> RecordResult | None:
        """Returns the write that notes where a sent message is, or None if no erasure or reaction could need that."""
        if not (outgoing.person and (outgoing.derived_from or outgoing.entry) and isinstance(channel, DeletesMessages)):
            return None
        sent = SentMessage(
            id=fingerprint(_lane(outgoing.message.to), message_id),
            person=outgoing.person,
            room=outgoing.room,
            to=outgoing.message.to,
            message_id=message_id,
            entry=outgoing.entry,
            derived_from=outgoing.derived_from,
        )
        keep = channel.deletable_for or (None if outgoing.derived_from else _REACTIONS_WITHIN)
        return partial(self._sent.save, sent, keep=keep)

    async def _delete(self, attempt: JobAttempt) -> None:
        job = _Unsend.model_validate(attempt.job.payload)
        channel = self._channels[job.to.platform]
        assert isinstance(channel, DeletesMessages)
        try:
            await channel.delete(job.to, job.message_id)
        except DeliveryError as error:
            if not isinstance(error, Refused) and self._queue.clock.now() - attempt.job.created_at < _RETRY_FOR:
                raise Postpone(error.seconds) from None
            if notice := job.if_refused:
                await attempt.commit(lambda: self.post(notice), finish=True)

    async def _fall_back(self, attempt: JobAttempt, outgoing: OutboxMessage, error: Exception) -> None:
        message, otherwise = outgoing.message, outgoing.otherwise
        if message.reply_url and message.addressee and not (otherwise or outgoing.rewrites):
            # Kith may not post where the command was used, and that address takes no files and soon expires.
            otherwise = (in_private_chat(message, message.addressee),)
        if not otherwise:
            raise PermanentError(f"{message.to.platform}: {error}")
        changes = {"message": otherwise[0], "otherwise": otherwise[1:], "parts_sent": 0, "doubts": 0}
        await attempt.commit(lambda: self.post(outgoing.model_copy(update=changes)), finish=True)


def in_private_chat(message: Outgoing, account: Account) -> Outgoing:
    unplaced = dict.fromkeys(("ping", "replaces", "reply_to", "reply_url"))
    return message.model_copy(update={"to": account, "addressee": account} | unplaced)


def _lane(to: Place | Account) -> str:
    return f"send:{to.conversation if isinstance(to, Place) else to.key}"
