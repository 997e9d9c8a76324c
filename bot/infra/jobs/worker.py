"""Runs due jobs. Each pool has slots of its own, so no kind of work can starve another."""

import asyncio
import logging
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta

from pymongo.errors import ExecutionTimeout

from bot.infra.jobs.abandoned import end_abandoned_transactions
from bot.infra.jobs.attempt import JobHandler
from bot.infra.jobs.job import LEASE, Job, opaque
from bot.infra.jobs.pools import BACKGROUND, DATA_CHANGES, TASKS, is_for_turns
from bot.infra.jobs.queue import Queue
from bot.infra.jobs.runner import Runner
from bot.infra.jobs.watcher import DATABASE_FAILURES, LANES_IN_MEMORY, JobWatcher
from memory.storage.store import detached

_HEAD_START_SECONDS = 0.05  # A crowded worker waits this long, so that another can claim the job first.
_OTHERS_JOB_SECONDS = 0.1
_BUSY_JOBS = 4
_MOST_WITHOUT_A_SLOT = 1000
_AFTER_A_FAILURE = timedelta(seconds=1)
_LOCKED_WAIT = timedelta(seconds=3)
_GRACE_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass
class _Slot:
    pool: str
    waits: int = 0  # This counts the job's calls that wait on a model. It holds the slot only while there are none.
    is_over: bool = False


_slot: ContextVar[_Slot | None] = ContextVar("slot", default=None)


