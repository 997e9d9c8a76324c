"""Adding to lists and removing from them."""

import re
from dataclasses import dataclass
from typing import Literal

from rapidfuzz import fuzz, process, utils

from bot.core import ExportRecord, ExportSection, Turn, UserContext
from bot.features.lists.models import DEFAULT_LIST, ListItem
from bot.features.lists.repository import ListRepository
from bot.infra.i18n import Markup, shortened
from memory.memory import Memory

_MOST_ITEMS = 500


@dataclass
class ListService:
    items: ListRepository
    memory: Memory

    async def visible_to(self, user: UserContext) -> list[ListItem]:
        return await self.items.in_scope(user.scope)

    async def change(self, turn: Turn, action: Literal["add", "remove"], name: str, texts: list[str]) -> Markup:
        """Returns what to tell the person. Call it in a transaction."""
        items = await self.visible_to(turn)
        name = known_name(name, items) or DEFAULT_LIST
        listed = {item.text: item for item in items if item.name == name}
        changed: list[str] = []
        for text in filter(None, (shortened(each, 300) for each in texts)):
            if action == "add" and len(items) + len(changed) >= _MOST_ITEMS:
                return turn.t("lists.full", limit=_MOST_ITEMS, items=", ".join(changed) or "-")
            if action == "add" and text not in listed:
                listed[text] = ListItem(
                    person=turn.person.id,
                    room=turn.scope.room,
                    name=name,
                    text=text,
                    derived_from=turn.derived_from,
                    shown=turn.work.shown,
                )
                await self.items.save(listed[text])
                changed.append(text)
            elif action == "remove" and (found := nearest(text, list(listed.values()))):
                await self.items.delete(listed.pop(found.text))
                changed.append(found.text)
        return turn.t(f"lists.{action}" if changed else "lists.unchanged", name=name, items=", ".join(changed))

    async def describe(self, user: UserContext) -> ExportSection:
        items = await self.items.of_person(user.person.id)
        lines = [user.t("memory.noted", text=item.text, notes=item.name) for item in items]
        return ExportSection(user.t("transfer.heading_lists"), lines)

    async def restore(self, user: UserContext, record: ExportRecord) -> bool:
        item = ListItem.model_validate(record | {"person": user.person.id, "room": None})
        if await self.items.get(item.person, item.id) or await self.memory.log.any_erased(
            user.scope, item.derived_from
        ):
            return False
        await self.items.save(item)
        return True


def known_name(name: str, items: list[ListItem]) -> str:
    """The list of about that name, or else the name for a new one."""
    name = re.sub(r"^to ?dos?$", DEFAULT_LIST, shortened(name.lower(), 40))
    close = process.extractOne(name, {item.name for item in items}, score_cutoff=88)
    return close[0] if close else name


def nearest(text: str, items: list[ListItem]) -> ListItem | None:
    texts = [item.text for item in items]
    if text in texts:
        return items[texts.index(text)]
    scorer = fuzz.token_set_ratio if text.isascii() else fuzz.partial_ratio  # Chinese has no spaces to find words by
    found = process.extractOne(text, texts, scorer=scorer, processor=utils.default_process, score_cutoff=82)
    return items[found[2]] if found else None
