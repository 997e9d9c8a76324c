"""Jobs, as MongoDB holds them.

Jobs of one lane run in order, one at a time; lanes run side by side. A conversation is a lane, and so is one timer.
`due_at` is when a worker should next look at a job: for a running job, that is the end of its lease.
"""

import hashlib
import secrets
import time
from collections.abc import Callable, Sequence
from collections.abc import Collection as Lanes
from dataclasses import dataclass
from datetime import datetime, timedelta

from pymongo import IndexModel, ReturnDocument
from pymongo.errors import DuplicateKeyError

from bot.infra.owned import DERIVED_FROM
from bot.infra.repository import PURGE, purge_after
from memory.clock import Clock
from memory.storage.store import Collection, Document, Store, distinct

LEASE = timedelta(seconds=10)
_KEPT = timedelta(days=7)  # longer than any platform goes on repeating an event
_LOOKED_AT = 100
_CLAIM_MILLISECONDS = 250

_OPEN: Document = {"seq": {"$exists": True}}
_CLOSING = {"seq": "", "due_at": "", "not_before": "", "token": ""}

# Choosing an index takes MongoDB longer than most of these queries do, so the common ones name theirs.
_BY_KEY = [("lane", 1), ("key", 1)]
_IN_ORDER = [("lane", 1), ("state", -1), ("seq", 1)]

JOBS = Collection(
    "jobs",
    "lane",
    [
        IndexModel(_BY_KEY, unique=True),
        IndexModel(_IN_ORDER, partialFilterExpression=_OPEN),
        IndexModel("lane", name="one_running", unique=True, partialFilterExpression={"state": "running"}),
        IndexModel([("pool", 1), ("due_at", 1), ("lane", 1)], partialFilterExpression={"due_at": {"$exists": True}}),
        IndexModel([("state", 1), ("person", 1)], partialFilterExpression={"state": "dead"}),
        *(IndexModel(f"payload.{field}", sparse=True) for field in (DERIVED_FROM, "shown")),
        PURGE,
    ],
)


@dataclass(frozen=True)
class Job:
    lane: str
    key: str
    kind: str
    pool: str
    payload: Document
    created_at: datetime
    not_before: datetime | None = None
    person: str | None = None
    remembered: bool = False  # kept without its payload once done, so that a repeat is dropped
    attempts: int = 0
    postponed: int = 0
    token: str | None = None
    error: str | None = None

    @classmethod
    def load(cls, document: Document) -> "Job":
        return cls(**{name: document[name] for name in cls.__dataclass_fields__ if name in document})

    @property
    def fence(self) -> Document:
        """Matches only while this claim is the latest."""
        return {"lane": self.lane, "key": self.key, "token": self.token}


def opaque(name: str) -> str:
    """Lanes and keys outlive their jobs, so they must not name a person or a chat."""
    return hashlib.blake2b(name.encode(errors="replace"), digest_size=12).hexdigest()


