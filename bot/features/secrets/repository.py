"""Stored sealed values."""

from collections.abc import Sequence

from pymongo import IndexModel

from bot.features.secrets.models import SealedValue
from bot.infra.repository import OwnedRepository, kept_in, owned_collection
from memory import Scope

SEALED_VALUES = owned_collection("sealed_values", IndexModel("room"))


class SealedValueRepository(OwnedRepository[SealedValue]):
    collection = SEALED_VALUES
    model = SealedValue

    async def in_scope(self, scope: Scope) -> list[SealedValue]:
        """Returns a room's values, or in private the person's own and their rooms'. The newest is first."""
        of_rooms = [{"room": {"$in": list(scope.member_of)}}] if scope.private and scope.member_of else []
        found = await self._find({"$or": [kept_in(scope), *of_rooms]})
        return sorted(found, key=lambda value: value.at)[::-1]

    async def rooms_with_any(self, rooms: Sequence[str]) -> list[str]:
        where = {"room": {"$in": list(rooms)}}
        return list({row["room"] async for row in self._documents.find(where, {"room": 1})}) if rooms else []
