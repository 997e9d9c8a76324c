"""Where things go in the page's pictures. The templates turn this into SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from memory import Node

_SHOWN_NODES = 24
_INNER_RING, _OUTER_RING = 135, 230
_WIDER = 1.3  # names are written across, so they need more room that way


@dataclass(frozen=True)
class Dot:
    node: Node
    x: int
    y: int
    radius: int
    past: bool  # nothing that holds now mentions it


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    height: float  # from 0 to 100


def constellation(nodes: Sequence[Node]) -> tuple[list[Dot], list[tuple[Dot, Dot]]]:
    """The most mentioned entities round the person at the origin, and the pairs that share a fact."""
    shown = sorted(nodes, key=lambda node: -len(node.facts))[:_SHOWN_NODES]
    shown.sort(key=lambda node: node.facts[-1].valid_from)  # those of one fact end up side by side
    dots = []
    for index, node in enumerate(shown):
        angle = math.tau * (index + 0.25) / len(shown)
        ring = _INNER_RING if index % 2 and len(shown) > 8 else _OUTER_RING
        x, y = round(_WIDER * ring * math.sin(angle)), round(-ring * math.cos(angle))
        dots.append(Dot(node, x, y, 7 + 2 * min(len(node.facts), 6), not any(fact.live for fact in node.facts)))
    return dots, [(one, other) for one, other in combinations(dots, 2) if _versions(one) & _versions(other)]


def bars(values: Mapping[str, float], top: float | None = None) -> list[Bar]:
    top = top or max(values.values(), default=0) or 1
    return [Bar(label, value, round(100 * value / top, 1)) for label, value in values.items()]


def _versions(dot: Dot) -> set[str]:
    return {fact.version for fact in dot.node.facts}