class Queue:
    """Every method joins the transaction that is open, if there is one."""

    def __init__(self, store: Store, clock: Clock, collection: Collection = JOBS) -> None:
        self.store = store
        self.clock = clock
        self.on_due: Callable[[str, str], None] = lambda pool, lane: None
        self.on_interrupt: Callable[[str], None] = lambda lane: None
        self._jobs = store[collection]
        self._claims = store.unjournaled(collection)  # a lost claim only fences out its own worker
        self._seq = 0

    async def push(
        self, lane: str, kind: str, payload: Document, *, pool: str, key: str | None = None, person: str | None = None
    ) -> None:
        """Add a job to the end of a lane, unless one with this key has been there."""
        lane = opaque(lane)
        fields = {"kind": kind, "pool": pool, "payload": payload, "person": person, "due_at": self.clock.now()}
        job = fields | self._fresh() | {"state": "ready", "remembered": key is not None}
        name = {"lane": lane, "key": opaque(key) if key else secrets.token_hex(12)}
        await self._jobs.update_one(name, {"$setOnInsert": job}, upsert=True, hint=_BY_KEY)
        self.store.after_commit(lambda: self.on_due(pool, lane))

    async def schedule(
        self,
        timer: str,
        kind: str,
        payload: Document,
        at: datetime,
        *,
        pool: str,
        person: str | None = None,
        never_later: bool = False,
    ) -> None:
        """Set a timer, or move it. One that is running now runs again."""
        lane, due = opaque(timer), at <= self.clock.now()
        fields = {"kind": kind, "pool": pool, "payload": payload, "person": person, "postponed": 0}
        times = {"due_at": at, "not_before": at}
        update = {"$set": fields, "$min": times} if never_later else {"$set": fields | times}
        update["$setOnInsert"] = self._fresh() | {"key": secrets.token_hex(12)}
        await self._jobs.update_many({"lane": lane, "state": "ready"}, update, upsert=True, hint=_BY_KEY)
        if due:
            self.store.after_commit(lambda: self.on_due(pool, lane))

    async def bring_forward(self, timer: str) -> None:
        now = self.clock.now()
        await self._jobs.update_many(
            {"lane": opaque(timer), "state": "ready"}, {"$min": {"due_at": now, "not_before": now}}
        )

    async def cancel(self, timer: str) -> None:
        await self._jobs.delete_many({"lane": opaque(timer), "state": "ready"})

    async def hurry(self, pool: str) -> None:
        """What was postponed may be tried now."""
        now = self.clock.now()
        postponed = {"pool": pool, "due_at": {"$gt": now}, "state": "ready", "postponed": {"$gt": 0}}
        await self._jobs.update_many(postponed, {"$set": {"due_at": now, "not_before": now}})

    async def interrupt(self, lane: str, matching: Document) -> bool:
        """End the lane's running job, if its payload matches. Nothing that it has yet to commit takes effect."""
        lane = opaque(lane)
        running = {"lane": lane, "state": "running"} | {f"payload.{name}": value for name, value in matching.items()}
        ended = (await self._jobs.update_one(running, self._done())).matched_count > 0
        if ended:
            self.store.after_commit(lambda: self.on_interrupt(lane))
        return ended

    async def behind(self, job: Job, limit: int) -> list[Job]:
        waiting = self._jobs.find({"lane": job.lane, "state": "ready"} | _OPEN, hint=_IN_ORDER).sort("seq").limit(limit)
        return [Job.load(document) async for document in waiting]

    async def absorb(self, job: Job, others: Sequence[Job]) -> None:
        """Close waiting jobs whose work `job` has taken on."""
        await self._jobs.update_many({"lane": job.lane, "key": {"$in": [each.key for each in others]}}, self._done())

    async def result(self, lane: str, key: str) -> str | None:
        document = await self._jobs.find_one({"lane": opaque(lane), "key": opaque(key)})
        return document.get("result") if document else None

    async def due_lanes(self, pools: Sequence[str], skip: Lanes[str], limit: int) -> list[tuple[str, str]]:
        """Pools and lanes, the longest overdue of each pool first. `limit` is for each pool."""

        async def find(among: Document) -> list[Document]:
            due = among | {"due_at": {"$lte": self.clock.now()}}
            return await self._jobs.find(due, {"_id": 0, "pool": 1, "lane": 1}).sort("due_at").limit(limit).to_list()

        found = await find({"pool": {"$in": pools}})
        if len(found) == limit:  # one lane's or one pool's backlog may hide the others, which is worth slower queries
            found = [each for pool in pools for each in await find({"pool": pool, "lane": {"$nin": list(skip)}})]
        return list(dict.fromkeys((each["pool"], each["lane"]) for each in found if each["lane"] not in skip))

    async def next_due(self, pools: Sequence[str]) -> datetime | None:
        waiting = {"pool": {"$in": pools}, "due_at": {"$exists": True}}
        first = await self._jobs.find_one(waiting, {"_id": 0, "due_at": 1}, sort=[("due_at", 1)])
        return first["due_at"] if first else None

    async def with_more(self, lanes: Sequence[str]) -> set[str]:
        """Those of these lanes that may have a job to start now."""
        ready = {"lane": {"$in": lanes}, "state": "ready", "not_before": {"$not": {"$gt": self.clock.now()}}} | _OPEN
        found = await self._jobs.find(ready, {"_id": 0, "lane": 1}, limit=_LOOKED_AT, hint=_IN_ORDER).to_list()
        return set(lanes) if len(found) == _LOOKED_AT else {document["lane"] for document in found}

    async def is_idle(self, pools: Sequence[str]) -> bool:
        return await self.next_due(pools) is None

    async def claim(self, lane: str, *, wait_for_lock: bool = True) -> Job | None:
        """Lease the head of a lane, if it may start now or its last worker has gone silent.

        A silent worker's open transaction can lock the job for a minute. A write that waits for it keeps one of
        MongoDB's few execution slots, so without `wait_for_lock` this soon raises `ExecutionTimeout` instead.
        """
        now, token = self.clock.now(), secrets.token_hex(8)
        starts = {"$cond": [{"$eq": ["$state", "running"]}, "$due_at", {"$ifNull": ["$not_before", now]}]}
        lease = {"state": "running", "token": token, "due_at": now + LEASE, "attempts": {"$add": ["$attempts", 1]}}
        changes = {name: {"$cond": [{"$lte": [starts, now]}, value, f"${name}"]} for name, value in lease.items()}
        try:
            head = await self._claims.find_one_and_update(
                {"lane": lane} | _OPEN,
                [{"$set": changes}],
                sort=[("state", -1), ("seq", 1)],  # "running" sorts after "ready"
                hint=_IN_ORDER,
                maxTimeMS=0 if wait_for_lock else _CLAIM_MILLISECONDS,
                return_document=ReturnDocument.AFTER,
            )
        except DuplicateKeyError:
            return None
        if head is None:
            return None
        if head.get("token") == token:
            return Job.load(head)
        # Jobs in a lane run in order, so the later ones need no checking until the first is due.
        early = {"lane": lane, "state": "ready", "due_at": {"$lt": head["due_at"]}} | _OPEN
        await self._jobs.update_many(early, {"$set": {"due_at": head["due_at"]}})
        return None

    async def renew(self, job: Job, progress: Document | None = None) -> bool:
        """Extend the lease and add `progress` to the payload. False if the job is no longer this claim's."""
        fields = {f"payload.{name}": value for name, value in (progress or {}).items()}
        # In a transaction a write that changes nothing takes no lock, and so would fence nothing.
        return await self._change(job, {"$set": fields | {"due_at": self.clock.now() + LEASE}, "$inc": {"beats": 1}})

    async def finish(self, job: Job, result: str | None = None) -> bool:
        if job.remembered:
            return await self._change(job, self._done(result))
        return (await self._jobs.delete_one(job.fence, hint=_BY_KEY)).deleted_count > 0

    async def release(self, job: Job, delay: timedelta = timedelta(), *, blameless: bool) -> bool:
        """Hand a job back, to be tried again. False if it is no longer this claim's."""
        at = self.clock.now() + delay
        update: Document = {"$set": {"state": "ready", "due_at": at, "not_before": at}, "$unset": {"token": ""}}
        return await self._change(job, update | ({"$inc": {"attempts": -1, "postponed": 1}} if blameless else {}))

    async def dead_letter(self, job: Job, error: str) -> bool:
        """Give up. The job stays for a week, for `kith doctor` to show."""
        fields = {"state": "dead", "error": error} | purge_after(_KEPT)
        return await self._change(job, {"$set": fields, "$unset": _CLOSING})

    async def dead(self, person: str | None = None, limit: int = 100) -> list[Job]:
        found = self._jobs.find({"state": "dead"} | ({"person": person} if person else {})).limit(limit)
        return [Job.load(document) async for document in found]

    async def has_jobs(self, lanes: Sequence[str]) -> bool:
        """Whether any is waiting or running there."""
        return await self._jobs.find_one({"lane": {"$in": [opaque(lane) for lane in lanes]}} | _OPEN) is not None

    async def running_kinds(self) -> list[str]:
        return await distinct(self._jobs, "kind", {"state": "running", "due_at": {"$gt": self.clock.now()}})

    async def backlog(self, pool: str, limit: int = 1_000_000) -> int:
        return await self._jobs.count_documents({"pool": pool, "due_at": {"$lte": self.clock.now()}}, limit=limit)

    async def running(self) -> list[Job]:
        return [Job.load(document) async for document in self._jobs.find({"state": "running"}, hint="one_running")]

    async def restart(self, job: Job) -> None:
        """Take a running job from its worker, to be run again. Nothing that it has yet to commit takes effect."""
        if await self.release(job, blameless=True):
            self.on_interrupt(job.lane)

    async def discard(self, matching: Document) -> None:
        """End these jobs in any state, and keep nothing of them but the keys that drop a repeat."""
        await self._jobs.update_many(matching | {"remembered": True}, self._done())
        await self._jobs.delete_many(matching | {"remembered": {"$ne": True}})

    async def _change(self, job: Job, update: Document) -> bool:
        return (await self._jobs.update_one(job.fence, update, hint=_BY_KEY)).matched_count > 0

    def _fresh(self) -> Document:
        self._seq = max(self._seq + 1, time.time_ns())
        return {"seq": self._seq, "attempts": 0, "created_at": self.clock.now()}

    def _done(self, result: str | None = None) -> Document:
        fields = {"state": "done", "result": result} | purge_after(_KEPT)
        return {"$set": fields, "$unset": _CLOSING | {"payload": "", "person": ""}}
