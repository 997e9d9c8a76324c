"""Adds, finds, leases and closes jobs."""

import secrets
import time
from collections.abc import Callable, Sequence
from collections.abc import Collection as Lanes
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from pymongo import DeleteOne, UpdateMany, UpdateOne
from pymongo.errors import DuplicateKeyError

from bot.infra.jobs.claims import Claims
from bot.infra.jobs.job import BY_KEY, IN_ORDER, JOBS, LEASE, OPEN, Job, LeaseLost, opaque
from bot.infra.jobs.news import JobNews
from bot.infra.repository import purge_after
from memory.clock import Clock
from memory.errors import Contended
from memory.storage.store import Collection, Document, Store
from memory.storage.writes import Write

_KEPT = timedelta(days=7)  # longer than any platform goes on repeating an event
_LOOKED_AT = 100
_CLOSING = {"seq": "", "due_at": "", "not_before": "", "token": "", "by": "", "taken_over": ""}
_SOONEST_FIRST = [("due_at", 1)]


class Queue:
    """Every method joins the transaction that is open, if there is one."""

    def __init__(self, store: Store, clock: Clock, collection: Collection = JOBS) -> None:
        self.store = store
        self.clock = clock
        self.news = JobNews(store[collection])
        # A worker that is serving sets these.
        self.can_start: Callable[[str, str], bool] = lambda pool, lane: False
        self.on_claimed: Callable[[Job], None] = lambda job: None
        self.on_interrupt: Callable[[str], None] = lambda lane: None
        self._collection = collection
        self._jobs = store[collection]
        # A claim that is lost in a crash only fences out its own worker.
        self._claims = Claims(store.unjournaled(collection), clock, self.news)
        self._seq = 0

    async def push(
        self,
        lane: str,
        kind: str,
        payload: Document,
        *,
        pool: str,
        key: str | None = None,
        person: str | None = None,
        check: Write | None = None,
        created_at: datetime | None = None,
    ) -> None:
        """Add a job to the end of a lane, unless one with this key has been there.

        If the lane is empty and this process has room, the same call claims the job for it. That call then also
        makes `check`, and the job has `passed_check` if it matched nothing.
        """
        lane, now = opaque(lane), self.clock.now()
        name = {"lane": lane, "key": opaque(key) if key else secrets.token_hex(12)}
        fields = {"kind": kind, "pool": pool, "payload": payload, "person": person, "remembered": key is not None}
        job = fields | self._fresh() | {"state": "ready", "due_at": now} | self.news.signature()
        job |= {"created_at": created_at} if created_at else {}
        add = self._write(UpdateOne, name, {"$setOnInsert": job}, upsert=True)
        # With a key that has been there the claim fails, which would end a transaction.
        if self.can_start(pool, lane) and not (key and self.store.in_transaction):
            with suppress(DuplicateKeyError):
                return await self._add_and_claim(name | job, add, check)
        await self.store.write(add)
        return self.store.after_commit(lambda: self.news.announce(pool, lane, now))

    async def _add_and_claim(self, job: Document, add: Write, check: Write | None) -> None:
        running = job | self._claims.lease(secrets.token_hex(8)) | {"attempts": 1}
        claimed = replace(Job.load(running), alone_at=self.news.latest)
        if_empty = {"lane": claimed.lane} | OPEN
        claim = self._write(UpdateOne, if_empty, {"$setOnInsert": running}, upsert=True, hint=IN_ORDER)

        def hand_over() -> None:
            if claim.inserted:
                self.on_claimed(replace(claimed, passed_check=bool(check and not check.matched)))
            else:
                self.news.announce(claimed.pool, claimed.lane, job["due_at"])

        await self.store.write(claim, add, *filter(None, [check]))
        self.store.after_commit(hand_over)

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
        lane, signature = opaque(timer), self.news.signature()
        fields = {
            "kind": kind,
            "pool": pool,
            "payload": payload,
            "person": person,
            "postponed": 0,
            "needs_replanning": False,
        }
        times, fresh = {"due_at": at, "not_before": at}, self._fresh() | {"key": secrets.token_hex(12)}
        if never_later:  # it usually changes nothing, and so is signed only when it is new
            update = {"$set": fields, "$min": times, "$setOnInsert": fresh | signature}
        else:
            update = {"$set": fields | times | signature, "$setOnInsert": fresh}
        await self.store.write(self._write(UpdateMany, {"lane": lane, "state": "ready"}, update, upsert=True))
        self.store.after_commit(lambda: self.news.announce(pool, lane, at))

    async def keep_order(self) -> None:
        """After the clock has been set back, new jobs must still go behind those that wait."""
        if last := await self._jobs.find_one(OPEN, {"seq": 1}, sort=[("seq", -1)]):
            self._seq = max(self._seq, last["seq"])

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
        if self.news.is_alone(job):
            return []
        waiting = self._jobs.find({"lane": job.lane, "state": "ready"} | OPEN, hint=IN_ORDER, batch_size=limit + 1)
        return [Job.load(document) for document in await waiting.sort("seq").limit(limit).to_list()]

    async def absorb(self, job: Job, others: Sequence[Job]) -> None:
        """Close waiting jobs whose work `job` has taken on."""
        these = {"lane": job.lane, "key": {"$in": [each.key for each in others]}}
        if others:
            await self.store.write(self._write(UpdateMany, these, self._done()))

    async def move(self, job: Job, lane: str) -> None:
        """Put a waiting job at the end of another lane. Raises `Contended` if it no longer waits."""

        async def move() -> None:
            waiting = {"lane": job.lane, "key": job.key, "state": "ready"}
            await self.store.write(self._write(UpdateOne, waiting, self._done(), if_unmatched=Contended))
            await self.push(lane, job.kind, job.payload, pool=job.pool, person=job.person, created_at=job.created_at)

        await self.store.transaction(move)

    async def result(self, lane: str, key: str) -> str | None:
        document = await self._jobs.find_one({"lane": opaque(lane), "key": opaque(key)})
        return document.get("result") if document else None

    async def due_lanes(self, pools: Sequence[str], skip: Lanes[str], limit: int) -> list[tuple[str, str]]:
        """Pools and lanes, the longest overdue of each pool first. `limit` is for each pool."""

        async def find(among: Document) -> list[Document]:
            due = among | {"due_at": {"$lte": self.clock.now()}}
            return await self.store.read(self._collection, due, _SOONEST_FIRST, limit, {"_id": 0, "pool": 1, "lane": 1})

        found = await find({"pool": {"$in": pools}})
        if len(found) == limit:  # one lane's or one pool's backlog may hide the others, which is worth slower queries
            found = [each for pool in pools for each in await find({"pool": pool, "lane": {"$nin": list(skip)}})]
        return list(dict.fromkeys((each["pool"], each["lane"]) for each in found if each["lane"] not in skip))

    async def next_due(
        self, pools: Sequence[str], after: datetime | None = None, skip: Lanes[str] = ()
    ) -> datetime | None:
        waiting: Document = {"pool": {"$in": pools}, "due_at": {"$gt": after} if after else {"$exists": True}}
        waiting |= {"lane": {"$nin": list(skip)}} if skip else {}
        first = await self.store.read(self._collection, waiting, _SOONEST_FIRST, 1, {"_id": 0, "due_at": 1})
        return first[0]["due_at"] if first else None

    async def with_more(self, lanes: Sequence[str]) -> set[str]:
        """Those of these lanes that may have a job to start now."""
        ready = {"lane": {"$in": lanes}, "state": "ready", "not_before": {"$not": {"$gt": self.clock.now()}}} | OPEN
        found = await self._jobs.find(ready, {"_id": 0, "lane": 1}, limit=_LOOKED_AT, hint=IN_ORDER).to_list()
        return set(lanes) if len(found) == _LOOKED_AT else {document["lane"] for document in found}

    async def is_idle(self, pools: Sequence[str]) -> bool:
        return await self.next_due(pools) is None

    async def claim(self, lane: str, *, wait_for_lock: bool = True, is_timer: bool = False) -> Job | None:
        """Lease the head of a lane, if it may start now or its last worker has gone silent.

        A silent worker's open transaction can lock the job for a minute. A write that waits for it keeps one of
        MongoDB's few execution slots, so without `wait_for_lock` this soon raises `ExecutionTimeout` instead.
        """
        timer = await self._claims.timer_of(lane) if is_timer and not self.store.sharded else None
        return timer or await self._claims.head_of(lane, wait_for_lock=wait_for_lock)

    async def renew(self, job: Job, progress: Document | None = None) -> None:
        """Extend the lease and add `progress` to the payload. Raises `LeaseLost`, or has the transaction do so."""
        fields = {f"payload.{name}": value for name, value in (progress or {}).items()}
        # In a transaction a write that changes nothing takes no lock, and so would fence nothing. A signature is new.
        update = {"$set": fields | {"due_at": self.clock.now() + LEASE} | self.news.signature()}
        await self.store.write(self._write(UpdateOne, job.fence, update, if_unmatched=LeaseLost))

    async def finish(self, job: Job, result: str | None = None) -> None:
        """Raises `LeaseLost`, or has the transaction do so."""
        closing = (UpdateOne, job.fence, self._done(result)) if job.remembered else (DeleteOne, job.fence)
        await self.store.write(self._write(*closing, if_unmatched=LeaseLost))

    async def release(self, job: Job, delay: timedelta = timedelta(), *, blameless: bool) -> bool:
        """Hand a job back, to be tried again. False if it is no longer this claim's."""
        at = self.clock.now() + delay
        update: Document = {"$set": {"state": "ready", "due_at": at, "not_before": at}, "$unset": {"token": ""}}
        return await self._change(job, update | ({"$inc": {"attempts": -1, "postponed": 1}} if blameless else {}))

    async def dead_letter(self, job: Job, error: str) -> bool:
        """Give up. The job stays for a week, for `kith doctor` to show."""
        fields = {"state": "dead", "error": error} | purge_after(_KEPT)
        return await self._change(job, {"$set": fields, "$unset": _CLOSING})

    async def count_dead(self) -> int:
        return await self._jobs.count_documents({"state": "dead"})

    async def waiting_in(self, lane: str) -> list[Job]:
        """With the one that is running there."""
        return [Job.load(document) async for document in self._jobs.find({"lane": opaque(lane)} | OPEN)]

    async def dead(self, person: str | None = None, limit: int = 0) -> list[Job]:
        """The latest first."""
        found = self._jobs.find({"state": "dead"} | ({"person": person} if person else {})).sort("_id", -1).limit(limit)
        return [Job.load(document) async for document in found]

    async def has_jobs(self, lane: str) -> bool:
        """Whether any is waiting or running there."""
        return await self._jobs.find_one({"lane": opaque(lane)} | OPEN) is not None

    async def is_under_way(self, lane: str) -> bool:
        """Whether its first job is running, or may start now."""
        head = await self._jobs.find_one({"lane": opaque(lane)} | OPEN, sort=IN_ORDER)
        now = self.clock.now()
        return head is not None and (head["state"] == "running" or head.get("not_before", now) <= now)

    async def head(self, lane: str) -> Job | None:
        head = await self._jobs.find_one({"lane": opaque(lane)} | OPEN, sort=IN_ORDER)
        return Job.load(head) if head else None

    async def make_due(self, job: Job) -> None:
        """End its wait or its lease, unless it has been claimed or renewed since it was read."""
        now = self.clock.now()
        unchanged = {"lane": job.lane, "key": job.key, "by": job.by} | OPEN
        await self._jobs.update_one(unchanged, {"$min": {"due_at": now, "not_before": now}})

    async def leased(self) -> list[Job]:
        """A lease that ends later than any could was written by a clock that has since been set back."""
        now = self.clock.now()
        return [job for job in await self.running() if job.due_at and now < job.due_at <= now + 2 * LEASE]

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
        return (await self._jobs.update_one(job.fence, update, hint=BY_KEY)).matched_count > 0

    def _write(self, *operation: Any, hint: object = BY_KEY, **options: Any) -> Write:
        return Write(self._collection.name, *operation, hint=hint, **options)

    def _fresh(self) -> Document:
        self._seq = max(self._seq + 1, time.time_ns())
        return {"seq": self._seq, "attempts": 0, "created_at": self.clock.now()}

    def _done(self, result: str | None = None) -> Document:
        fields = {"state": "done", "result": result} | purge_after(_KEPT)
        return {"$set": fields, "$unset": _CLOSING | {"payload": "", "person": ""}}
