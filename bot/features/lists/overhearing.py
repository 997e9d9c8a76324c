"""Asks each reading of a room's talk for wishes for its lists, and for items that were got, and offers the change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

from pydantic import BaseModel, create_model

from adapters.common.inbound import own_words
from bot.core import Turn, UserContext
from bot.core.services.offers.service import OfferService
from bot.core.services.people.language import for_whole_room
from bot.features.lists import formatting
from bot.features.lists.models import ChangeOneList, ListItem, TickItems
from bot.features.lists.naming import list_key
from bot.features.lists.repository import ListRepository
from bot.infra.i18n import shortened
from bot.infra.models.reader.formatting import quoted
from bot.infra.models.reader.topics import ReadingTopic
from bot.infra.prompts import prompt
from memory import Entry, Passage
from memory.memory import Memory
from memory.text.normalization import fold
from memory.text.terms import terms

_SHOWN_LISTS, _SHOWN_ITEMS, _SHOWN_CHARACTERS = 15, 40, 60
_LONGEST_WISH = 200


class ListWish(BaseModel):
    line: int
    list_name: str
    items: list[str]


class ItemsGot(BaseModel):
    line: int
    items: list[int]


@dataclass(frozen=True)
class _ListsShown:
    passage: Passage
    lists: Mapping[str, ListItem]  # This has the first item of each list, by the list's key.
    items: Sequence[ListItem]  # The model's numbers refer to these, counting from 1.
    wish_lines: Mapping[int, Entry]
    got_lines: Mapping[int, Entry]


@dataclass
class ListOverhearing:
    items: ListRepository
    offers: OfferService
    memory: Memory

    async def topic(self, turn: Turn, passage: Passage) -> ReadingTopic | None:
        """A room's reading writes its facts and its summary, so it is shown only the room's own lists."""
        if turn.room is None or passage.lines_only or not (stored := await self.items.in_rooms([turn.room.id])):
            return None
        said = set(terms(" ".join(entry.text for entry in passage.messages)))
        # What shares words with the talk is shown before the rest, and then the newest.
        ranked = stored[::-1]
        ranked.sort(key=lambda item: said.isdisjoint(terms(f"{item.name} {item.text}")))
        keys = list(dict.fromkeys(list_key(item.name) for item in ranked))[:_SHOWN_LISTS]
        lists = {key: next(item for item in stored if list_key(item.name) == key) for key in keys}
        ranked.sort(key=lambda item: said.isdisjoint(terms(item.text)))
        chosen = {item.id for item in [each for each in ranked if each.text][:_SHOWN_ITEMS]}
        items = [item for key in lists for item in stored if item.id in chosen and list_key(item.name) == key]
        wish_lines = await self.offers.open_lines(turn, passage, "wish")
        got_lines = await self.offers.open_lines(turn, passage, "done") if items else {}
        if not (wish_lines or got_lines):
            return None
        shown = _ListsShown(passage, lists, items, wish_lines, got_lines)
        return ReadingTopic(
            "\n".join(
                prompt(__package__, name).strip()
                for name, lines in (("wishes", wish_lines), ("got", got_lines))
                if lines
            ),
            _answer(asks_for_wishes=bool(wish_lines), asks_what_was_got=bool(got_lines)),
            {"LISTS (no source of facts)": [_describe(first, items) for first in lists.values()]},
            [id for item in (*lists.values(), *items) for id in item.sources],
            lambda _: False,
            partial(self._apply, turn, shown),
        )

    async def has_something_to_add(self, _: UserContext, button: ChangeOneList) -> bool:
        listed = await self._listed(button.room or "", button.name)
        return any(fold(text) not in listed for text in button.texts)

    async def has_something_to_tick(self, _: UserContext, button: TickItems) -> bool:
        return any(item.id in button.ids for item in await self.items.in_rooms([button.room]))

    async def _apply(self, turn: Turn, shown: _ListsShown, answer: BaseModel) -> None:
        turn = await for_whole_room(self.memory, turn)
        for wish in getattr(answer, "wishes", ()):
            if (entry := shown.wish_lines.get(wish.line)) and (first := shown.lists.get(list_key(wish.list_name))):
                await self._offer_to_add(turn, entry, first, _as_said(wish.items, entry, shown.passage))
        for got in getattr(answer, "got", ()):
            if entry := shown.got_lines.get(got.line):
                await self._offer_to_tick(
                    turn, entry, [item for n, item in enumerate(shown.items, 1) if n in got.items]
                )

    async def _offer_to_add(self, turn: Turn, entry: Entry, first: ListItem, wished: Mapping[str, Entry]) -> None:
        listed = await self._listed(first.room or "", first.name)
        texts = {f"{list_key(first.name)}\n{fold(text)}": text for text in wished if fold(text) not in listed}
        if subjects := await self.offers.not_offered(turn, "wish", list(texts)):
            new = [texts[subject] for subject in subjects]
            sources = list(dict.fromkeys([entry.id, *(wished[text].id for text in new)]))
            button = ChangeOneList(room=first.room, name=first.name, action="add", texts=new, derived_from=sources)
            await self.offers.propose(turn, entry, formatting.offer_to_add(turn, button, subjects, first))

    async def _offer_to_tick(self, turn: Turn, entry: Entry, got: Sequence[ListItem]) -> None:
        ids = await self.offers.not_offered(turn, "done", [item.id for item in got])
        for key in dict.fromkeys(list_key(item.name) for item in got):
            if items := [item for item in got if item.id in ids and list_key(item.name) == key]:
                await self.offers.propose(turn, entry, formatting.offer_to_tick(turn, items))

    async def _listed(self, room: str, name: str) -> set[str]:
        return {fold(item.text) for item in await self.items.in_rooms([room]) if list_key(item.name) == list_key(name)}


@cache
def _answer(*, asks_for_wishes: bool, asks_what_was_got: bool) -> type[BaseModel]:
    wishes = create_model("Wishes", wishes=(list[ListWish], []))
    got = create_model("Got", got=(list[ItemsGot], []))
    return create_model("ListNews", __base__=(*[got] * asks_what_was_got, *[wishes] * asks_for_wishes))


def _describe(first: ListItem, items: Sequence[ListItem]) -> str:
    own = [
        f"{number}. {quoted(shortened(item.text, _SHOWN_CHARACTERS))}"
        for number, item in enumerate(items, 1)
        if list_key(item.name) == list_key(first.name)
    ]
    return f"- {quoted(first.name)}{': ' if own else ''}{', '.join(own)}"


def _as_said(texts: Sequence[str], entry: Entry, passage: Passage) -> dict[str, Entry]:
    """Returns the texts whose words someone has said by then, each with the latest line that has them all.

    The reading also sees things of other rooms, whose words must not get onto this room's list.
    """
    earlier = [line for line in reversed(passage.lines) if line.role == "person" and line.at <= entry.at]
    found = {}
    for text in (" ".join(each.split()) for each in texts if 0 < len(each.strip()) <= _LONGEST_WISH):
        for line in (entry, *earlier):
            if all(word in fold(own_words(line.text)) for word in fold(text).split()):
                found[text] = line
                break
    return found
