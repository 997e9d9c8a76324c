"""The facts in a place's indexes, each with the status that it has there."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory.encoder import Vectors
from memory.search.fast import as_item, overridden_in, status_of
from memory.search.index import Index
from memory.search.store import SearchDocument
from memory.types import Item, Status


class VisibleFact(NamedTuple):
    listing: SearchDocument
    status: Status
    vector: NDArray[np.int8] | None
    """It is quantised, and `scale` gives it length 1. It is None until the fact is embedded."""
    scale: float

    @property
    def has_ended(self) -> bool:
        return self.status in ("replaced", "retracted", "expired")

    @property
    def item(self) -> Item:
        return as_item(self.listing, self.status, relevant=False)


def visible_facts(indexes: Sequence[Index], now: datetime) -> list[VisibleFact]:
    """Returns each version once, from the first index that has it."""
    overridden, found = overridden_in(indexes), dict[str, VisibleFact]()
    for index in indexes:
        snapshot = index.snapshot()
        scales = snapshot.rows["scale"]
        for row in np.flatnonzero(snapshot.rows["present"] & snapshot.rows["fact"]).tolist():
            if (listing := snapshot.listings[row]).key not in found:
                status, scale = status_of(listing, index, now, overridden), float(scales[row])
                found[listing.key] = VisibleFact(listing, status, snapshot.vectors[row] if scale else None, scale)
    return list(found.values())


def embeddings(facts: Sequence[VisibleFact], width: int) -> Vectors:
    """Returns a unit vector for each fact, or zeros for one that is not embedded yet."""
    vectors = np.zeros((len(facts), width), np.float32)
    for place, fact in enumerate(facts):
        if fact.vector is not None:
            vectors[place] = fact.vector * np.float32(fact.scale)
    return vectors
