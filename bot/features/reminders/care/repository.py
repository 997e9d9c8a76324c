"""Stored doses. Each query names the people whom the routine is for, so that it asks only their shards."""

from collections.abc import Sequence
from datetime import datetime

from pymongo import IndexModel, ReplaceOne

from bot.core import PersonRepository
from bot.features.reminders.care.models import RECORD_KEPT, Dose, dose_id
from bot.features.reminders.models import Reminder
from bot.infra.repository import PURGE, OwnedRepository, owned_collection, purge_after
from memory.storage.store import Document, Store

DOSES = owned_collection("doses", IndexModel([("person", 1), ("reminder", 1), ("due_at", 1)]), PURGE)


class DoseRepository(OwnedRepository[Dose]):
    collection = DOSES
    model = Dose

    def __init__(self, store: Store, people: PersonRepository) -> None:
        super().__init__(store)
        self._people = people

    async def save_all(self, doses: Sequence[Dose], now: datetime) -> None:
        writes = [
            ReplaceOne(
                {"person": dose.person, "id": dose.id},
                dose.model_dump() | purge_after(dose.due_at + RECORD_KEPT - now),
                upsert=True,
            )
            for dose in doses
        ]
        if writes:
            await self._documents.bulk_write(writes)

    async def due_at(self, reminder: Reminder, moment: datetime) -> Dose | None:
        return await self._find_one(await self._of(reminder) | {"id": dose_id(reminder.id, moment)})

    async def latest(self, reminder: Reminder, until: datetime, limit: int) -> list[Dose]:
        """Returns the last doses that were due by then, the oldest first."""
        where = await self._of(reminder) | {"due_at": {"$lte": until}}
        return (await self._find(where, sort="-due_at", limit=limit))[::-1]

    async def between(self, reminder: Reminder, start: datetime, end: datetime, limit: int = 0) -> list[Dose]:
        """Returns the period's last doses, the oldest first."""
        where = await self._of(reminder) | {"due_at": {"$gte": start, "$lt": end}}
        return (await self._find(where, sort="-due_at", limit=limit))[::-1]

    async def count_between(self, reminder: Reminder, start: datetime, end: datetime) -> int:
        return await self._documents.count_documents(await self._of(reminder) | {"due_at": {"$gte": start, "$lt": end}})

    async def awaiting_alert(self, reminder: Reminder) -> list[Dose]:
        return await self._find(await self._of(reminder) | {"awaits_alert": True}, sort="due_at")

    async def _of(self, reminder: Reminder) -> Document:
        """A reminder may name someone who has since been linked into another person."""
        people = [await self._people.get(id) for id in reminder.subjects or [reminder.person]]
        return {"person": {"$in": [person.id for person in people if person]}, "reminder": reminder.id}
