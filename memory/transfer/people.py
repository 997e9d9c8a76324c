"""A person's memory as a whole: joining two, writing one out, and reading it back."""

import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Sequence
from functools import partial

from pydantic import ValidationError
from pymongo import UpdateOne

from memory.calendar import with_checked_rules
from memory.facts.events import with_dated_event
from memory.facts.repository import FactRepository
from memory.facts.views import changed, seen_from
from memory.messages.cleared import cleared_in
from memory.messages.episodes import episode_listing, stored_episode
from memory.messages.log import entry_listing, read_entry, storable, stored_entry
from memory.scope import Scope, person_space, room_space, within
from memory.search.store import SearchStore
from memory.storage.schema import CATALOGUE, EPISODES, FACTS, LOG, QUESTIONS
from memory.storage.store import Collection, Document
from memory.text.secrets import holds_secret
from memory.transfer.belongings import Belongings, OnRenamed, parse_belonging
from memory.transfer.merging import Merger
from memory.types import Entry, Episode, Fact, Source

EXPORT_VERSION = 1
_BATCH = 200
_OF_A_COMMITMENT = {"id", "version", "text", "details", "speaker", "status", "valid_from", "valid_to"}
_LARGEST_RECORD = 3_000_000  # characters, of up to four bytes; MongoDB holds 16 MB

Exported = dict[str, object]


class People:
    def __init__(self, fact_repository: FactRepository, search_store: SearchStore, belongings: Belongings) -> None:
        self._belongings = belongings
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._search_store = search_store
        self._merger = Merger(fact_repository, search_store, belongings)

    async def merge(self, keep: str, other: str) -> None:
        """Make all that is `other`'s belong to `keep`. A fact that both hold word for word becomes one.

        Outside a transaction it goes in batches, and can be run again after a crash.
        """
        if keep != other:
            while await self._store.transaction(partial(self._merger.move_some, keep, other)):
                pass
            await self._store.transaction(partial(self._merger.merge, keep, other))

    async def size(self, person: str) -> int:
        """Returns how many messages, facts and passages a person's memory holds, which `merge` would write anew."""
        return await self._store[CATALOGUE].count_documents(within(person_space(person)))

    async def export(self, person: str, member_of: Sequence[str] = ()) -> AsyncIterator[Exported]:
        """Yields all of a person's memory as a stream of JSON-ready records.

        From the rooms that they are a `member_of`, it also has the commitments that others recorded for them.
        """
        space = within(person_space(person))
        yield {"type": "memory", "version": EXPORT_VERSION}
        async for row in self._store[LOG].find({**space, "erased": None}, sort=[("_id", 1)], allow_disk_use=True):
            yield {"type": "entry", **read_entry(row).model_dump(mode="json"), "unread": row.get("unread", False)}
        for fact in await self._fact_repository.read_in(Scope(person), space):
            yield {"type": "fact", **fact.model_dump(mode="json")}
        async for row in self._store[EPISODES].find(space):
            yield {"type": "episode", **Episode.model_validate(row).model_dump(mode="json")}
        async for row in self._store[QUESTIONS].find(Scope(person).own()):
            sides = {side: row[side]["version"] for side in ("old", "new")}
            yield {"type": "question", **{name: row[name] for name in ("id", "relation", "reason")}, **sides}
        for room in member_of:
            assigned = {"space": room_space(room), "details.owner": person, "person": {"$ne": person}}
            for fact in await self._fact_repository.read(assigned):
                fields = seen_from(fact, room).model_dump(mode="json", include=_OF_A_COMMITMENT)
                yield {"type": "history", "collection": "commitments", "room": room, **fields}
        async for record in self._belongings.export(person, member_of):
            yield record

    async def restore(
        self,
        person: str,
        records: Iterable[Exported] | AsyncIterable[Exported],
        on_bad: Callable[[int, Exception], None] | None = None,
        on_renamed: OnRenamed | None = None,
    ) -> int:
        """Load an export as `person`. Returns how many records were new.

        All of it becomes private, since a file cannot prove what was said in a room. A bad record goes to `on_bad`
        with its position, or else raises `ValueError`. Restoring again adds only what is missing.
        """
        added, position = 0, 0
        batch: list[Entry | Fact | Episode | Document] = []
        unread: set[str] = set()
        async for record in _stream(records):
            position += 1
            try:
                _check_size(record)
                belonging = parse_belonging(record)
                batch += [] if belonging else _parse(record, person)
            except (ValidationError, ValueError, KeyError, TypeError) as error:
                if on_bad:
                    on_bad(position, error)
                    continue
                await self._store.transaction(partial(self._load, person, batch, unread))
                cause = error.errors()[0]["loc"] if isinstance(error, ValidationError) else error
                raise ValueError(f"Record {position} of the export cannot be read: {cause}") from None
            if record.get("unread"):
                unread.add(str(record["id"]))
            if len(batch) >= _BATCH or (belonging and batch):
                added += await self._store.transaction(partial(self._load, person, batch, unread))
                batch, unread = [], set()
            if belonging:
                added += await self._belongings.restore(person, belonging, on_renamed)
        added += await self._store.transaction(partial(self._load, person, batch, unread))
        await self._store.transaction(partial(self._fact_repository.drop_answered_questions, person))
        return added

    async def _load(self, person: str, batch: Sequence[Entry | Fact | Episode | Document], unread: set[str]) -> int:
        space = person_space(person)
        entries = [(record, time.time_ns()) for record in batch if isinstance(record, Entry)]
        rows = [
            stored_entry(record, order) | ({"unread": True} if record.id in unread else {}) for record, order in entries
        ]
        new = [entries[place] for place in await self._insert(LOG, space, rows)]
        talk = [(entry, order) for entry, order in new if entry.role in ("person", "assistant") and entry.text.strip()]
        episodes = [record for record in batch if isinstance(record, Episode)]
        new_episodes = [
            episodes[place] for place in await self._insert(EPISODES, space, [*map(stored_episode, episodes)])
        ]
        listings = [entry_listing(*record) for record in talk] + [
            episode_listing(episode, None) for episode in new_episodes
        ]
        await self._search_store.put([(space, listing) for listing in listings])
        facts = [record for record in batch if isinstance(record, Fact) and await self._is_missing(record)]
        cleared = await cleared_in(self._store, Scope(person), (fact.text for fact in facts))
        facts = [fact for fact in facts if not holds_secret(fact.text, cleared)]
        await self._fact_repository.save(facts)
        questions = await self._insert(QUESTIONS, space, [record for record in batch if isinstance(record, dict)])
        return len(new) + len(new_episodes) + len(facts) + len(questions)

    async def _insert(self, collection: Collection, space: str, rows: Sequence[Document]) -> list[int]:
        writes = [UpdateOne({"space": space, "id": row["id"]}, {"$setOnInsert": row}, upsert=True) for row in rows]
        return list((await self._store[collection].bulk_write(writes)).upserted_ids or ()) if writes else []

    async def _is_missing(self, fact: Fact) -> bool:
        """Returns False if the fact is stored, has a newer version, or came from a message that has been erased."""
        space = within(person_space(fact.person))
        rival = [{"id": fact.id, "status": "current"}] if fact.live else []
        erased = {**space, "id": {"$in": [source.entry for source in fact.sources]}, "erased": True}
        stored = await self._store[FACTS].find_one({**space, "$or": [{"version": fact.version}, *rival]})
        return not stored and not await self._store[LOG].find_one(erased)


