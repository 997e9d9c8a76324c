"""Reads a room from some moment on, and finds what mattered. A long stretch is read in parts, which are then joined."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate, groupby

from bot.core import Room, Turn
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.service import rooms_named
from bot.features.catch_up.models import MissedTalk, Point, ProposedPoints
from bot.features.catch_up.picking import MOST_POINTS, pick
from bot.infra.i18n import shortened
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import Item, ModelUnavailable
from memory.memory import Memory
from memory.text.matching import Keywords

_LONGEST_ABSENCE = timedelta(days=30)
_MOST_LINES = 5000
_PART_CHARACTERS = 24_000
_LINE_CHARACTERS = 400
_PARTS_AT_ONCE = 4
_FEWEST_LINES_FOR_A_MODEL = 4


@dataclass
class CatchUpService:
    memory: Memory
    models: Models
    membership: MembershipService
    visibility: VisibilityService

    async def rooms_for(self, turn: Turn, words: str) -> list[Room]:
        """Returns the person's rooms. The one that they asked in counts, even while the platform does not answer.

        A public room that they have not joined counts only if `words` name it.
        """
        rooms = await self.membership.rooms_here(turn)
        readable = [room for room in await self.visibility.rooms(turn) if room not in rooms] if words else []
        rooms += [room for room in readable if Keywords.of(room.title).occur_in(words)]
        return [*rooms, turn.origin.room] if turn.origin.room and turn.origin.room not in rooms else rooms

    async def read(self, turn: Turn, room: Room, since: datetime | None) -> MissedTalk:
        """Reads from `since`, or else from when the person last spoke there."""
        scope = await self.visibility.scope_of_one(turn, room)
        start = since or turn.now - _LONGEST_ABSENCE
        lines = await self.memory.said_between(scope, start, turn.now, limit=_MOST_LINES)
        is_cut = len(lines) >= _MOST_LINES
        lines = [line for line in lines if line.kind == "message" and not _is_this_request(turn, line)]
        own_indexes = [index for index, line in enumerate(lines) if line.person == turn.person.id]
        if own_indexes and since is None:
            lines, is_cut = lines[own_indexes[-1] + 1 :], False
        if not any(line.person != turn.person.id for line in lines):
            return MissedTalk(room)
        points = await self._points_from_model(turn, lines)
        points = await asyncio.to_thread(pick, lines, turn.person, turn.now) if points is None else points
        return MissedTalk(room, len(lines), lines[0].at, points, is_cut)

    async def _points_from_model(self, turn: Turn, lines: Sequence[Item]) -> list[Point] | None:
        """Returns None if a model cannot read all of the talk, so that no part is silently left out."""
        if not self.models.can.reason or len(lines) < _FEWEST_LINES_FOR_A_MODEL:
            return None
        slots = asyncio.Semaphore(_PARTS_AT_ONCE)

        async def read(points: Sequence[Point]) -> list[Point] | None:
            async with slots:
                return await self._condense(turn, points)

        points = [Point("news", shortened(line.text, _LINE_CHARACTERS), (line,)) for line in lines]
        turn.work.note_shown(line.id for line in lines[-200:])
        while True:
            parts = _parts(points)
            found = await asyncio.gather(*map(read, parts))
            if any(part_points is None for part_points in found):
                return None
            points = [point for part_points in found for point in part_points or ()]
            if len(parts) == 1 or not points:
                return points

    async def _condense(self, turn: Turn, points: Sequence[Point]) -> list[Point] | None:
        def line(point: Point) -> str:
            at = point.evidence[-1].at.astimezone(turn.now.tzinfo)
            return f"[{at:%a %d %b %H:%M}] {point.speakers}: {point.text}"

        head = (
            f"Now: {turn.now:%A %Y-%m-%d %H:%M}. The reader is {turn.person.name}; their language is {turn.t.language}."
        )
        request = "\n".join([head, *(f"{number}. {line(point)}" for number, point in enumerate(points))])
        try:
            answer = await self.models.ask(
                prompt(__package__, "catch_up"),
                request,
                ProposedPoints,
                purpose="catch_up",
                person=turn.person.id,
                room=turn.scope.room,
            )
        except ModelUnavailable:
            return None
        if answer is None:
            return None
        condensed = []
        for proposed in answer.points[:MOST_POINTS]:
            if cited := sorted({number for number in proposed.lines if 0 <= number < len(points)}):
                evidence = tuple(item for number in cited for item in points[number].evidence)
                condensed.append(Point(proposed.kind, shortened(proposed.text, 300), evidence))
        return condensed


def chosen_rooms(name: str, rooms: Sequence[Room], asked_in: Room | None) -> Sequence[Room]:
    """Returns the rooms that the name fits, or with no name the room in which the person asked, or else all."""
    if name:
        return rooms_named(name, rooms)
    return [asked_in] if asked_in else rooms


def _is_this_request(turn: Turn, line: Item) -> bool:
    return turn.event is not None and line.person == turn.person.id and turn.event.message_id in line.sources


def _parts(points: Sequence[Point]) -> list[list[Point]]:
    sizes = accumulate(len(point.text) + 40 for point in points)
    numbered = groupby(zip(sizes, points, strict=True), lambda pair: pair[0] // _PART_CHARACTERS)
    return [[point for _, point in part] for _, part in numbered]
