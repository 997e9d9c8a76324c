"""Lets commands that only read go ahead of a slow turn. All else in a conversation keeps its order."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from adapters.events import Command
from bot.core.registry import PluginRegistry
from bot.infra.database import DatabaseError, detached
from bot.infra.jobs import Job, Queue
from bot.infra.waiting import is_set_within
from bot.runtime.waiting_events import WaitingEvent, waiting_behind
from memory.errors import Contended

_SLOW_SECONDS = 1  # A quicker turn is worth waiting for, since the command may be meant to show what it did.
_LOOK_EVERY_SECONDS = 0.4
_LOOKAHEAD = 20


def lane_ahead_of(stored_lane: str) -> str:
    return f"ahead of:{stored_lane}"


@dataclass
class Overtaking:
    queue: Queue
    registry: PluginRegistry

    def __post_init__(self) -> None:
        self._watchers: set[asyncio.Task[None]] = set()

    @contextmanager
    def allowed(self, slow: Job) -> Iterator[None]:
        # The task is not cancelled: a move that was committed must also be announced.
        turn_ended = asyncio.Event()
        self._watchers.add(task := detached(self._watch_until(turn_ended, slow)))
        task.add_done_callback(self._watchers.discard)
        try:
            yield
        finally:
            turn_ended.set()

    async def _watch_until(self, turn_ended: asyncio.Event, slow: Job) -> None:
        pause: float = _SLOW_SECONDS
        notifier, seen = self.queue.notifier, None
        while not await is_set_within(turn_ended, pause):
            pause = _LOOK_EVERY_SECONDS
            if notifier.has_no_new_jobs_since(slow.lane, seen):
                continue
            with suppress(DatabaseError, Contended):
                latest = notifier.latest
                readers = list(filter(self._only_reads, await waiting_behind(self.queue, slow, _LOOKAHEAD)))
                for reader in readers:
                    if not turn_ended.is_set():
                        await self.queue.move(reader.job, lane_ahead_of(slow.lane))
                seen = None if readers else latest  # Moving some may have brought others into view.

    def _only_reads(self, waiting: WaitingEvent) -> bool:
        event = waiting.arrival.event
        if not isinstance(event, Command) or event.attachments or event.group:
            return False
        command = self.registry.commands.get(event.name)
        return command is not None and command.only_reads(event.arguments)
