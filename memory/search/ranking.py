"""Scores every row of some indexes against a query. Pure arithmetic; docs/memory.md explains the signals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.encoder import Vectors
from memory.search.index import Snapshot, hashed
from memory.text.periods import Period

Scores = NDArray[np.float32]
Positions = NDArray[np.integer]

_CHUNK = 1024  # rows widened to floats at a time: they stay in the processor's cache
_DAY = 86_400
_K1, _B = 1.2, 0.5

WEIGHTS = {
    "meaning": 0.35,
    "meaning_alone": 1.0,
    "words": 0.17,
    "coverage": 0.6,
    "coverage_nearby": 2.7,
    "coverage_of_stretch": 1.3,
    "answers": 0.14,
    "neighbours": 0.05,
    "best_of_stretch": 0.1,
    "speaker": 2.5,
    "period": 4.2,
    "says_when": 0.4,
    "asked_when": 1.9,
    "length": 0.35,
    "asks": -0.4,
    "tells": 0.45,
    "personal": 0.4,
    "opens": 0.9,
    "fact": 2.0,
    "reply": -1.0,
}


@dataclass(frozen=True)
class Query:
    terms: Sequence[tuple[str, ...]]
    """For each part of the query, the index terms that count as that part."""
    vector: Vectors | None
    speakers: frozenset[str] = frozenset()
    """The speakers whom the query names."""
    period: Period | None = None
    asks_when: bool = False


@dataclass(frozen=True)
class Matches:
    """How each row matches a query. The indexes' rows are laid end to end, and a position counts across them."""

    rows: NDArray[np.void]
    cosine: Scores
    keywords: Scores
    """Each row's BM25 score."""
    coverage: Scores
    """The share of the query's terms that a row holds, the rarer counting for more."""
    by_named_speaker: NDArray[np.bool_]
    before: Positions
    """The position of the row before each row in its stretch of talk, or -1."""
    stretch: Positions
    """The position of the row that opens each row's stretch of talk."""
    hits: Sequence[tuple[Positions, float]]
    """For each term that is found, the rows that hold it and its share of the query."""


def match(snapshots: Sequence[Snapshot], query: Query) -> Matches:
    starts = np.cumsum([0, *(len(snapshot.rows) for snapshot in snapshots)])
    rows = snapshots[0].rows if len(snapshots) == 1 else np.concatenate([snapshot.rows for snapshot in snapshots])
    with_offsets = list(zip(snapshots, starts, strict=False))
    before = np.concatenate(
        [np.where(snapshot.rows["before"] < 0, -1, snapshot.rows["before"] + start) for snapshot, start in with_offsets]
    )
    stretch = np.concatenate([snapshot.rows["stretch"] + start for snapshot, start in with_offsets])
    by_named_speaker = [
        np.array([name in query.speakers for name in snapshot.speakers], bool)[snapshot.rows["speaker"]]
        for snapshot in snapshots
    ]

    term, found, counts = _occurrences(with_offsets, query.terms, len(rows))
    rows_with_term = np.bincount(term, minlength=len(query.terms))
    rarity = np.log1p((len(rows) - rows_with_term + 0.5) / (rows_with_term + 0.5))
    dilution = _K1 * (1 - _B + _B * rows["length"][found] / max(1.0, rows["length"].mean()))
    weights = 1 + np.minimum(rarity, np.log1p(len(rows) / 1.5))
    shares = weights / weights.sum()
    keywords, coverage = (
        np.bincount(found, values, len(rows)).astype(np.float32)
        for values in (rarity[term] * counts * (_K1 + 1) / (counts + dilution), shares[term])
    )
    hits = [(found[term == part], shares[part]) for part in np.flatnonzero(rows_with_term)]
    cosine = np.concatenate([_cosines(snapshot, query.vector) for snapshot in snapshots])
    return Matches(rows, cosine, keywords, coverage, np.concatenate(by_named_speaker), before, stretch, hits)


