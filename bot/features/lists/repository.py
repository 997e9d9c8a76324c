"""Stored list items."""

from collections.abc import Sequence

from pymongo import IndexModel

from bot.features.lists.models import ListItem
from bot.infra.repository import OwnedRepository, kept_in, owned_collection
from memory import Scope

LIST_ITEMS = owned_collection("list_items", IndexModel("room"))


class ListRepository(OwnedRepository[ListItem]):
    collection = LIST_ITEMS
    model = ListItem

    async def in_scope(self, scope: Scope) -> list[ListItem]:
        return await self._find(kept_in(scope))

    async def private_of(self, people: Sequence[str]) -> list[ListItem]:
        return await self._find({"person": {"$in": list(people)}, "room": None})

    async def in_rooms(self, rooms: Sequence[str]) -> list[ListItem]:
        return await self._find({"room": {"$in": list(rooms)}}) if rooms else []
