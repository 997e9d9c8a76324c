"""The model's tool for reading talk as it was said: around a moment, or through a stretch of time."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, tool
from bot.core.formatting import excerpt_notes, is_outside_text
from bot.core.services.origins import OriginService
from bot.core.services.people.visibility import VisibilityService
from bot.infra.i18n import shortened
from memory import Item
from memory.memory import Memory
from memory.text.normalization import plain

_MOST_LINES = 5000
_CHARACTERS = 10_000
_LINE_CHARACTERS, _ASKED_LINE_CHARACTERS = 1000, 8000
_LINES_BEFORE, _LINES_AFTER = 8, 30
_AROUND = timedelta(days=1)


class ReadChat(ToolInput):
    """Read past talk in order: `around` a moment, or `since` one. Times are local, as 2027-03-11T09:00."""

    around: str = ""
    since: str = ""
    until: str = ""
    speaker: str | None = None
    room: str = Field("", description="Only this room")
    skip: int = Field(0, ge=0)


def note_read(call: ToolContext, items: Sequence[Item]) -> None:
    call.cite(item.id for item in items if item.relevant)
    call.turn.work.note_shown(item.id for item in items)
    if any(is_outside_text(item) for item in items):
        call.note_outside_text()


@dataclass
class ChatReader:
    memory: Memory
    visibility: VisibilityService
    origins: OriginService

    def tool(self) -> Tool:
        return tool(
            "read_chat",
            ReadChat,
            self._read,
            Permission.READ,
            characters=2 * _CHARACTERS,
            brief="past talk; times as 2027-03-11T09:00",
        )

    async def _read(self, call: ToolContext, given: ReadChat) -> str:
        turn, now = call.turn, call.turn.now
        visible = await self.visibility.of(turn)
        room_ids = [room.id for room in visible.rooms if plain(given.room) in plain(room.title)]
        if given.room and not room_ids:
            titles = ", ".join(room.title for room in visible.rooms)
            return f"No such room can be read from here. These can: {titles or 'none'}."
        around = _parse_time(given.around, now)
        since = around - _AROUND if around else _parse_time(given.since, now) or now - _AROUND
        until = around + _AROUND if around else _parse_time(given.until, now, end=True) or now
        scope = replace(visible.scope, readable=tuple(room_ids))
        items = await self.memory.said_between(scope, since, until, speaker=given.speaker, limit=_MOST_LINES)
        cut_notice = [f"[Only the last {_MOST_LINES} lines of that time were read]"] * (len(items) == _MOST_LINES)
        items = [item for item in items if item.id not in turn.derived_from]
        if given.room:
            items = [item for item in items if item.room in room_ids]
        if around and items:
            items = _lines_around(items, around)
        page = _page(items[given.skip :], around)
        note_read(call, page)
        rooms_read = dict.fromkeys(item.room for item in page)
        by_room = [tuple(item for item in page if item.room == room) for room in rooms_read]
        left = len(items) - given.skip - len(page)
        more = [f"[{left} more: call again with skip={given.skip + len(page)}]"] if left > 0 else []
        lines = excerpt_notes(turn, by_room, await self.origins.of(visible, page, linked=page[:1]))
        return "\n".join([*cut_notice, *lines, *more]) or "Nothing was said then, as far as Kith heard."


def _lines_around(items: Sequence[Item], moment: datetime) -> list[Item]:
    """Returns the lines before and after the moment, from the room that spoke next."""
    middle = bisect_left(items, moment, key=lambda item: item.at)
    room = items[min(middle, len(items) - 1)].room
    in_room = [item for item in items if item.room == room]
    middle = bisect_left(in_room, moment, key=lambda item: item.at)
    return in_room[max(0, middle - _LINES_BEFORE) : middle + _LINES_AFTER]


def _page(items: Sequence[Item], around: datetime | None) -> list[Item]:
    """A long message is shortened, unless it is from the very minute that the model asks about."""
    page, left = [], _CHARACTERS
    for item in items:
        is_asked_for = around is not None and timedelta() <= item.at - around < timedelta(minutes=1)
        text = shortened(item.text, _ASKED_LINE_CHARACTERS if is_asked_for else _LINE_CHARACTERS)
        if (left := left - len(text) - len(item.speaker) - 10) < 0:
            break
        page.append(item.model_copy(update={"text": text, "relevant": False}))
    return page


def _parse_time(text: str, now: datetime, *, end: bool = False) -> datetime | None:
    if not text:
        return None
    try:
        at = datetime.fromisoformat(text)
        at += timedelta(days=1) if end and ":" not in text else timedelta()
        return at.astimezone(now.tzinfo) if at.tzinfo else at.replace(tzinfo=now.tzinfo)
    except (ValueError, OverflowError):
        raise ToolFailed(Fault.LOGIC, f"{text} is not a time such as 2027-03-11T09:00") from None
