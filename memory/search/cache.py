"""Keeps the indexes of recently used spaces in memory, within a number of bytes, and brings them up to date."""

import asyncio
import heapq
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from cachetools import LRUCache
from pymongo.errors import PyMongoError

from memory.encoder import Encoder
from memory.search.index import Index, prepare
from memory.search.store import UNFILED, SearchStore
from memory.storage.store import detached
from memory.text.terms import pieces

_FILE_AT = 8
_BATCH = 128
_BACKLOG = 1000
_QUICK_ROWS = 16
_QUICK_CHARACTERS = 4000
_CLOSING_SECONDS = 3

logger = logging.getLogger(__name__)


@dataclass
class _Slot:
    index: Index | None = None
    size: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class IndexCache:
    def __init__(self, search_store: SearchStore, encoder: Encoder, capacity: int) -> None:
        self._search_store = search_store
        self._encoder = encoder
        # An index that is larger than the whole cache is still kept, alone.
        self._slots = LRUCache[str, _Slot](capacity, getsizeof=lambda slot: min(slot.size, capacity))
        self._embedding: dict[Index, asyncio.Task[None]] = {}
        self._filing: dict[Index, asyncio.Task[None]] = {}

    @property
    def size(self) -> int:
        return int(self._slots.currsize)

    async def index(self, space: str, patience: float | None = None) -> Index:
        """All that is committed in a space. After `patience` seconds, rows not yet embedded have only words."""
        index = await detached(self._catch_up(space))
        if index.unembedded:
            await asyncio.wait(
                [self._once(self._embedding, index, lambda: self._embed(space, index))], timeout=patience
            )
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
            index = slot.index or Index(await self._search_store.epoch(space), self._encoder.name)
            documents, epoch = await self._search_store.since(space, index.revision)
            # A space with nothing filed has no epoch to signal a removal, so compare the keys instead.
            if epoch is None and not index.keys() <= {document["key"] for document in documents}:
                index = Index(None, self._encoder.name)
            # A large backlog gets a new index, since only one that no search is using can be built in a thread.
            if epoch != index.epoch or (index.listings and index.count_unknown(documents) > _BACKLOG):
                index = Index(epoch, self._encoder.name)
                documents, _ = await self._search_store.since(space, 0)
            fresh = index.fresh(documents)
            quick = len(fresh) <= _QUICK_ROWS and sum(len(d["listing"]["text"]) for d in fresh) < _QUICK_CHARACTERS
            prepared = prepare(fresh) if quick else await asyncio.to_thread(prepare, fresh)
            if quick or index is slot.index:
                index.extend(prepared)
            else:  # nobody else can see it yet
                await asyncio.to_thread(index.extend, prepared)
            index.revision = max((d["revision"] for d in documents if d["revision"] < UNFILED), default=index.revision)
            slot.index = index
        if self._slots.get(space) is slot:
            slot.size = index.size
            self._slots[space] = slot  # counts its new size, and evicts others if need be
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

    def _file_soon(self, space: str, index: Index) -> None:
        if len(index.unsaved) >= _FILE_AT:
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


def _gists(texts: dict[int, str]) -> dict[int, list[str]]:
    """Of as many of the texts as make one batch."""
    found, count = {}, 0
    for row, text in texts.items():
        found[row] = [gist for _, gist in pieces(text)]
        if (count := count + len(found[row])) >= _BATCH:
            break
    return found
