"""Measures how close a text is to chosen documents and messages, whatever else a place holds."""

import asyncio
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from memory.documents.splitting import LONGEST, cited
from memory.encoder import Encoder
from memory.scope import Scope
from memory.search import ranking
from memory.search.fast import Search
from memory.search.store import SearchDocument

_PATIENCE_SECONDS = 1.0  # What has not been embedded by then is ranked by its words alone.
_WEIGHT_OF_WORDS = 0.6
_FEW_TERMS = 3  # The words of a text with this many count half, since one word in common says little.
_LONG_WORD = re.compile(r"[^\W\d_]{6,30}")
_QUESTION_LINE = re.compile(r"^.*[?？؟]\s*?$(?:\n.+)?", re.MULTILINE)  # It takes the next line, the answer, too.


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
    indexes = list((await search.indexes(scope, _PATIENCE_SECONDS)).values())
    snapshots, listings, start = [index.snapshot() for index in indexes], dict[int, SearchDocument](), 0
    for index, snapshot in zip(indexes, snapshots, strict=True):
        rows = [*(row for id in documents for row in index.rows_in_thread(id)), *map(index.row_of, entries)]
        listings |= {start + row: index.listings[row] for row in rows if row is not None}
        start += len(snapshot.rows)
    if not listings:
        return []

    async def ranked(text: str) -> tuple[dict[int, str], ranking.Matches, list[float]]:
        query = await search.query(text)
        matches = await asyncio.to_thread(ranking.match, snapshots, query)
        words = matches.coverage * _WEIGHT_OF_WORDS * len(query.terms) / (len(query.terms) + _FEW_TERMS)
        best = sorted(listings, key=lambda position: -(matches.cosine[position] + words[position]))[:limit]
        return {at: _words_of(listings[at]) for at in best}, matches, words.tolist()

    best, matches, words = await ranked(text)
    if (respelt := _respelt(text, best.values())) != text:
        best, matches, words = await ranked(text := respelt)
    # The index has vectors of content words only. Those of whole sentences tell near from far much better.
    # A passage may hold several questions, so each that stands on a line of its own is compared too.
    pieces = [(at, piece) for at, whole in best.items() for piece in (whole, *_QUESTION_LINE.findall(whole))]
    vectors = await encoder.embed([each[:LONGEST] for each in (text, *(piece for _, piece in pieces))])
    cosines = {at: float(matches.cosine[at]) if vectors is None else 0.0 for at in best}
    for (at, _), cosine in () if vectors is None else zip(pieces, vectors[1:] @ vectors[0], strict=True):
        cosines[at] = max(cosines[at], float(cosine))
    found = [
        CloseMatch(cosine + words[at], one.id, one.thread if one.kind == "passage" else None)
        for at, cosine in cosines.items()
        for one in [listings[at]]
    ]
    return sorted(found, key=lambda match: -match.closeness)


def _words_of(listing: SearchDocument) -> str:
    return cited(listing.text)[1] if listing.kind == "passage" else listing.text


def _respelt(text: str, sources: Iterable[str]) -> str:
    """Spells each long word as the sources do, if it differs by one slip of the finger."""
    known = sorted({word.lower() for source in sources for word in _LONG_WORD.findall(source)})

    def respelt(word: re.Match[str]) -> str:
        found = process.extractOne(word[0].lower(), known, scorer=OSA.distance, score_cutoff=1)
        return found[0] if found and found[1] else word[0]

    return _LONG_WORD.sub(respelt, text)
