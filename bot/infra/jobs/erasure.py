"""Lets erasure reach jobs, since a waiting message or a scheduled task holds a person's words too."""

from collections.abc import Sequence
from datetime import datetime

from adapters.events import Account
from bot.infra.jobs import pools
from bot.infra.jobs.job import JOBS
from bot.infra.jobs.outbox import Outbox, OutboxMessage
from bot.infra.jobs.queue import Queue
from bot.infra.owned import DERIVED_FROM, new_id
from memory import Dependent, Scope
from memory.erasure.kinds import with_any_source
from memory.storage.store import Document, Store


class JobRecords:
    """Finds and removes jobs for the eraser, which lists this class among its `kinds`."""

    name = JOBS.name

    def __init__(self, store: Store, queue: Queue, outbox: Outbox) -> None:
        self._jobs = store[JOBS]
        self._queue = queue
        self._outbox = outbox

    async def with_sources(self, ids: Sequence[str]) -> list[Dependent]:
        return [
            self._as_dependent(job)
            async for job in self._jobs.find(with_any_source(ids, "payload."))
            if job.get("person")
        ]

    async def owned_by(self, person: str) -> list[Dependent]:
        waiting = {"pool": {"$regex": f"^({pools.sends('')}|{pools.TASKS})"}, "due_at": {"$exists": True}}
        return [self._as_dependent(job) async for job in self._jobs.find(waiting | {"person": person})]

    async def remove(self, records: Sequence[Dependent]) -> None:
        for record in records:
            lane, _, key = record.id.partition(":")
            job = await self._jobs.find_one({"lane": lane, "key": key})
            await self._queue.discard({"lane": lane, "key": key})
            if job and job["kind"] == "send" and job["state"] in ("ready", "running"):
                await self._post_erasure_notice(OutboxMessage.model_validate(job["payload"]))

    async def discard_dead(self, person: str, accounts: Sequence[Account]) -> None:
        """Discard a person's failed jobs, which would otherwise be kept for a week with their payloads."""
        await self._queue.discard({"state": "dead", "$or": [{"person": person}, *map(_sent_by, accounts)]})

    async def discard_all(self, ids: Sequence[str], accounts: Sequence[Account], before: datetime) -> None:
        """Discard a person's jobs, and the waiting messages that they sent `before` some moment."""
        messages = [_sent_by(account) | {"created_at": {"$lte": before}} for account in accounts]
        await self._queue.discard({"$or": [{"person": {"$in": list(ids)}}, *messages]})

    async def _post_erasure_notice(self, dropped: OutboxMessage) -> None:
        if dropped.if_erased:
            changes = {"key": new_id(), "text": dropped.if_erased, "buttons": (), "upload": None}
            notice = OutboxMessage(
                message=dropped.message.model_copy(update=changes), person=dropped.person, room=dropped.room
            )
            await self._outbox.post(notice)

    def _as_dependent(self, job: Document) -> Dependent:
        payload = job["payload"]
        room = payload.get("room") or payload.get("for", {}).get("room")
        reminder = payload.get("about")  # A reminder's message is erased only if the reminder is.
        return Dependent(
            kind=self.name,
            id=f"{job['lane']}:{job['key']}",
            space=Scope(job["person"], room).space,
            person=job["person"],
            text=payload.get("message", {}).get("text") or payload.get("goal", ""),
            derived_from=[reminder] if reminder else payload.get(DERIVED_FROM, ()),
            shown=() if reminder else payload.get("shown", ()),
            requested=payload.get("suggested") is False,  # The person scheduled this task themselves.
        )


def _sent_by(account: Account) -> Document:
    return {"payload.event.sender.platform": account.platform, "payload.event.sender.id": account.id}
