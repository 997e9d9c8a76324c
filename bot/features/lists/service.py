"""Finding the list that a person means, and changing it. In private that may be one of their rooms'."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Choice, Dismiss, Question, Reply, Room, Turn, UserContext, note_change, say
from bot.core.choosing import Option, which_one
from bot.core.identity.repository import RoomRepository
from bot.core.personal_data import ExportRecord, ExportSection
from bot.core.services.people.membership import MembershipService
from bot.features.lists.models import ChangeOneList, ListAction, ListItem, NamedList, TickItem
from bot.features.lists.naming import LONGEST_NAME, list_key, meant_in_private, meant_in_room
from bot.features.lists.repository import ListRepository
from bot.infra.i18n import Markup, bullets, escaped, paragraphs, shortened
from memory import Scope
from memory.memory import Memory
from memory.text.lookup import LookupResult, look_up_whole
from memory.text.normalization import fold

_MOST_ITEMS = 500
_MOST_BUTTONS = 20
_LONGEST_ITEM = 1000


@dataclass
class ListService:
    items: ListRepository
    membership: MembershipService
    rooms: RoomRepository
    memory: Memory

    async def visible_to(self, user: UserContext) -> list[NamedList]:
        """The lists of this place come first. It asks the platform, so call it outside a transaction."""
        found = []
        for room in await self._holders(user):
            by_list: dict[str, list[ListItem]] = {}
            for item in await self.items.in_scope(Scope(user.person.id, room.id if room else None)):
                by_list.setdefault(list_key(item.name), []).append(item)
            found += [NamedList(its[0].name, room, [item for item in its if item.text]) for its in by_list.values()]
        return found

    async def meant(self, user: UserContext, words: str, whose: str = "") -> list[NamedList]:
        """The lists that a name may mean, any of which may be new. The name may start with whose list it is."""
        lists = await self.visible_to(user)
        if user.room:
            others = [room for room in await self.rooms.some(user.person.rooms) if room.id != user.room.id]
            return meant_in_room(words, whose, lists, user.room, others)
        return meant_in_private(words, whose, lists, await self.membership.rooms_here(user))

    async def change_or_ask(
        self, turn: Turn, lists: Sequence[NamedList], action: ListAction, texts: list[str]
    ) -> Markup:
        """Returns what the person is told. Call it in a transaction."""
        if len(lists) == 1 and not lists[0].is_a_guess:
            return await self._change(turn, lists[0], action, texts)
        by_name = any(each.is_a_guess or each.name != lists[0].name for each in lists)

        def label(each: NamedList) -> str:
            if not by_name:
                return shortened(each.room.title, 30) if each.room else turn.t("lists.mine")
            name = f"{each.name} ({shortened(each.room.title, 30)})" if each.room and not turn.room else each.name
            if each.meant_elsewhere:
                return turn.t("lists.here", name=shortened(name, LONGEST_NAME))
            return name if each.items or each.is_a_guess else turn.t("lists.new", name=Markup(name))

        choices = [
            Choice(
                label(each),
                ChangeOneList(
                    room=each.room and each.room.id,
                    name=each.name,
                    action=action,
                    texts=texts,
                    derived_from=turn.derived_from,
                ),
            )
            for each in lists
        ]
        items = ", ".join(texts) or turn.t("lists.everything")
        question = turn.t("lists.which_name" if by_name else "lists.which", name=lists[0].name, items=items)
        question = turn.t("lists.elsewhere") if lists[0].meant_elsewhere else question
        cancel = [Choice(turn.t("turn.cancel"), Dismiss())] if by_name else []
        say(turn, Question(question, turn.derived_from, choices=[*choices, *cancel]))
        return question

    def show(self, turn: Turn, lists: Sequence[NamedList]) -> None:
        """One list comes with a button for each item."""
        shown = (
            paragraphs(
                turn.t("lists.heading", name=_title(turn, each)),
                bullets([item.text for item in each.items]) or turn.t("lists.empty"),
            )
            for each in lists
        )
        ticks = [
            Choice(f"✓ {shortened(item.text, 28)}", _tick(item))
            for item in (lists[0].items[:_MOST_BUTTONS] if len(lists) == 1 else ())
        ]
        quotes = [id for each in lists for item in each.items for id in item.sources]
        untrusted = any(item.untrusted for each in lists for item in each.items)
        has_more = ticks and len(lists[0].items) > len(ticks)
        more = turn.t("lists.more_buttons", count=len(ticks), name=lists[0].name) if has_more else None
        say(
            turn,
            Question(
                paragraphs(*shown, more) or turn.t("lists.none"),
                quotes,
                choices=ticks,
                shared=True,
                untrusted=untrusted,
            ),
        )

    async def press(self, turn: Turn, chosen: ChangeOneList) -> None:
        if target := await self._still_held(turn, chosen):
            await turn.work.commit_and_finish(
                lambda: self._change(turn, target, chosen.action, chosen.texts, chosen.derived_from)
            )

    async def tick(self, turn: Turn, button: TickItem) -> None:
        async def remove(target: NamedList) -> None:
            items = await self.items.in_scope(Scope(turn.person.id, button.room))
            ticked = [item for item in items if item.id == button.id]
            await self._remove(turn, target, ticked, items)
            _tell(turn, target, "remove" if ticked else "ticked_already", ticked, ())

        if target := await self._still_held(turn, button):
            await turn.work.commit_and_finish(lambda: remove(target))

    async def _still_held(self, turn: Turn, button: ChangeOneList | TickItem) -> NamedList | None:
        holders = {room and room.id: room for room in await self._holders(turn)}
        if button.room not in holders:
            say(turn, turn.t("lists.left"))
            return None
        return NamedList(button.name, holders[button.room])

    async def _change(
        self, turn: Turn, target: NamedList, action: ListAction, texts: list[str], sources: Sequence[str] = ()
    ) -> Markup:
        items = await self.items.in_scope(Scope(turn.person.id, target.room.id if target.room else None))
        target = NamedList(next((item.name for item in _on(target, items)), target.name), target.room)
        texts, sources = [" ".join(text.split()) for text in texts if text.strip()], [*sources, *turn.derived_from]
        if action == "add":
            return await self._add(turn, target, texts, items, sources)
        listed = [item for item in _on(target, items) if item.text]
        found = {text: _items_named(text, listed) for text in texts}
        gone = [item for item in listed if action == "clear" or any(item == each.only for each in found.values())]
        await self._remove(turn, target, gone, items)
        told = [_tell(turn, target, "remove" if gone else "unchanged", gone, sources)] if gone or not texts else []
        for text, named in found.items():
            if named.only:
                continue
            values = {"name": _title(turn, target), "words": shortened(text, 100)}
            left = [item for item in named.candidates if item not in gone]
            if options := [Option(item.text, _tick(item), [*sources, *item.sources]) for item in left]:
                question = turn.t("lists.which_item" if named.exact else "lists.instead", **values)
                say(turn, asked := which_one(turn, options, question))
                told.append(Markup(asked.text))
            else:
                told.append(turn.t("lists.not_on_it", **values))
                say(turn, Reply(told[-1], sources))
        return paragraphs(*told)

    async def _add(
        self, turn: Turn, target: NamedList, texts: list[str], items: Sequence[ListItem], sources: list[str]
    ) -> Markup:
        if len(target.name) > LONGEST_NAME or any(len(text) > _LONGEST_ITEM for text in texts):
            say(turn, refusal := turn.t("lists.too_long", name=LONGEST_NAME, item=f"{_LONGEST_ITEM:,}"))
            return refusal
        listed, new = {fold(item.text) for item in _on(target, items)}, list[ListItem]()
        for text in texts:
            if fold(text) in listed:
                continue
            if len(items) + len(new) >= _MOST_ITEMS:
                return _tell(turn, target, "full", new, sources)
            listed.add(fold(text))
            item = ListItem(
                person=turn.person.id,
                room=target.room.id if target.room else None,
                name=target.name,
                text=text,
                derived_from=sources,
                shown=turn.work.shown,
                untrusted=turn.work.read_outside_text,
            )
            await self.items.save(item)
            new.append(item)
        return _tell(turn, target, "add" if new else "unchanged", new, sources)

    async def _remove(self, turn: Turn, target: NamedList, gone: Sequence[ListItem], items: Sequence[ListItem]) -> None:
        for item in gone:
            await self.items.delete(item)
        if target.room and gone and all(item in gone for item in _on(target, items)):
            await self.items.save(ListItem(person=turn.person.id, room=target.room.id, name=target.name, text=""))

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


def _title(user: UserContext, named: NamedList) -> Markup:
    """In private, someone who has rooms is told whose list it is."""
    if user.room or not user.person.rooms:
        return escaped(named.name)
    return user.t("lists.of_room" if named.room else "lists.own", name=named.name, room=named.room and named.room.title)


def _tell(turn: Turn, target: NamedList, outcome: str, changed: Sequence[ListItem], sources: Sequence[str]) -> Markup:
    items = ", ".join(item.text for item in changed) or "-"
    if changed:
        note_change(turn)
    told = turn.t(f"lists.{outcome}", name=_title(turn, target), items=items, limit=_MOST_ITEMS)
    say(turn, Reply(told, [*sources, *(id for item in changed for id in item.sources)]))
    return told


def _tick(item: ListItem) -> TickItem:
    return TickItem(room=item.room, name=item.name, id=item.id)


def _on(target: NamedList, items: Sequence[ListItem]) -> list[ListItem]:
    key = list_key(target.name)
    return [item for item in items if list_key(item.name) == key]


def _items_named(text: str, items: Sequence[ListItem]) -> LookupResult[ListItem]:
    found = look_up_whole(text, items, lambda item: [item.text])
    return found if found.exact else look_up_whole(re.sub("(?i)^the ", "", text), items, lambda item: [item.text])


def holding(lists: Sequence[NamedList], texts: Sequence[str]) -> list[NamedList]:
    """The lists with the items that best match any of these texts."""
    items = [item for each in lists for item in each.items]
    meant = {item.id for text in texts for item in _items_named(text, items).candidates}
    return [each for each in lists if any(item.id in meant for item in each.items)]