class Worker:
    def __init__(self, queue: Queue, handlers: Mapping[str, JobHandler], slots: Mapping[str, int]) -> None:
        self._queue = queue
        self.runner = Runner(queue, handlers)
        self._watcher = JobWatcher(queue, self)
        self._slots: dict[str, int] = {}
        self._busy: Counter[str] = Counter()
        self._waiting: dict[str, dict[str, None]] = {}  # Each pool's lanes are an ordered set.
        self._active: dict[str, asyncio.Task[None]] = {}
        # Turns start only as fast as MongoDB answers. A burst let in at once would outlast its leases.
        self._admission = asyncio.Semaphore(2)
        self._locked: set[str] = set()  # A silent worker's transaction has locked these lanes.
        self._has_met_a_silent_worker = asyncio.Event()
        self.take_on(slots)

    def take_on(self, slots: Mapping[str, int]) -> None:
        """Work on these pools too, with so many jobs at once in each. They come before the others in `drain`."""
        self._slots = {**slots, **self._slots}
        self._waiting = {pool: self._waiting.get(pool, {}) for pool in self._slots}
        self._watcher.search_by()

    @property
    def pools(self) -> list[str]:
        return list(self._slots)

    async def serve(self, poll_seconds: float = 0.25) -> None:
        """Work until cancelled. What is running then gets a moment to finish, and is otherwise handed back.

        Where there is no change stream, other processes' jobs are found within `poll_seconds`.
        """
        self._queue.on_interrupt = self.runner.interrupt
        cleaner = detached(self._end_abandoned_transactions())
        try:
            await self._watcher.watch(poll_seconds)
        finally:
            cleaner.cancel()
            await self._stop()

    async def drain(self, lanes_at_once: int = 1, *, background: bool = True) -> None:
        """Instead of `serve`: run all that is due, in the order of the pools, until nothing is."""

        async def work_through(lanes: Iterator[str]) -> None:
            for lane in lanes:
                while await self.runner.run_next(lane):
                    pass

        pools = [pool for pool in self.pools if background or pool != BACKGROUND]
        begun = None
        while due := await self._queue.due_lanes(pools, (), LANES_IN_MEMORY):
            first = min((pool for pool, _ in due), key=[DATA_CHANGES, *pools].index)
            lanes = [lane for _, lane in due if lane == begun] or [lane for pool, lane in due if pool == first]
            if len(lanes) == 1:  # The next search shows whether it has more, which saves a claim that finds nothing.
                begun = lanes[0] if await self.runner.run_next(lanes[0]) else None
            else:
                begun, shared = None, iter(lanes)
                await asyncio.gather(*(work_through(shared) for _ in range(lanes_at_once)))

    async def run_lane(self, name: str) -> None:
        """Run what is due in one lane, here and now."""
        while await self.runner.run_next(opaque(name)):
            pass

    async def finish_lane(self, name: str) -> None:
        """Like `run_lane`, and also waits for what another process has begun there."""
        await self.run_lane(name)
        while await self._queue.is_under_way(name):
            await asyncio.sleep(_OTHERS_JOB_SECONDS)
            await self.run_lane(name)

    @contextmanager
    def without_slot(self) -> Iterator[None]:
        """A turn gives up its slot while it waits on a model, so that commands and buttons need not wait too."""
        slot = _slot.get()
        if slot is None or self._without_a_slot >= _MOST_WITHOUT_A_SLOT or not is_for_turns(slot.pool):
            yield
            return
        self._update_slot(slot, waits=+1)
        try:
            yield
        finally:
            self._update_slot(slot, waits=-1)

    def waiting_in(self, pool: str) -> Collection[str]:
        return self._waiting.get(pool, {})

    def running(self) -> Collection[str]:
        return {*self._active, *self._locked}

    def enqueue(self, pool: str, lane: str) -> None:
        if pool not in self._waiting:
            return
        if len(self._waiting[pool]) < LANES_IN_MEMORY:
            self._waiting[pool].setdefault(lane, None)
            self._fill_slots(pool)
        else:
            self._watcher.search_by()

    def _is_crowded(self, pool: str) -> bool:
        """Whether so many turns wait on a model here that another worker would do better."""
        return is_for_turns(pool) and self._without_a_slot >= self._slots[pool]

    @property
    def _without_a_slot(self) -> int:
        return len(self._active) - self._busy.total()

    def _update_slot(self, slot: _Slot, *, waits: int = 0, is_over: bool = False) -> None:
        self._busy[slot.pool] -= not (slot.waits or slot.is_over)
        slot.waits, slot.is_over = slot.waits + waits, slot.is_over or is_over
        self._busy[slot.pool] += not (slot.waits or slot.is_over)
        self._fill_slots(slot.pool)

    def _fill_slots(self, pool: str) -> None:
        while pool in self._waiting and self._busy[pool] < self._slots_now(pool):
            lane = next((lane for lane in self._waiting[pool] if lane not in self._active), None)
            if lane is None:
                return
            self._busy[pool] += 1
            del self._waiting[pool][lane]
            self._active[lane] = detached(self._run_one(_Slot(pool), lane))

    def _slots_now(self, pool: str) -> int:
        """Background work shrinks to one job while people are waiting, since all share this process's time."""
        busy = pool == BACKGROUND and self._busy.total() - self._busy[pool] - self._busy[TASKS] >= _BUSY_JOBS
        return 1 if busy else self._slots[pool]

    async def _run_one(self, slot: _Slot, lane: str) -> None:
        """Run one job, then put its lane last, so that a busy conversation cannot starve the others."""
        _slot.set(slot)
        clock = self._queue.clock
        job, is_finished = None, False
        try:
            if job := await self._claim(slot.pool, lane):
                if job.taken_over:
                    self._has_met_a_silent_worker.set()
                is_finished = await self.runner.run(job)
        except ExecutionTimeout:
            self._locked.add(lane)
            self._has_met_a_silent_worker.set()
            asyncio.get_running_loop().call_later(_LOCKED_WAIT.total_seconds(), self._unlock, lane)
        except DATABASE_FAILURES as error:
            log.warning("MongoDB failed (%s); the job will be tried again.", type(error).__name__)
            self._watcher.search_by(clock.now() + _AFTER_A_FAILURE)
        finally:
            del self._active[lane]
            if job and not is_finished:  # Its lease may be left to run out, here or in the worker that has it now.
                self._watcher.search_by(clock.now() + LEASE)
            if job:  # More jobs may wait in this lane.
                self.enqueue(slot.pool, lane)
            self._update_slot(slot, is_over=True)
            for pool in self._waiting:
                self._fill_slots(pool)

    async def _claim(self, pool: str, lane: str) -> Job | None:
        if self._is_crowded(pool):
            await asyncio.sleep(_HEAD_START_SECONDS)
        async with self._admission if is_for_turns(pool) else nullcontext():
            return await self._queue.claim(lane, wait_for_lock=False)

    def _unlock(self, lane: str) -> None:
        self._locked.discard(lane)
        self._watcher.search_by()

    async def _end_abandoned_transactions(self) -> None:
        while await self._has_met_a_silent_worker.wait():
            self._has_met_a_silent_worker.clear()
            await end_abandoned_transactions(self._queue.store)

    async def _stop(self) -> None:
        self._waiting = {}
        if running := list(self._active.values()):
            await asyncio.wait(running, timeout=_GRACE_SECONDS)
            for task in running:
                task.cancel()
            await asyncio.wait(running, timeout=_GRACE_SECONDS)
