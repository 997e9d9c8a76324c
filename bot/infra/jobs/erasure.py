"""Jobs as erasure sees them. A waiting message or a scheduled task holds words too."""

from collections.abc import Sequence
from datetime import datetime

from adapters.events import Account
from bot.infra.jobs import pools
from bot.infra.jobs.job import JOBS
from bot.infra.jobs.outbox import Outbox, OutboxMessage
from bot.infra.jobs.queue import Queue
from bot.infra.owned import DERIVED_FROM, new_id
from memory import Dependent, Scope
from memory.erasure.kinds import naming_any
from memory.storage.store import Document, Store


class JobRecords:
    """One of `Eraser.kinds`."""

    name = JOBS.name

    def __init__(self, store: Store, queue: Queue, outbox: Outbox) -> None:
        self._jobs = store[JOBS]
        self._queue = queue
        self._outbox = outbox

    async def naming(self, ids: Sequence[str]) -> list[Dependent]:
        return [self._read(job) async for job in self._jobs.find(naming_any(ids, "payload.")) if job.get("person")]

    async def owned_by(self, person: str) -> list[Dependent]:
        waiting = {"pool": {"$regex": f"^({pools.sends('')}|{pools.TASKS})"}, "due_at": {"$exists": True}}
        return [self._read(job) async for job in self._jobs.find(waiting | {"person": person})]

    async def remove(self, records: Sequence[Dependent]) -> None:
        for record in records:
            lane, _, key = record.id.partition(":")
            job = await self._jobs.find_one({"lane": lane, "key": key})
            await self._queue.discard({"lane": lane, "key": key})
            if job and job["kind"] == "send" and job["state"] in ("ready", "running"):
                await self._tell_of_erasure(OutboxMessage.model_validate(job["payload"]))

    async def discard_dead(self, person: str, accounts: Sequence[Account]) -> None:
        """A job that failed for good is kept for a week, with whatever it held."""
        await self._queue.discard({"state": "dead", "$or": [{"person": person}, *map(_sent_by, accounts)]})

    async def discard_all(self, ids: Sequence[str], accounts: Sequence[Account], before: datetime) -> None:
        """A person's jobs, and the messages that they sent `before` some moment and that still wait for a turn."""
        messages = [_sent_by(account) | {"created_at": {"$lte": before}} for account in accounts]
        await self._queue.discard({"$or": [{"person": {"$in": list(ids)}}, *messages]})

    async def _tell_of_erasure(self, dropped: OutboxMessage) -> None:
        if dropped.if_erased:
            changes = {"key": new_id(), "text": dropped.if_erased, "buttons": (), "upload": None}
            notice = OutboxMessage(
                message=dropped.message.model_copy(update=changes), person=dropped.person, room=dropped.room
            )
            await self._outbox.post(notice)

    def _read(self, job: Document) -> Dependent:
        payload = job["payload"]
        room = payload.get("room") or payload.get("for", {}).get("room")
        reminder = payload.get("about")  # the message of a reminder that has fallen due goes only with that reminder
        return Dependent(
            kind=self.name,
            id=f"{job['lane']}:{job['key']}",
            space=Scope(job["person"], room).space,
            person=job["person"],
            text=payload.get("message", {}).get("text") or payload.get("goal", ""),
            derived_from=[reminder] if reminder else payload.get(DERIVED_FROM, ()),
            shown=() if reminder else payload.get("shown", ()),
            requested=payload.get("suggested") is False,  # a task that the person scheduled
        )


def _sent_by(account: Account) -> Document:
    return {"payload.event.sender.platform": account.platform, "payload.event.sender.id": account.id}
