"""Runs one job under its lease, and decides whether a failed one is retried."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from datetime import timedelta

from pymongo.errors import PyMongoError

from bot.infra.jobs.attempt import JobAttempt, JobHandler, PermanentError, Postpone, current_attempt
from bot.infra.jobs.job import Job, LeaseLost
from bot.infra.jobs.queue import Queue
from bot.infra.metrics import JOB_LATENESS, JOB_SECONDS
from memory.errors import Contended, ModelUnavailable
from memory.storage.store import is_too_large

_MOST_FAILURES = 3
_MOST_CRASHES = 10  # A job that keeps killing its worker never gets to record a failure.
_LONGEST_WAIT = 300
_DATABASE_WAIT, _DATABASE_TRIES = 15, 240  # Together they make an hour.

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, queue: Queue, handlers: Mapping[str, JobHandler]) -> None:
        self.on_finished: Callable[[Job], None] = lambda job: None
        self._queue = queue
        self._handlers = handlers
        self._attempts: dict[str, asyncio.Task[None]] = {}

    async def run_next(self, lane: str) -> bool:
        """Run a lane's first job. Returns False if the lane has nothing that may start now."""
        if job := await self._queue.claim(lane):
            await self.run(job)
        return job is not None

    async def run(self, job: Job) -> bool:
        """Run a claimed job. Returns True if it was finished, rather than handed back, stopped or given up."""
        started = time.perf_counter()
        JOB_LATENESS.labels(job.pool).observe(
            (self._queue.clock.now() - (job.not_before or job.created_at)).total_seconds()
        )
        attempt = JobAttempt(self._queue, job)
        task = self._attempts[job.lane] = asyncio.create_task(self._attempt(attempt))
        try:
            await attempt.renew_while_running(task)
        except asyncio.CancelledError:
            task.cancel()
            await asyncio.wait([task])
            await attempt.hand_back(blameless=True)
            raise
        finally:
            del self._attempts[job.lane]
            if attempt.finished:
                self.on_finished(job)
            JOB_SECONDS.labels(job.kind).observe(time.perf_counter() - started)
        if not task.cancelled():
            task.result()
        return attempt.finished

    async def _attempt(self, attempt: JobAttempt) -> None:
        job = attempt.job
        current_attempt.set(attempt)
        try:
            if job.kind not in self._handlers:
                raise Postpone  # During an upgrade, a newer worker knows this kind.
            if job.attempts > _MOST_CRASHES:
                raise PermanentError("it was cut short too often")
            await self._handlers[job.kind].run(attempt)
            if not attempt.finished:
                await attempt.finish()
        except LeaseLost:
            pass  # The job was stopped or erased, or another worker has it now.
        except (Postpone, ModelUnavailable, Contended) as reason:
            await self._postpone(attempt, reason)
        except PyMongoError as error:
            if is_too_large(error):
                await self._fail(attempt, "it is too large for MongoDB")
            else:
                await self._postpone(attempt, error)
        except PermanentError as error:
            await self._give_up(job, str(error))
        except Exception as error:
            await self._fail(attempt, type(error).__name__)

    async def _fail(self, attempt: JobAttempt, error: str) -> None:
        log.exception("A %s job failed.", attempt.job.kind)
        if attempt.job.attempts < _MOST_FAILURES:
            await attempt.hand_back(blameless=False)
        else:
            await self._give_up(attempt.job, error)

    async def _postpone(self, attempt: JobAttempt, reason: Exception) -> None:
        job = attempt.job
        wait: float = min(2 ** min(job.postponed, 10), _LONGEST_WAIT)
        blameless = True
        if isinstance(reason, Postpone) and reason.seconds is not None:
            wait = reason.seconds
        elif isinstance(reason, PyMongoError):
            cause = f"{type(reason).__name__} {getattr(reason, 'code', None) or ''}".strip()
            log.warning("MongoDB failed (%s); a %s job will be tried again.", cause, job.kind)
            # A full disk passes, but a database that will never take this very job must not block its lane for good.
            wait, blameless = min(wait, _DATABASE_WAIT), job.postponed < _DATABASE_TRIES
        await attempt.hand_back(timedelta(seconds=wait), blameless=blameless)

    async def _give_up(self, job: Job, error: str) -> None:
        async def dead_letter() -> None:
            if await self._queue.dead_letter(job, error) and (give_up := self._handlers[job.kind].give_up):
                await give_up(job)

        log.warning("Gave up on a %s job: %s", job.kind, error)
        await self._queue.store.transaction(dead_letter)

    def interrupt(self, lane: str) -> None:
        if attempt := self._attempts.get(lane):
            attempt.cancel()
