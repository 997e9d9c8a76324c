"""Stored offers, and each room's setting and back-off."""

from datetime import datetime

from pymongo import IndexModel

from bot.core.services.offers.models import OFFERS_LAST, OfferKind, OverheardOffer, RoomOfferState
from bot.infra.repository import PURGE, OwnedRepository, owned_collection
from memory.storage.store import Collection, Store

OVERHEARD_OFFERS = owned_collection("overheard_offers", IndexModel("room"), PURGE)
OFFER_STATES = Collection("offer_states", "_id")


class OfferRepository(OwnedRepository[OverheardOffer]):
    collection = OVERHEARD_OFFERS
    model = OverheardOffer

    async def in_room(self, room: str, now: datetime) -> list[OverheardOffer]:
        """Returns those that have not lapsed, in the order in which they were said."""
        found = await self._find({"room": room, "found_at": {"$gt": now - OFFERS_LAST}})
        return sorted(found, key=lambda offer: offer.said_at)


class OfferStateRepository:
    def __init__(self, store: Store) -> None:
        self._states = store[OFFER_STATES]

    async def get(self, room: str) -> RoomOfferState:
        return RoomOfferState.model_validate(await self._states.find_one({"_id": room}) or {})

    async def set_enabled(self, room: str, enabled: bool | None) -> None:
        await self._states.update_one({"_id": room}, {"$set": {"enabled": enabled, "backoff": {}}}, upsert=True)

    async def count_sent(self, room: str, kind: OfferKind, now: datetime) -> None:
        update = {"$inc": {f"backoff.{kind}.ignored": 1}, "$set": {f"backoff.{kind}.last_sent_at": now}}
        await self._states.update_one({"_id": room}, update, upsert=True)

    async def reset_backoff(self, room: str, kind: OfferKind) -> None:
        await self._states.update_one({"_id": room}, {"$unset": {f"backoff.{kind}": ""}})
