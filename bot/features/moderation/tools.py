"""The model's tools for a room's admins."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from bot.core import Fault, Permission, Room, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool_on_request
from bot.features.moderation import formatting
from bot.features.moderation.handover import HandoverService
from bot.features.moderation.service import ModerationService


class ModerateRoom(ToolInput):
    """Say whether this room is moderated or trusted, or let an admin change that."""

    action: Literal["status", "moderate", "trust"]


class ShowRoomAudit(ToolInput):
    """Show who changed which of a room's lists, reminders, documents and other shared things, the newest first."""

    room: str = Field("", description="In private: the room's name")
    page: int = Field(1, ge=1, le=100_000)


class LockThing(ToolInput):
    """For admins: lock a list, reminder, document, note, fact or the like here, so that only admins can change it."""

    action: Literal["lock", "unlock"]
    name: str = Field(min_length=1, description="Its title, or words from it")


class HandOverThings(ToolInput):
    """For admins: offer to give one person's reminders, documents, notes and open items in this room to another."""

    giver: str = Field(min_length=1)
    receiver: str = Field(min_length=1)


@dataclass
class ModerationTools:
    service: ModerationService
    handovers: HandoverService

    def all(self) -> list[Tool]:
        return [
            tool_on_request("moderate_room", ModerateRoom, self._moderate, Permission.CHANGE, confirms=True),
            tool_on_request("show_audit", ShowRoomAudit, self._audit, Permission.READ, confirms=True),
            tool_on_request("lock_or_unlock", LockThing, self._lock, Permission.CHANGE, confirms=True),
            tool_on_request("hand_over", HandOverThings, self._hand_over, Permission.CHANGE, confirms=True),
        ]

    async def _moderate(self, call: ToolContext, given: ModerateRoom) -> ToolResult:
        turn, room = call.turn, _room(call)
        if given.action == "status":
            return call.show(formatting.status(turn, room))

        async def change() -> ToolResult:
            changed = await self.service.set_moderated(turn, room, moderated=given.action == "moderate")
            return call.show(formatting.status(turn, changed))

        return await call.commit(change)

    async def _audit(self, call: ToolContext, given: ShowRoomAudit) -> ToolResult:
        turn, rooms = call.turn, await self.service.rooms_meant(call.turn, given.room)
        if len(rooms) != 1:
            return call.show(formatting.which_room(turn, rooms, given.page))
        reader = turn.in_private_chat() if rooms[0].is_moderated else turn
        reply = formatting.audit(reader, await self.service.audit(reader, rooms[0], given.page))
        return call.show(reply) if reader is turn else call.show_in(reader, reply)

    async def _lock(self, call: ToolContext, given: LockThing) -> ToolResult:
        turn, room, locked = call.turn, _room(call), given.action == "lock"
        found = await self.service.find(turn, room, given.name, locked=not locked)

        async def change() -> ToolResult:
            if found.only is None:
                makers = await self.service.shared.names(thing.maker for thing in found.candidates)
                return call.show(formatting.which_thing(turn, found.candidates, makers, locked=locked))
            await self.service.set_lock(turn, room, found.only, locked=locked)
            return call.show(formatting.lock_set(turn, found.only, locked=locked))

        return await call.commit(change)

    async def _hand_over(self, call: ToolContext, given: HandOverThings) -> ToolResult:
        plan = await self.handovers.plan(call.turn, _room(call), given.giver, given.receiver)
        return call.show(formatting.confirm_handover(call.turn, plan))


def _room(call: ToolContext) -> Room:
    if call.turn.room is None:
        raise ToolFailed(Fault.UNAVAILABLE, "this works only when it is asked for in the room itself")
    return call.turn.room
