"""Finding the list that a person means, and changing it. In private that may be one of their rooms'."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz, process, utils

from bot.core import Choice, ExportRecord, ExportSection, MembershipService, Room, Turn, UserContext, rooms_named
from bot.features.lists.models import DEFAULT_LIST, ChangeOneList, ListAction, ListItem, NamedList
from bot.features.lists.repository import ListRepository
from bot.infra.i18n import Markup, bullets, escaped, paragraphs, shortened
from memory import Scope
from memory.memory import Memory

_MOST_ITEMS = 500
_MOST_BUTTONS = 20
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
        is_known = any(each.name == words.strip().lower() for each in lists)
        if (
            not whose
            and not is_known
            and (first.lower() in _MINE or (rest and not user.room and rooms_named(first, rooms)))
        ):
            whose, words = first, rest
        name = known_name(words or DEFAULT_LIST, [each.name for each in lists])
        fitting = [each for each in lists if each.name == name]
        own = next((each for each in fitting if each.room == user.room), NamedList(name, user.room))
        if user.room or (not fitting and not rooms_named(whose, rooms)):
            return [own]
        if named := rooms_named(whose, rooms):
            return [next((each for each in fitting if each.room == room), NamedList(name, room)) for room in named]
        if whose.lower() in _MINE and own in fitting:
            return [own]
        # What is put on "my list" may be a surprise, so a room gets it only when the person picks that room.
        return [own, *fitting] if own not in fitting and (whose.lower() in _MINE or not words) else fitting

    def ask_which(self, turn: Turn, lists: Sequence[NamedList], action: ListAction, texts: list[str]) -> Markup:
        choices = [
            Choice(
                shortened(each.room.title, 30) if each.room else turn.t("lists.mine"),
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
        question = turn.t("lists.which", name=lists[0].name, items=", ".join(texts) or turn.t("lists.everything"))
        turn.ask(question, *choices, quotes=turn.derived_from)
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
            Choice(
                f"✓ {shortened(item.text, 28)}",
                ChangeOneList(room=item.room, name=item.name, action="remove", texts=[item.text]),
            )
            for item in (lists[0].items[:_MOST_BUTTONS] if len(lists) == 1 else ())
        ]
        quotes = [id for each in lists for item in each.items for id in item.sources]
        turn.ask(paragraphs(*shown) or turn.t("lists.none"), *ticks, quotes=quotes, shared=True)

    async def press(self, turn: Turn, chosen: ChangeOneList) -> None:
        holders = {room and room.id: room for room in await self._holders(turn)}
        if chosen.room not in holders:
            return turn.say(turn.t("lists.left"))
        target = NamedList(chosen.name, holders[chosen.room])
        return await turn.work.commit_and_finish(
            lambda: self.change(turn, target, chosen.action, chosen.texts, chosen.derived_from)
        )

    async def change(
        self, turn: Turn, target: NamedList, action: ListAction, texts: list[str], sources: Sequence[str] = ()
    ) -> Markup:
        """Tells the person, and returns what they were told. Call it in a transaction."""
        room = target.room.id if target.room else None
        name, sources = target.name, [*sources, *turn.derived_from]
        items = await self.items.in_scope(Scope(turn.person.id, room))
        listed = {item.text: item for item in items if item.name == name and item.text}
        changed: list[ListItem] = []
        outcome = "add" if action == "add" else "remove"
        for text in list(listed) if action == "clear" else filter(None, (shortened(each, 300) for each in texts)):
            if action == "add" and len(items) + len(changed) >= _MOST_ITEMS:
                outcome = "full"
            elif action == "add" and text not in listed:
                listed[text] = ListItem(
                    person=turn.person.id, room=room, name=name, text=text, derived_from=sources, shown=turn.work.shown
                )
                await self.items.save(listed[text])
                changed.append(listed[text])
            elif action != "add" and (found := nearest(text, list(listed.values()))):
                await self.items.delete(listed.pop(found.text))
                changed.append(found)
        if room and changed and not listed and all(item.text for item in items if item.name == name):
            await self.items.save(ListItem(person=turn.person.id, room=room, name=name, text=""))
        values = {
            "name": _title(turn, target),
            "items": ", ".join(item.text for item in changed) or "-",
            "limit": _MOST_ITEMS,
        }
        told = turn.t(f"lists.{outcome}" if changed or outcome == "full" else "lists.unchanged", **values)
        turn.say(told, quotes=[*sources, *(id for item in changed for id in item.sources)])
        return told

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


def known_name(name: str, known: Iterable[str]) -> str:
    """The list of about that name, or else the name for a new one."""
    name = re.sub(r"^to ?dos?$", DEFAULT_LIST, shortened(name.lower(), 40))
    close = process.extractOne(name, set(known), score_cutoff=88)
    return close[0] if close else name


def nearest(text: str, items: Sequence[ListItem]) -> ListItem | None:
    texts = [item.text for item in items]
    if text in texts:
        return items[texts.index(text)]
    scorer = fuzz.token_set_ratio if text.isascii() else fuzz.partial_ratio  # Chinese has no spaces to find words by
    found = process.extractOne(text, texts, scorer=scorer, processor=utils.default_process, score_cutoff=82)
    return items[found[2]] if found else None


def holding(lists: Sequence[NamedList], texts: Sequence[str]) -> list[NamedList]:
    return [each for each in lists if any(nearest(text, each.items) for text in texts)]
