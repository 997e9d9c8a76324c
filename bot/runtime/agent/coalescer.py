"""Messages that pile up behind a turn. They join it, so that they get one answer."""

from adapters.common.inbound import FORWARDS
from adapters.events import Message
from bot.core import Turn
from bot.core.registry import PluginRegistry
from bot.infra.database import Transactions
from bot.infra.jobs import Job, Queue
from bot.infra.jobs.inbox import Arrival
from bot.runtime.grouping import SENT_TOGETHER
from memory import Entry
from memory.text.secrets import find_secrets

_MOST = 20


class MessageCoalescer:
    def __init__(self, turn: Turn, queue: Queue, registry: PluginRegistry, transactions: Transactions) -> None:
        self._turn = turn
        self._queue = queue
        self._registry = registry
        self._transactions = transactions
        self._closing_questions = [each for each in turn.open_questions if not each.stays_open]
        self._taken: dict[str, Job] = {}
        self._closed: set[str] = set()

    async def take(self) -> list[Entry]:
        """Log the same person's next plain messages, up to the first that needs a turn of its own."""
        turn, entries = self._turn, []
        for job in await self._queue.behind(turn.job, _MOST) if turn.event else ():
            if job.key in self._taken:
                continue
            message = self._plain_message(Arrival.model_validate(job.payload))
            if message is None:
                break
            entries.append(await turn.log_event(message, message.text))
            self._taken[job.key] = job
        return entries

    async def has_forward(self) -> bool:
        """Whether the message was the comment on a forward, which has come only now."""
        jobs = await self._queue.behind(self._turn.job, 1) if self._turn.event and not self._taken else []
        message = self._plain_message(Arrival.model_validate(jobs[0].payload)) if jobs else None
        return message is not None and self._goes_with_it(message)

    def _goes_with_it(self, message: Message) -> bool:
        event = self._turn.event
        return message.group == FORWARDS and event is not None and abs(message.at - event.at) <= SENT_TOGETHER

    async def close(self) -> None:
        """Call it in the transaction that records what became of them."""
        if jobs := [job for key, job in self._taken.items() if key not in self._closed]:
            await self._queue.absorb(self._turn.job, jobs)
            self._transactions.after_commit(lambda: self._closed.update(job.key for job in jobs))

    def _plain_message(self, arrival: Arrival) -> Message | None:
        turn, event = self._turn, arrival.event
        if arrival.excess or not isinstance(event, Message) or event.attachments or event.unread:
            return None
        if not self._goes_with_it(event) and (event.group or not event.addressed):
            return None
        if event.place.conversation != turn.conversation:  # a room's task, resumed from a private chat
            return None
        if find_secrets(event.text):  # only a turn of its own passes the gates
            return None
        may_answer = any(each not in self._closing_questions for each in turn.open_questions)
        if may_answer or any(self._registry.shortcuts_matching(turn, event.text)):
            return None
        return event if turn.event and event.sender.key == turn.event.sender.key else None
