"""Brings memory's collections up to the current format. Each migration is safe to run again after a crash."""

from collections import deque
from datetime import UTC, datetime
from zlib import crc32

from pymongo import UpdateOne

from memory.entities.listing import listed_entities
from memory.facts.events import with_dated_event
from memory.storage.store import Document, Store
from memory.text.normalization import plain
from memory.text.speech import FORWARDED, kind_in, occasion_in
from memory.types import Fact

_WINDOW = 24  # the messages that a format 1 prompt could hold
_BATCH = 1000
_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
_UNFILED = 1 << 62


async def to_format_2(store: Store) -> None:
    await _recover_provenance(store)
    await _recover_sharing(store)
    await store.database.drop_collection("visits")


async def to_format_3(store: Store) -> None:
    await _analyse_text_again(store)
    await _recompute_likeness(store)
    await _label_occasions(store)
    await _distrust_forwards(store)
    await _label_doses(store)
    await _list_entities(store)
    await _make_events(store)


async def _analyse_text_again(store: Store) -> None:
    """Format 2 split words at their marks, and did not split kana or Thai. The next search files these rows again."""
    rows, listed = store.database["catalogue"], {"listing": {"$exists": True}}
    embedding = dict.fromkeys(("vector", "later_vectors", "model"), "")
    await rows.update_many({"listing.text": {"$regex": r"[\p{M}]"}}, {"$unset": embedding})
    await rows.update_many(listed, {"$unset": {"terms": ""}, "$set": {"revision": _UNFILED}})


async def _recompute_likeness(store: Store) -> None:
    facts = store.database["facts"]
    async with facts.find({}, {"space": 1, "version": 1, "text": 1}) as cursor:
        while rows := await cursor.to_list(_BATCH):
            await facts.bulk_write(
                [
                    UpdateOne(
                        {"space": row["space"], "version": row["version"]},
                        {"$set": {"likeness": crc32(plain(row["text"]).encode())}},
                    )
                    for row in rows
                ]
            )


async def _label_occasions(store: Store) -> None:
    """Format 2 told a birthday or an anniversary by its words. Now the fact's `event` says so."""
    facts = store.database["facts"]
    async for row in facts.find({}, {"space": 1, "version": 1, "text": 1}):
        if occasion := occasion_in(row["text"]):
            await facts.update_one({"space": row["space"], "version": row["version"]}, {"$set": {"event": occasion}})


async def _label_doses(store: Store) -> None:
    """Without a full model, format 2 did not take a dose for a safety fact."""
    facts = store.database["facts"]
    async for row in facts.find({"kind": "other", "attribute": ""}, {"space": 1, "version": 1, "text": 1}):
        if kind_in(row["text"]) == "safety":
            await facts.update_one({"space": row["space"], "version": row["version"]}, {"$set": {"kind": "safety"}})


async def _distrust_forwards(store: Store) -> None:
    forward = {"$regex": f"{FORWARDED}\n"}
    await store.database["log"].update_many({"text": forward}, {"$set": {"untrusted": True}})
    await store.database["catalogue"].update_many({"listing.text": forward}, {"$set": {"listing.untrusted": True}})


async def _list_entities(store: Store) -> None:
    """Entities are worked out from the search store, where format 2 did not list a fact's subject or mentions.

    Format 2 also gave each spelling its own wiki page, and did not compare different people's facts. The next dream
    does both.
    """
    facts, catalogue = store.database["facts"], store.database["catalogue"]
    async with facts.find({}) as cursor:
        while rows := await cursor.to_list(_BATCH):
            listed = [(row, listed_entities(Fact.model_validate(row))) for row in rows]
            await catalogue.bulk_write(
                [
                    UpdateOne(
                        {"space": row["space"], "key": row["version"]},
                        {"$set": {f"listing.{name}": value for name, value in fields.items()}},
                    )
                    for row, fields in listed
                ]
            )
    mentioning = {"status": "current", "entities.0": {"$exists": True}, "unpublished": None}
    await facts.update_many(mentioning, {"$set": {"dream_at": _LONG_AGO}})
    in_rooms = {"space": {"$regex": "^room:"}, "status": "current", "kind": "safety"}
    await facts.update_many(in_rooms, {"$set": {"unjudged": True}})


async def _make_events(store: Store) -> None:
    """Format 2 had no events, only facts with a date. The message behind each gives its zone."""
    facts, log = store.database["facts"], store.database["log"]
    async for row in facts.find({"event_at": {"$ne": None}, "calendar_event": None}):
        fact = Fact.model_validate(row)
        said = {"space": row["space"], "id": {"$in": [source.entry for source in fact.sources]}}
        entry = await log.find_one(said, {"zone": 1}) or {}
        if event := with_dated_event(fact, entry.get("zone")).calendar_event:
            version = {"space": row["space"], "version": row["version"]}
            await facts.update_one(version, {"$set": {"calendar_event": event.model_dump()}})


async def _recover_provenance(store: Store) -> None:
    """Format 1 put a reply's request and all that was recalled for it in `rests_on`, and did not record its window."""
    log, writes = store.database["log"], list[UpdateOne]()
    order = [("space", 1), ("conversation", 1), ("at", 1), ("order", 1)]
    fields = dict.fromkeys(("space", "conversation", "id", "role", "rests_on", "shown", "imported", "details.tools"), 1)
    place, earlier = None, deque[Document](maxlen=_WINDOW)
    async for row in log.find({"erased": None, "role": {"$ne": "model"}}, fields, sort=order, allow_disk_use=True):
        if place != (place := (row["space"], row["conversation"])):
            earlier.clear()
        if row["role"] in ("assistant", "tool") and not row.get("imported") and "shown" not in row:
            writes.append(UpdateOne({"space": row["space"], "id": row["id"]}, {"$set": _provenance(row, earlier)}))
        if row["role"] != "tool":
            earlier.append(row)
        if len(writes) == _BATCH:
            await log.bulk_write(writes)
            writes = []
    if writes:
        await log.bulk_write(writes)


def _provenance(reply: Document, earlier: deque[Document]) -> Document:
    sources = reply.get("rests_on", [])
    requests = sources[:1] if any(row["id"] in sources[:1] and row["role"] != "assistant" for row in earlier) else []
    recalled = [id for id in sources if id not in requests]
    window = [row["id"] for row in earlier if row["role"] != "command" and row["id"] not in sources]
    used_tools = bool(reply.get("details", {}).get("tools"))
    return {"rests_on": requests, "recalled": recalled, "shown": recalled + window, "untrusted": used_tools}


async def _recover_sharing(store: Store) -> None:
    """A room that sees a fact which was never said there was given it by its owner."""
    unsaid = {"$setDifference": ["$rooms", "$sources.room"]}
    await store.database["facts"].update_many({"shared_with": None}, [{"$set": {"shared_with": unsaid}}])