def _check_size(record: Exported) -> None:
    """A document's parts are stored as passages, so they may be of any size."""
    if len(str({**record, "parts": None})) > _LARGEST_RECORD:
        raise ValueError("it is too large")


def _parse(record: Exported, person: str) -> list[Entry | Fact | Episode | Document]:
    def private(source: Source) -> Source:
        return source.model_copy(update={"room": None})

    match record["type"]:
        case "memory" if record["version"] == EXPORT_VERSION:
            return []
        case "history":
            return []
        case "memory":
            raise ValueError("it was written by a newer Kith")
        case "entry":
            entry = Entry.model_validate({**record, "text": str(record["text"]), "person": person, "room": None})
            return [entry.model_copy(update={"text": storable(entry.text, entry.cleared)})]
        case "fact":
            fact = Fact.model_validate(
                {
                    **record,
                    "person": person,
                    "rooms": (),
                    "shared_with": (),
                    "shared_at": {},
                    "wordings": {},
                    "communal": False,
                    "overrides": (),
                    "claimed_in": (),
                }
            )
            fact = changed(
                fact, sources=tuple(map(private, fact.sources)), closed_by=fact.closed_by and private(fact.closed_by)
            )
            if event := fact.calendar_event:
                fact = changed(fact, calendar_event=with_checked_rules(event))
            return [with_dated_event(fact, None)]  # An export of format 2 has only dates.
        case "episode":
            return [Episode.model_validate(record)]
        case "question":
            sides = {side: {"space": person_space(person), "version": str(record[side])} for side in ("old", "new")}
            asked = {name: str(record[name]) for name in ("id", "relation", "reason")}
            return [{**asked, **sides, "person": person, "room": None}]
    raise ValueError(f"its type, {record['type']!r}, is unknown")


async def _stream(records: Iterable[Exported] | AsyncIterable[Exported]) -> AsyncIterator[Exported]:
    if isinstance(records, AsyncIterable):
        async for record in records:
            yield record
    else:
        for record in records:
            yield record
