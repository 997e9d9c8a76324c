"""The rooms that have asked for a digest."""

from pymongo import IndexModel

from bot.features.agenda.models import RoomDigest
from bot.infra.repository import OwnedRepository, owned_collection

ROOM_DIGESTS = owned_collection("room_digests", IndexModel("room"))


class RoomDigestRepository(OwnedRepository[RoomDigest]):
    collection = ROOM_DIGESTS
    model = RoomDigest

    async def of_room(self, room: str) -> RoomDigest | None:
        return await self._find_one({"room": room})
