"""Finding the list that a person means, and changing it. In private that may be one of their rooms'."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Room, Turn, UserContext, note_change
from bot.core.identity.repository import RoomRepository
from bot.core.personal_data import ExportRecord, ExportSection
from bot.core.services.people.membership import MembershipService
from bot.features.lists.models import (
    LONGEST_ITEM,
    MOST_ITEMS,
    ListAction,
    ListChange,
    ListItem,
    NamedList,
    UnclearItem,
)
from bot.features.lists.naming import LONGEST_NAME, list_key, resolve_in_private, resolve_in_room
from bot.features.lists.repository import ListRepository
from memory import Scope
from memory.memory import Memory
from memory.text.lookup import LookupResult, look_up_whole
from memory.text.normalization import fold


@dataclass
class ListService:
    items: ListRepository
    membership: MembershipService
    rooms: RoomRepository
    memory: Memory

    async def visible_to(self, user: UserContext) -> list[NamedList]:
        """Returns the lists, those of this place first. It asks the platform, so call it outside a transaction."""
        found = []
        for room in await self._holders(user):
            by_list: dict[str, list[ListItem]] = {}
            for item in await self.items.in_scope(Scope(user.person.id, room.id if room else None)):
                by_list.setdefault(list_key(item.name), []).append(item)
            for items in by_list.values():
                found.append(NamedList(items[0].name, room, [item for item in items if item.text]))
        return found

    async def resolve(self, user: UserContext, words: str, whose: str = "") -> list[NamedList]:
        """Returns the lists that a name may mean, any of which may be new. The name may start with whose list it is."""
        lists = await self.visible_to(user)
        if user.room:
            others = [room for room in await self.rooms.some(user.person.rooms) if room.id != user.room.id]
            return resolve_in_room(words, whose, lists, user.room, others)
        return resolve_in_private(words, whose, lists, await self.membership.rooms_here(user))

    async def reachable(self, user: UserContext, room: str | None, name: str) -> NamedList | None:
        """Returns None if the person has left the list's room. It asks the platform, so use no transaction."""
        holders = {holder and holder.id: holder for holder in await self._holders(user)}
        return NamedList(name, holders[room]) if room in holders else None

    async def change(
        self, turn: Turn, target: NamedList, action: ListAction, texts: list[str], derived_from: Sequence[str] = ()
    ) -> ListChange:
        """Call it in a transaction."""
        items = await self.items.in_scope(Scope(turn.person.id, target.room_id))
        target = NamedList(next((item.name for item in _items_on(target, items)), target.name), target.room)
        texts, sources = [" ".join(text.split()) for text in texts if text.strip()], [*derived_from, *turn.derived_from]
        if action == "add":
            return await self._add(turn, target, texts, items, sources)
        listed = [item for item in _items_on(target, items) if item.text]
        found = {text: _items_named(text, listed) for text in texts}
        gone = [item for item in listed if action == "clear" or any(item == each.only for each in found.values())]
        await self._remove(turn, target, gone, items)
        unclear = [
            UnclearItem(text, [item for item in matches.candidates if item not in gone], bool(matches.exact))
            for text, matches in found.items()
            if not matches.only
        ]
        return ListChange(target, "remove" if gone else "unchanged", gone, sources, unclear)

    async def tick(self, turn: Turn, target: NamedList, id: str) -> ListChange:
        """Call it in a transaction."""
        items = await self.items.in_scope(Scope(turn.person.id, target.room_id))
        ticked = [item for item in items if item.id == id]
        await self._remove(turn, target, ticked, items)
        return ListChange(target, "remove" if ticked else "ticked_already", ticked)

    async def _add(
        self, turn: Turn, target: NamedList, texts: list[str], items: Sequence[ListItem], sources: list[str]
    ) -> ListChange:
        if len(target.name) > LONGEST_NAME or any(len(text) > LONGEST_ITEM for text in texts):
            return ListChange(target, "too_long")
        listed, new = {fold(item.text) for item in _items_on(target, items)}, list[ListItem]()
        for text in texts:
            if fold(text) in listed:
                continue
            if len(items) + len(new) >= MOST_ITEMS:
                return ListChange(target, "full", new, sources)
            listed.add(fold(text))
            item = ListItem(
                person=turn.person.id,
                room=target.room_id,
                name=target.name,
                text=text,
                derived_from=sources,
                shown=turn.work.shown,
                untrusted=turn.work.read_outside_text,
            )
            await self.items.save(item)
            if not new:
                note_change(turn)
            new.append(item)
        return ListChange(target, "add" if new else "unchanged", new, sources)

    async def _remove(self, turn: Turn, target: NamedList, gone: Sequence[ListItem], items: Sequence[ListItem]) -> None:
        if gone:
            note_change(turn)
        for item in gone:
            await self.items.delete(item)
        if target.room and gone and all(item in gone for item in _items_on(target, items)):
            await self.items.save(ListItem(person=turn.person.id, room=target.room_id, name=target.name, text=""))

    async def describe(self, user: UserContext) -> ExportSection:
        items = await self.items.of_person(user.person.id)
        lines = [user.t("memory.noted", text=item.text, notes=item.name) for item in items if item.text]
        return ExportSection(user.t("transfer.heading_lists"), lines)

    async def restore(self, user: UserContext, record: ExportRecord) -> bool:
        item = ListItem.model_validate(record | {"person": user.person.id, "room": None})
        is_known = not item.text or await self.items.get(item.person, item.id)
        if is_known or await self.memory.log.any_erased(user.scope, item.derived_from):
            return False
        await self.items.save(item)
        return True

    async def _holders(self, user: UserContext) -> list[Room | None]:
        return [*([] if user.room else [None]), *await self.membership.rooms_here(user)]


def _items_on(target: NamedList, items: Sequence[ListItem]) -> list[ListItem]:
    key = list_key(target.name)
    return [item for item in items if list_key(item.name) == key]


def _items_named(text: str, items: Sequence[ListItem]) -> LookupResult[ListItem]:
    found = look_up_whole(text, items, lambda item: [item.text])
    return found if found.exact else look_up_whole(re.sub("(?i)^the ", "", text), items, lambda item: [item.text])


def lists_containing(lists: Sequence[NamedList], texts: Sequence[str]) -> list[NamedList]:
    """Returns the lists with the items that best match any of these texts."""
    items = [item for each in lists for item in each.items]
    matching_ids = {item.id for text in texts for item in _items_named(text, items).candidates}
    return [each for each in lists if any(item.id in matching_ids for item in each.items)]
