"""Shows the model the names of the lists that a place can see, so that it starts no twin of one."""

from collections.abc import Sequence
from dataclasses import dataclass

from cachetools import LRUCache

from bot.core import PersonRepository, Room, UserContext
from bot.core.events import DataRemoved
from bot.core.identity.repository import RoomRepository
from bot.core.prompts import PromptRequest, PromptSection
from bot.features.lists.models import ListItem
from bot.features.lists.naming import list_key
from bot.features.lists.repository import ListRepository
from bot.infra.models import Models
from bot.infra.owned import new_id

_SHOWN_NAMES = 15
_CACHED_PLACES = 5000


@dataclass
class ListNames:
    """Names are cached under a revision on their person or room, which each turn reads anyway."""

    items: ListRepository
    people: PersonRepository
    rooms: RoomRepository
    models: Models

    def __post_init__(self) -> None:
        self._first_items = LRUCache[tuple[str, str], list[ListItem]](_CACHED_PLACES)

    async def sections(self, request: PromptRequest) -> list[PromptSection]:
        """A name that may be outside text, as a member's in a moderated room is, is left to `show_lists`."""
        if not (request.text and self.models.can.use_tools):
            return []
        user, rooms = request.user, [room for room in request.rooms if not room.is_moderated]
        holders: Sequence[Room | None] = rooms if user.room else [None, *rooms]
        items = {list_key(item.name): item for holder in holders for item in await self._named(user, holder)}
        if not (shown := list(items.values())[:_SHOWN_NAMES]):
            return []
        more = f" and {len(items) - len(shown)} more" if len(items) > len(shown) else ""
        text = f"Lists (use these names unless asked for a new list): {', '.join(item.name for item in shown)}{more}"
        return [PromptSection(text, lasting=True, shown=tuple(id for item in shown for id in item.sources))]

    async def note_changed(self, person: str | None, room: str | None) -> None:
        """Call it in the transaction in which a list of the room, or else of the person, may have come or gone."""
        if room and (found := await self.rooms.get(room)):
            await self.rooms.update(found, lists_revision=new_id())
        elif person and (owner := await self.people.get(person)):
            await self.people.update(owner, lists_revision=new_id())

    async def forget(self, removed: DataRemoved) -> None:
        for person in removed.people:
            await self.note_changed(person, None)
        for room in removed.rooms:
            await self.note_changed(None, room)

    async def _named(self, user: UserContext, room: Room | None) -> list[ListItem]:
        """Returns one item of each list, without its text."""
        holder = room or user.person
        if (found := self._first_items.get(key := (holder.id, holder.lists_revision))) is None:
            items = await (self.items.in_rooms([room.id]) if room else self.items.private_of([holder.id]))
            first = {item.name: item for item in reversed(items) if not item.untrusted}
            found = self._first_items[key] = [item.model_copy(update={"text": ""}) for item in reversed(first.values())]
        return found
