"""One attempt at one job."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from bot.infra.jobs.queue import Job, Queue
from memory.storage.store import Document

T = TypeVar("T")


class LeaseLost(Exception):
    """Another worker has the job, or it was stopped. This attempt must change nothing more."""


class Postpone(Exception):
    """Nothing is wrong with the job, but it cannot be done now. With no time given, the wait grows each time."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds


class PermanentError(Exception):
    """Trying again cannot help. The message is shown to owners, so it holds nothing that a person said."""


class JobAttempt:
    def __init__(self, queue: Queue, job: Job) -> None:
        self.job = job
        self.finished = False
        self._queue = queue
        self._open_steps = 0
        self._renewing = asyncio.Lock()

    async def step(self, work: Callable[[], Awaitable[T]], *, last: bool = False) -> T:
        """Commit `work`, unless the lease has been lost. The last step closes the job in the same transaction."""

        async def fenced() -> T:
            if not await (self._queue.finish(self.job) if last else self._queue.renew(self.job)):
                raise LeaseLost
            return await work()

        async with self._renewing:
            self._open_steps += 1
        try:
            result = await self._queue.store.transaction(fenced)
        finally:
            self._open_steps -= 1
        self.finished = last
        return result

    async def keep_lease(self) -> bool:
        """False if it is lost. A step locks the job, and renewals that wait for such locks crowd out the commits."""
        async with self._renewing:
            return self._open_steps > 0 or await self._queue.renew(self.job)

    async def note(self, progress: Document) -> None:
        """Add to the payload that a later attempt will see."""
        if not await self._queue.renew(self.job, progress):
            raise LeaseLost

    async def finish(self, result: str | None = None) -> None:
        await self._queue.finish(self.job, result)
        self.finished = True


@dataclass(frozen=True)
class JobHandler:
    run: Callable[[JobAttempt], Awaitable[None]]
    give_up: Callable[[Job], Awaitable[None]] | None = None  # runs in the transaction that buries the job
