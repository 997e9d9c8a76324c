"""Stored doubts."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from bot.core import Scheduler, UserContext
from bot.core.services.shared.followers import FollowerKey
from bot.features.following.models import SettleDoubts, ThingDoubt
from bot.infra.repository import PURGE, OwnedRepository, owned_collection, resting_on
from memory import Fact
from memory.storage.store import Store

DOUBTS = owned_collection("doubts", PURGE)

_KEPT = timedelta(days=400)  # Asking again renews it, so it outlasts even a yearly reminder.


class DoubtRepository(OwnedRepository[ThingDoubt]):
    collection = DOUBTS
    model = ThingDoubt

    def __init__(self, store: Store, scheduler: Scheduler) -> None:
        super().__init__(store)
        self._scheduler = scheduler

    async def store(self, doubt: ThingDoubt) -> None:
        await self.save(doubt, keep=_KEPT)

    async def settle_soon(self, user: UserContext, doubts: Collection[ThingDoubt]) -> None:
        """Stores the doubts as pending, with one job for all of them."""
        for doubt in doubts:
            doubt.state = "pending"
            await self.store(doubt)
        if doubts:
            job = SettleDoubts(doubts=[(doubt.person, doubt.id) for doubt in doubts])
            # Each has a lane of its own, so that one which waits for a model holds up no later change.
            await self._scheduler.enqueue(user.address, f"follow:{job.doubts[0]}", job)

    async def of_people(self, people: Collection[str]) -> list[ThingDoubt]:
        return await self._find({"person": {"$in": list(people)}})

    async def likely_about(self, owners: Mapping[str, str]) -> list[ThingDoubt]:
        things = {"person": {"$in": list({*owners.values()})}, "thing": {"$in": list(owners)}}
        return await self._find(things | {"state": {"$ne": "revised"}, "is_likely": True}) if owners else []

    async def asked_after(self, fact: Fact) -> list[ThingDoubt]:
        return await self._find(resting_on(fact) | {"new": fact.version, "state": "asked"})

    async def open_about(self, key: FollowerKey) -> list[ThingDoubt]:
        return await self._find({"person": key.owner, "thing": key.id, "state": {"$ne": "revised"}})
