"""Work that only one process may do at a time. It is a job that never finishes, held under the queue's usual lease."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from pymongo.errors import PyMongoError

from bot.infra.jobs.attempt import JobAttempt
from bot.infra.jobs.job import JOBS, opaque
from bot.infra.jobs.queue import Queue
from memory.clock import SystemClock
from memory.storage.store import Collection, Store

EXCLUSIVE_JOBS = Collection("exclusive_jobs", None, JOBS.indexes)  # apart from JOBS, so that a backup can leave it out

_POLL_SECONDS = 0.5
_RELEASE_SECONDS = 2


class ExclusiveJobs:
    def __init__(self, store: Store) -> None:
        self._queue = Queue(store, SystemClock(), EXCLUSIVE_JOBS)

    async def run(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        """Do `work` whenever no other process does, until cancelled."""
        while True:
            job = None
            with suppress(PyMongoError):
                await self._queue.push(name, name, {}, pool=name, key=name)
                job = await self._queue.claim(opaque(name))
            if job:
                await self._run_leased(JobAttempt(self._queue, job), work)
            await asyncio.sleep(_POLL_SECONDS)

    async def running(self) -> list[str]:
        """The names that some process holds now."""
        return await self._queue.running_kinds()

    async def _run_leased(self, attempt: JobAttempt, work: Callable[[], Awaitable[None]]) -> None:
        task = asyncio.ensure_future(work())
        try:
            await attempt.hold_lease(task)
            if not task.cancelled():
                task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])
            with suppress(PyMongoError, TimeoutError):
                async with asyncio.timeout(_RELEASE_SECONDS):
                    await self._queue.release(attempt.job, blameless=True)
