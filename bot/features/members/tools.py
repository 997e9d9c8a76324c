"""The model's tools for what a room's admins decide about people."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool_on_request
from bot.features.members import formatting
from bot.features.members.handlers import this_room
from bot.features.members.models import RoleAction
from bot.features.members.service import MemberService


class SetMemberRole(ToolInput):
    """For admins: make a member of this room an admin of Kith, or shut them out of Kith (ban), or undo either."""

    action: RoleAction
    name: str = Field(min_length=1)


class ShareHistory(ToolInput):
    """For admins: whether newcomers to this room get the earlier talk that the platform hides from them."""

    action: Literal["show", "hide"]


@dataclass
class MemberTools:
    service: MemberService

    def all(self) -> list[Tool]:
        return [
            tool_on_request("set_member_role", SetMemberRole, self._set_role, Permission.ACT, confirms=True),
            tool_on_request("share_history", ShareHistory, self._share_history, Permission.ACT, confirms=True),
        ]

    async def _set_role(self, call: ToolContext, given: SetMemberRole) -> ToolResult:
        turn, room = call.turn, this_room(call.turn)
        people = await self.service.find(turn, room, given.name)

        async def change() -> ToolResult:
            if len(people) != 1:
                return call.show(formatting.which_person(turn, given.name, people, given.action))
            return call.show(
                formatting.role_set(turn, await self.service.set_role(turn, room, people[0], given.action))
            )

        return await call.commit(change)

    async def _share_history(self, call: ToolContext, given: ShareHistory) -> ToolResult:
        async def change() -> ToolResult:
            room = await self.service.share_history(call.turn, this_room(call.turn), shares=given.action == "show")
            return call.show(formatting.history(call.turn, room))

        return await call.commit(change)
