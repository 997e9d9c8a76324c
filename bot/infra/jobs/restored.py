"""Reads and changes the jobs of a database that has just been restored. Some have been done since the backup."""

from collections.abc import AsyncIterator
from datetime import datetime

from pydantic import BaseModel

from bot.infra.jobs.inbox import CURSORS
from bot.infra.jobs.job import JOBS, OPEN, Job
from memory.storage.store import Store, distinct

PAST_RUNS_KEY = "past_runs"  # A timer's stored payload has its `PastRuns` under this key.


class PastRuns(BaseModel):
    """What a restore knows of a timer since the backup."""

    ran_at: datetime | None = None
    sent_at: datetime | None = None  # This is the last time of a reminder whose message reached the platform.
    unknown_until: datetime | None = None  # The timer may have run each time that it was due up to then.


class RestoredQueue:
    def __init__(self, store: Store) -> None:
        self._jobs = store[JOBS]
        self._cursors = store[CURSORS]

    async def open_jobs(self) -> AsyncIterator[Job]:
        """Yields the waiting and running jobs, oldest first, without those that are added meanwhile."""
        for key in await self._jobs.find(OPEN, {"_id": 0, "lane": 1, "key": 1}, sort=[("seq", 1)]).to_list():
            if document := await self._jobs.find_one(key):
                yield Job.load(document)

    async def change_payload(self, job: Job, **fields: object) -> None:
        changes = {f"payload.{name}": value for name, value in fields.items()}
        await self._jobs.update_one({"lane": job.lane, "key": job.key}, {"$set": changes})

    async def platforms_with_history(self) -> list[str]:
        """Returns the platforms whose history Kith would read again from where the backup had got to."""
        return sorted(await distinct(self._cursors, "platform", {}))
