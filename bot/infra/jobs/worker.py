"""Finds due jobs and runs them. Each pool has slots of its own, so no kind of work can starve another."""

import asyncio
import logging
import math
from collections import Counter
from collections.abc import Mapping
from contextlib import nullcontext, suppress

from pymongo.errors import ExecutionTimeout, PyMongoError

from bot.infra.jobs.attempt import JobHandler
from bot.infra.jobs.pools import BACKGROUND, DATA_CHANGES, TASKS, is_for_turns
from bot.infra.jobs.queue import Queue, opaque
from bot.infra.jobs.runner import Runner
from memory.storage.store import detached

_BUSY_POLL = 0.25
_QUICKEST_REVISIT = 0.02
_LANES_IN_MEMORY = 500  # lanes held in memory for each pool; the rest wait in the database
_BUSY_JOBS = 4
_LOCKED_WAIT_SECONDS = 4
_GRACE_SECONDS = 5

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, queue: Queue, handlers: Mapping[str, JobHandler], slots: Mapping[str, int]) -> None:
        self._queue = queue
        self.runner = Runner(queue, handlers)
        self._slots: dict[str, int] = {}
        self._busy: Counter[str] = Counter()
        self._waiting: dict[str, dict[str, None]] = {}
        self._active: dict[str, asyncio.Task[None]] = {}
        # Turns start only as fast as MongoDB answers. A burst let in at once would outlast its leases.
        self._admission = asyncio.Semaphore(2)
        self._locked: set[str] = set()  # lanes that were found locked
        self._served: dict[str, str] = {}  # lanes that have just had a job run, and their pools
        self._has_served = asyncio.Event()
        self.take_on(slots)

    def take_on(self, slots: Mapping[str, int]) -> None:
        """Work on these pools too, with so many jobs at once in each. They come before the others in `drain`."""
        self._slots = {**slots, **self._slots}
        self._waiting = {pool: self._waiting.get(pool, {}) for pool in self._slots}

    @property
    def pools(self) -> list[str]:
        return list(self._slots)

    async def serve(self, poll_seconds: float = 0.25) -> None:
        """Work until cancelled. What is running then gets a moment to finish, and is otherwise handed back.

        Timers and this process's own jobs start on time. Those of other processes are found within `poll_seconds`.
        """
        self._queue.on_due, self._queue.on_interrupt = self._enqueue_lane, self.runner.interrupt
        revisiting = detached(self._revisit())
        try:
            while True:
                wait = poll_seconds
                with suppress(PyMongoError):  # the driver reconnects, and the next poll finds all that waited
                    wait = min(wait, await self._poll())
                await asyncio.sleep(wait)
        finally:
            revisiting.cancel()
            await self._stop()

    async def drain(self) -> None:
        """Instead of `serve`: run all that is due, one job at a time in the order of the pools, until nothing is."""
        while due := await self._queue.due_lanes(self.pools, (), _LANES_IN_MEMORY):
            first = min((pool for pool, _ in due), key=[DATA_CHANGES, *self.pools].index)
            for lane in (lane for pool, lane in due if pool == first):
                while await self.runner.run_next(lane):
                    pass

    async def run_lane(self, name: str) -> None:
        """Run what is due in one lane, here and now."""
        while await self.runner.run_next(opaque(name)):
            pass

    async def _poll(self) -> float:
        """Queue the lanes that are due. Returns the seconds until it is worth looking again."""
        short_pools = [pool for pool, lanes in self._waiting.items() if len(lanes) < _LANES_IN_MEMORY / 2]
        first = await self._queue.next_due(short_pools)  # an idle Kith asks only this
        wait = (first - self._queue.clock.now()).total_seconds() if first else math.inf
        if wait <= 0:
            known = {*self._active, *self._locked, *(lane for pool in short_pools for lane in self._waiting[pool])}
            for pool, lane in await self._queue.due_lanes(short_pools, known, _LANES_IN_MEMORY):
                self._enqueue_lane(pool, lane)
        return wait if wait > 0 else _BUSY_POLL

    async def _revisit(self) -> None:
        """Most lanes are empty after their job, so one query asks about all that have just been served."""
        while await self._has_served.wait():
            served, self._served = self._served, {}
            self._has_served.clear()
            with suppress(PyMongoError):
                for lane in await self._queue.with_more(list(served)):
                    self._enqueue_lane(served[lane], lane)
            await asyncio.sleep(_QUICKEST_REVISIT)

    def _enqueue_lane(self, pool: str, lane: str) -> None:
        if pool in self._waiting and len(self._waiting[pool]) < _LANES_IN_MEMORY:
            self._waiting[pool][lane] = None
            self._fill(pool)

    def _fill(self, pool: str) -> None:
        while pool in self._waiting and self._busy[pool] < self._slots_now(pool):
            lane = next((lane for lane in self._waiting[pool] if lane not in self._active), None)
            if lane is None:
                return
            del self._waiting[pool][lane]
            self._busy[pool] += 1
            self._active[lane] = detached(self._run_one(pool, lane))

    def _slots_now(self, pool: str) -> int:
        """Background work shrinks to one job while people are waiting, since all share this process's time."""
        busy = pool == BACKGROUND and self._busy.total() - self._busy[pool] - self._busy[TASKS] >= _BUSY_JOBS
        return 1 if busy else self._slots[pool]

    async def _run_one(self, pool: str, lane: str) -> None:
        """Run one job, then put its lane last, so that a busy conversation cannot starve the others."""
        worked = False
        try:
            async with self._admission if is_for_turns(pool) else nullcontext():
                job = await self._queue.claim(lane, wait_for_lock=False)
            if job:
                await self.runner.run(job)
                worked = True
        except ExecutionTimeout:
            self._locked.add(lane)
            asyncio.get_running_loop().call_later(_LOCKED_WAIT_SECONDS, self._locked.discard, lane)
        except PyMongoError as error:
            log.warning("MongoDB failed (%s); the job will be tried again.", type(error).__name__)
        finally:
            del self._active[lane]
            self._busy[pool] -= 1
            if worked:
                self._served[lane] = pool
                self._has_served.set()
            self._fill(pool)

    async def _stop(self) -> None:
        self._waiting = {}
        if running := list(self._active.values()):
            await asyncio.wait(running, timeout=_GRACE_SECONDS)
            for task in running:
                task.cancel()
            await asyncio.wait(running, timeout=_GRACE_SECONDS)
