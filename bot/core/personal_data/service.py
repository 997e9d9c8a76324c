"""Erases, merges and exports across the memory library and every feature's records."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import date
from functools import partial

from pydantic_core import to_jsonable_python

from adapters.events import Deletion
from bot.core.context import UserContext
from bot.core.event_bus import EventBus
from bot.core.events import DataRemoved, PersonErasureStarted
from bot.core.identity.models import Person
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.core.personal_data.models import ExportRecord, ExportSection
from bot.core.personal_data.repository import PersonalDataRepository
from bot.core.questions.repository import QUESTIONS
from bot.core.registry import PluginRegistry
from bot.infra.database import Transactions
from bot.infra.jobs import Queue
from bot.infra.models.usage import Meter
from memory import Erasure, Scope
from memory.memory import Memory

_FIRST_YEAR = 2020  # before any usage was recorded


@dataclass
class PersonalDataService:
    registry: PluginRegistry
    records: PersonalDataRepository
    memory: Memory
    people: PersonRepository
    rooms: RoomRepository
    queue: Queue
    meter: Meter
    events: EventBus
    transactions: Transactions

    async def count_derived(self, person: Person, erasure: Erasure) -> dict[str, int]:
        """How many of the person's records an erasure would delete, by the name of their collection."""
        ids = [*erasure.facts, *erasure.entries]
        collections = [data.collection for data in self.registry.personal_data if data.collection is not QUESTIONS]
        counts = {each.name: await self.records.count_derived(each, person.id, ids) for each in collections}
        return {name: count for name, count in counts.items() if count}

    async def erase(self, user: UserContext, erasure: Erasure) -> Erasure:
        async def work() -> Erasure:
            gone = await self.memory.eraser.erase(user.scope, erasure)
            await self._erase_derived(gone, keep_requested=False)
            await self.queue.discard_dead(user.person.id)
            return gone

        return await self.transactions.transaction(work)

    async def erase_message(self, deletion: Deletion) -> None:
        """Platforms do not say whose message it was, so the place decides where to look."""
        place = deletion.place
        room = None if place.private else await self.rooms.get(place.key)
        person = await self.people.by_chat(place.key) if place.private else None
        if room is None and person is None:
            return
        scope = Scope(person.id if person else "anyone", room.id if room else None)

        async def work() -> None:
            gone = await self.memory.eraser.erase_message(scope, place.conversation, deletion.message_id)
            await self._erase_derived(gone, keep_requested=True)

        await self.transactions.transaction(work)

    async def erase_person(self, person: Person) -> None:
        """Too large for one transaction, and safe to run again: the person's own record goes last."""
        ids = [person.id, *await self.people.former_ids(person)]
        for id in ids:
            await self.queue.discard_all(id)
        await self.events.publish(PersonErasureStarted(ids))
        await self.memory.eraser.erase_person(person.id, partial(self._erase_derived, keep_requested=True))
        for data in self.registry.personal_data:
            await self.records.delete_all(data.collection, person.id)
        await self.meter.erase(person.id)
        await self.events.publish(DataRemoved())
        await self.transactions.transaction(lambda: self.people.erase(person))

    async def merge(self, keep: Person, other: Person) -> None:
        """Make two people one. Call it in a transaction."""
        if await self.memory.people.size(other.id) > await self.memory.people.size(keep.id):
            keep, other = other, keep  # all that moves must fit in one transaction
        await self.events.publish(DataRemoved())
        for data in self.registry.personal_data:
            await self.records.reassign(data.collection, other.id, keep.id)
        await self.memory.people.merge(keep.id, other.id)
        await self.meter.merge(keep.id, other.id)
        await self.people.merge(keep, other)

    async def export(self, user: UserContext) -> AsyncIterator[ExportRecord]:
        person = user.person.id
        async for record in self.memory.people.export(person):
            yield record
        for data in self.registry.personal_data:
            if data.export_as:
                kind = {"type": data.export_as, "collection": data.collection.name}
                async for row in self.records.records(data.collection, person):
                    yield to_jsonable_python(row, bytes_mode="base64", serialize_unknown=True) | kind
        for usage in await self.meter.daily((user.now.date() - date(_FIRST_YEAR, 1, 1)).days, person):
            yield {"type": "history", "collection": "usage", **usage.model_dump()}

    async def describe(self, user: UserContext) -> list[ExportSection]:
        return [await data.describe(user) for data in self.registry.personal_data if data.describe]

    async def _erase_derived(self, gone: Erasure, *, keep_requested: bool) -> None:
        if ids := [*gone.facts, *gone.entries, *gone.documents]:
            await self.events.publish(DataRemoved())
            for data in self.registry.personal_data:
                if not (keep_requested and data.requested):
                    await self.records.delete_derived(data.collection, ids)
