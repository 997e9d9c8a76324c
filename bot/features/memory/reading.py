"""The model's tool for reading talk as it was said: around a moment, or through a stretch of time."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, tool
from bot.core.formatting import excerpt_notes, is_outside_text
from bot.core.services.people.membership import MembershipService
from bot.infra.i18n import shortened
from memory import Item
from memory.memory import Memory
from memory.text.normalization import plain

_MOST_LINES = 5000
_CHARACTERS = 10_000
_LINE_CHARACTERS = 1000
_BEFORE, _AFTER = 8, 30  # lines
_AROUND = timedelta(days=1)


class ReadChat(ToolInput):
    """Read past talk in order: `around` a moment, or `since` one. Times are local, as 2027-03-11T09:00."""

    around: str = ""
    since: str = ""
    until: str = ""
    speaker: str | None = None
    room: str = Field("", description="In private: only this room")
    skip: int = Field(0, ge=0)


def note_read(call: ToolContext, items: Sequence[Item]) -> None:
    call.cite(item.id for item in items if item.relevant)
    call.turn.work.note_shown(item.id for item in items)
    if any(is_outside_text(item) for item in items):
        call.note_outside_text()


@dataclass
class ChatReader:
    memory: Memory
    membership: MembershipService

    def tool(self) -> Tool:
        return tool("read_chat", ReadChat, self._read, Permission.READ, characters=2 * _CHARACTERS)

    async def _read(self, call: ToolContext, given: ReadChat) -> str:
        turn, now = call.turn, call.turn.now
        rooms = [] if turn.room else await self.membership.confirmed_rooms(turn)
        named = [room.id for room in rooms if plain(given.room) in plain(room.title)]
        if given.room and not named and not turn.room:
            return f"They are in no such room. Their rooms: {', '.join(room.title for room in rooms) or 'none'}."
        around = _moment(given.around, now)
        since = around - _AROUND if around else _moment(given.since, now) or now - _AROUND
        until = around + _AROUND if around else _moment(given.until, now, end=True) or now
        scope = replace(turn.scope, member_of=tuple(named))
        said = await self.memory.said_between(scope, since, until, speaker=given.speaker, limit=_MOST_LINES)
        cut = [f"[Only the last {_MOST_LINES} lines of that time were read]"] * (len(said) == _MOST_LINES)
        said = [
            one
            for one in said
            if one.id not in turn.derived_from and (turn.room or not given.room or one.room in named)
        ]
        if around:
            middle = bisect_left(said, around, key=lambda one: one.at)
            place = said[min(middle, len(said) - 1)].room if said else None
            said = [one for one in said if one.room == place]
            middle = bisect_left(said, around, key=lambda one: one.at)
            said = said[max(0, middle - _BEFORE) : middle + _AFTER]
        page = _page(said[given.skip :])
        note_read(call, page)
        by_room = [tuple(one for one in page if one.room == room) for room in dict.fromkeys(one.room for one in page)]
        left = len(said) - given.skip - len(page)
        more = [f"[{left} more: call again with skip={given.skip + len(page)}]"] if left > 0 else []
        lines = excerpt_notes(turn, by_room, {room.id: room.title for room in rooms})
        return "\n".join([*cut, *lines, *more]) or "Nothing was said then, as far as Kith heard."


def _page(said: Sequence[Item]) -> list[Item]:
    page, left = [], _CHARACTERS
    for one in said:
        text = shortened(one.text, _LINE_CHARACTERS)
        if (left := left - len(text) - len(one.speaker) - 10) < 0:
            break
        page.append(one.model_copy(update={"text": text, "relevant": False}))
    return page


def _moment(text: str, now: datetime, *, end: bool = False) -> datetime | None:
    if not text:
        return None
    try:
        at = datetime.fromisoformat(text)
        at += timedelta(days=1) if end and ":" not in text else timedelta()
        return at.astimezone(now.tzinfo) if at.tzinfo else at.replace(tzinfo=now.tzinfo)
    except (ValueError, OverflowError):
        raise ToolFailed(Fault.LOGIC, f"{text} is not a time such as 2027-03-11T09:00") from None
