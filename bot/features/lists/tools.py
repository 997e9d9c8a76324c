"""The model's list tools."""

import re
from dataclasses import dataclass
from typing import Literal

from bot.core import SHOWN, Permission, Tool, ToolContext, ToolInput, tool
from bot.features.lists.models import DEFAULT_LIST
from bot.features.lists.service import ListService

_ABOUT_LISTS = re.compile(
    r"\b(?:(?:check)?lists?|to-?dos?|add|(?:tick|cross|check)(?:ed)? off)\b|清单|待办|列表", re.IGNORECASE
)


class ChangeList(ToolInput):
    """Add to, or tick off from, a to-do or other list of this person or room."""

    action: Literal["add", "remove"]
    items: list[str]
    name: str = DEFAULT_LIST


class ShowLists(ToolInput):
    """Read the to-do and other lists of this person or room."""


@dataclass
class ListTools:
    service: ListService

    def all(self) -> list[Tool]:
        return [
            tool("show_lists", ShowLists, self._show, Permission.READ, common=True),
            tool(
                "change_list",
                ChangeList,
                self._change,
                Permission.CHANGE,
                common=True,
                invited_by=_ABOUT_LISTS,
                worded_by=("items",),
                confirms=True,
            ),
        ]

    async def _show(self, call: ToolContext, _: ShowLists) -> str:
        items = await self.service.visible_to(call.turn)
        call.cite(id for item in items for id in item.sources)
        return "\n".join(f"{item.name}: {item.text}" for item in items) or "There are no lists here."

    async def _change(self, call: ToolContext, given: ChangeList) -> str:
        async def change() -> str:
            text = await self.service.change(call.turn, given.action, given.name, given.items)
            call.turn.say(text, derived_from=())
            return SHOWN + text

        return await call.once(change)
