"""Finding the list that a person means, and changing it. In private that may be one of their rooms'."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core import Room, Turn, UserContext
from bot.core.identity.repository import RoomRepository
from bot.core.personal_data import ExportRecord, ExportSection
from bot.core.ports import SharedThing
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.followers import Following
from bot.core.services.shared.models import ChangeAction, Denial, JournalEntry, ProposedChange, ThingChange
from bot.core.services.shared.reverters import RecordReverter, Reversal, Reverter
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import NotAllowed
from bot.features.lists.models import (
    LONGEST_ITEM,
    MOST_ITEMS,
    ChangeOneList,
    ClearItems,
    ListAction,
    ListChange,
    ListItem,
    NamedList,
    TickItem,
    UnclearItem,
)
from bot.features.lists.naming import LONGEST_NAME, list_key, resolve_in_private, resolve_in_room, with_name
from bot.features.lists.prompt import ListNames
from bot.features.lists.repository import ListRepository
from bot.features.lists.things import item_thing, list_thing
from memory import Scope
from memory.memory import Memory
from memory.text.lookup import LookupResult, look_up_whole
from memory.text.normalization import fold


@dataclass
class ListService:
    items: ListRepository
    membership: MembershipService
    visibility: VisibilityService
    shared: SharedThingService
    following: Following
    rooms: RoomRepository
    memory: Memory
    names: ListNames

    async def visible_to(self, user: UserContext) -> list[NamedList]:
        """Returns the lists of every room that this place may use, its own first."""
        holders = await self._holders(user)
        own = [] if user.room else await self.items.in_scope(user.scope)
        by_holder: dict[str | None, dict[str, list[ListItem]]] = {id: {} for id in holders}
        for item in (*own, *await self.items.in_rooms([id for id in holders if id])):
            by_holder[item.room].setdefault(list_key(item.name), []).append(item)
        count = Counter(key for lists in by_holder.values() for key in lists)
        return [
            NamedList(items[0].name, holders[id], [item for item in items if item.text], has_namesake=count[key] > 1)
            for id, lists in by_holder.items()
            for key, items in lists.items()
        ]

    async def claimants(self, lists: Sequence[NamedList]) -> dict[str, str]:
        """Returns, by an item's id, the name of the moderated room's member who added it."""
        return {
            item.id: names[item.person]
            for each in lists
            if (names := await self.shared.members_among(each.room, (item.person for item in each.items)))
            for item in each.items
            if item.person in names
        }

    async def in_doubt(self, user: UserContext, lists: Sequence[NamedList]) -> set[str]:
        """Returns the ids of the items that a change has put in doubt."""
        return await self.following.in_doubt(user, {item.id: item.person for each in lists for item in each.items})

    async def resolve(self, user: UserContext, words: str, whose: str = "") -> list[NamedList]:
        """Returns the lists that a name may mean, any of which may be new. The name may start with whose list it is."""
        lists = await self.visible_to(user)
        if user.room:
            others = [room for room in await self.rooms.some(user.person.rooms) if room.id != user.room.id]
            return resolve_in_room(words, whose, lists, user.room, others)
        rooms = await self.membership.rooms_here(user)
        ids = {None, *(room.id for room in rooms)}
        return resolve_in_private(words, whose, [each for each in lists if each.room_id in ids], rooms)

    async def with_other_lists(
        self, user: UserContext, meant: list[NamedList], *, same_holder: bool
    ) -> list[NamedList]:
        """If none of the lists exists yet, adds the existing ones to them, as guesses to ask about."""
        visible = await self.visible_to(user)
        existing = {(each.room_id, list_key(each.name)) for each in visible}
        meant_keys = [(each.room_id, list_key(each.name)) for each in meant]
        if meant[0].is_from_elsewhere or any(
            key in existing for key, each in zip(meant_keys, meant, strict=True) if not each.is_a_guess
        ):
            return meant
        others = [
            replace(each, is_a_guess=True)
            for each in visible
            if (each.room_id, list_key(each.name)) not in meant_keys
            if not same_holder or each.room_id in {room for room, _ in meant_keys}
        ]
        return [*meant, *others]

    async def named(self, user: UserContext, words: str) -> list[NamedList]:
        """Returns the existing lists that a name may mean, to read them."""
        lists = await self.visible_to(user)
        if user.room and (whole := with_name(words, lists)):
            return whole
        return [each for each in await self.resolve(user, words) if each in lists] or with_name(words, lists)

    async def reachable(self, user: UserContext, room: str | None, name: str) -> NamedList | None:
        """Returns None if this place may no longer use the list's room."""
        holders = await self._holders(user)
        return NamedList(name, holders[room]) if room in holders else None

    async def change(
        self, turn: Turn, target: NamedList, action: ListAction, texts: list[str], derived_from: Sequence[str] = ()
    ) -> ListChange:
        """Call it in a transaction."""
        items = await self.items.in_scope(Scope(turn.person.id, target.room_id))
        target = NamedList(next((item.name for item in _items_on(target, items)), target.name), target.room)
        target = await self._among_namesakes(turn, target)
        texts, sources = [" ".join(text.split()) for text in texts if text.strip()], [*derived_from, *turn.derived_from]
        if action == "add":
            return await self._add(turn, target, texts, items, sources)
        listed = [item for item in _items_on(target, items) if item.text]
        found = {text: _items_named(text, listed) for text in texts}
        meant = [item for item in listed if action == "clear" or any(item == each.only for each in found.values())]
        gone, denials = await self._remove(turn, target, meant, items, clears=action == "clear")
        unclear = [
            UnclearItem(text, [item for item in matches.candidates if item not in meant], bool(matches.exact))
            for text, matches in found.items()
            if not matches.only
        ]
        return ListChange(target, "remove" if gone else "unchanged", gone, sources, unclear, denials)

    async def tick(self, turn: Turn, target: NamedList, *ids: str, clears: bool = False) -> ListChange:
        """Call it in a transaction."""
        items = await self.items.in_scope(Scope(turn.person.id, target.room_id))
        meant, target = [item for item in items if item.id in ids], await self._among_namesakes(turn, target)
        gone, denials = await self._remove(turn, target, meant, items, clears=clears)
        return ListChange(target, "remove" if gone else "ticked_already", gone, denials=denials)

    async def _among_namesakes(self, turn: Turn, target: NamedList) -> NamedList:
        """In private, a list is always named with its holder."""
        namesakes = with_name(target.name, await self.visible_to(turn)) if turn.room else []
        return replace(target, has_namesake=any(each.room_id != target.room_id for each in namesakes))

    async def _add(
        self, turn: Turn, target: NamedList, texts: list[str], items: Sequence[ListItem], sources: list[str]
    ) -> ListChange:
        if len(target.name) > LONGEST_NAME or any(len(text) > LONGEST_ITEM for text in texts):
            return ListChange(target, "too_long")
        if target.room:
            add = ChangeOneList(room=target.room.id, name=target.name, action="add", texts=texts)
            thing = list_thing(target.room.id, target.name, maker=turn.person.id)
            only_here = add.model_copy(update={"room": turn.scope.room, "derived_from": sources})
            proposal = ProposedChange("add_to", add, ", ".join(texts), is_partial=True, only_here=only_here)
            if denial := await self.shared.check(turn, thing, proposal):
                return ListChange(target, "unchanged", denials=[denial])
        listed, wanted = {fold(item.text) for item in _items_on(target, items)}, dict[str, str]()
        for text in texts:
            if fold(text) not in listed:
                wanted.setdefault(fold(text), text)
        new = [
            ListItem(
                person=turn.person.id,
                room=target.room_id,
                name=target.name,
                text=text,
                derived_from=sources,
                shown=turn.work.shown,
                untrusted=turn.work.read_outside_text,
            )
            for text in list(wanted.values())[: max(0, MOST_ITEMS - len(items))]
        ]
        for item in new:
            await self.items.save(item)
        if new and not listed:
            await self.names.note_changed(turn.person.id, target.room_id)
        await self.shared.record(turn, *(ThingChange(item_thing(item), "add", after=item) for item in new))
        return ListChange(target, "full" if len(new) < len(wanted) else "add" if new else "unchanged", new, sources)

    async def _remove(
        self, turn: Turn, target: NamedList, meant: Sequence[ListItem], items: Sequence[ListItem], *, clears: bool
    ) -> tuple[Sequence[ListItem], list[Denial]]:
        """Returns the items that went, and why the others stay."""
        gone, denials = await self._removable(turn, target, meant, clears=clears)
        for item in gone:
            await self.items.delete(item)
        action: ChangeAction = "remove" if clears else "finish"
        changes = [ThingChange(item_thing(item), action, item, is_routine=not clears) for item in gone]
        await self.shared.record(turn, *changes)
        if gone and all(item in gone for item in _items_on(target, items)):
            if room := target.room_id:
                await self.items.save(ListItem(person=turn.person.id, room=room, name=target.name, text=""))
            else:
                await self.names.note_changed(turn.person.id, None)
        return gone, denials

    async def _removable(
        self, turn: Turn, target: NamedList, meant: Sequence[ListItem], *, clears: bool
    ) -> tuple[Sequence[ListItem], list[Denial]]:
        """Returns the items that the person may remove. Several others make one request, for the list as a whole."""
        if (room := target.room_id) is None:
            return meant, []
        found = await self.shared.denials(turn, [item_thing(item) for item in meant])
        allowed = [item for item, denial in zip(meant, found, strict=True) if denial is None]
        locked = [denial for denial in found if denial and denial.reason == "locked"]
        asked = [denial.thing for denial in found if denial and denial.reason != "locked"]
        if len(locked) > 1 and await self.shared.locks.covers(whole := list_thing(room, target.name)):
            locked = [replace(locked[0], thing=whole)]
        if len(asked) == 1:
            thing, proposal = asked[0], ProposedChange("finish", TickItem(room=room, name=target.name, id=asked[0].id))
        elif asked:
            maker = asked[0].maker if all(one.maker == asked[0].maker for one in asked) else None
            sources = {"derived_from": [id for one in asked for id in one.sources]}
            thing = list_thing(room, target.name, maker).model_copy(update=sources)
            remove = ClearItems(room=room, name=target.name, ids=[one.id for one in asked])
            proposal = (
                ProposedChange("clear", remove) if clears else ProposedChange("take_from", remove, _titles(asked))
            )
        else:
            return allowed, locked
        return allowed, [
            *locked,
            *filter(None, [await self.shared.check(turn, thing, replace(proposal, is_partial=True))]),
        ]

    async def fit_back(self, turn: Turn, restored: Sequence[ListItem]) -> None:
        """Drops each item that /undo has brought back if someone has added its text again since."""
        items, ids = await self.items.in_scope(turn.scope), {item.id for item in restored}
        listed = {(list_key(item.name), fold(item.text)) for item in items if item.id not in ids}
        twins = [item for item in restored if (list_key(item.name), fold(item.text)) in listed]
        if sum(bool(item.text) for item in items) - len(twins) > MOST_ITEMS:
            raise NotAllowed(turn.t("lists.no_room_to_undo", limit=MOST_ITEMS))
        for item in twins:
            await self.items.delete(item)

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
        await self.names.note_changed(item.person, None)
        return True

    async def _holders(self, user: UserContext) -> dict[str | None, Room | None]:
        own: dict[str | None, Room | None] = {} if user.room else {None: None}
        return own | {room.id: room for room in await self.visibility.rooms(user)}


