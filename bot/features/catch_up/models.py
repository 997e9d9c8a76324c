"""The points of a catch-up."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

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
    said: tuple[Item, ...]  # its evidence, oldest first
    is_quoted: bool = False
