"""Tells a process of new and moved jobs: its own as it commits them, and those of others from a change stream."""

import itertools
import secrets
from collections.abc import Callable
from datetime import datetime

from cachetools import LRUCache
from pymongo.asynchronous.collection import AsyncCollection

from memory.storage.store import Document

_LANES_REMEMBERED = 10_000
_LONGEST_WAIT_MILLISECONDS = 300_000


class JobNotifier:
    """Each announcement has a number, so that a caller can ask whether a lane has had a job added since."""

    def __init__(self, jobs: AsyncCollection[Document]) -> None:
        self.on_job_added: Callable[[str, str, datetime], None] = lambda pool, lane, due_at: None
        self.on_due_time_changed: Callable[[datetime], None] = lambda due_at: None
        self.latest = 0
        self._jobs = jobs
        self._process = secrets.token_hex(4)
        self._writes = itertools.count()
        self._latest_of = LRUCache[str, int](_LANES_REMEMBERED)
        self._following_from: int | None = None

    @property
    def is_following(self) -> bool:
        return self._following_from is not None

    def write_stamp(self) -> Document:
        """Returns a field that marks a write as this process's own, so that its change stream leaves the write out.

        Each value is new, because a stream shows only the fields that changed.
        """
        return {"by": f"{self._process}:{next(self._writes)}"}

    def announce(self, pool: str, lane: str, due_at: datetime) -> None:
        self.latest = self._latest_of[lane] = self.latest + 1
        self.on_job_added(pool, lane, due_at)

    def has_no_new_jobs_since(self, lane: str, number: int | None) -> bool:
        """Whether it is certain that the lane has had no job added since `latest` was this number."""
        if number is None or self._following_from is None:
            return False
        return max(self._following_from, self._latest_of.get(lane, 0)) <= number

    async def follow(self, on_open: Callable[[], None]) -> None:
        """Report other processes' changes, from the call of `on_open` until it is cancelled or MongoDB fails."""
        others = {"$not": {"$regex": f"^{self._process}:"}}
        changes = ("fullDocument", "updateDescription.updatedFields")
        pipeline: list[Document] = [
            {"$match": {"$or": [{f"{each}.due_at": {"$exists": True}, f"{each}.by": others} for each in changes]}},
            {"$project": {f"{each}.{name}": 1 for each in changes for name in ("pool", "lane", "state", "due_at")}},
        ]
        try:
            async with await self._jobs.watch(pipeline, max_await_time_ms=_LONGEST_WAIT_MILLISECONDS) as stream:
                self.latest = self._following_from = self.latest + 1
                on_open()
                async for change in stream:
                    job = change.get("fullDocument") or change["updateDescription"]["updatedFields"]
                    if job.get("state") == "ready" and "lane" in job:
                        self.announce(job["pool"], job["lane"], job["due_at"])
                    else:
                        self.on_due_time_changed(job["due_at"])
        finally:
            self._following_from = None
