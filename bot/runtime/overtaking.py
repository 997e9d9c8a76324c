"""Lets commands that only read go ahead of a slow turn. All else in a conversation keeps its order."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from adapters.events import Command
from bot.core.registry import PluginRegistry
from bot.infra.database import DatabaseError, detached
from bot.infra.jobs import Job, Queue
from bot.infra.jobs.inbox import Arrival
from bot.infra.waiting import is_set_within
from memory.errors import Contended

_SLOW_SECONDS = 1  # a quicker turn is worth waiting for, since the command may be meant to show what it did
_LOOK_EVERY_SECONDS = 0.4
_LOOKED_AT = 20


def lane_ahead_of(stored_lane: str) -> str:
    return f"ahead of:{stored_lane}"


@dataclass
class Overtaking:
    queue: Queue
    registry: PluginRegistry

    def __post_init__(self) -> None:
        self._looking: set[asyncio.Task[None]] = set()

    @contextmanager
    def allowed(self, slow: Job) -> Iterator[None]:
        # The task is not cancelled: a move that was committed must also be announced.
        over = asyncio.Event()
        self._looking.add(task := detached(self._look_until(over, slow)))
        task.add_done_callback(self._looking.discard)
        try:
            yield
        finally:
            over.set()

    async def _look_until(self, over: asyncio.Event, slow: Job) -> None:
        pause: float = _SLOW_SECONDS
        news, seen = self.queue.news, None
        while not await is_set_within(over, pause):
            pause = _LOOK_EVERY_SECONDS
            if news.has_none_since(slow.lane, seen):
                continue
            with suppress(DatabaseError, Contended):
                latest = news.latest
                readers = list(filter(self._only_reads, await self.queue.behind(slow, _LOOKED_AT)))
                for job in readers:
                    if not over.is_set():
                        await self.queue.move(job, lane_ahead_of(slow.lane))
                seen = None if readers else latest  # moving some may have brought others into view

    def _only_reads(self, job: Job) -> bool:
        arrival = Arrival.model_validate(job.payload)
        event = arrival.event
        # A command that a model chose belongs after that model's reply.
        if arrival.meant_by or not isinstance(event, Command) or event.attachments or event.group:
            return False
        command = self.registry.commands.get(event.name)
        return command is not None and command.only_reads(event.arguments)