def signals(matches: Matches, query: Query) -> dict[str, NDArray[Any]]:
    """Returns, for each name in `WEIGHTS`, that signal's value in every row."""
    rows, stretch = matches.rows, matches.stretch
    embedded = rows["scale"] > 0
    meaning = _z_scores(matches.cosine, matches.cosine[embedded], 0.08) * embedded
    words = _z_scores(matches.keywords, matches.keywords, 0.3)
    # Each array has one extra element, so that the index -1 means "no such row".
    own = np.append(meaning + words, np.float32(0))
    before, after = np.append(matches.before, -1), np.full(len(own), -1)
    after[before] = np.arange(len(own))
    after[-1] = -1
    nearby, of_stretch, best_of_stretch = np.zeros((3, len(own)), np.float32)
    for found, share in matches.hits:
        nearby[np.concatenate([found, before[found], after[found], after[after[found]]])] += share
        of_stretch[stretch[found]] += share
    np.maximum.at(best_of_stretch, stretch, own[:-1])
    follows, precedes = own[before], own[after]
    return {
        "meaning": meaning,
        # For another language or a paraphrase, vector similarity is the only signal.
        "meaning_alone": meaning * max(0, 1 - 2 * matches.coverage.max()),
        "words": words,
        "coverage": matches.coverage,
        "coverage_nearby": nearby[:-1],
        "coverage_of_stretch": of_stretch[stretch],
        "answers": follows[:-1] * rows["asks"][matches.before],
        "neighbours": (follows + precedes + follows[before] + precedes[after])[:-1],
        "best_of_stretch": best_of_stretch[stretch],
        "speaker": matches.by_named_speaker,
        "period": in_period(rows, query.period),
        "says_when": rows["says_when"],
        "asked_when": rows["says_when"] & query.asks_when,
        "length": np.log1p(np.minimum(rows["length"], 30), dtype=np.float32),
        "opens": ((before < 0) & (after >= 0))[:-1],
        **{name: rows[name] for name in ("asks", "tells", "personal", "fact", "reply")},
    }


def score(matches: Matches, query: Query) -> Scores:
    total = np.zeros(len(matches.rows), np.float32)
    for name, values in signals(matches, query).items():
        total += np.float32(WEIGHTS[name]) * values.astype(np.float32, copy=False)
    return total


def best(scores: Scores, count: int) -> list[int]:
    """Returns the positions of the highest scores above minus infinity, best first. A tie goes to the later row."""
    positions = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    return [
        int(position)
        for position in positions[np.lexsort((-positions, -scores[positions]))]
        if scores[position] > -np.inf
    ]


def in_period(rows: NDArray[np.void], period: Period | None) -> Scores:
    """Returns 1 for what was said, held or happened in the period. It decays afterwards, since people report late."""
    if period is None:
        return np.zeros(len(rows), np.float32)
    start, end = period.start.timestamp(), period.end.timestamp()
    late = np.exp(-np.maximum(rows["at"] - end, 0) / (5 * _DAY)) * (rows["at"] >= start)
    held = rows["fact"] & (rows["at"] < end) & (rows["until"] > start) & np.isnan(rows["event_at"])
    happens = (rows["event_at"] >= start) & (rows["event_at"] < end)
    return np.where(held | happens, 1, late).astype(np.float32)


def _occurrences(
    with_offsets: Sequence[tuple[Snapshot, int]], parts: Sequence[tuple[str, ...]], rows: int
) -> tuple[Positions, Positions, Positions]:
    """Returns three arrays, with an element for each query part in each row: the part, the row, and how often."""
    sought, first = np.unique(hashed(form for forms in parts for form in forms), return_index=True)
    part_of = np.repeat(np.arange(len(parts)), [len(forms) for forms in parts])[first]
    pairs = []
    for snapshot, start in with_offsets:
        at = np.flatnonzero(np.isin(snapshot.terms, sought))
        row = np.searchsorted(np.cumsum(snapshot.rows["length"]), at, "right")
        pairs.append(part_of[np.searchsorted(sought, snapshot.terms[at])] * rows + row + start)
    distinct, counts = np.unique(np.concatenate(pairs), return_counts=True)
    return distinct // rows, distinct % rows, counts


def _cosines(snapshot: Snapshot, vector: Vectors | None) -> Scores:
    """A long text is as close as its closest piece."""
    if vector is None or not snapshot.vectors.shape[1]:
        return np.zeros(len(snapshot.rows), np.float32)
    cosines = _products(snapshot.vectors, vector) * snapshot.rows["scale"]
    np.maximum.at(cosines, snapshot.later_rows, _products(snapshot.later_vectors, vector) * snapshot.later_scales)
    return np.asarray(cosines)


def closest_piece(snapshot: Snapshot, row: int, vector: Vectors | None) -> int:
    own = np.flatnonzero(snapshot.later_rows == row)
    if vector is None or not len(own):
        return 0
    first = _products(snapshot.vectors[row : row + 1], vector) * snapshot.rows["scale"][row]
    return int(np.argmax([*first, *_products(snapshot.later_vectors[own], vector) * snapshot.later_scales[own]]))


def _products(vectors: NDArray[np.int8], vector: Vectors) -> Scores:
    products = np.zeros(len(vectors), np.float32)
    for start in range(0, len(vectors), _CHUNK):
        products[start : start + _CHUNK] = vectors[start : start + _CHUNK].astype(np.float32) @ vector
    return products


def _z_scores(values: Scores, sample: Scores, least_spread: float) -> Scores:
    """The floor under the spread keeps a handful of similar rows from turning noise into signal."""
    if not len(sample):
        return values
    return np.asarray((values - sample.mean()) / max(sample.std(), least_spread), np.float32)
