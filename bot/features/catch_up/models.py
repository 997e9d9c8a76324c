"""The points of a catch-up."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from bot.core import Room
from bot.infra.i18n import shortened
from memory import Item

PointKind = Literal["for_you", "decision", "date", "news"]


class ProposedPoint(BaseModel):
    kind: PointKind
    text: str
    lines: list[int] = Field(description="The numbers of the lines that it rests on")


class ProposedPoints(BaseModel):
    points: list[ProposedPoint] = []


@dataclass(frozen=True)
class Point:
    kind: PointKind
    text: str
    evidence: tuple[Item, ...]  # The point rests on these lines, the oldest first.
    is_quoted: bool = False

    @property
    def speakers(self) -> str:
        return ", ".join(dict.fromkeys(shortened(line.speaker, 30) for line in self.evidence))


@dataclass(frozen=True)
class MissedTalk:
    room: Room
    count: int = 0
    since: datetime | None = None  # It is None if nobody else has spoken.
    points: Sequence[Point] = ()
    is_cut: bool = False  # There were more messages than Kith reads at once.
