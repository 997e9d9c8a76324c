"""One space's search documents as arrays in memory. Rows are only ever appended, so a search may run on a snapshot."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, KeysView, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from memory.encoder import Vectors
from memory.scope import Scope
from memory.search.store import UNFILED, SearchDocument
from memory.storage.store import Document
from memory.text.pieces import ONE_PIECE
from memory.text.speech import assertions, is_personal, is_question, says_when, sentences
from memory.text.terms import index_terms
from memory.types import LIVE, STRETCH

# These say whether a text asks a question, states something, is about its speaker, and mentions a time.
_TRAITS = ("asks", "tells", "personal", "says_when")
ROW = np.dtype(
    [
        ("at", "f8"),
        ("event_at", "f8"),
        ("until", "f8"),
        ("before", "i4"),  # the row before it in its stretch of talk, or -1
        ("stretch", "i4"),  # the row that opens that stretch
        ("previous", "i4"),  # the rows beside it in its thread, however long the silence, or -1
        ("next", "i4"),
        ("length", "i4"),
        ("speaker", "i4"),
        ("scale", "f4"),  # the factor that gives its quantised vector length 1, or 0 while it has no vector
        ("present", "?"),  # false once a later row has taken its place
        ("live", "?"),
        ("fact", "?"),
        ("reply", "?"),
        *((name, "?") for name in _TRAITS),
    ],
    align=True,
)
_BYTES_OF_OBJECTS = 620
_BYTES_WHEN_EMPTY = 8000


def hashed(found: Iterable[str]) -> NDArray[np.uint32]:
    return np.fromiter((zlib.crc32(term.encode(errors="replace")) for term in found), np.dtype("<u4"))


def analyse(listing: SearchDocument) -> Document:
    """Returns what ranking needs to know of a text. It is stored, so that loading an index tokenises nothing."""
    opening = listing.text[:2000]
    return {
        "terms": hashed(index_terms(listing.text)).tobytes(),
        "asks": any(map(is_question, sentences(opening))),
        "tells": listing.kind != "message" or bool(assertions(opening)),
        "personal": is_personal(opening),
        "says_when": says_when(opening) or listing.event_at is not None,
    }


class Column:
    """An array that grows."""

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self._array: NDArray[Any] = np.zeros((0, *shape), dtype)
        self.values = self._array

    def extend(self, values: NDArray[Any]) -> None:
        start, end = len(self.values), len(self.values) + len(values)
        if end > len(self._array):
            self._array = np.zeros((end + end // 4 + 8, *self._array.shape[1:]), self._array.dtype)
            self._array[:start] = self.values
        self._array[start:end] = values
        self.values = self._array[:end]


@dataclass(frozen=True)
class Snapshot:
    """The arrays of an index at one moment. Rows that are added later do not change their lengths."""

    listings: Sequence[SearchDocument]
    rows: NDArray[np.void]
    vectors: NDArray[np.int8]
    later_vectors: NDArray[np.int8]
    """A long text has a vector for each piece. These are all but the first, and `later_rows` gives their rows."""
    later_rows: NDArray[np.int32]
    later_scales: NDArray[np.float32]
    terms: NDArray[np.uint32]
    """The hashes of each row's terms, one row after another. A row's `length` says how many it has."""
    speakers: Sequence[str]


class Index:
    def __init__(self, epoch: str | None, model: str) -> None:
        self.epoch = epoch
        self.revision = 0
        self.listings: list[SearchDocument] = []
        self.unembedded: set[int] = set()
        self.unsaved: dict[int, Document] = {}
        """The terms and vectors that have been computed for these rows, and are not yet stored."""
        self.stamps: list[str] = []
        """A row's stamp changes whenever its listing is rewritten."""
        self.overriding: dict[str, SearchDocument] = {}
        """The facts that override or restate others, by their keys."""
        self._model = model
        self._positions: dict[str, int] = {}
        self._facts_of: dict[str, list[int]] = {}
        self._drawn_rows: dict[tuple[str, ...], list[int]] = {}  # The keys are the rows' `drawn_from`.
        self._speakers: dict[str, int] = {}
        self._last_in_thread: dict[str, int] = {}
        self._linked = 0
        self._characters = 0
        self._rows = Column(ROW)
        self._vectors = Column(np.int8, 0)
        self._later_vectors = Column(np.int8, 0)
        self._later_rows = Column(np.int32)
        self._later_scales = Column(np.float32)
        self._terms = Column(np.uint32)

    @property
    def size(self) -> int:
        """Returns about how many bytes the index holds."""
        arrays = sum(column.values.nbytes for column in self._columns)
        return _BYTES_WHEN_EMPTY + arrays + self._characters + _BYTES_OF_OBJECTS * len(self.listings)

    def snapshot(self) -> Snapshot:
        rows, vectors, later, later_rows, later_scales, terms = (column.values for column in self._columns)
        return Snapshot(self.listings, rows, vectors, later, later_rows, later_scales, terms, list(self._speakers))

    @property
    def _columns(self) -> tuple[Column, ...]:
        later = self._later_vectors, self._later_rows, self._later_scales
        return self._rows, self._vectors, *later, self._terms

    def seen_from(self, scope: Scope, room: str | None) -> "Index":
        """Returns this index of a room or a person, or else a copy for reading in which hidden rows are not present."""
        hidden = self._hidden_rows(scope, room)
        if not hidden:
            return self
        view = copy(self)
        vars(view).update({name: copy(column) for name, column in vars(self).items() if isinstance(column, Column)})
        view._rows.values = self._rows.values.copy()
        view._rows.values["present"][hidden] = False
        return view

    def _hidden_rows(self, scope: Scope, room: str | None) -> list[int]:
        hidden: list[int] = []
        for drawn_from, rows in self._drawn_rows.items():
            hidden += [] if scope.may_show(None, self.listings[rows[0]].at, drawn_from) else rows
        if room and (since := scope.since.get(room)):
            columns = self._rows.values
            hidden += np.flatnonzero((columns["at"] < since.timestamp()) & ~columns["fact"]).tolist()
            hidden += [row for row in np.flatnonzero(columns["fact"]).tolist() if self._first_said(row) < since]
        return hidden

    def _first_said(self, row: int) -> datetime:
        """A fact's own date is when it became true, so its messages tell when the room heard it."""
        fact = self.listings[row]
        said = [self.listings[self._positions[entry]].at for entry in fact.entries if entry in self._positions]
        return min(said) if said and len(said) == len(fact.entries) else min([*said, fact.learned_at or fact.at])

    def row_of(self, key: str) -> int | None:
        row = self._positions.get(key)
        return row if row is not None and self._is_present(row) else None

    def _is_present(self, row: int) -> bool:
        """A copy from `seen_from` shares the keys, but not the rows that were added after it was made."""
        return row < len(self._rows.values) and bool(self._rows.values["present"][row])

    def beside(self, row: int, direction: Literal["previous", "next"]) -> Iterator[int]:
        """Yields the rows on one side of a row in its thread, nearest first."""
        while (row := int(self._rows.values[direction][row])) >= 0:
            if self._rows.values["present"][row]:
                yield row

    def rows_in_thread(self, thread: str) -> list[int]:
        """Returns the present rows of a conversation, or of a document's passages."""
        if (last := self._last_in_thread.get(thread)) is None:
            return []
        return [*filter(self._is_present, [last]), *self.beside(last, "previous")]

    def keys(self) -> KeysView[str]:
        return self._positions.keys()

    def fact_rows(self) -> list[int]:
        rows = self._rows.values
        found: list[int] = np.flatnonzero(rows["present"] & rows["fact"]).tolist()
        return found

    def facts_from(self, entry: str) -> list[SearchDocument]:
        return [self.listings[row] for row in self._facts_of.get(entry, ()) if self._is_present(row)]

    def has_all_of(self, tail: Sequence[Document]) -> bool:
        """Whether the index is up to date, by what `SearchStore.tails` has just read."""
        head = tail[-1] if tail and "epoch" in tail[-1] else {}
        unfiled = tail[:-1] if head else tail
        if (head.get("epoch"), head.get("filed", 0)) != (self.epoch, self.revision):
            return False
        if not head and len(unfiled) != len(self._positions):  # With no epoch, nothing else shows a removal.
            return False
        return all(
            row["key"] in self._positions and self.stamps[self._positions[row["key"]]] == row["stamp"]
            for row in unfiled
        )

    def count_unknown(self, documents: Sequence[Document]) -> int:
        return sum(document["key"] not in self._positions for document in documents)

    def new_documents(self, documents: Sequence[Document]) -> list[Document]:
        """Returns the documents that are new or rewritten. For the rest, it takes vectors that another worker filed."""
        new = []
        for document in documents:
            row = self._positions.get(document["key"])
            filed = document["revision"] != UNFILED
            if row is None or self.stamps[row] != document["stamp"]:
                new.append(document)
            elif filed and self._is_embedded(document):
                self.unsaved.pop(row, None)
                if row in self.unembedded:
                    self._store_vectors({row: document})
        return new

    def extend(self, prepared: Sequence[tuple[SearchDocument, Document]]) -> None:
        """Append rows. They have no neighbours until `link` is called."""
        if not prepared:
            return
        first = len(self.listings)
        rows = [self._add_listing(listing, document) for listing, document in prepared]
        self._rows.extend(np.array(rows, ROW))
        self._vectors.extend(np.zeros((len(rows), self._vectors.values.shape[1]), np.int8))
        self._terms.extend(np.frombuffer(b"".join(document["terms"] for _, document in prepared), "<u4"))
        self._store_vectors(
            {row: stored for row, (_, stored) in enumerate(prepared, first) if self._is_embedded(stored)}
        )

    def set_vectors(self, counts: Mapping[int, int], vectors: Vectors) -> None:
        """Store new vectors. They are those of each row's pieces in turn, and `counts` says how many each row has."""
        quantised = np.round(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True))).astype(np.int8)
        found: dict[int, Document] = {
            row: {"vector": own[0].tobytes(), "later_vectors": own[1:].tobytes(), "model": self._model}
            for row, own in zip(counts, np.split(quantised, np.cumsum([*counts.values()])[:-1]), strict=True)
        }
        self._store_vectors(found)
        for row, fields in found.items():
            self.unsaved.setdefault(row, {}).update(fields)

    def _is_embedded(self, document: Document) -> bool:
        """Format 1 embedded only the opening of a long text."""
        is_whole = "later_vectors" in document or len(document["listing"]["text"]) <= ONE_PIECE
        return document.get("model") == self._model and is_whole

    def _add_listing(self, listing: SearchDocument, document: Document) -> tuple[object, ...]:
        """Register a listing in place of any earlier one with its key. Returns its values in the order of `ROW`."""
        row = len(self.listings)
        if (earlier := self._positions.get(listing.key)) is not None:
            self._rows.values["present"][earlier] = False
            self.unembedded.discard(earlier)
            self.unsaved.pop(earlier, None)
            self.overriding.pop(listing.key, None)
        if listing.replaces or listing.retracts or listing.restates:
            self.overriding[listing.key] = listing
        self._positions[listing.key] = row
        if listing.drawn_from:
            self._drawn_rows.setdefault(tuple(listing.drawn_from), []).append(row)
            listing = listing._replace(drawn_from=())  # Each list of rooms is kept only once.
        self.listings.append(listing)
        self.stamps.append(document["stamp"])
        self._characters += len(listing.text)
        for entry in listing.entries:
            self._facts_of.setdefault(entry, []).append(row)
        if listing.kind != "reply":  # replies are long, and are found by their words and by the message before them
            self.unembedded.add(row)
        if document["revision"] == UNFILED:
            self.unsaved[row] = {name: document[name] for name in ("terms", *_TRAITS)}
        return (
            listing.at.timestamp(),
            listing.event_at.timestamp() if listing.event_at else np.nan,
            listing.until.timestamp() if listing.until else np.inf,
            -1,
            row,
            -1,
            -1,
            len(document["terms"]) // 4,
            self._speakers.setdefault("" if listing.kind == "reply" else listing.speaker, len(self._speakers)),
            0,
            True,
            listing.status in LIVE,
            listing.kind == "fact",
            listing.kind == "reply",
            *(document[name] for name in _TRAITS),
        )

    def _store_vectors(self, documents: Mapping[int, Document]) -> None:
        if not documents:
            return
        rows = list(documents)
        vectors = np.frombuffer(b"".join(document["vector"] for document in documents.values()), np.int8).reshape(
            len(rows), -1
        )
        width = vectors.shape[1]
        if not self._vectors.values.shape[1]:
            self._vectors, self._later_vectors = Column(np.int8, width), Column(np.int8, width)
            self._vectors.extend(np.zeros((len(self.listings), width), np.int8))
        self._vectors.values[rows] = vectors
        self._rows.values["scale"][rows] = _scales(vectors)
        stored = [document.get("later_vectors", b"") for document in documents.values()]
        later = np.frombuffer(b"".join(stored), np.int8).reshape(-1, width)
        self._later_vectors.extend(later)
        self._later_rows.extend(np.repeat(rows, [len(data) // width for data in stored]))
        self._later_scales.extend(_scales(later))
        self.unembedded.difference_update(rows)

    def link(self) -> None:
        """Give each new row its place in its thread."""
        new = defaultdict[str, list[int]](list)
        for row in (np.flatnonzero(self._rows.values["present"][self._linked :]) + self._linked).tolist():
            new[self.listings[row].thread].append(row)
        self._linked = len(self.listings)
        for thread, rows in new.items():
            if thread:
                self._link_thread(thread, rows)

    def _link_thread(self, thread: str, rows: list[int]) -> None:
        def sort_key(row: int) -> tuple[datetime, int, int]:
            return self.listings[row].at, self.listings[row].order, row

        columns = ("before", "stretch", "previous", "next", "present")
        before, stretch, previous, following, present = (self._rows.values[name] for name in columns)
        last, earliest = self._last_in_thread.get(thread, -1), min(map(sort_key, rows))
        # New rows may be older than linked ones, which are then linked again after them.
        while last >= 0 and (sort_key(last) > earliest or not present[last]):
            rows += [last] if present[last] else []
            last = int(previous[last])
        for row in sorted(rows, key=sort_key):
            continues_stretch = last >= 0 and self.listings[row].at - self.listings[last].at < STRETCH
            before[row], stretch[row] = (last, stretch[last]) if continues_stretch else (-1, row)
            previous[row], following[row] = last, -1
            if last >= 0:
                following[last] = row
            last = row
        self._last_in_thread[thread] = last


def _scales(vectors: NDArray[np.int8]) -> NDArray[np.float32]:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float32) ** -0.5)


def prepare(documents: Sequence[Document]) -> list[tuple[SearchDocument, Document]]:
    """Pairs each document's listing with its analysed fields. It may be slow, and changes no index."""
    # A row that is rewritten during a long read comes twice, and the later one counts.
    latest = {document["key"]: document for document in documents}.values()
    listings = map(SearchDocument.read, latest)
    return [
        (listing, row if "terms" in row else row | analyse(listing))
        for listing, row in zip(listings, latest, strict=True)
    ]
