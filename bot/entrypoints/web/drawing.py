"""Lays out the web page's graph and bar charts. The templates turn the result into SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from memory import Node

_MAX_NODES = 24
_INNER_RING, _OUTER_RING = 135, 230
_WIDTH_FACTOR = 1.3  # Names are horizontal, so the rings are wider than they are high.


@dataclass(frozen=True)
class Dot:
    node: Node
    x: int
    y: int
    radius: int
    past: bool  # No current fact mentions the entity.


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    height: float  # This runs from 0 to 100.


def graph_layout(nodes: Sequence[Node]) -> tuple[list[Dot], list[tuple[Dot, Dot]]]:
    """Places the most mentioned entities round the origin. Returns them, and the pairs that share a fact."""
    drawn = sorted(nodes, key=lambda node: -len(node.facts))[:_MAX_NODES]
    drawn.sort(key=lambda node: node.facts[-1].valid_from)  # This puts the entities of one fact side by side.
    dots = []
    for index, node in enumerate(drawn):
        angle = math.tau * (index + 0.25) / len(drawn)
        ring = _INNER_RING if index % 2 and len(drawn) > 8 else _OUTER_RING
        x, y = round(_WIDTH_FACTOR * ring * math.sin(angle)), round(-ring * math.cos(angle))
        dots.append(Dot(node, x, y, 7 + 2 * min(len(node.facts), 6), not any(fact.live for fact in node.facts)))
    return dots, [(first, second) for first, second in combinations(dots, 2) if _versions(first) & _versions(second)]


def bars(values: Mapping[str, float], top: float | None = None) -> list[Bar]:
    top = top or max(values.values(), default=0) or 1
    return [Bar(label, value, round(100 * value / top, 1)) for label, value in values.items()]


def _versions(dot: Dot) -> set[str]:
    return {fact.version for fact in dot.node.facts}
