"""Shows a reply while the model writes it. Drafts may be lost, so the finished reply still goes through the outbox."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from adapters.channel import ShowsDrafts
from adapters.events import DeliveryError, InDoubt, Outgoing, Place, Refused
from bot.core import Turn
from bot.infra.database import DatabaseError, detached
from bot.infra.jobs import LeaseLost
from bot.infra.jobs.holds import Held, HoldRepository
from bot.infra.jobs.outbox import Channels, Outbox
from bot.infra.waiting import is_set_within

_FIRST_AFTER_SECONDS = 0.4  # A quicker reply needs no draft.
_LAST_DRAFT_SECONDS = 5
_LONGEST = 1500  # A draft of this length fits one message on every platform.
_SENTENCE = re.compile(r".*?(?:[.!?](?=\s)|[。！？\n])", re.DOTALL)


def complete_sentences(text: str, may_be_removed: Callable[[str], bool]) -> str:
    """Returns the whole sentences of a reply so far, up to the first that may yet be removed from it."""
    end = 0
    while (sentence := _SENTENCE.match(text, end, _LONGEST)) and not may_be_removed(sentence[0]):
        end = sentence.end()
    return text[:end].strip()


class ReplyStream:
    def __init__(
        self,
        turn: Turn,
        channels: Channels,
        holds: HoldRepository,
        outbox: Outbox,
        may_be_removed: Callable[[str], bool],
    ) -> None:
        self._outbox = outbox
        self._turn = turn
        self._channel = channels.get(turn.to.platform)
        self._holds = holds
        self._may_be_removed = may_be_removed
        self._text = ""
        self._is_sending = False
        # The job keeps the id, so that a turn which is run again goes on in the same message.
        self._draft = Outgoing(
            key=f"draft:{turn.conversation}:{turn.work.job.key}",
            to=turn.to,
            text="",
            addressee=turn.account,
            replaces=turn.work.job.payload.get("draft"),
        )

    @property
    def has_message(self) -> bool:
        return self._draft.replaces is not None

    def take_message(self) -> str | None:
        """Returns the id of the message that holds the draft, which the caller must replace or delete."""
        id, self._draft = self._draft.replaces, self._draft.model_copy(update={"replaces": None})
        return id

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[Callable[[str], None] | None]:
        """Gives a callback for the reply so far. None if nobody is waiting, or the place cannot show drafts."""
        channel, to = self._channel, self._turn.to
        if not (self._turn.event and isinstance(channel, ShowsDrafts) and isinstance(to, Place)) or not (
            interval := channel.draft_interval(to)
        ):
            yield None
            return
        self._text, over = "", asyncio.Event()
        showing = detached(self._show_until(over, channel, interval))
        try:
            yield lambda text: setattr(self, "_text", text)
        finally:
            over.set()
            # A draft that is on its way may become a message, whose id is needed. Any other is no longer wanted.
            try:
                if self._is_sending:
                    await asyncio.wait([showing], timeout=_LAST_DRAFT_SECONDS)
            finally:
                showing.cancel()
            await asyncio.wait([showing])
            if not showing.cancelled():
                showing.result()
            if self._draft.text:
                await channel.end_draft(self._draft)

    async def _show_until(self, over: asyncio.Event, channel: ShowsDrafts, interval: float) -> None:
        pause = _FIRST_AFTER_SECONDS
        while not await is_set_within(over, pause):
            text = complete_sentences(self._text, self._may_be_removed)
            if not text or text == self._draft.text:
                pause = 0.1
                continue
            try:
                pause = interval
                await self._show(channel, text)
            except (Refused, Held, LeaseLost, DatabaseError):
                return
            except DeliveryError as error:
                if self._draft.replaces is None and isinstance(error, InDoubt):
                    return  # Another try could make a second message.
                pause = max(interval, error.seconds or 0)

    async def _show(self, channel: ShowsDrafts, text: str) -> None:
        turn, draft = self._turn, self._draft.model_copy(update={"text": text})
        if not self._draft.text and await self._outbox.has_unsent(turn.to):
            return  # The draft would come before an earlier message.
        # An erasure holds the room first, and then takes this job's lease.
        (await self._holds.current()).check(turn.person.id, turn.scope.room)
        await turn.work.attempt.check_lease()
        self._is_sending = True
        try:
            id = await channel.show_draft(draft)
            self._draft = draft.model_copy(update={"replaces": id})
            if id and id != draft.replaces:
                await turn.work.attempt.save_progress(draft=id)
        finally:
            self._is_sending = False