def _titles(things: Sequence[SharedThing]) -> str:
    return ", ".join(thing.title for thing in things)


def _items_on(target: NamedList, items: Sequence[ListItem]) -> list[ListItem]:
    key = list_key(target.name)
    return [item for item in items if list_key(item.name) == key]


def _items_named(text: str, items: Sequence[ListItem]) -> LookupResult[ListItem]:
    found = look_up_whole(text, items, lambda item: [item.text])
    return found if found.exact else look_up_whole(re.sub("(?i)^the ", "", text), items, lambda item: [item.text])


def lists_containing(lists: Sequence[NamedList], texts: Sequence[str], here: Room | None) -> list[NamedList]:
    """Returns the lists with the items that best match any of these texts. A room's own come before other rooms'."""
    own = [each for each in lists if here and each.room_id == here.id]
    if any(_items_named(text, each.items).exact for each in own for text in texts):
        lists = own
    items = [item for each in lists for item in each.items]
    matching_ids = {item.id for text in texts for item in _items_named(text, items).candidates}
    return [each for each in lists if any(item.id in matching_ids for item in each.items)]


@dataclass
class ListReverter(Reverter):
    service: ListService

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        await self.service.names.note_changed(turn.person.id, turn.scope.room)
        return await RecordReverter(self.service.items, then=self.service.fit_back).revert(turn, entries)
