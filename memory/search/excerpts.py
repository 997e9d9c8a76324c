"""Reads talk from the indexes: the lines around a search's hits, or all that was said in a stretch of time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Literal, NamedTuple

import numpy as np

from memory.search.fast import as_item, overridden_in, spoken_by, status_of
from memory.search.index import Index
from memory.search.store import SearchDocument
from memory.text.relevant_part import relevant_part
from memory.types import LIVE, Excerpt, Item, Status

_OPENING = 70  # characters of a long message that are always kept, since they say what it is about
_SHORTEST = 140
_OVERHEAD = 14  # characters for a line's share of its date and punctuation
_UNREAD_CHARACTERS = 6000
_NEARBY = timedelta(days=1)


class _Extent(NamedTuple):
    """How much of a hit, and of the messages around it, is shown."""

    characters: int
    lines_before: int
    lines_after: int
    characters_after: int  # A decision follows its question, often in several short messages.


_BEST, _GOOD, _WEAK = _Extent(700, 2, 8, 350), _Extent(400, 1, 2, 120), _Extent(200, 0, 0, 0)


def around_hits(
    indexes: Sequence[Index],
    hits: Sequence[Item],
    query: str,
    characters: int,
    now: datetime,
    shown: Collection[str] = (),
    best: Collection[str] = (),
    unread: Sequence[str] = (),
) -> list[Excerpt]:
    """Returns as many hits as fit in `characters`, with their neighbours, oldest first. Outdated lines say so.

    The hits that `best` names are always included, and before any neighbour. The `unread` messages come on top,
    the first of them first, in characters of their own.
    """
    chosen: dict[tuple[Index, int], Item] = {}
    overridden = overridden_in(indexes)
    messages = [hit for hit in hits if hit.kind in ("message", "reply") and hit.id not in shown]
    certain = [hit for hit in messages if hit.id in best]
    for hit in certain:
        size = max(_SHORTEST, min(_WEAK.characters, characters // len(certain)))
        if hit is certain[0] and hit.relevant and len(hit.text) > _GOOD.characters:
            size = _GOOD.characters  # Its meaning points only to a piece of the text, and all of that piece must fit.
        chosen[_position(indexes, hit)] = _cut(hit, query, size)
    characters -= sum(map(_cost, chosen.values()))
    for rank, hit in enumerate(messages):
        extent = _BEST if rank < 3 else _GOOD if rank < 8 else _WEAK
        index, row = _position(indexes, hit)
        lines = {row: _cut(hit, query, extent.characters)} | dict(
            _neighbours(index, row, extent, query, now, overridden)
        )
        for line_row, line in lines.items():
            cost = _cost(line)
            is_new = (index, line_row) not in chosen and line.id not in shown
            if is_new and cost <= characters:
                chosen[index, line_row], characters = line, characters - cost
            elif line_row == row and is_new:
                break
            elif line_row == row and (more := len(line.text) - len(chosen[index, row].text)) <= characters:
                # This hit was already chosen, in shortened form, as one of the best or as a neighbour.
                chosen[index, row], characters = line, characters - more
    left = _UNREAD_CHARACTERS
    for position in _positions(indexes, [id for id in unread if id not in shown]):
        listing = position[0].listings[position[1]]
        line = _cut(as_item(listing, listing.status, relevant=False), query, _GOOD.characters)
        if position not in chosen and (left := left - _cost(line)) >= 0:
            chosen[position] = line
    return _runs(chosen)


def _position(indexes: Sequence[Index], hit: Item) -> tuple[Index, int]:
    return next(_positions(indexes, [hit.id]))


def _positions(indexes: Sequence[Index], ids: Sequence[str]) -> Iterator[tuple[Index, int]]:
    """What a person said in a room is in their own index too, but only the room's has the other lines."""
    for id in ids:
        yield from islice(((index, row) for index in reversed(indexes) if (row := index.row_of(id)) is not None), 1)


def _cost(line: Item) -> int:
    return len(line.speaker) + len(line.text) + _OVERHEAD


def between(
    indexes: Sequence[Index], since: datetime, until: datetime, now: datetime, speaker: str | None, limit: int
) -> list[Item]:
    """Returns the last `limit` messages and replies between two times, oldest first."""
    found: dict[str, tuple[SearchDocument, Index]] = {}
    for index in indexes:
        snapshot = index.snapshot()
        at = snapshot.rows["at"]
        wanted = snapshot.rows["present"] & (at >= since.timestamp()) & (at <= until.timestamp())
        rows = np.flatnonzero(wanted & spoken_by(snapshot, speaker) if speaker else wanted)
        latest_first = (snapshot.listings[row] for row in rows[np.argsort(at[rows], kind="stable")[::-1]].tolist())
        messages = (
            listing for listing in latest_first if listing.kind in ("message", "reply") and listing.status in LIVE
        )
        found |= {listing.id: (listing, index) for listing in islice(messages, limit)}
    ordered = sorted(found.values(), key=lambda pair: (pair[0].at, pair[0].order))
    overridden = overridden_in(indexes)
    return [as_item(listing, status_of(listing, index, now, overridden)) for listing, index in ordered[-limit:]]


def _neighbours(
    index: Index, row: int, extent: _Extent, query: str, now: datetime, overridden: Mapping[str, Status]
) -> Iterator[tuple[int, Item]]:
    def lines(direction: Literal["previous", "next"], count: int) -> Iterator[tuple[int, Item]]:
        at = index.listings[row].at
        near = takewhile(lambda other: abs(index.listings[other].at - at) < _NEARBY, index.beside(row, direction))
        for other in islice(near, count):
            item = as_item(
                index.listings[other], status_of(index.listings[other], index, now, overridden), relevant=False
            )
            yield other, _cut(item, query, _WEAK.characters)

    left = extent.characters_after
    for other, line in lines("next", extent.lines_after):
        yield other, line
        if (left := left - len(line.text)) <= 0:
            break
    yield from lines("previous", extent.lines_before)


def _cut(item: Item, query: str, size: int) -> Item:
    if len(item.text) <= size:
        return item
    rest = relevant_part(item.text[_OPENING:], query, size - _OPENING, max(0, item.focus - _OPENING))
    return item.model_copy(update={"text": item.text[:_OPENING] + rest})


def _runs(chosen: dict[tuple[Index, int], Item]) -> list[Excerpt]:
    """Group the chosen lines into excerpts, each of which is an unbroken run of one conversation."""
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
