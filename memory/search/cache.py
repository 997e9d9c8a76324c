"""Keeps the indexes of recently used spaces in memory, within a number of bytes, and brings them up to date.

New rows are embedded in the background. Their vectors are then filed, that is, stored (see `store.py`).
"""

import asyncio
import heapq
import logging
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from cachetools import LRUCache
from pymongo.errors import PyMongoError

from memory.encoder import Encoder
from memory.search.index import Index, prepare
from memory.search.store import UNFILED, SearchStore
from memory.storage.store import Document, detached
from memory.text.pieces import pieces

_FILE_AT = 16
_BATCH = 128
_BACKLOG = 1000
_MOST_ROWS_TO_ADD = 10_000
_ROWS_AT_A_TIME = 500
_QUICK_ROWS = 16
_QUICK_CHARACTERS = 4000
_CLOSING_SECONDS = 3

logger = logging.getLogger(__name__)


@dataclass
class _Slot:
    index: Index | None = None
    size: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class _Slots(LRUCache[str, _Slot]):
    def __init__(self, capacity: int, on_eviction: Callable[[str, Index], object]) -> None:
        # An index that is larger than the whole cache is still kept, and leaves a quarter of it to the others.
        super().__init__(capacity, getsizeof=lambda slot: min(slot.size, capacity * 3 // 4))
        self._on_eviction = on_eviction

    def popitem(self) -> tuple[str, _Slot]:
        space, slot = super().popitem()
        if slot.index:
            self._on_eviction(space, slot.index)
        return space, slot


class IndexCache:
    def __init__(self, search_store: SearchStore, encoder: Encoder, capacity: int) -> None:
        self._search_store = search_store
        self._encoder = encoder
        # The vectors of an index that is dropped unfiled would have to be computed again.
        self._slots = _Slots(capacity, partial(self._file_soon, even_if_few=True))
        self._embedding: dict[Index, asyncio.Task[None]] = {}
        self._filing: dict[Index, asyncio.Task[None]] = {}

    @property
    def size(self) -> int:
        return int(self._slots.currsize)

    async def index(self, space: str, patience: float | None = None) -> Index:
        """Returns a space's up-to-date index. After `patience` seconds, rows with no vector yet match by words only."""
        index = await detached(self._catch_up(space))
        if index.unembedded:
            embedding = self._start_unless_running(self._embedding, index, lambda: self._embed(space, index))
            # A short wait would do little for a longer backlog.
            if patience is None or len(index.unembedded) < _BACKLOG:
                await asyncio.wait([embedding], timeout=patience)
        self._file_soon(space, index)
        return index

    async def index_pending(self, space: str) -> None:
        """Embed every row and store the vectors. Call it outside a transaction, which that write could wait for."""
        index = await self.index(space)
        await self._start_unless_running(self._filing, index, lambda: self._file(space, index))

    def drop(self, space: str) -> None:
        self._slots.pop(space, None)

    async def close(self) -> None:
        for task in self._embedding.values():
            task.cancel()
        # Vectors that were not stored are computed again, so a database that is away must not hold up the stop.
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                await asyncio.gather(*self._embedding.values(), *self._filing.values(), return_exceptions=True)

    async def _catch_up(self, space: str) -> Index:
        slot = self._slots.setdefault(space, _Slot())
        async with slot.lock:
            index = slot.index = await self._update(space, slot.index) or await self._load(space)
        if self._slots.get(space) is slot:
            slot.size = index.size
            self._slots[space] = slot  # Storing it again counts its new size, and may evict others.
        return index

    async def _update(self, space: str, index: Index | None) -> Index | None:
        """Add the rows that are new since the index's revision. Returns None if the index must be loaded afresh."""
        if index is None:
            return None
        documents, epoch = await self._search_store.since(space, index.revision)
        # A space with nothing filed has no epoch to signal a removal, so compare the keys instead.
        if epoch is None and not index.keys() <= {document["key"] for document in documents}:
            return None
        if epoch != index.epoch or index.count_unknown(documents) > _MOST_ROWS_TO_ADD:
            return None
        for start in range(0, len(documents), _ROWS_AT_A_TIME):
            await _extend(index, documents[start : start + _ROWS_AT_A_TIME])
        # The revision is set last, since its rows may span two steps and this task may be cancelled between them.
        index.revision = _last_revision(documents, index.revision)
        index.link()
        return index

    async def _load(self, space: str) -> Index:
        """Read a space in small steps, so that a large one holds up nobody. A removal meanwhile changes the epoch."""
        index = Index(await self._search_store.epoch(space), self._encoder.name)
        async for documents in self._search_store.all(space):
            await _extend(index, documents)
            index.revision = _last_revision(documents, index.revision)
        await asyncio.to_thread(index.link)
        return index

    async def _embed(self, space: str, index: Index) -> None:
        while rows := heapq.nlargest(_BATCH, index.unembedded):
            texts = {row: index.listings[row].text for row in rows}
            quick = sum(map(len, texts.values())) < _QUICK_CHARACTERS
            gists = _gists(texts) if quick else await asyncio.to_thread(_gists, texts)
            vectors = await self._encoder.embed([gist for of_row in gists.values() for gist in of_row])
            if vectors is None:
                return
            index.set_vectors({row: len(of_row) for row, of_row in gists.items()}, vectors)
            self._file_soon(space, index)

    def _file_soon(self, space: str, index: Index, *, even_if_few: bool = False) -> None:
        if len(index.unsaved) >= (1 if even_if_few else _FILE_AT):
            self._start_unless_running(self._filing, index, lambda: self._file(space, index))

    async def _file(self, space: str, index: Index) -> None:
        while True:
            # Every search reads again what is unfiled, so a long backlog does not wait for its vectors.
            waits = index in self._embedding and len(index.unsaved) < _BACKLOG
            ready = (row for row in index.unsaved if not (waits and row in index.unembedded))
            if not (rows := list(islice(ready, 4 * _BATCH))):
                return None
            batch = [(index.listings[row].key, index.stamps[row], index.unsaved.pop(row)) for row in rows]
            try:
                await self._search_store.file(space, batch)
            except PyMongoError as error:
                logger.warning("Filing search data failed, and will be done again: %s", type(error).__name__)
                return self.drop(space)

    @staticmethod
    def _start_unless_running(
        running: dict[Index, asyncio.Task[None]], index: Index, work: Callable[[], Coroutine[Any, Any, None]]
    ) -> asyncio.Task[None]:
        async def run() -> None:
            try:
                await work()
            finally:
                del running[index]

        if index not in running:
            running[index] = detached(run())
        return running[index]


async def _extend(index: Index, documents: Sequence[Document]) -> None:
    fresh = index.new_documents(documents)
    unanalysed = [document["listing"]["text"] for document in fresh if "terms" not in document]
    is_quick = len(unanalysed) <= _QUICK_ROWS and sum(map(len, unanalysed)) < _QUICK_CHARACTERS
    index.extend(prepare(fresh) if is_quick else await asyncio.to_thread(prepare, fresh))


def _last_revision(documents: Sequence[Document], known: int) -> int:
    return int(max((document["revision"] for document in documents if document["revision"] < UNFILED), default=known))


def _gists(texts: dict[int, str]) -> dict[int, list[str]]:
    """Returns, by row, the strings to embed for each piece of a text. It stops once they fill one batch."""
    found, count = {}, 0
    for row, text in texts.items():
        found[row] = [gist for _, gist in pieces(text)]
        if (count := count + len(found[row])) >= _BATCH:
            break
    return found
