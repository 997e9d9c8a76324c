"""Reads talk from the indexes: the lines around a search's hits, or all that was said in a stretch of time."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Literal, NamedTuple

import numpy as np

from memory.search.context import excerpt
from memory.search.fast import as_item, spoken_by, status_of
from memory.search.index import Index
from memory.search.store import SearchDocument
from memory.types import LIVE, Excerpt, Item

_OPENING = 70  # characters of a long message that are always kept, since they say what it is about
_OVERHEAD = 14  # characters for a line's share of its date and punctuation
_NEARBY = timedelta(days=1)


class _Reach(NamedTuple):
    """How much is shown of a hit."""

    characters: int
    lines_before: int
    lines_after: int
    characters_after: int  # what was decided comes after the question, often in several short lines


_BEST, _GOOD, _WEAK = _Reach(700, 2, 8, 350), _Reach(400, 1, 2, 120), _Reach(200, 0, 0, 0)


def around_hits(
    indexes: Sequence[Index],
    hits: Sequence[Item],
    query: str,
    characters: int,
    now: datetime,
    shown: Collection[str] = (),
) -> list[Excerpt]:
    """As many of the hits as fit, oldest first. A line that no longer holds has a status that says so."""
    chosen: dict[tuple[Index, int], Item] = {}
    said = [hit for hit in hits if hit.kind in ("message", "reply") and hit.id not in shown]
    for rank, hit in enumerate(said):
        reach = _BEST if rank < 3 else _GOOD if rank < 8 else _WEAK
        # What a person said in a room is in their own index too, but only the room's has the other lines.
        index, row = next((one, row) for one in reversed(indexes) if (row := one.row_of(hit.id)) is not None)
        lines = {row: _cut(hit, query, reach.characters)} | dict(_neighbours(index, row, reach, query, now))
        for place, line in lines.items():
            cost = len(line.speaker) + len(line.text) + _OVERHEAD
            is_new = (index, place) not in chosen and line.id not in shown
            if is_new and cost <= characters:
                chosen[index, place], characters = line, characters - cost
            elif place == row and is_new:
                break
            elif place == row and (more := len(line.text) - len(chosen[index, row].text)) <= characters:
                chosen[index, row], characters = (
                    line,
                    characters - more,
                )  # it was cut short, as a better hit's neighbour
    return _runs(chosen)


def between(
    indexes: Sequence[Index], since: datetime, until: datetime, now: datetime, speaker: str | None, limit: int
) -> list[Item]:
    """The last `limit` messages and replies of a stretch of time, oldest first."""
    found: dict[str, tuple[SearchDocument, Index]] = {}
    for index in indexes:
        snapshot = index.snapshot()
        at = snapshot.rows["at"]
        wanted = snapshot.rows["present"] & (at >= since.timestamp()) & (at <= until.timestamp())
        rows = np.flatnonzero(wanted & spoken_by(snapshot, speaker) if speaker else wanted)
        latest_first = (snapshot.listings[row] for row in rows[np.argsort(at[rows], kind="stable")[::-1]].tolist())
        said = (one for one in latest_first if one.kind in ("message", "reply") and one.status in LIVE)
        found |= {one.id: (one, index) for one in islice(said, limit)}
    ordered = sorted(found.values(), key=lambda pair: (pair[0].at, pair[0].order))
    return [as_item(one, status_of(one, index, now)) for one, index in ordered[-limit:]]


def _neighbours(index: Index, row: int, reach: _Reach, query: str, now: datetime) -> Iterator[tuple[int, Item]]:
    def lines(direction: Literal["previous", "next"], count: int) -> Iterator[tuple[int, Item]]:
        at = index.listings[row].at
        near = takewhile(lambda other: abs(index.listings[other].at - at) < _NEARBY, index.beside(row, direction))
        for other in islice(near, count):
            item = as_item(index.listings[other], status_of(index.listings[other], index, now), relevant=False)
            yield other, _cut(item, query, _WEAK.characters)

    left = reach.characters_after
    for other, line in lines("next", reach.lines_after):
        yield other, line
        if (left := left - len(line.text)) <= 0:
            break
    yield from lines("previous", reach.lines_before)


def _cut(item: Item, query: str, size: int) -> Item:
    if len(item.text) <= size:
        return item
    rest = excerpt(item.text[_OPENING:], query, size - _OPENING, max(0, item.focus - _OPENING))
    return item.model_copy(update={"text": item.text[:_OPENING] + rest})


def _runs(chosen: dict[tuple[Index, int], Item]) -> list[Excerpt]:
    runs = []
    for index, row in sorted(chosen, key=lambda key: (chosen[key].at, key[0].listings[key[1]].order)):
        if (index, next(index.beside(row, "previous"), -1)) not in chosen:
            run = [chosen[index, row]]
            for other in index.beside(row, "next"):
                if (index, other) not in chosen:
                    break
                run.append(chosen[index, other])
            runs.append(tuple(run))
    return runs
