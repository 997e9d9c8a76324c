"""Stored watches, and their timers."""

from datetime import datetime

from pymongo import IndexModel

from bot.core import Scheduler
from bot.core.context import Address
from bot.features.watches.models import CheckWatch, Watch
from bot.infra.repository import OwnedRepository, kept_in, owned_collection
from memory import Scope
from memory.storage.store import Store

WATCHES = owned_collection("watches", IndexModel("room"), IndexModel("kind"))


class WatchRepository(OwnedRepository[Watch]):
    collection = WATCHES
    model = Watch

    def __init__(self, store: Store, scheduler: Scheduler) -> None:
        super().__init__(store)
        self._scheduler = scheduler

    async def schedule_check(self, address: Address, watch: Watch, at: datetime) -> None:
        await self._scheduler.schedule(address, watch.timer, CheckWatch(id=watch.id), at)

    async def check_now(self, watch: Watch) -> None:
        await self._scheduler.bring_forward(watch.timer)

    async def delete(self, record: Watch) -> None:
        await super().delete(record)
        await self._scheduler.cancel(record.timer)

    async def in_scope(self, scope: Scope) -> list[Watch]:
        return await self._find(kept_in(scope))

    async def of_document(self, scope: Scope, document: str) -> Watch | None:
        return await self._find_one(kept_in(scope) | {"document": document})

    async def folders(self) -> list[Watch]:
        return await self._find({"kind": "folder"})
