"""Finding the list that a person means, and changing it. In private that may be one of their rooms'."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core import (
    Choice,
    Dismiss,
    ExportRecord,
    ExportSection,
    MembershipService,
    Option,
    Room,
    Turn,
    UserContext,
    ask_to_choose,
    rooms_named,
)
from bot.features.lists.models import DEFAULT_LIST, ChangeOneList, ListAction, ListItem, NamedList, TickItem
from bot.features.lists.repository import ListRepository
from bot.infra.i18n import Markup, bullets, escaped, paragraphs, shortened
from memory import Scope
from memory.memory import Memory
from memory.text.lookup import LookupResult, look_up
from memory.text.normalization import fold, plain

_MOST_ITEMS = 500
_MOST_BUTTONS = 20
_MOST_GUESSES = 4
_MINE = ("my", "mine", "own", "private", "我", "我的")


@dataclass
class ListService:
    items: ListRepository
    membership: MembershipService
    memory: Memory

    async def visible_to(self, user: UserContext) -> list[NamedList]:
        """The lists of this place come first. It asks the platform, so call it outside a transaction."""
        found = []
        for room in await self._holders(user):
            items = await self.items.in_scope(Scope(user.person.id, room.id if room else None))
            for name in dict.fromkeys(item.name for item in items):
                found.append(NamedList(name, room, [item for item in items if item.name == name and item.text]))
        return found

    async def meant(self, user: UserContext, words: str, whose: str = "") -> list[NamedList]:
        """The lists that a name may mean, any of which may be new. The name may start with whose list it is."""
        lists, rooms = await self.visible_to(user), [room for room in await self._holders(user) if room]
        first, _, rest = words.strip().partition(" ")
        if (
            not whose
            and _known_name(words, lists) is None
            and (first.lower() in _MINE or (rest and not user.room and rooms_named(first, rooms)))
        ):
            whose, words = first, rest
        name = _known_name(words or DEFAULT_LIST, lists)
        if name is None:
            name = re.sub(r"^to ?dos?$", DEFAULT_LIST, shortened(words.lower(), 40) or DEFAULT_LIST)
            holders = rooms_named(whose, rooms) if not user.room else []
            theirs = [each for each in lists if words and (not holders or each.room in holders)]
            alike = look_up(words, theirs, lambda each: [each.name]).candidates[:_MOST_GUESSES]
            new = [NamedList(name, room) for room in holders] or [NamedList(name, user.room)]
            return [*new, *(replace(each, is_a_guess=True) for each in alike)]
        fitting = [each for each in lists if each.name == name]
        own = next((each for each in fitting if each.room == user.room), NamedList(name, user.room))
        if user.room:
            return [own]
        if named := rooms_named(whose, rooms):
            return [next((each for each in fitting if each.room == room), NamedList(name, room)) for room in named]
        if whose.lower() in _MINE and own in fitting:
            return [own]
        # What is put on "my list" may be a surprise, so a room gets it only when the person picks that room.
        return [own, *fitting] if own not in fitting and (whose.lower() in _MINE or not words) else fitting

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
        cancel = [Choice(turn.t("turn.cancel"), Dismiss())] if by_name else []
        turn.ask(question, *choices, *cancel, quotes=turn.derived_from)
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
        turn.ask(paragraphs(*shown) or turn.t("lists.none"), *ticks, quotes=quotes, shared=True, untrusted=untrusted)

    async def press(self, turn: Turn, chosen: ChangeOneList) -> None:
        if target := await self._still_held(turn, chosen):
            await turn.work.commit_and_finish(
                lambda: self._change(turn, target, chosen.action, chosen.texts, chosen.derived_from, by_button=True)
            )

    async def tick(self, turn: Turn, button: TickItem) -> None:
        async def remove(target: NamedList) -> None:
            items = await self.items.in_scope(Scope(turn.person.id, button.room))
            ticked = [item for item in items if item.id == button.id]
            await self._remove(turn, target, ticked, items)
            _tell(turn, target, "remove" if ticked else "unchanged", ticked, ())

        if target := await self._still_held(turn, button):
            await turn.work.commit_and_finish(lambda: remove(target))

    async def _still_held(self, turn: Turn, button: ChangeOneList | TickItem) -> NamedList | None:
        holders = {room and room.id: room for room in await self._holders(turn)}
        if button.room not in holders:
            turn.say(turn.t("lists.left"))
            return None
        return NamedList(button.name, holders[button.room])

    async def _change(
        self,
        turn: Turn,
        target: NamedList,
        action: ListAction,
        texts: list[str],
        sources: Sequence[str] = (),
        *,
        by_button: bool = False,
    ) -> Markup:
        room = target.room.id if target.room else None
        name, sources = target.name, [*sources, *turn.derived_from]
        items = await self.items.in_scope(Scope(turn.person.id, room))
        listed = {item.text: item for item in items if item.name == name and item.text}
        changed: list[ListItem] = []
        unclear: dict[str, Sequence[ListItem]] = {}
        outcome, before = "add" if action == "add" else "remove", list(listed.values())
        for text in list(listed) if action == "clear" else filter(None, (shortened(each, 300) for each in texts)):
            if action == "add" and len(items) + len(changed) >= _MOST_ITEMS:
                outcome = "full"
            elif action == "add" and fold(text) not in map(fold, listed):
                listed[text] = ListItem(
                    person=turn.person.id,
                    room=room,
                    name=name,
                    text=text,
                    derived_from=sources,
                    shown=turn.work.shown,
                    untrusted=turn.work.read_outside_text,
                )
                await self.items.save(listed[text])
                changed.append(listed[text])
            elif action != "add":
                found = _items_named(text, before)
                # A button may be pressed again after its own item has gone, so it takes no other in its place.
                if found.only is None or (by_button and plain(found.only.text) != plain(text)):
                    unclear[text] = found.candidates
                elif found.only not in changed:
                    changed.append(found.only)
        if action != "add":
            await self._remove(turn, target, changed, items)
        told = []
        if changed or not any(unclear.values()):
            told.append(_tell(turn, target, outcome if changed or outcome == "full" else "unchanged", changed, sources))
        for text, candidates in unclear.items():
            if options := [Option(item.text, _tick(item), [*sources, *item.sources]) for item in candidates]:
                told.append(
                    ask_to_choose(turn, options, turn.t("lists.which_item", name=_title(turn, target), words=text))
                )
        return paragraphs(*told)

    async def _remove(self, turn: Turn, target: NamedList, gone: Sequence[ListItem], items: Sequence[ListItem]) -> None:
        for item in gone:
            await self.items.delete(item)
        if target.room and gone and all(item in gone for item in items if item.name == target.name):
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
    told = turn.t(f"lists.{outcome}", name=_title(turn, target), items=items, limit=_MOST_ITEMS)
    turn.say(told, quotes=[*sources, *(id for item in changed for id in item.sources)])
    return told


def _tick(item: ListItem) -> TickItem:
    return TickItem(room=item.room, name=item.name, id=item.id)


def _known_name(words: str, lists: Sequence[NamedList]) -> str | None:
    """The name of a list that is called just that, with or without the word "list" after it."""

    def key(name: str) -> str:
        name = re.sub(r"(?<=.)(?: list|清单)$", "", shortened(name.lower(), 40))
        return plain(re.sub(r"^to[ -]?dos$", DEFAULT_LIST, name)) or name

    same = [each.name for each in lists if key(each.name) == key(words)]
    return words.lower() if words.lower() in same else next(iter(same), None)


def _items_named(text: str, items: Sequence[ListItem]) -> LookupResult[ListItem]:
    return look_up(text, items, lambda item: [item.text])


def holding(lists: Sequence[NamedList], texts: Sequence[str]) -> list[NamedList]:
    """The lists with the items that best match any of these texts."""
    items = [item for each in lists for item in each.items]
    meant = {item.id for text in texts for item in _items_named(text, items).candidates}
    return [each for each in lists if any(item.id in meant for item in each.items)]
