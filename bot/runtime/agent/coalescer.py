"""Adds a person's waiting messages to their running turn, so that all of them get one answer."""

from adapters.common.inbound import FORWARDS
from adapters.events import Message
from bot.core import Turn
from bot.core.registry import PluginRegistry
from bot.core.turn_log import log_event
from bot.infra.database import Transactions
from bot.infra.jobs import Job, Queue
from bot.runtime.grouping import SENT_TOGETHER
from bot.runtime.waiting_events import WaitingEvent, waiting_behind
from memory import Entry

_LOOKAHEAD = 20


class MessageCoalescer:
    def __init__(self, turn: Turn, queue: Queue, registry: PluginRegistry, transactions: Transactions) -> None:
        self._turn = turn
        self._queue = queue
        self._registry = registry
        self._transactions = transactions
        self._taken: dict[str, Job] = {}
        self._closed: set[str] = set()
        self._empty_at: int | None = None  # The notifier's latest number when nothing was waiting.

    async def take(self) -> list[Entry]:
        """Logs the same person's next plain messages, up to the first that needs a turn of its own."""
        turn, entries = self._turn, []
        for waiting in await self._waiting():
            if waiting.job.key in self._taken:
                continue
            if (message := self._joinable_message(waiting)) is None:
                break
            entries.append(await log_event(turn, message, message.text))
            self._taken[waiting.job.key] = waiting.job
        return entries

    async def has_forward(self) -> bool:
        """Whether the turn's message was a comment on a forwarded message, which has arrived only now."""
        waiting = [] if self._taken else await self._waiting()
        message = self._joinable_message(waiting[0]) if waiting else None
        return message is not None and self._is_accompanying_forward(message)

    async def close(self) -> None:
        """Closes the jobs of the messages that were taken. Call it in the transaction that records their answer."""
        if jobs := [job for key, job in self._taken.items() if key not in self._closed]:
            await self._queue.absorb(self._turn.work.job, jobs)
            self._transactions.after_commit(lambda: self._closed.update(job.key for job in jobs))

    async def _waiting(self) -> list[WaitingEvent]:
        notifier, job = self._queue.notifier, self._turn.work.job
        if self._turn.event is None or notifier.has_no_new_jobs_since(job.lane, self._empty_at):
            return []
        latest, waiting = notifier.latest, await waiting_behind(self._queue, job, _LOOKAHEAD)
        self._empty_at = None if waiting else latest
        return waiting

    def _joinable_message(self, waiting: WaitingEvent) -> Message | None:
        turn, message = self._turn, waiting.plain_message
        if message is None or turn.event is None or message.sender.key != turn.event.sender.key:
            return None
        if (message.group or not message.addressed) and not self._is_accompanying_forward(message):
            return None
        if message.place.conversation != turn.conversation:  # A room's task can be resumed from a private chat.
            return None
        if message.reply_to not in (None, getattr(turn.event, "reply_to", None)):  # Only its own turn reads that one.
            return None
        may_answer_question = turn.work.has_asked or any(each.stays_open for each in turn.open_questions)
        if may_answer_question or any(self._registry.shortcuts_matching(turn, message.text)):
            return None
        return message

    def _is_accompanying_forward(self, message: Message) -> bool:
        event = self._turn.event
        return message.group == FORWARDS and event is not None and abs(message.at - event.at) <= SENT_TOGETHER
