"""Storing documents and their passages, and finding them again."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import groupby

from pymongo import UpdateOne

from memory.clock import Clock
from memory.documents import splitting
from memory.documents.differences import differences, lacking
from memory.documents.listings import passage_listing
from memory.documents.types import DocumentPassage, Outline, Part, Saved
from memory.documents.versions import DocumentVersions
from memory.errors import NotFound
from memory.messages.log import storable
from memory.scope import Scope, within
from memory.search.store import SearchStore
from memory.storage.schema import DOCUMENTS, DUE, LOG, PASSAGES
from memory.storage.store import Document, Store, distinct
from memory.text.lookup import LookupResult, look_up
from memory.types import Entry, new_id

_BATCH = 400
_NEIGHBOURS = 200
_MOST_DROPPED = 300


def _digest(*texts: str) -> str:
    return hashlib.blake2b("\0".join(texts).encode(errors="replace"), digest_size=12).hexdigest()


def _passages(parts: Sequence[Part]) -> list[DocumentPassage]:
    return splitting.split([Part(place=storable(part.place), text=storable(part.text)) for part in parts])


class Documents:
    def __init__(self, store: Store, search_store: SearchStore, clock: Clock) -> None:
        self._store = store
        self._search_store = search_store
        self._clock = clock
        self._documents = store[DOCUMENTS]
        self._passages = store[PASSAGES]
        self._versions = DocumentVersions(store, search_store)

    async def save(
        self, scope: Scope, title: str, parts: Sequence[Part], *, origin: str = "", source: Entry | None = None
    ) -> Saved:
        """Index a document, or bring the one from this `origin` up to date. It is erased with `source`.

        Slow: never run it in a transaction. It goes in batches, and after a crash is simply run again.
        """
        passages = await asyncio.to_thread(_passages, parts)
        if not passages and not origin:  # a feed may have nothing in it yet
            raise ValueError("The document has no text.")
        digest, now = _digest(*(f"{passage.place}{passage.text}" for passage in passages)), self._clock.now()
        title = " ".join(storable(title).split())[:120]
        this = {"space": scope.space, "id": _digest(scope.space, origin or f"{title}{digest}")}
        if known := origin and await self._documents.find_one({**within(scope.space), "origin": origin}):
            this["id"] = known["id"]
        new = Saved(id=this["id"], person=scope.person, title=title, origin=origin, saved_at=now, changed_at=now)
        if source:
            new = new.model_copy(update={"derived_from": (source.id,), "sources": (source.message_id,)})

        async def begin() -> Document | None:
            if source and await self._store[LOG].find_one({"space": scope.space, "id": source.id, "erased": True}):
                return None
            await self._documents.update_one(this, {"$setOnInsert": new.model_dump()}, upsert=True)
            return await self._documents.find_one(this)

        if (row := await self._store.transaction(begin)) is None:
            raise NotFound("The message that brought this document has been erased.")
        return await self._store_passages(scope.space, Saved.model_validate(row), passages, digest)

    async def revise(self, scope: Scope, document: str, parts: Sequence[Part]) -> Saved:
        """Give a document new text. Passages that are the same keep their vectors. Slow, like `save`."""
        saved, passages = await self.get(scope, document), await asyncio.to_thread(_passages, parts)
        saved = saved.model_copy(update={"revised_by": None if scope.person == saved.person else scope.person})
        return await self._store_passages(
            scope.space, saved, passages, _digest(*(f"{p.place}{p.text}" for p in passages))
        )

    async def supersede(self, scope: Scope, old: str, new: str) -> Saved:
        """Make one document of this place the next version of another. Slow, like `save`. Raises `NotFound`."""
        before, after = await self.parts(scope, old), await self.parts(scope, new)
        changes = await asyncio.to_thread(differences, before, after)
        dropped = {old: [change.old for change in changes if not change.new][:_MOST_DROPPED]}
        dropped |= {
            version.id: list(version.dropped)
            for version in await self.versions(scope, old)
            if version.id != old and version.dropped
        }
        still_missing = set(
            await asyncio.to_thread(lacking, [text for sentences in dropped.values() for text in sentences], after)
        )

        async def work() -> Saved:
            earlier, latest = await self.versions(scope, old), await self.get(scope, new)
            if earlier[-1].id == new:
                return latest
            series = earlier[-1].series or new_id()
            for saved in earlier:
                if saved.id != new:
                    still = tuple(text for text in dropped.get(saved.id, ()) if text in still_missing)
                    at = saved.replaced_at or self._clock.now()
                    await self._versions.update(scope.space, saved, series=series, replaced_at=at, dropped=still)
            fields = {"version": earlier[-1].version + 1, "changed_at": self._clock.now(), "dropped": ()}
            return await self._versions.update(scope.space, latest, series=series, replaced_at=None, **fields)

        return await self._store.transaction(work)

    async def separate(self, scope: Scope, document: str) -> None:
        """Take a document out of a series that it turns out not to belong to. Raises `NotFound`."""

        async def work() -> None:
            saved = await self.get(scope, document)
            await self._versions.update(scope.space, saved, series="", version=1, replaced_at=None, dropped=())
            if saved.series:
                await self._versions.reinstate(scope.space, saved.series)

        await self._store.transaction(work)

    async def keep_previous(self, scope: Scope, document: str, dropped: Sequence[str]) -> None:
        """Before `revise`: keep the present text as the version before, in place of any such copy. Slow."""
        saved, parts, now = await self.get(scope, document), await self.parts(scope, document), self._clock.now()
        series, this = saved.series or saved.id, {"space": scope.space, "id": _digest(saved.id, "previous")}
        fields = {"id": this["id"], "origin": "", "series": series, "replaced_at": now, "digest": "", "dropped": ()}
        copy = saved.model_copy(update={**fields, "derived_from": (saved.id, *saved.derived_from)})

        async def begin() -> None:
            await self._versions.update(scope.space, saved, series=series, version=saved.version + 1)
            await self._documents.update_one(this, {"$set": copy.model_dump()}, upsert=True)

        await self._store.transaction(begin)
        kept = await self.revise(scope, copy.id, parts)
        unlisted = kept.model_copy(update={"replaced_at": None})  # so that what the last copy had listed goes too
        listed = partial(self._versions.update, scope.space, unlisted, replaced_at=now)
        await self._store.transaction(partial(listed, dropped=tuple(dropped[:_MOST_DROPPED])))

    async def versions(self, scope: Scope, document: str) -> Sequence[Saved]:
        """Returns every version in the document's series, oldest first."""
        saved = await self.get(scope, document)
        return await self._versions.of(scope.visible(), saved.series) if saved.series else [saved]

    async def file_under(self, scope: Scope, document: str, outline: Outline) -> None:
        changes = {"outline": outline.model_dump(), "dream_at": DUE}
        await self._documents.update_one({"space": scope.space, "id": document}, {"$set": changes})

    async def give(self, scope: Scope, document: str, person: str) -> None:
        """Make someone else the saver of the versions that the present one sent. They no longer rest on any message."""
        versions = await self.versions(scope, document)
        ids = {saved.id for saved in versions}
        for saved in versions:
            if saved.person == versions[-1].person:
                sources = tuple(id for id in saved.derived_from if id in ids)
                given = saved.model_copy(update={"person": person, "derived_from": sources})
                fields = given.model_dump(include={"person", "derived_from"})
                await self._documents.update_one({"space": scope.space, "id": saved.id}, {"$set": fields})

    async def get(self, scope: Scope, document: str) -> Saved:
        if row := await self._documents.find_one({**scope.visible(), "id": document}):
            return Saved.model_validate(row)
        raise NotFound("There is no such document here.")

    async def look_up(self, scope: Scope, words: str) -> LookupResult[Saved]:
        """Returns the current versions of the documents with this id or address, or that have or had this title."""
        documents = (await self.list(scope, with_old_versions=True))[::-1]
        names: dict[str, set[str]] = {}
        for saved in documents:
            names.setdefault(saved.series or saved.id, set()).update(
                [saved.title, splitting.bare_title(saved.title), saved.origin]
            )
        current = [saved for saved in documents if not saved.replaced_at]
        if by_id := [saved for saved in current if saved.id == words]:
            return LookupResult(by_id)
        return await asyncio.to_thread(look_up, words, current, lambda saved: names[saved.series or saved.id])

    async def passages(self, scope: Scope, document: str) -> Sequence[Part]:
        where = {**scope.visible(), "rests_on": document, "text": {"$exists": True}}
        rows = await self._passages.find(where, {"place": 1, "text": 1, "order": 1}).to_list()
        return [Part.model_validate(row) for row in sorted(rows, key=lambda row: row["order"])]

    async def parts(self, scope: Scope, document: str) -> Sequence[Part]:
        """Returns the document's whole text, with one part for each place, such as a page."""
        by_place = groupby(await self.passages(scope, document), lambda passage: passage.place)
        return [Part(place=place, text="".join(passage.text for passage in same)) for place, same in by_place]

    async def around(self, scope: Scope, passage: str, reach: int) -> Part | None:
        """Returns a passage with up to `reach` others on each side that have its place, or None if it has gone."""
        if not (row := await self._passages.find_one({**scope.visible(), "id": passage, "text": {"$exists": True}})):
            return None
        where = {"space": row["space"], "rests_on": row["rests_on"][0], "place": row["place"]}
        near = self._passages.find(where | {"order": {"$gte": row["order"] - reach, "$lte": row["order"] + reach}})
        rows = sorted(await near.to_list(), key=lambda each: each["order"])
        return Part(place=row["place"], text=rows[0].get("table_context", "") + "".join(each["text"] for each in rows))

    async def of_passage(self, scope: Scope, passage: str) -> Saved:
        row = await self._passages.find_one({**scope.visible(), "id": passage}, {"rests_on": 1})
        return await self.get(scope, row["rests_on"][0] if row else "")

    async def senders(self, scope: Scope, passages: Sequence[str]) -> dict[str, str]:
        """Returns, by the id of each of these passages, the person who saved its document."""
        if not passages:
            return {}
        rows = self._passages.find({**scope.visible(), "id": {"$in": list(passages)}}, {"id": 1, "rests_on": 1})
        document_of = {row["id"]: row["rests_on"][0] async for row in rows}
        saved = self._documents.find(
            {**scope.visible(), "id": {"$in": [*document_of.values()]}}, {"id": 1, "person": 1}
        )
        sender_of = {row["id"]: row["person"] async for row in saved}
        return {id: sender_of[document] for id, document in document_of.items() if document in sender_of}

    async def passage_ids(self, scope: Scope, document: str) -> Sequence[str]:
        """Returns the ids of the document's passages, old ones too. Replies that drew on it name these as sources."""
        return await distinct(self._passages, "id", {**scope.visible(), "rests_on": document})

    async def list(self, scope: Scope, limit: int = 0, *, with_old_versions: bool = False) -> Sequence[Saved]:
        """Returns the documents that can be seen here, oldest first: all of them, or the latest `limit`."""
        where = scope.visible() | ({} if with_old_versions else {"replaced_at": None})
        rows = await self._documents.find(where, sort=[("saved_at", -1)], limit=limit).to_list()
        return [Saved.model_validate(row) for row in reversed(rows)]

    async def _store_passages(
        self, space: str, saved: Saved, passages: Sequence[DocumentPassage], digest: str
    ) -> Saved:
        """Write the changed passages in batches. The digest is set last, so an interrupted run is repeated."""
        if saved.digest == digest:
            return saved
        this, own = {"space": space, "id": saved.id}, {"space": space, "rests_on": saved.id}
        stored_order = {
            row["id"]: row["order"]
            async for row in self._passages.find({**own, "text": {"$exists": True}}, {"id": 1, "order": 1})
        }
        wanted, repeats = dict[str, tuple[int, DocumentPassage]](), Counter[Part]()
        for order, passage in enumerate(passages):  # a passage that occurs again is stored again, under another id
            text, repeat = passage.table_context + passage.text, [str(repeats[passage])] if repeats[passage] else []
            wanted[_digest(saved.id, passage.place, text, *repeat)] = order, passage
            repeats[passage] += 1
        changed = [(id, order, passage) for id, (order, passage) in wanted.items() if stored_order.get(id) != order]
        gone = [id for id in stored_order if id not in wanted]
        others = self._documents.find(
            {"space": space, "id": {"$ne": saved.id}}, sort=[("saved_at", -1)], limit=_NEIGHBOURS
        )
        neighbours = [Saved.model_validate(row) async for row in others]
        outline = await asyncio.to_thread(splitting.outline, saved.title, passages, neighbours)
        filed = {"topic": saved.outline.topic or outline.topic, "has_chosen_topic": saved.outline.has_chosen_topic}
        outline = outline.model_copy(update=filed)
        fields = {"digest": digest, "passages": len(passages), "changed_at": self._clock.now(), "outline": outline}
        saved = saved.model_copy(update=fields)

        async def touch(changes: Document) -> None:
            # The counter makes this a real write, so that it and an erasure cannot both commit.
            if not (await self._documents.update_one(this, {"$set": changes, "$inc": {"writes": 1}})).matched_count:
                raise NotFound("The document was erased while it was being indexed.")

        async def write(batch: Sequence[tuple[str, int, DocumentPassage]]) -> None:
            await touch({"digest": ""})
            await self._passages.bulk_write(
                [
                    UpdateOne(
                        {"space": space, "id": id},
                        {"$set": {**passage.model_dump(), "order": order, "rests_on": [saved.id]}},
                        upsert=True,
                        hint=[("space", 1), ("id", 1)],
                    )
                    for id, order, passage in batch
                ]
            )
            listings = (passage_listing(space, saved, *row) for row in batch if row[0] not in stored_order)
            await self._search_store.put([(space, listing) for listing in listings if listing])

        async def finish() -> None:
            await touch({**saved.model_dump(), "dream_at": DUE})
            # The id stays, since replies name it as a source and must still be erased with the document.
            blank = {"$unset": {"text": "", "place": "", "order": "", "table_context": ""}}
            await self._passages.update_many({"space": space, "id": {"$in": gone}}, blank)
            await self._search_store.remove(space, gone)

        for start in range(0, len(changed), _BATCH):
            await self._store.transaction(partial(write, changed[start : start + _BATCH]))
        await self._store.transaction(finish)
        return saved
