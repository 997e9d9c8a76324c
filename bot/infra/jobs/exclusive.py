"""Work that only one process may do at a time. It is a job that never finishes, held under the queue's usual lease."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from pymongo.errors import PyMongoError

from bot.infra.jobs.attempt import JobAttempt
from bot.infra.jobs.job import JOBS, LEASE, Job, LeaseLost, opaque
from bot.infra.jobs.queue import Queue
from memory.clock import SystemClock
from memory.storage.store import Collection, Store

# These are kept apart from other jobs, so that a backup can leave them out.
EXCLUSIVE_JOBS = Collection("exclusive_jobs", None, JOBS.indexes)

_POLL_SECONDS = 0.5
_RELEASE_SECONDS = 2


@dataclass(frozen=True)
class _ObservedLease:
    """Another process's lease, and when this process first saw it in this state."""

    job: Job
    at: float
    is_renewal: bool

    @property
    def is_stale(self) -> bool:
        return time.monotonic() - self.at > LEASE.total_seconds()


class ExclusiveJobs:
    def __init__(self, store: Store) -> None:
        self._queue = Queue(store, SystemClock(), EXCLUSIVE_JOBS)
        self._observed: dict[str, _ObservedLease] = {}

    async def run(
        self, name: str, work: Callable[[], Awaitable[None]], succeeds: Callable[[], bool] = lambda: True
    ) -> None:
        """Do `work` whenever no other process does, until cancelled. The others can see whether it `succeeds`."""
        while True:
            job = None
            with suppress(PyMongoError):
                await self._queue.push(name, name, {}, pool=name, key=name)
                await self._watch_holder(name)
                job = await self._queue.claim(opaque(name))
            if job:
                self._observed.pop(name, None)
                await self._run_leased(JobAttempt(self._queue, job), work, succeeds)
            await asyncio.sleep(_POLL_SECONDS)

    async def running(self) -> list[str]:
        """Returns the names of the work that some process is doing now."""
        return [job.kind for job in await self._queue.leased()]

    async def succeeding(self) -> list[str]:
        """Returns the names of the running work that is going well."""
        return [job.kind for job in await self._queue.leased() if job.payload.get("succeeds")]

    def succeeds_elsewhere(self, name: str) -> bool:
        """Whether `run` is standing by for a holder that it has seen alive, and whose work is going well."""
        seen = self._observed.get(name)
        return bool(seen and seen.is_renewal and not seen.is_stale and seen.job.payload.get("succeeds"))

    async def _watch_holder(self, name: str) -> None:
        """End another process's lease once it has gone unrenewed for its length, whatever the wall clock says."""
        if (job := await self._queue.head(name)) is None:
            return
        seen = self._observed.get(name)
        if seen is None or seen.job.by != job.by:
            seen = self._observed[name] = _ObservedLease(job, time.monotonic(), is_renewal=seen is not None)
        if seen.is_stale or job.token is None:
            await self._queue.make_due(job)

    async def _run_leased(
        self, attempt: JobAttempt, work: Callable[[], Awaitable[None]], succeeds: Callable[[], bool]
    ) -> None:
        task, publishing = asyncio.ensure_future(work()), asyncio.create_task(_publish_health(attempt, succeeds))
        try:
            await attempt.renew_while_running(task)
            if not task.cancelled():
                task.result()
        finally:
            task.cancel()
            publishing.cancel()
            await asyncio.wait([task, publishing])
            with suppress(PyMongoError, TimeoutError):
                async with asyncio.timeout(_RELEASE_SECONDS):
                    await self._queue.release(attempt.job, blameless=True)


async def _publish_health(attempt: JobAttempt, succeeds: Callable[[], bool]) -> None:
    published = None
    while True:
        if (state := succeeds()) != published:
            with suppress(PyMongoError, LeaseLost):
                await attempt.save_progress(succeeds=state)
                published = state
        await asyncio.sleep(_POLL_SECONDS)
