"""Leases the job at the head of a lane."""

import secrets
from collections.abc import Sequence
from contextlib import suppress

from pymongo import ReturnDocument
from pymongo.asynchronous.collection import AsyncCollection
from pymongo.errors import DuplicateKeyError, OperationFailure

from bot.infra.jobs.job import IN_ORDER, LEASE, OPEN, Job
from bot.infra.jobs.news import JobNews
from memory.clock import Clock
from memory.storage.batching import Batcher
from memory.storage.store import Document

_LOCK_MILLISECONDS = 250
_WORTH_A_BATCH, _LARGEST_BATCH = 3, 200
_UNJOURNALED = {"w": 1, "j": False}


class Claims:
    def __init__(self, jobs: AsyncCollection[Document], clock: Clock, news: JobNews) -> None:
        self._jobs = jobs
        self._clock = clock
        self._news = news
        self._timers = Batcher[str, Job | None](self._claim_timers, _LARGEST_BATCH)

    async def head_of(self, lane: str, *, wait_for_lock: bool) -> Job | None:
        now, token = self._clock.now(), secrets.token_hex(8)
        is_running = {"$eq": ["$state", "running"]}
        starts = {"$cond": [is_running, "$due_at", {"$ifNull": ["$not_before", now]}]}
        lease = self.lease(token) | {"attempts": {"$add": ["$attempts", 1]}, "taken_over": is_running}
        leased = {"$cond": [{"$lte": [starts, now]}, {"$mergeObjects": ["$$ROOT", lease]}, "$$ROOT"]}
        try:
            head = await self._jobs.find_one_and_update(
                {"lane": lane} | OPEN,
                [{"$replaceWith": leased}],
                sort=[("state", -1), ("seq", 1)],  # "running" sorts after "ready"
                hint=IN_ORDER,
                maxTimeMS=0 if wait_for_lock else _LOCK_MILLISECONDS,
                return_document=ReturnDocument.AFTER,
            )
        except DuplicateKeyError:
            return None
        if head is None:
            return None
        if head.get("token") == token:
            return Job.load(head)
        # Jobs in a lane run in order, so the later ones need no checking until the first is due.
        early = {"lane": lane, "state": "ready", "due_at": {"$lt": head["due_at"]}} | OPEN
        await self._jobs.update_many(early, {"$set": {"due_at": head["due_at"]}})
        self._news.on_moved(head["due_at"])
        return None

    async def timer_of(self, lane: str) -> Job | None:
        """Many timers that fall due together are leased in two calls. None leaves the lane to `head_of`."""
        return await self._timers.submit(lane)

    def lease(self, token: str) -> Document:
        return {"state": "running", "token": token, "due_at": self._clock.now() + LEASE} | self._news.signature()

    async def _claim_timers(self, lanes: Sequence[str]) -> list[Job | None]:
        if len(lanes) < _WORTH_A_BATCH:
            return [None] * len(lanes)
        token, these = secrets.token_hex(8), {"lane": {"$in": list(lanes)}} | OPEN
        # A job with a `not_before` is a timer or was handed back, and so is the first of its lane.
        due = these | {"state": "ready", "not_before": {"$lte": self._clock.now()}}
        lease = {"$set": self.lease(token) | {"taken_over": False}, "$inc": {"attempts": 1}}
        # It stops at a lane that is running or locked. `update_many` would take no time limit.
        update = {"q": due, "u": lease, "multi": True, "hint": dict(IN_ORDER)}
        with suppress(OperationFailure):
            await self._jobs.database.command(
                "update", self._jobs.name, updates=[update], maxTimeMS=_LOCK_MILLISECONDS, writeConcern=_UNJOURNALED
            )
        claimed = self._jobs.find(
            these | {"state": "running", "token": token}, hint=IN_ORDER, batch_size=len(lanes) + 1
        )
        jobs = {document["lane"]: Job.load(document) for document in await claimed.to_list()}
        return [jobs.get(lane) for lane in lanes]
