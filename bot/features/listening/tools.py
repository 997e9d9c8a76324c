"""The model's tools for what Kith overhears."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool_on_request
from bot.core.services.people.membership import MembershipService
from bot.features.listening import formatting
from bot.features.listening.costs import likely_costs
from bot.features.listening.service import MOST_HOURS, ListeningService
from bot.infra.models import Models


class ListenInRoom(ToolInput):
    """For a room's admins: start or stop overhearing this room, and set how long its talk is kept."""

    action: Literal["start", "stop"]
    keep_hours: int | None = Field(None, ge=0, le=MOST_HOURS, description="0: for ever. Leave it out to keep it as is.")


class SetRoomOffers(ToolInput):
    """For a room's admins: whether Kith offers to act on the wishes, appointments and "done"s that it overhears."""

    action: Literal["on", "off"]


class OverhearMe(ToolInput):
    """Say whether Kith overhears this room, or let the person opt out of being overheard anywhere, or back in."""

    action: Literal["status", "opt_out", "opt_in"]


@dataclass
class ListeningTools:
    service: ListeningService
    membership: MembershipService
    models: Models

    def all(self) -> list[Tool]:
        return [
            tool_on_request("listen_in_room", ListenInRoom, self._configure, Permission.ACT, confirms=True),
            tool_on_request("set_room_offers", SetRoomOffers, self._set_offers, Permission.ACT, confirms=True),
            tool_on_request(
                "listening_status_or_opt_out", OverhearMe, self._overhear_me, Permission.READ, confirms=True
            ),
        ]

    async def _configure(self, call: ToolContext, given: ListenInRoom) -> ToolResult:
        turn, room = call.turn, call.turn.room
        if room is None:
            return call.show(turn.t("listening.listen_in_private"))
        if not await self.membership.administers(turn, room):
            return call.show(turn.t("listening.admins_only"))
        hours = room.retention_hours if given.keep_hours is None else given.keep_hours or None
        costs = await likely_costs(self.models)

        async def change() -> ToolResult:
            changed = await self.service.configure(turn, room, listening=given.action == "start", retention_hours=hours)
            return call.show(formatting.configured(turn, changed, costs, says_forever=given.keep_hours == 0))

        return await call.commit(change)

    async def _set_offers(self, call: ToolContext, given: SetRoomOffers) -> ToolResult:
        turn, room, enabled = call.turn, call.turn.room, given.action == "on"
        if room is None:
            return call.show(turn.t("listening.listen_in_private"))
        if not await self.membership.administers(turn, room):
            return call.show(turn.t("listening.admins_only"))

        async def change() -> ToolResult:
            await self.service.set_offers(turn, room, enabled=enabled)
            return call.show(formatting.offers_status(turn, room, enabled))

        return await call.commit(change)

    async def _overhear_me(self, call: ToolContext, given: OverhearMe) -> ToolResult:
        """Shows the status, or asks for confirmation. Opting out erases, so it waits for the person's own press."""
        turn = call.turn
        if given.action != "status":
            return call.show_privately(formatting.confirm_overheard(turn, given.action == "opt_in"))
        return call.show(formatting.status(turn, turn.room) if turn.room else turn.t("listening.listen_in_private"))
