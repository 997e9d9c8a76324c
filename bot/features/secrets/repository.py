"""Stored sealed values."""

from pymongo import IndexModel

from bot.features.secrets.models import SealedValue
from bot.infra.repository import OwnedRepository, kept_in, owned_collection
from memory import Scope

SEALED_VALUES = owned_collection("sealed_values", IndexModel("room"))


class SealedValueRepository(OwnedRepository[SealedValue]):
    collection = SEALED_VALUES
    model = SealedValue

    async def in_scope(self, scope: Scope) -> list[SealedValue]:
        """Returns the values of this place and of the rooms that it may use. The newest is first."""
        of_rooms = [{"room": {"$in": scope.other_rooms}}] if scope.other_rooms else []
        found = await self._find({"$or": [kept_in(scope), *of_rooms]})
        return sorted(found, key=lambda value: value.at)[::-1]
