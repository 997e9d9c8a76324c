"""Keeps the indexes of recently used spaces in memory, within a number of bytes, and brings them up to date."""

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
_WORTH_A_NEW_INDEX = 10_000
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
        self._slots = _Slots(capacity, partial(self._file_soon, however_few=True))
        self._embedding: dict[Index, asyncio.Task[None]] = {}
        self._filing: dict[Index, asyncio.Task[None]] = {}

    @property
    def size(self) -> int:
        return int(self._slots.currsize)

    async def index(self, space: str, patience: float | None = None) -> Index:
        """All that is committed in a space. After `patience` seconds, rows not yet embedded have only words."""
        index = await detached(self._catch_up(space))
        if index.unembedded:
            embedding = self._once(self._embedding, index, lambda: self._embed(space, index))
            if patience is None or len(index.unembedded) < _BACKLOG:  # a few seconds would do little for more
                await asyncio.wait([embedding], timeout=patience)
        self._file_soon(space, index)
        return index

    async def index_pending(self, space: str) -> None:
        """Embed every row and store the vectors. Call it outside a transaction, which that write could wait for."""
        index = await self.index(space)
        await self._once(self._filing, index, lambda: self._file(space, index))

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
            index = slot.index = await self._updated(space, slot.index) or await self._load(space)
        if self._slots.get(space) is slot:
            slot.size = index.size
            self._slots[space] = slot  # counts its new size, and evicts others if need be
        return index

    async def _updated(self, space: str, index: Index | None) -> Index | None:
        """None if it is better loaded afresh."""
        few = await self._search_store.few_since(space, index.revision if index else 0)
        if index is None and few is None:
            return None
        documents, epoch = few or await self._search_store.since(space, index.revision if index else 0)
        index = index or Index(epoch, self._encoder.name)
        # A space with nothing filed has no epoch to signal a removal, so compare the keys instead.
        if epoch is None and not index.keys() <= {document["key"] for document in documents}:
            return None
        if epoch != index.epoch or index.count_unknown(documents) > _WORTH_A_NEW_INDEX:
            return None
        for start in range(0, len(documents), _ROWS_AT_A_TIME):
            await _extend(index, documents[start : start + _ROWS_AT_A_TIME])
        # Only now, since one revision's rows may be in two steps and this may be cancelled between them.
        index.revision = _last_revision(documents, index.revision)
        index.link()
        return index

    async def _load(self, space: str) -> Index:
        """In small steps, so that a large space holds up nobody else. A removal meanwhile shows in the next epoch."""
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
            vectors = await self._encoder.embed([one for own in gists.values() for one in own])
            if vectors is None:
                return
            index.set_vectors({row: len(own) for row, own in gists.items()}, vectors)
            self._file_soon(space, index)

    def _file_soon(self, space: str, index: Index, *, however_few: bool = False) -> None:
        if len(index.unsaved) >= (1 if however_few else _FILE_AT):
            self._once(self._filing, index, lambda: self._file(space, index))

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
    def _once(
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
    fresh = index.fresh(documents)
    unread = [document["listing"]["text"] for document in fresh if "terms" not in document]
    is_quick = len(unread) <= _QUICK_ROWS and sum(map(len, unread)) < _QUICK_CHARACTERS
    index.extend(prepare(fresh) if is_quick else await asyncio.to_thread(prepare, fresh))


def _last_revision(documents: Sequence[Document], known: int) -> int:
    return int(max((each["revision"] for each in documents if each["revision"] < UNFILED), default=known))


def _gists(texts: dict[int, str]) -> dict[int, list[str]]:
    """Of as many of the texts as make one batch."""
    found, count = {}, 0
    for row, text in texts.items():
        found[row] = [gist for _, gist in pieces(text)]
        if (count := count + len(found[row])) >= _BATCH:
            break
    return found
