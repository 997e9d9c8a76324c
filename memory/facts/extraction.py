"""The first step of learning: a model reads a batch, and its statements are stored on the entries that they quote."""

from collections.abc import Sequence

from memory.errors import LearningStuck
from memory.facts.batches import Batches, Extent
from memory.facts.reader import TalkFindings
from memory.facts.statements import origin_of
from memory.messages.log import read_entry
from memory.messages.retries import RETRY, harmless_copy
from memory.messages.unread import UNREAD_MARKS
from memory.storage.schema import LOG
from memory.storage.store import Document, Store
from memory.types import Entry, new_id


class ModelAtFault(Exception):
    """The model cannot read even a harmless message, so the real message is not to blame."""


class StatementExtractor:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def extract(self, batches: Batches, waiting: Sequence[Document]) -> tuple[int, int]:
        """Has the first batch read. Returns how many entries were read, and how many now wait to be reconciled."""
        rows = {row["id"]: row for row in waiting if "statements" not in row}
        was_set_aside = "at" in waiting[0].get(RETRY, {})  # It has a time for its next try.
        batch, reading = await _read(batches, batches.first(list(map(read_entry, rows.values()))), was_set_aside)
        found: dict[str, list[Document]] = {entry.id: [] for entry in batch}
        for statement in reading.statements:
            if entry := origin_of(statement, batch):
                stored = statement.model_dump(exclude_defaults=True, exclude={"entry"})
                found[entry.id].append({"key": new_id(), **stored})
        # An edit may retract what its first wording said, so it goes on to the next step even with no statement.
        kept = [entry.id for entry in batch if (found[entry.id] or entry.edit) and rows[entry.id].get("unread")]
        still_unread = {**batches.unread, "statements": {"$exists": False}}
        whole_batch = {**still_unread, "id": {"$in": list(found)}}
        finished = {"$unset": {**UNREAD_MARKS, **batches.marks}}
        if not (kept or reading.on_stored):
            # If a crash loses this write, the messages are only read again.
            await self._store.unjournaled(LOG).update_many(whole_batch, finished)
            return len(batch), 0

        async def store() -> bool:
            # If another worker was first, or a message has gone, what was read from these may be stale.
            if await self._store[LOG].count_documents(whole_batch) != len(batch):
                return False
            for id in kept:
                update = {"$set": {"statements": found[id]}} | ({"$unset": batches.marks} if batches.marks else {})
                await self._store[LOG].update_one({**still_unread, "id": id}, update)
            await self._store[LOG].update_many(whole_batch, finished)
            if reading.on_stored:
                await reading.on_stored()
            return True

        return (len(batch), len(kept)) if await self._store.transaction(store) else (0, 0)


async def _read(batches: Batches, batch: list[Entry], was_set_aside: bool) -> tuple[list[Entry], TalkFindings]:
    """Returns as much of the batch's start as could be read. Raises `LearningStuck` if its first message cannot be.

    A provider may refuse one line, or cut a long answer off. So the batch is tried without context, and then halved.
    """
    if not was_set_aside and (reading := await batches.read(batch, "context")):
        return batch, reading
    extent: Extent = "stored" if was_set_aside else await _readable_extent(batches, batch[0])
    batch = batch[:1] if was_set_aside else batch
    while batch:
        if reading := await batches.read(batch, extent):
            return batch, reading
        batch = batch[: len(batch) // 2]
    raise LearningStuck


async def _readable_extent(batches: Batches, entry: Entry) -> Extent:
    """Finds by a harmless message whether the model refuses a room's stored items, or everything."""
    if await batches.read([harmless_copy(entry)], "stored"):
        return "stored"
    if entry.room and await batches.read([harmless_copy(entry)], "lines"):
        return "lines"
    raise ModelAtFault
