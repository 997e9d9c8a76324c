"""/moderate, /audit, /lock, /unlock and /handover, and their buttons."""

import re
from dataclasses import dataclass

from bot.core import Turn, say
from bot.core.phrases import OFF_WORDS, ON_WORDS
from bot.features.moderation import formatting
from bot.features.moderation.handover import HandoverService
from bot.features.moderation.models import ConfirmHandover, SetLock, ShowAudit
from bot.features.moderation.service import ModerationService

_ROOM_AND_PAGE = re.compile(r"(.*?)\s*(?:(?<!\S)([1-9]\d{0,5}))?", re.DOTALL)
_FROM_AND_TO = re.compile(r"(.+?)(?:\s+to\s+|\s*给\s*)(.+)", re.IGNORECASE)


@dataclass
class ModerationHandlers:
    service: ModerationService
    handovers: HandoverService

    async def moderate(self, turn: Turn, words: str) -> None:
        if (room := turn.room) is None:
            return say(turn, turn.t("moderation.only_in_room"))
        if words.lower() in (*ON_WORDS, *OFF_WORDS):
            room = await self.service.set_moderated(turn, room, moderated=words.lower() in ON_WORDS)
        elif words:
            return say(turn, turn.t("moderation.how_to_moderate"))
        return say(turn, formatting.status(turn, room))

    async def audit(self, turn: Turn, words: str) -> None:
        match = _ROOM_AND_PAGE.fullmatch(words)
        assert match
        name, page = match[1], int(match[2] or 1)
        if match[1] and match[2] and not turn.room and await self.service.rooms_meant(turn, words):
            name, page = words, 1  # The number is part of a room's name.
        rooms = await self.service.rooms_meant(turn, name)
        if len(rooms) != 1:
            return say(turn, formatting.which_room(turn, rooms, page))
        return await self.show_audit(turn, ShowAudit(room=rooms[0].id, page=page))

    async def show_audit(self, turn: Turn, wanted: ShowAudit) -> None:
        if (
            room := next((one for one in await self.service.rooms_meant(turn, "") if one.id == wanted.room), None)
        ) is None:
            return say(turn, turn.t("moderation.no_such_room"))
        reader = turn.in_private_chat() if room.is_moderated else turn
        return say(reader, formatting.audit(reader, await self.service.audit(reader, room, wanted.page)))

    async def lock(self, turn: Turn, words: str, *, locked: bool) -> None:
        if (room := turn.room) is None:
            return say(turn, turn.t("moderation.only_in_room"))
        if not words:
            return say(turn, formatting.locked_things(turn, await self.service.locked_things(turn, room)))
        found = await self.service.find(turn, room, words, locked=not locked)
        if found.only is None:
            makers = await self.service.shared.names(thing.maker for thing in found.candidates)
            return say(turn, formatting.which_thing(turn, found.candidates, makers, locked=locked))
        return await self.set_lock(turn, SetLock(thing=found.only, locked=locked))

    async def set_lock(self, turn: Turn, chosen: SetLock) -> None:
        if turn.room is None or turn.room.id != chosen.thing.room:
            return say(turn, turn.t("moderation.only_in_room"))
        await self.service.set_lock(turn, turn.room, chosen.thing, locked=chosen.locked)
        return say(turn, formatting.lock_set(turn, chosen.thing, locked=chosen.locked))

    async def handover(self, turn: Turn, words: str) -> None:
        if turn.room is None:
            return say(turn, turn.t("moderation.only_in_room"))
        if (names := _FROM_AND_TO.fullmatch(words)) is None:
            return say(turn, turn.t("moderation.how_to_hand_over"))
        return say(turn, formatting.confirm_handover(turn, await self.handovers.plan(turn, turn.room, *names.groups())))

    async def confirm_handover(self, turn: Turn, chosen: ConfirmHandover) -> None:
        if turn.room is None or turn.room.id != chosen.room:
            return say(turn, turn.t("moderation.only_in_room"))
        done = await self.handovers.carry_out(turn, turn.room, chosen.giver, chosen.receiver, set(chosen.keys))
        return say(turn, formatting.handed_over(turn, done))
