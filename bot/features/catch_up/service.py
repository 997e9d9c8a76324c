"""Reads a room from some moment on, and finds what mattered. A long stretch is read in parts, which are then joined."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate, groupby

from bot.core import Room, Turn
from bot.core.services.people.membership import MembershipService
from bot.features.catch_up.models import MissedTalk, Point, ProposedPoints
from bot.features.catch_up.picking import MOST_POINTS, pick
from bot.infra.i18n import shortened
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import Item, ModelUnavailable, Scope
from memory.memory import Memory

_LONGEST_ABSENCE = timedelta(days=30)
_MOST_LINES = 5000
_PART_CHARACTERS = 24_000
_LINE_CHARACTERS = 400
_PARTS_AT_ONCE = 4
_WORTH_A_MODEL = 4  # lines


@dataclass
class CatchUpService:
    memory: Memory
    models: Models
    membership: MembershipService

    async def rooms_for(self, turn: Turn) -> list[Room]:
        """Returns the person's rooms. The one that they asked in counts, even if they have never spoken there."""
        rooms = await self.membership.rooms_here(turn)
        return [*rooms, turn.origin.room] if turn.origin.room and turn.origin.room not in rooms else rooms

    async def read(self, turn: Turn, room: Room, since: datetime | None) -> MissedTalk:
        """Reads from `since`, or else from when the person last spoke there."""
        scope, start = Scope(turn.person.id, room.id), since or turn.now - _LONGEST_ABSENCE
        said = await self.memory.said_between(scope, start, turn.now, limit=_MOST_LINES)
        is_full = len(said) >= _MOST_LINES
        said = [line for line in said if line.kind == "message" and not _is_this_request(turn, line)]
        spoke = [place for place, line in enumerate(said) if line.person == turn.person.id]
        is_cut = is_full and not (spoke and since is None)
        said = said[spoke[-1] + 1 :] if spoke and since is None else said
        if not any(line.person != turn.person.id for line in said):
            return MissedTalk(room)
        points = await self._by_model(turn, said)
        points = await asyncio.to_thread(pick, said, turn.person, turn.now) if points is None else points
        return MissedTalk(room, len(said), said[0].at, points, is_cut)

    async def _by_model(self, turn: Turn, said: Sequence[Item]) -> list[Point] | None:
        """None where a model cannot do it, so that no part of the talk is silently left out."""
        if not self.models.can.reason or len(said) < _WORTH_A_MODEL:
            return None
        slots = asyncio.Semaphore(_PARTS_AT_ONCE)

        async def read(points: Sequence[Point]) -> list[Point] | None:
            async with slots:
                return await self._condense(turn, points)

        points = [Point("news", shortened(line.text, _LINE_CHARACTERS), (line,)) for line in said]
        turn.work.note_shown(line.id for line in said[-200:])
        while True:
            parts = _parts(points)
            found = await asyncio.gather(*map(read, parts))
            if any(some is None for some in found):
                return None
            points = [point for some in found for point in some or ()]
            if len(parts) == 1 or not points:
                return points

    async def _condense(self, turn: Turn, points: Sequence[Point]) -> list[Point] | None:
        def line(point: Point) -> str:
            return f"[{point.said[-1].at.astimezone(turn.now.tzinfo):%a %d %b %H:%M}] {point.speakers}: {point.text}"

        head = (
            f"Now: {turn.now:%A %Y-%m-%d %H:%M}. The reader is {turn.person.name}; their language is {turn.t.language}."
        )
        asked = "\n".join([head, *(f"{number}. {line(point)}" for number, point in enumerate(points))])
        try:
            answer = await self.models.ask(
                prompt(__package__, "catch_up"), asked, ProposedPoints, purpose="catch_up", person=turn.person.id
            )
        except ModelUnavailable:
            return None
        if answer is None:
            return None
        cited = ((one, sorted({n for n in one.lines if 0 <= n < len(points)})) for one in answer.points[:MOST_POINTS])
        return [
            Point(one.kind, shortened(one.text, 300), tuple(item for n in lines for item in points[n].said))
            for one, lines in cited
            if lines
        ]


def _is_this_request(turn: Turn, line: Item) -> bool:
    return turn.event is not None and line.person == turn.person.id and turn.event.message_id in line.sources


def _parts(points: Sequence[Point]) -> list[list[Point]]:
    sizes = accumulate(len(point.text) + 40 for point in points)
    numbered = groupby(zip(sizes, points, strict=True), lambda pair: pair[0] // _PART_CHARACTERS)
    return [[point for _, point in part] for _, part in numbered]
