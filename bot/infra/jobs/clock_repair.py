"""Corrects the times of jobs after the clock has been set back."""

from collections.abc import Sequence
from datetime import timedelta

from bot.infra.jobs.job import JOBS, LEASE, OPEN
from memory.clock import Clock
from memory.storage.store import Document, Store


class JobClockRepair:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._jobs = store[JOBS]
        self._clock = clock

    async def end_waits(self) -> None:
        """Make waiting messages and retries due, and shorten leases, so that none waits for the clock to catch up."""
        now = self._clock.now()
        later = {"state": "ready", "due_at": {"$gt": now}}
        await self._jobs.update_many(later | {"not_before": {"$exists": False}}, {"$set": {"due_at": now}})
        retries = later | {"$or": [{"attempts": {"$gt": 0}}, {"postponed": {"$gt": 0}}]}
        await self._jobs.update_many(retries, {"$set": {"due_at": now, "not_before": now}})
        await self._jobs.update_many({"state": "running"}, {"$min": {"due_at": now + LEASE}})

    async def move_timers_back(self, jump: timedelta, repeating: Sequence[str]) -> None:
        """Move the timers that were set while the clock was ahead. Those of the `repeating` kinds are planned anew."""
        now = self._clock.now()
        set_ahead: Document = {"state": "ready", "created_at": {"$gt": now}, "not_before": {"$exists": True}} | OPEN
        at_once = {"due_at": now, "not_before": now, "created_at": now, "needs_replanning": True}
        await self._jobs.update_many(set_ahead | {"kind": {"$in": list(repeating)}}, {"$set": at_once})
        earlier = {"$max": [now, {"$subtract": ["$not_before", jump // timedelta(milliseconds=1)]}]}
        await self._jobs.update_many(
            set_ahead, [{"$set": {"due_at": earlier, "not_before": earlier, "created_at": now}}]
        )
