"""One attempt at one job, and the ways in which it can end."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import TypeVar

from pymongo.errors import PyMongoError

from bot.infra.jobs.job import LEASE, Job, LeaseLost
from bot.infra.jobs.queue import Queue

T = TypeVar("T")
RecordResult = Callable[[], Awaitable[None]]
"""A write that notes what a job has done outside the database. It is made only while the job has its lease."""


class Postpone(Exception):
    """Nothing is wrong with the job, but it cannot be done now. With no time given, the wait grows each time."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds


class PermanentError(Exception):
    """Trying again cannot help. The message is shown to owners, so it holds nothing that a person said."""


class JobAttempt:
    """One worker's claim on a job. Every commit checks the claim, so a worker that lost it changes nothing."""

    def __init__(self, queue: Queue, job: Job) -> None:
        self.job = job
        self.finished = False
        self._queue = queue
        self._open_commits = 0
        self._renewing = asyncio.Lock()
        # A running job is due again when its lease ends. A commit may have extended the lease beyond this.
        self._lease_ends = job.due_at or job.created_at
        self._close: Callable[[], Awaitable[None]] | None = None  # It is set once only closing the job is left.

    async def commit(self, work: Callable[[], Awaitable[T]], *, finish: bool = False) -> T:
        """Run `work` in a transaction, unless the lease is lost. With `finish`, that transaction closes the job."""

        async def fenced() -> T:
            await (self._queue.finish(self.job) if finish else self._queue.renew(self.job))
            return await work()

        async with self._renewing:
            self._open_commits += 1
        try:
            result = await self._queue.store.transaction(fenced)
        except asyncio.CancelledError:  # It may still commit, and no worker would hear of the jobs that it adds.
            self._queue.notifier.on_due_time_changed(self._queue.clock.now() + LEASE / 4)
            raise
        finally:
            self._open_commits -= 1
        self.finished = finish
        return result

    @property
    def is_committing(self) -> bool:
        return self._open_commits > 0

    async def check_lease(self) -> None:
        """Raise `LeaseLost` if the lease is lost. A transaction that is open then commits only under the lease."""
        if self.is_committing or self.finished:
            return
        if self._queue.store.in_transaction:
            await self._queue.renew(self.job)
        elif await self._queue.is_leased(self.job):
            await self.renew_if_nearly_over()
        else:
            raise LeaseLost

    async def renew_if_nearly_over(self) -> None:
        """Renew a lease that may have run out during a stall. Call it before a step that cannot be undone."""
        if self._lease_ends - self._queue.clock.now() < LEASE / 2:
            await self._renew()

    async def renew_while_running(self, task: asyncio.Future[None]) -> None:
        """Renew the lease until `task` ends, and cancel the task if the lease is lost."""
        while True:
            await asyncio.wait([task], timeout=LEASE.total_seconds() / 4)
            if task.done():
                return
            with suppress(PyMongoError):  # While the database is away, no other worker can take over either.
                if not await self._try_to_renew():
                    task.cancel()

    async def _try_to_renew(self) -> bool:
        """Renew the lease, unless an open commit is doing so. Returns False if the lease is lost."""
        async with self._renewing:
            try:
                if not self.is_committing:
                    await self._renew()
            except LeaseLost:
                return False
            return True

    async def _renew(self) -> None:
        ends = self._queue.clock.now() + LEASE
        await self._queue.renew(self.job)
        self._lease_ends = ends

    async def save_progress(self, record: RecordResult | None = None, /, **fields: object) -> None:
        """Change fields of the payload that a later attempt will see. `record` is committed with them."""
        await self._with_record(partial(self._queue.renew, self.job, fields), record)

    async def finish(self, result: str | None = None, record: RecordResult | None = None) -> None:
        """Close a job whose work is done. `record` is committed with that."""
        self._close = partial(self._with_record, partial(self._queue.finish, self.job, result), record)
        with suppress(LeaseLost):
            await self._close()
        self.finished = True

    async def _with_record(self, change_job: Callable[[], Awaitable[None]], record: RecordResult | None) -> None:
        if record is None:
            return await change_job()

        async def both() -> None:
            await change_job()
            await record()

        return await self._queue.store.transaction(both)

    async def hand_back(self, delay: timedelta = timedelta(), *, blameless: bool) -> None:
        """Release the job for a retry. A `blameless` attempt does not count towards the job's limit of attempts.

        If only `finish` was interrupted, the job is closed instead, so that nothing is sent twice.
        """
        with suppress(LeaseLost):
            await (self._close() if self._close else self._queue.release(self.job, delay, blameless=blameless))


# The runner sets this for code that a job calls without passing its attempt, such as the count of model tokens.
current_attempt: ContextVar[JobAttempt | None] = ContextVar("current_attempt", default=None)


@dataclass(frozen=True)
class JobHandler:
    run: Callable[[JobAttempt], Awaitable[None]]
    give_up: Callable[[Job], Awaitable[None]] | None = None  # It runs in the transaction that dead-letters the job.
