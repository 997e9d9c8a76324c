"""Lets commands that only read go ahead of a slow turn. All else in a conversation keeps its order."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from adapters.events import Command
from bot.core import PluginRegistry
from bot.infra.database import DatabaseError, detached
from bot.infra.jobs import Job, Queue
from bot.infra.jobs.inbox import Arrival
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

    @contextmanager
    def allowed(self, slow: Job) -> Iterator[None]:
        looking = detached(self._keep_looking(slow))
        try:
            yield
        finally:
            looking.cancel()

    async def _keep_looking(self, slow: Job) -> None:
        await asyncio.sleep(_SLOW_SECONDS)
        while True:
            with suppress(DatabaseError, Contended):
                for job in filter(self._only_reads, await self.queue.behind(slow, _LOOKED_AT)):
                    # Shielded, because a move that was committed must also be announced.
                    await asyncio.shield(self.queue.move(job, lane_ahead_of(slow.lane)))
            await asyncio.sleep(_LOOK_EVERY_SECONDS)

    def _only_reads(self, job: Job) -> bool:
        arrival = Arrival.model_validate(job.payload)
        event = arrival.event
        # A command that a model chose belongs after that model's reply.
        if arrival.meant_by or not isinstance(event, Command) or event.attachments or event.group:
            return False
        command = self.registry.commands.get(event.name)
        return command is not None and command.only_reads(event.arguments)
