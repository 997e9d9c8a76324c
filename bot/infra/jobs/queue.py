"""Adds, finds, leases and closes jobs."""

import secrets
import time
from collections.abc import Callable, Sequence
from collections.abc import Collection as Lanes
from datetime import datetime, timedelta
from functools import partial

from pymongo import ReturnDocument, UpdateOne
from pymongo.errors import DuplicateKeyError
from pymongo.read_concern import ReadConcern

from bot.infra.jobs.job import BY_KEY, IN_ORDER, JOBS, LEASE, OPEN, Job, LeaseLost, NewJob, opaque
from bot.infra.jobs.notifier import JobNotifier
from bot.infra.repository import purge_after
from memory.clock import Clock
from memory.errors import Contended
from memory.storage.store import Collection, Document, Store

_KEPT_FOR = timedelta(days=7)  # No platform goes on repeating an event for longer.
_LOCK_MILLISECONDS = 250
_OPEN_JOB_FIELDS = {"seq": "", "due_at": "", "not_before": "", "token": "", "by": "", "taken_over": ""}
_SOONEST_FIRST = [("due_at", 1)]


class Queue:
    """Every method but `is_idle` joins the transaction that is open, if there is one."""

    def __init__(self, store: Store, clock: Clock, collection: Collection = JOBS) -> None:
        self.store = store
        self.clock = clock
        self.notifier = JobNotifier(store[collection])
        # A worker that is serving sets this.
        self.on_interrupt: Callable[[str], None] = lambda lane: None
        self._jobs = store[collection]
        # Claims do not wait for the disk, since one that is lost in a crash only fences out its own worker.
        self._unjournaled_jobs = store.unjournaled(collection)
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
    ) -> None:
        """Add a job to the end of a lane, unless one with this key has been there."""
        await self.push_all([NewJob(lane, kind, payload, pool, key, person)])

    async def push_all(self, jobs: Sequence[NewJob]) -> None:
        """Add jobs in order, with one write. A worker sees all of them or none."""
        now = self.clock.now()

        async def add() -> None:
            await self._jobs.bulk_write([self._insert_if_new(job, now) for job in jobs])
            for job in jobs:
                self.store.after_commit(partial(self.notifier.announce, job.pool, opaque(job.lane), now))

        await (self.store.transaction(add) if len(jobs) > 1 else add())

    def _insert_if_new(self, job: NewJob, now: datetime) -> UpdateOne:
        identity = {"lane": opaque(job.lane), "key": opaque(job.key) if job.key else secrets.token_hex(12)}
        fields = {
            **self._new_job_fields(),
            **self.notifier.write_stamp(),
            "kind": job.kind,
            "pool": job.pool,
            "payload": job.payload,
            "person": job.person,
            "remembered": job.key is not None,
            "state": "ready",
            "due_at": now,
            "created_at": job.created_at or now,
        }
        return UpdateOne(identity, {"$setOnInsert": fields}, upsert=True, hint=BY_KEY)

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
        """Set a timer, or move it; with `never_later`, only to an earlier time. One that is running runs again."""
        lane, stamp = opaque(timer), self.notifier.write_stamp()
        fields = {
            "kind": kind,
            "pool": pool,
            "payload": payload,
            "person": person,
            "postponed": 0,
            "needs_replanning": False,
        }
        times, if_new = {"due_at": at, "not_before": at}, self._new_job_fields() | {"key": secrets.token_hex(12)}
        if never_later:  # The timer usually stays as it is, and a new stamp would force a write to the disk.
            update = {"$set": fields, "$min": times, "$setOnInsert": if_new | stamp}
        else:
            update = {"$set": fields | times | stamp, "$setOnInsert": if_new}
        await self._jobs.update_many({"lane": lane, "state": "ready"}, update, upsert=True, hint=BY_KEY)
        self.store.after_commit(lambda: self.notifier.announce(pool, lane, at))

    async def keep_order(self) -> None:
        """Make new jobs go behind those that wait, even if the clock has been set back."""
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
        """Make a pool's postponed jobs due now."""
        now = self.clock.now()
        postponed = {"pool": pool, "due_at": {"$gt": now}, "state": "ready", "postponed": {"$gt": 0}}
        await self._jobs.update_many(postponed, {"$set": {"due_at": now, "not_before": now}})

    async def interrupt(self, lane: str, matching: Document) -> bool:
        """End the lane's running job, if its payload matches. Nothing that it has yet to commit takes effect."""
        lane = opaque(lane)
        running = {"lane": lane, "state": "running"} | {f"payload.{name}": value for name, value in matching.items()}
        ended = (await self._jobs.update_one(running, self._closing_update())).matched_count > 0
        if ended:
            self.store.after_commit(lambda: self.on_interrupt(lane))
        return ended

    async def behind(self, job: Job, limit: int) -> list[Job]:
        """Returns the next jobs that wait in this job's lane, in order."""
        waiting = self._jobs.find({"lane": job.lane, "state": "ready"} | OPEN, hint=IN_ORDER, batch_size=limit + 1)
        return [Job.load(document) for document in await waiting.sort("seq").limit(limit).to_list()]

    async def absorb(self, job: Job, others: Sequence[Job]) -> None:
        """Close waiting jobs whose work `job` has taken on."""
        these = {"lane": job.lane, "key": {"$in": [each.key for each in others]}}
        if others:
            await self._jobs.update_many(these, self._closing_update(), hint=BY_KEY)

    async def move(self, job: Job, lane: str) -> None:
        """Put a waiting job at the end of another lane. Raises `Contended` if it no longer waits."""

        async def move() -> None:
            waiting = {"lane": job.lane, "key": job.key, "state": "ready"}
            if not (await self._jobs.update_one(waiting, self._closing_update(), hint=BY_KEY)).matched_count:
                raise Contended
            moved = NewJob(lane, job.kind, job.payload, job.pool, person=job.person, created_at=job.created_at)
            await self.push_all([moved])

        await self.store.transaction(move)

    async def result(self, lane: str, key: str) -> str | None:
        document = await self._jobs.find_one({"lane": opaque(lane), "key": opaque(key)})
        return document.get("result") if document else None

    async def keep_result(self, lane: str, key: str, duration: timedelta) -> None:
        """Keeps a closed job for longer than usual, so that `result` goes on finding it."""
        await self._jobs.update_one({"lane": opaque(lane), "key": opaque(key)}, {"$set": purge_after(duration)})

    async def due_lanes(self, pools: Sequence[str], skip: Lanes[str], limit: int) -> list[tuple[str, str]]:
        """Returns up to `limit` due lanes of each pool, with their pools. The longest overdue come first."""

        async def find(among: Document) -> list[Document]:
            due = among | {"due_at": {"$lte": self.clock.now()}}
            return await self._jobs.find(
                due, {"_id": 0, "pool": 1, "lane": 1}, sort=_SOONEST_FIRST, limit=limit
            ).to_list()

        found = await find({"pool": {"$in": pools}})
        if len(found) == limit:  # One lane's or one pool's backlog may hide the others, so each pool is asked.
            found = [each for pool in pools for each in await find({"pool": pool, "lane": {"$nin": list(skip)}})]
        return list(dict.fromkeys((each["pool"], each["lane"]) for each in found if each["lane"] not in skip))

    async def next_due(self, pools: Sequence[str], after: datetime, skip: Lanes[str]) -> datetime | None:
        waiting: Document = {"pool": {"$in": pools}, "due_at": {"$gt": after}}
        waiting |= {"lane": {"$nin": list(skip)}} if skip else {}
        first = await self._jobs.find_one(waiting, {"_id": 0, "due_at": 1}, sort=_SOONEST_FIRST)
        return first["due_at"] if first else None

    async def is_idle(self, pools: Sequence[str], until: datetime | None = None) -> bool:
        """Whether these pools have no job that waits or runs, leaving aside those due after `until`."""
        open_jobs = {"pool": {"$in": pools}, "due_at": {"$lte": until} if until else {"$exists": True}}
        # A job can close on one shard as it adds the next on another. Only a snapshot is sure to see one of them.
        snapshot = self._jobs.with_options(read_concern=ReadConcern("snapshot"))
        return await snapshot.find_one(open_jobs, {"_id": 1}) is None

    async def claim(self, lane: str, *, wait_for_lock: bool = True) -> Job | None:
        """Lease the head of a lane, if it may start now or its last worker has gone silent.

        A silent worker's open transaction can lock the job for a minute. A write that waits for it keeps one of
        MongoDB's few execution slots, so without `wait_for_lock` this soon raises `ExecutionTimeout` instead.
        """
        now, token = self.clock.now(), secrets.token_hex(8)
        is_running = {"$eq": ["$state", "running"]}
        starts_at = {"$cond": [is_running, "$due_at", {"$ifNull": ["$not_before", now]}]}
        lease = self._lease() | {"state": "running", "token": token}
        lease |= {"attempts": {"$add": ["$attempts", 1]}, "taken_over": is_running}
        # Finding the head and leasing it are one step, so that no worker can start a job out of order.
        leased_if_due = {"$cond": [{"$lte": [starts_at, now]}, {"$mergeObjects": ["$$ROOT", lease]}, "$$ROOT"]}
        try:
            head = await self._unjournaled_jobs.find_one_and_update(
                {"lane": lane} | OPEN,
                [{"$replaceWith": leased_if_due}],
                sort=[("state", -1), ("seq", 1)],  # "running" sorts after "ready".
                hint=IN_ORDER,
                maxTimeMS=0 if wait_for_lock else _LOCK_MILLISECONDS,
                return_document=ReturnDocument.AFTER,
            )
        except DuplicateKeyError:  # Another worker has just started a job in this lane.
            return None
        if head and head.get("token") == token:
            return Job.load(head)
        if head:
            await self._delay_lane(lane, until=head["due_at"])
        return None

    async def _delay_lane(self, lane: str, until: datetime) -> None:
        """Jobs in a lane run in order, so no worker needs to look at the later ones until the first is due."""
        early = {"lane": lane, "state": "ready", "due_at": {"$lt": until}} | OPEN
        await self._unjournaled_jobs.update_many(early, {"$set": {"due_at": until}})
        self.notifier.on_due_time_changed(until)

    async def is_leased(self, job: Job) -> bool:
        """Whether this claim is still the job's latest."""
        return await self._jobs.find_one(job.fence, {"_id": 1}, hint=BY_KEY) is not None

    async def renew(self, job: Job, progress: Document | None = None) -> None:
        """Extend the lease and add `progress` to the payload. Raises `LeaseLost`."""
        fields = {f"payload.{name}": value for name, value in (progress or {}).items()}
        if not await self._update_if_leased(job, {"$set": fields | self._lease()}):
            raise LeaseLost

    async def finish(self, job: Job, result: str | None = None) -> None:
        """Close a running job. Raises `LeaseLost`."""
        if job.remembered:
            is_closed = await self._update_if_leased(job, self._closing_update(result))
        else:
            is_closed = (await self._jobs.delete_one(job.fence, hint=BY_KEY)).deleted_count > 0
        if not is_closed:
            raise LeaseLost

    async def release(self, job: Job, delay: timedelta = timedelta(), *, blameless: bool) -> bool:
        """Hand a job back for a retry. A `blameless` attempt is not counted. Returns False if the lease is lost."""
        at = self.clock.now() + delay
        update: Document = {"$set": {"state": "ready", "due_at": at, "not_before": at}, "$unset": {"token": ""}}
        return await self._update_if_leased(
            job, update | ({"$inc": {"attempts": -1, "postponed": 1}} if blameless else {})
        )

    async def dead_letter(self, job: Job, error: str) -> bool:
        """Give up on a job, which stays for a week for `kith doctor` to show. Returns False if the lease is lost."""
        fields = {"state": "dead", "error": error} | purge_after(_KEPT_FOR)
        return await self._update_if_leased(job, {"$set": fields, "$unset": _OPEN_JOB_FIELDS})

    async def count_dead(self) -> int:
        return await self._jobs.count_documents({"state": "dead"})

    async def waiting_in(self, lane: str) -> list[Job]:
        """Returns a lane's waiting jobs, and also the one that is running there."""
        return [Job.load(document) async for document in self._jobs.find({"lane": opaque(lane)} | OPEN)]

    async def dead(self, person: str | None = None, limit: int = 0) -> list[Job]:
        """Returns the jobs that were given up, the latest first."""
        found = self._jobs.find({"state": "dead"} | ({"person": person} if person else {})).sort("_id", -1).limit(limit)
        return [Job.load(document) async for document in found]

    async def has_jobs(self, lane: str) -> bool:
        """Whether any job is waiting or running in the lane."""
        return await self._jobs.find_one({"lane": opaque(lane)} | OPEN) is not None

    async def is_under_way(self, lane: str) -> bool:
        """Whether the lane's first job is running, or may start now."""
        head = await self._jobs.find_one({"lane": opaque(lane)} | OPEN, sort=IN_ORDER)
        now = self.clock.now()
        return head is not None and (head["state"] == "running" or head.get("not_before", now) <= now)

    async def head(self, lane: str) -> Job | None:
        head = await self._jobs.find_one({"lane": opaque(lane)} | OPEN, sort=IN_ORDER)
        return Job.load(head) if head else None

    async def make_due(self, job: Job) -> None:
        """End a job's wait or its lease, unless it has been claimed or renewed since it was read."""
        now = self.clock.now()
        unchanged = {"lane": job.lane, "key": job.key, "by": job.by} | OPEN
        await self._jobs.update_one(unchanged, {"$min": {"due_at": now, "not_before": now}})

    async def leased(self) -> list[Job]:
        """Returns the jobs whose lease holds. One that ends too far ahead came from a wrong clock, and is left out."""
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
        await self._jobs.update_many(matching | {"remembered": True}, self._closing_update())
        await self._jobs.delete_many(matching | {"remembered": {"$ne": True}})

    async def _update_if_leased(self, job: Job, update: Document) -> bool:
        return (await self._jobs.update_one(job.fence, update, hint=BY_KEY)).matched_count > 0

    def _lease(self) -> Document:
        """Returns a new lease's fields. The stamp always differs, since a write that changes nothing takes no lock."""
        return {"due_at": self.clock.now() + LEASE} | self.notifier.write_stamp()

    def _new_job_fields(self) -> Document:
        self._seq = max(self._seq + 1, time.time_ns())
        return {"seq": self._seq, "attempts": 0, "created_at": self.clock.now()}

    def _closing_update(self, result: str | None = None) -> Document:
        fields = {"state": "done", "result": result} | purge_after(_KEPT_FOR)
        return {"$set": fields, "$unset": _OPEN_JOB_FIELDS | {"payload": "", "person": ""}}
