"""The model's tool for catching a person up."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool
from bot.features.catch_up.formatting import missed
from bot.features.catch_up.service import CatchUpService, chosen_rooms


class CatchMeUp(ToolInput):
    """Tell them in private what they missed in their rooms."""

    room: str = ""
    since: datetime | None = Field(None, description="Local time. Without it: since they last spoke there")


@dataclass
class CatchUpTool:
    service: CatchUpService

    def tool(self) -> Tool:
        return tool(
            "catch_up", CatchMeUp, self._catch_up, Permission.READ, seconds=600, confirms=True, brief="what they missed"
        )

    async def _catch_up(self, call: ToolContext, given: CatchMeUp) -> ToolResult:
        turn = call.turn.in_private_chat()
        rooms = await self.service.rooms_for(turn, given.room)
        chosen = chosen_rooms(given.room, rooms, call.turn.room)
        if not chosen:
            titles = ", ".join(room.title for room in rooms)
            wording = "catch_up.how" if rooms else "catch_up.no_rooms"
            return call.show_privately(turn.t(wording, words=given.room, rooms=titles))
        since = given.since and given.since.replace(tzinfo=given.since.tzinfo or turn.now.tzinfo)
        replies = missed(turn, [await self.service.read(turn, room, since) for room in chosen])
        return [call.show_in(turn, reply) for reply in replies][-1] if call.turn.room else call.show_all(replies)
