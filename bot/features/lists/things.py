"""A room's lists and their items, as shared things."""

from dataclasses import dataclass

from bot.core import Person, Room, Turn, UserContext
from bot.core.ports import SharedThing
from bot.core.services.shared.models import PRIVATE
from bot.features.lists.models import ListItem
from bot.features.lists.naming import list_key
from bot.features.lists.repository import ListRepository
from bot.infra.owned import fingerprint


def list_thing(room: str, name: str, maker: str | None = None) -> SharedThing:
    """A list has no maker of its own, since each member makes their own items."""
    return SharedThing(kind="list", id=fingerprint(room, list_key(name)), room=room, maker=maker, title=name)


def item_thing(item: ListItem) -> SharedThing:
    room = item.room or PRIVATE
    return SharedThing(
        kind="list_item",
        id=item.id,
        room=room,
        maker=item.person,
        title=item.text,
        derived_from=item.derived_from,
        part_of=list_thing(room, item.name).key,
    )


@dataclass
class ListThings:
    items: ListRepository

    async def find(self, _: UserContext, room: Room, __: str) -> list[SharedThing]:
        items = await self.items.in_rooms([room.id])
        lists = {list_key(item.name): list_thing(room.id, item.name) for item in items}
        return [*lists.values(), *(item_thing(item) for item in items if item.text)]

    async def items_in(self, _: UserContext, room: Room) -> list[SharedThing]:
        return [item_thing(item) for item in await self.items.in_rooms([room.id]) if item.text]

    async def give(self, _: Turn, thing: SharedThing, receiver: Person) -> None:
        if item := await self.items.get(thing.maker or "", thing.id):
            await self.items.delete(item)
            await self.items.save(item.model_copy(update={"person": receiver.id, "derived_from": [], "shown": []}))
