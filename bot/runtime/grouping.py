"""Joins what a person sent as one and a platform delivers as several: an album, or forwards and their comment."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

from adapters.common.inbound import FORWARDS, merge_messages
from adapters.events import Command, Incoming, Message
from bot.infra.jobs.attempt import JobAttempt
from bot.infra.jobs.job import Job
from bot.infra.jobs.queue import Queue
from bot.infra.settings import Settings
from bot.runtime.waiting_events import waiting_behind

SENT_TOGETHER = timedelta(seconds=2)

_PAUSE_SECONDS = 0.8
_MOST_PAUSES = 10
_LOOKAHEAD = 120  # Telegram forwards up to 100 messages at once.


@dataclass
class MessageGrouper:
    queue: Queue
    settings: Settings

    async def join_parts(self, attempt: JobAttempt, event: Incoming) -> Incoming:
        """Waits until no more parts come, and returns them as one event. The jobs of the later parts are closed."""
        if not isinstance(event, Message | Command) or event.group is None:
            return event
        parts: list[tuple[Job, Message | Command]] = []
        is_backlog = self.queue.clock.now() - attempt.job.created_at > SENT_TOGETHER
        for _ in range(_MOST_PAUSES):
            await asyncio.sleep(0 if is_backlog else _PAUSE_SECONDS)
            before, parts = parts, await self._parts(attempt.job, event)
            if len(parts) == len(before):
                break
        whole = merge_messages([event, *(part for _, part in parts)])
        if isinstance(whole, Message) and not whole.addressed:  # Overheard parts are logged one by one.
            return event

        async def join() -> None:
            await self.queue.absorb(attempt.job, [job for job, _ in parts])
            await attempt.save_progress(event=whole.model_dump())

        await attempt.commit(join)
        return whole

    async def _parts(self, job: Job, first: Message | Command) -> list[tuple[Job, Message | Command]]:
        parts, last, size = [], first, len(getattr(first, "text", ""))
        for waiting in await waiting_behind(self.queue, job, _LOOKAHEAD):
            part = waiting.arrival.event
            if waiting.arrival.excess or not isinstance(part, Message | Command) or part.sender.key != first.sender.key:
                continue
            goes_with_forwards = first.group == FORWARDS and isinstance(part, Message)
            belongs = abs(part.at - last.at) <= SENT_TOGETHER if goes_with_forwards else part.group == first.group
            if not belongs or (size := size + len(getattr(part, "text", ""))) > self.settings.max_message_characters:
                break
            parts.append((waiting.job, part))
            last = part
        return parts
