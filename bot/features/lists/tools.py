"""The model's list tools."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool
from bot.core.tools import records_in_parts
from bot.features.lists import formatting
from bot.features.lists.models import ListAction
from bot.features.lists.service import ListService, lists_containing


class ChangeList(ToolInput):
    """Kith asks if unsure."""

    action: Literal["add", "remove", "create"]
    items: list[str]
    name: str = ""
    whose: str = Field("", description='Only if they said: "mine", or a room')


class ShowLists(ToolInput):
    """Read all their lists and their rooms'."""

    name: str = Field("", description="Kith shows them this list instead")
    part: int = Field(1, ge=1)


@dataclass
class ListTools:
    service: ListService

    def all(self) -> list[Tool]:
        return [
            tool("show_lists", ShowLists, self._show, Permission.READ, confirms=True),
            tool("change_list", ChangeList, self._change, Permission.CHANGE, confirms=True),
        ]

    async def _show(self, call: ToolContext, given: ShowLists) -> ToolResult:
        turn, lists = call.turn, await self.service.visible_to(call.turn)
        requested = await self.service.named(turn, given.name) if given.name else []
        items = [(each, item) for each in requested or lists for item in each.items]
        call.cite(id for _, item in items for id in item.sources)
        members = await self.service.claimants(requested or lists)
        in_doubt = await self.service.in_doubt(turn, requested or lists)
        if members or any(item.untrusted for _, item in items):
            call.note_outside_text()
        records = [
            {"list": each.name, "room": each.room.title if each.room else "none: their own", "item": item.text}
            | ({"added_by_member": members[item.id]} if item.id in members else {})
            | ({"caveat": "may be out of date"} if item.id in in_doubt else {})
            for each, item in items
        ]
        data = records_in_parts(records, given.part)
        return (
            call.show(formatting.contents(turn, requested, members, in_doubt), data) if requested else ToolResult(data)
        )

    async def _change(self, call: ToolContext, given: ChangeList) -> ToolResult:
        turn, lists = call.turn, await self.service.resolve(call.turn, given.name, given.whose)
        if given.action == "remove" and not lists[0].is_from_elsewhere:
            # A room that they named counts even if they named no list.
            among = lists if given.name else await self.service.visible_to(turn)
            among = [each for each in among if not given.whose or each.room in [candidate.room for candidate in lists]]
            lists = lists_containing(among, given.items, turn.room) or lists[:1]
        elif given.action == "add":  # A model may have translated a list's name, so a new name is asked about.
            lists = await self.service.with_other_lists(turn, lists, same_holder=bool(given.whose))
        action: ListAction = "remove" if given.action == "remove" else "add"
        if action == "add" and len(lists) == 1 and lists[0].room and not turn.room:
            call.require_approval_unless_said(*given.items)

        async def change() -> ToolResult:
            if len(lists) > 1 or lists[0].is_a_guess:
                return call.show(formatting.which_list(turn, lists, action, given.items))
            result = await self.service.change(turn, lists[0], action, given.items)
            return call.show_all(formatting.changed(turn, result))

        return await call.commit(change)
