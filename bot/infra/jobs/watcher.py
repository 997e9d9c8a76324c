"""Tells a worker which lanes are due. It searches MongoDB only for jobs that the notifier has not announced."""

import asyncio
import heapq
import logging
import time
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Protocol

from pymongo.errors import PyMongoError

from bot.infra.jobs.queue import Queue
from bot.infra.waiting import is_set_within

LANES_IN_MEMORY = 500  # A worker keeps this many for each pool, and the rest wait in the database.
DATABASE_FAILURES = (PyMongoError, RuntimeError)  # In a failover, PyMongo's own lock can raise the latter.

_NEAR = timedelta(seconds=30)
_MOST_NEAR_TIMERS = 2000
_LEAST_SECONDS_BETWEEN_SEARCHES = 0.1
_MOST_SECONDS_BETWEEN_SEARCHES = 60  # An announcement may have been lost.
_REOPEN_SECONDS = 5

log = logging.getLogger(__name__)


class LaneRunner(Protocol):
    @property
    def pools(self) -> list[str]: ...

    def waiting_in(self, pool: str) -> Collection[str]: ...

    def running(self) -> Collection[str]: ...

    def enqueue(self, pool: str, lane: str) -> None: ...


class JobWatcher:
    def __init__(self, queue: Queue, worker: LaneRunner) -> None:
        self._queue = queue
        self._clock = queue.clock
        self._worker = worker
        self._timers: list[tuple[datetime, str, str]] = []  # This is a heap of the announced timers that are near.
        self._search_at: datetime | None = None
        self._searched_at = -_LEAST_SECONDS_BETWEEN_SEARCHES  # This is a time of `time.monotonic`.
        self._woken = asyncio.Event()

    def search_by(self, moment: datetime | None = None) -> None:
        """Have the database searched for due jobs no later than this, or else now."""
        moment = moment or self._clock.now()
        if self._search_at is None or moment < self._search_at:
            self._search_at = moment
            self._woken.set()

    async def watch(self, poll_seconds: float) -> None:
        """Give the worker due lanes until cancelled. Without a change stream, it searches every `poll_seconds`."""
        notifier = self._queue.notifier
        notifier.on_job_added, notifier.on_due_time_changed = self._on_job_added, self.search_by
        async with asyncio.TaskGroup() as group:
            # A sharded cluster's stream waits for the idlest shard, which can take ten seconds.
            if not self._queue.store.sharded:
                group.create_task(self._follow())
            while True:
                self._woken.clear()
                while self._timers and self._timers[0][0] <= self._clock.now():
                    self._worker.enqueue(*heapq.heappop(self._timers)[1:])
                since = time.monotonic() - self._searched_at
                is_overdue = since >= (_MOST_SECONDS_BETWEEN_SEARCHES if notifier.is_following else poll_seconds)
                if is_overdue or self._until_search() <= 0:
                    await self._search(poll_seconds)
                else:  # It wakes after `poll_seconds` in any case, since someone may set the clock.
                    until_timer = self._until(self._timers[0][0] if self._timers else None)
                    await is_set_within(self._woken, max(0.001, min(poll_seconds, until_timer, self._until_search())))

    def _until(self, moment: datetime | None) -> float:
        return (moment - self._clock.now()).total_seconds() if moment else _MOST_SECONDS_BETWEEN_SEARCHES

    def _until_search(self) -> float:
        return max(self._until(self._search_at), self._searched_at + _LEAST_SECONDS_BETWEEN_SEARCHES - time.monotonic())

    def _on_job_added(self, pool: str, lane: str, due_at: datetime) -> None:
        if pool not in self._worker.pools:
            return
        wait = due_at - self._clock.now()
        if wait <= timedelta(0):
            self._worker.enqueue(pool, lane)
        elif wait < _NEAR and len(self._timers) < _MOST_NEAR_TIMERS:
            heapq.heappush(self._timers, (due_at, pool, lane))
            if self._timers[0][0] == due_at:
                self._woken.set()
        else:
            self.search_by(due_at)

    async def _search(self, retry_seconds: float) -> None:
        worker, now = self._worker, self._clock.now()
        self._search_at, self._searched_at = None, time.monotonic()
        pools = [pool for pool in worker.pools if len(worker.waiting_in(pool)) < LANES_IN_MEMORY / 2]
        known = {*worker.running(), *(lane for pool in pools for lane in worker.waiting_in(pool))}
        try:
            due = await self._queue.due_lanes(pools, known, LANES_IN_MEMORY)
            later = await self._queue.next_due(pools, after=now, skip={lane for _, _, lane in self._timers})
        except DATABASE_FAILURES:  # The driver reconnects, and the next search finds all that waited.
            return self.search_by(now + timedelta(seconds=retry_seconds))
        for pool, lane in due:
            worker.enqueue(pool, lane)
        if due or len(pools) < len(worker.pools):
            self.search_by(now)  # More may be due than one search shows.
        return self.search_by(later) if later else None

    async def _follow(self) -> None:
        while True:
            try:
                await self._queue.notifier.follow(on_open=self.search_by)
            except DATABASE_FAILURES as error:
                log.debug("There is no change stream for now (%s).", type(error).__name__)
            await asyncio.sleep(_REOPEN_SECONDS)
