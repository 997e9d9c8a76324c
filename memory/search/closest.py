"""Measures how close a text is to chosen documents and messages, whatever else a place holds."""

import asyncio
from collections.abc import Collection
from typing import NamedTuple

from memory.documents.splitting import LONGEST, cited
from memory.encoder import Encoder
from memory.scope import Scope
from memory.search import ranking
from memory.search.fast import Search
from memory.search.store import SearchDocument

_PATIENCE_SECONDS = 1.0  # What has not been embedded by then is ranked by its words alone.
_WEIGHT_OF_WORDS = 0.6
_FEW_TERMS = 3  # The words of a text with this many count half, since one word in common says little.


class CloseMatch(NamedTuple):
    closeness: float
    """The cosine of the two texts, plus up to 0.6 for the words that they share."""
    id: str
    """The id of a passage or of a log entry."""
    document: str | None
    """The id of the passage's document."""


async def closest(
    search: Search,
    encoder: Encoder,
    scope: Scope,
    text: str,
    documents: Collection[str],
    entries: Collection[str],
    limit: int,
) -> list[CloseMatch]:
    query = await search.query(text)
    indexes = list((await search.indexes(scope, _PATIENCE_SECONDS)).values())
    snapshots, listings, start = [index.snapshot() for index in indexes], dict[int, SearchDocument](), 0
    for index, snapshot in zip(indexes, snapshots, strict=True):
        rows = [*(row for id in documents for row in index.rows_in_thread(id)), *map(index.row_of, entries)]
        listings |= {start + row: index.listings[row] for row in rows if row is not None}
        start += len(snapshot.rows)
    if not listings:
        return []
    matches = await asyncio.to_thread(ranking.match, snapshots, query)
    words = matches.coverage * _WEIGHT_OF_WORDS * len(query.terms) / (len(query.terms) + _FEW_TERMS)
    best = sorted(listings, key=lambda position: -(matches.cosine[position] + words[position]))[:limit]
    # The index has vectors of content words only. Those of whole sentences tell near from far much better.
    texts = [cited(listings[at].text)[1] if listings[at].kind == "passage" else listings[at].text for at in best]
    vectors = await encoder.embed([each[:LONGEST] for each in (text, *texts)])
    cosines = matches.cosine[best] if vectors is None else vectors[1:] @ vectors[0]
    found = [
        CloseMatch(float(cosine + words[at]), one.id, one.thread if one.kind == "passage" else None)
        for at, cosine in zip(best, cosines, strict=True)
        for one in [listings[at]]
    ]
    return sorted(found, key=lambda match: -match.closeness)
