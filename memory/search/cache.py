"""Keeps the indexes of recently used spaces in memory, within a number of bytes, and brings them up to date.

New rows are embedded in the background. Their vectors are then filed, that is, stored (see `store.py`).
"""

import asyncio
import heapq
import logging
from collections import Counter, OrderedDict
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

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
_FEW_SPACES = 2
_SPACES_AT_ONCE = 4

logger = logging.getLogger(__name__)


@dataclass
class _Slot:
    index: Index | None = None
    size: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class IndexCache:
    """Drops the least recently used indexes past its capacity. One search's indexes are kept however large they are."""

    def __init__(self, search_store: SearchStore, encoder: Encoder, capacity: int) -> None:
        self._search_store = search_store
        self._encoder = encoder
        self._capacity = capacity
        self.size = 0
        self._slots = OrderedDict[str, _Slot]()
        self._in_use = Counter[str]()
        self._largest_search = 0
        self._embedding: dict[Index, asyncio.Task[None]] = {}
        self._filing: dict[Index, asyncio.Task[None]] = {}

    async def indexes(self, spaces: Sequence[str], patience: float | None = None) -> list[Index]:
        """Returns up-to-date indexes. After `patience` seconds, rows with no vector yet match by words only."""
        self._in_use.update(spaces)
        try:
            current = await detached(self._unchanged(spaces)) if len(spaces) > _FEW_SPACES else {}
            stale = [space for space in spaces if space not in current]
            current |= await self._catch_up_all(stale)
            self._largest_search = max(self._largest_search, self._note_used(spaces))
        finally:
            self._in_use -= Counter(spaces)
        self._evict(spaces)
        await self._embed_new_rows(current, patience)
        return [current[space] for space in spaces]

    async def index_pending(self, space: str) -> None:
        """Embed every row and store the vectors. Call it outside a transaction, which that write could wait for."""
        [index] = await self.indexes([space])
        await self._start_unless_running(self._filing, index, lambda: self._file(space, index))

    def drop(self, space: str) -> None:
        self.size -= self._slots.pop(space, _Slot()).size

    async def close(self) -> None:
        for task in self._embedding.values():
            task.cancel()
        # Vectors that were not stored are computed again, so a database that is away must not hold up the stop.
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                await asyncio.gather(*self._embedding.values(), *self._filing.values(), return_exceptions=True)

    async def _catch_up_all(self, spaces: Sequence[str]) -> dict[str, Index]:
        """Reads a few spaces at a time, so that a search of hundreds holds up nobody else's."""
        slots = asyncio.Semaphore(_SPACES_AT_ONCE)

        async def catch_up(space: str) -> Index:
            async with slots:
                return await self._catch_up(space)

        return dict(zip(spaces, await asyncio.gather(*(detached(catch_up(space)) for space in spaces)), strict=True))

    async def _catch_up(self, space: str) -> Index:
        slot = self._slots.setdefault(space, _Slot())
        async with slot.lock:
            index = slot.index = await self._update(space, slot.index) or await self._load(space)
        if self._slots.get(space) is slot:
            self.size, slot.size = self.size + index.size - slot.size, index.size
        return index

    async def _unchanged(self, spaces: Sequence[str]) -> dict[str, Index]:
        """Returns the kept indexes to which nothing has been added. One query does for any number of spaces."""
        tails = await self._search_store.tails([space for space in spaces if space in self._slots])
        slots = ((space, self._slots.get(space)) for space in tails)
        return {
            space: slot.index
            for space, slot in slots
            if slot and slot.index and not slot.lock.locked() and slot.index.has_all_of(tails[space])
        }

    def _note_used(self, spaces: Sequence[str]) -> int:
        """Returns the size of these spaces' indexes."""
        kept = [space for space in spaces if space in self._slots]
        for space in kept:
            self._slots.move_to_end(space)
        return sum(self._slots[space].size for space in kept)

    def _evict(self, just_used: Sequence[str]) -> None:
        # Loading a large search's indexes again takes half a minute, so they get room beside the others. The quarter
        # more is for the private rooms of a workspace, which differ from one search to the next.
        is_large = self._largest_search > self._capacity * 3 // 4
        limit = self._capacity + (self._largest_search * 5 // 4 if is_large else 0)
        for space in list(self._slots) if self.size > limit else ():
            if self.size > limit and space not in self._in_use and space not in just_used:
                if index := self._slots[space].index:  # Vectors that are dropped unfiled would be computed again.
                    self._file_soon(space, index, even_if_few=True)
                self.drop(space)

    async def _embed_new_rows(self, indexes: Mapping[str, Index], patience: float | None) -> None:
        waited_for = []
        for space, index in indexes.items():
            if index.unembedded:
                embedding = self._start_unless_running(self._embedding, index, partial(self._embed, space, index))
                # A short wait would do little for a longer backlog.
                waited_for += [embedding] if patience is None or len(index.unembedded) < _BACKLOG else []
        if waited_for:
            await asyncio.wait(waited_for, timeout=patience)
        for space, index in indexes.items():
            self._file_soon(space, index)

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
