"""Erases, merges and exports across the memory library and every feature's records."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import date
from functools import partial

from pydantic_core import to_jsonable_python

from bot.core.context import UserContext
from bot.core.identity.models import Person
from bot.core.identity.repository import PersonRepository
from bot.core.personal_data import ExportRecord, ExportSection
from bot.core.registry import PluginRegistry
from bot.core.services.people.membership import MembershipService
from bot.core.services.personal_data.repository import PersonalDataRepository
from bot.infra.database import Transactions
from bot.infra.jobs.erasure import JobRecords
from bot.infra.models.spending import BudgetGuard
from bot.infra.models.usage import Meter
from memory.memory import Memory

_FIRST_YEAR = 2020  # No usage was recorded before this year.


@dataclass
class PersonalDataService:
    registry: PluginRegistry
    records: PersonalDataRepository
    memory: Memory
    people: PersonRepository
    membership: MembershipService
    meter: Meter
    guard: BudgetGuard
    job_records: JobRecords
    transactions: Transactions

    def join_cascade(self) -> None:
        """Makes every erasure reach jobs and each feature's records. Call it once the plugins are registered."""
        self.memory.eraser.kinds += [self.job_records, *map(self.records.as_kind, self.registry.personal_data)]

    async def makers_in(self, room: str) -> list[str]:
        """Returns the people who have asked to have something kept in a room."""
        kept = [data.collection for data in self.registry.personal_data if data.requested]
        return [person for collection in kept for person in await self.records.owners_in(collection, room)]

    async def erase_records(self, person: Person) -> None:
        """Erases a person's records outside memory. It is safe to run again, since their own record goes last."""
        for data in self.registry.personal_data:
            await self.records.delete_all(data.collection, person.id)
            has_more = data.contributors_field is not None
            while has_more:
                has_more = await self.transactions.transaction(
                    partial(self.records.erase_contributions, data, person.id)
                )
        await self.guard.erase(person.id)
        await self.transactions.transaction(lambda: self.people.erase(person))

    async def merge_records(self, keep: Person, other: Person) -> None:
        """Merges the records outside memory. It is safe to run again, since the two become one person last."""
        for data in self.registry.personal_data:
            while await self.transactions.transaction(
                partial(self.records.reassign_some, data.collection, other.id, keep.id)
            ):
                pass
            await self.records.reassign_contributions(data, other.id, keep.id)

        async def merge() -> None:
            await self.meter.merge(keep.id, other.id)
            await self.people.merge(keep, other)

        await self.transactions.transaction(merge)

    async def export(self, user: UserContext) -> AsyncIterator[ExportRecord]:
        person = user.person.id
        async for record in self.memory.people.export(person, await self.membership.rooms_to_export(user)):
            yield record
        for data in self.registry.personal_data:
            if data.export_as:
                kind = {"type": data.export_as, "collection": data.collection.name}
                if data.export:
                    for record in await data.export(user):
                        yield record | kind
                else:
                    async for row in self.records.records(data, person):
                        yield to_jsonable_python(row, bytes_mode="base64", serialize_unknown=True) | kind
                for record in await data.from_others(user) if data.from_others else ():
                    yield record | kind
        days = (user.now.date() - date(_FIRST_YEAR, 1, 1)).days
        for usage in await self.meter.daily(days, person):
            yield {"type": "history", "collection": "usage", **usage.model_dump()}
        for by in ("room", "purpose"):
            for key, usage in (await self.meter.split(days, by, person)).items():
                yield {"type": "history", "collection": "usage", by: key, **usage.model_dump(exclude_defaults=True)}

    async def describe(self, user: UserContext) -> list[ExportSection]:
        return [await data.describe(user) for data in self.registry.personal_data if data.describe]
