"""Reads a room from some moment on, and says what mattered. A long stretch is read in parts, which are then joined."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate, groupby
from typing import get_args

from bot.core import Reply, Room, Turn, UserContext, say
from bot.features.catch_up.models import Point, PointKind, ProposedPoints
from bot.features.catch_up.picking import MOST_POINTS, pick
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import Item, ModelUnavailable, Scope
from memory.memory import Memory
from memory.text.normalization import without_full_stop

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

    async def report(self, turn: Turn, room: Room, since: datetime | None) -> bool:
        """From `since`, or else from when the person last spoke there. False if nothing was said."""
        scope, start = Scope(turn.person.id, room.id), since or turn.now - _LONGEST_ABSENCE
        said = await self.memory.said_between(scope, start, turn.now, limit=_MOST_LINES)
        is_full = len(said) >= _MOST_LINES
        said = [line for line in said if line.kind == "message" and not _is_this_request(turn, line)]
        spoke = [place for place, line in enumerate(said) if line.person == turn.person.id]
        is_cut = is_full and not (spoke and since is None)
        said = said[spoke[-1] + 1 :] if spoke and since is None else said
        if not any(line.person != turn.person.id for line in said):
            return False
        points = await self._by_model(turn, said)
        points = await asyncio.to_thread(pick, said, turn.person, turn.now) if points is None else points
        heading = turn.t("catch_up.heading", room=room.title, count=f"{len(said):,}", since=turn.moment(said[0].at))
        sections = (
            paragraphs(
                turn.t(f"catch_up.{kind}"),
                bullets([_line(turn, point) for point in sorted(some, key=lambda one: one.said[-1].at)]),
            )
            for kind in get_args(PointKind)
            if (some := [point for point in points if point.kind == kind])
        )
        text = paragraphs(
            heading,
            *sections,
            None if points else turn.t("catch_up.only_small_talk"),
            turn.t("catch_up.cut") if is_cut else None,
        )
        said = [line for point in points for line in point.said]
        say(turn, Reply(text, [line.id for line in said], untrusted=any(line.untrusted for line in said)))
        return True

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
            return f"[{point.said[-1].at.astimezone(turn.now.tzinfo):%a %d %b %H:%M}] {_speakers(point)}: {point.text}"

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


def _speakers(point: Point) -> str:
    return ", ".join(dict.fromkeys(shortened(line.speaker, 30) for line in point.said))


def _line(user: UserContext, point: Point) -> Markup:
    if point.is_quoted:
        return Markup(
            " ".join(user.t("catch_up.quote", name=line.speaker, text=shortened(line.text, 240)) for line in point.said)
        )
    return user.t("memory.noted", text=without_full_stop(point.text), notes=_speakers(point))
