"""Finds the facts that cannot both be true, so that they are shown as one disagreement."""

from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import combinations
from typing import TypeVar

from memory.entities.known import KnownEntities
from memory.facts.amounts import differ_in_amount
from memory.facts.repository import fact_listing
from memory.search.fast import as_item, overridden_in, status_of
from memory.search.index import Index
from memory.search.store import SearchDocument
from memory.types import LIVE, Context, Fact, Item, are_two_peoples_own_words

Shown = TypeVar("Shown", Fact, Item)


def with_disagreements(context: Context, indexes: Sequence[Index], known: KnownEntities, now: datetime) -> Context:
    shown = {fact.id for fact in context.safety} | {item.id for item in context.recalled}
    shown |= {item.id for items in (*context.profiles, *(each.now for each in context.endings)) for item in items}
    pairs = disagreements(indexes, known, context.safety, shown, now)
    safety = with_sides_marked(context.safety, pairs)
    return context.model_copy(update={"disagreements": tuple(pairs), "safety": tuple(safety)})


def with_sides_marked(records: Sequence[Shown], pairs: Sequence[tuple[Item, Item]]) -> list[Shown]:
    sides = {(side.id, side.text) for pair in pairs for side in pair}
    return [
        each.model_copy(update={"status": "disputed"})
        if each.status == "current" and (each.id, each.text) in sides
        else each
        for each in records
    ]


def disagreements(
    indexes: Sequence[Index], known: KnownEntities, safety: Sequence[Fact], shown: Collection[str], now: datetime
) -> list[tuple[Item, Item]]:
    """Returns each pair that has a side among the `shown` ids, the older side first. Both sides are visible here."""
    overridden = overridden_in(indexes)

    def live(key: str) -> SearchDocument | None:
        found = ((index, index.listings[row]) for index in indexes if (row := index.row_of(key)) is not None)
        return next((each for index, each in found if status_of(each, index, now, overridden) in LIVE), None)

    listed = (index.listings[row] for index in indexes for row in index.fact_rows())
    keys = {tuple(sorted((each.key, other))) for each in listed for other in each.contradicts}
    pairs = [sides for pair in sorted(keys) if len(sides := [*filter(None, map(live, pair))]) == 2]
    with_numbers = sorted((fact for fact in safety if any(map(str.isdigit, fact.text))), key=lambda fact: fact.version)
    pairs += [
        [fact_listing(fact, next(iter(fact.rooms), None)) for fact in pair]
        for pair in combinations(with_numbers, 2)
        if pair[0].id in shown or pair[1].id in shown
        if not are_two_peoples_own_words(*pair)  # With no question open, nobody could say that both are true.
        if (pair[0].version, pair[1].version) not in keys and differ_in_amount(*pair, known)
    ]
    return [
        (as_item(older, "disputed"), as_item(newer, "disputed"))
        for older, newer in pairs
        if older.id in shown or newer.id in shown
    ]
