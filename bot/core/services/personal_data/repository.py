"""The queries that work on any collection of owned records."""

import re
from collections.abc import AsyncIterator, Callable, Sequence

from bot.core.personal_data import PersonalData
from memory import Dependent, Scope
from memory.erasure.kinds import with_any_source
from memory.storage.store import Collection, Document, Store, distinct

_BATCH = 2000

# A field that is not named here counts as words, so that erasure never overlooks a new one.
_WITHOUT_WORDS = {"id", "person", "room", "via", "to", "kind", "status", "zone", "rests_on", "shown"}
_ID_OR_TIME = re.compile(r"[0-9a-f]{16,64}|\d{4}-\d\d-\d\dT[\d:.+Z-]+")


class PersonalDataRepository:
    def __init__(self, store: Store) -> None:
        self._store = store

    def as_kind(self, data: PersonalData) -> "OwnedRecords":
        return OwnedRecords(self._store, data)

    async def owners_in(self, collection: Collection, room: str) -> list[str]:
        return await distinct(self._store[collection], "person", {"room": room})

    async def delete_all(self, collection: Collection, person: str) -> None:
        await self._store[collection].delete_many({"person": person})

    async def erase_contributions(self, data: PersonalData, person: str) -> bool:
        """Erases some of other people's records that the person contributed to. Returns False once none is left."""
        field, documents, records = data.contributors_field, self._store[data.collection], self.as_kind(data)
        assert field
        found = [records.read(row) async for row in documents.find({field: person}, limit=_BATCH)]
        await records.remove(found)
        await documents.update_many(
            {field: person, "id": {"$in": [one.id for one in found]}}, {"$pull": {field: person}}
        )
        return bool(found)

    async def reassign_contributions(self, data: PersonalData, old_person: str, new_person: str) -> None:
        if field := data.contributors_field:
            await self._store[data.collection].update_many({field: old_person}, {"$set": {f"{field}.$": new_person}})

    async def reassign_some(self, collection: Collection, old_person: str, new_person: str) -> bool:
        """Returns False once none is left. A shard key cannot be changed in bulk, so records are written anew."""
        documents = self._store[collection]
        if records := await documents.find({"person": old_person}, {"_id": 0}, limit=_BATCH).to_list():
            await documents.delete_many({"person": old_person, "id": {"$in": [record["id"] for record in records]}})
            await documents.insert_many([record | {"person": new_person} for record in records])
        return bool(records)

    def records(self, data: PersonalData, person: str) -> AsyncIterator[Document]:
        left_out = dict.fromkeys(["_id", "purge_at", *data.withheld], 0)
        return self._store[data.collection].find({"person": person}, left_out)


class OwnedRecords:
    """One feature's collection, as one of `Eraser.kinds`."""

    def __init__(self, store: Store, data: PersonalData) -> None:
        self.name = data.collection.name
        self._documents = store[data.collection]
        self._data = data

    async def with_sources(self, ids: Sequence[str]) -> list[Dependent]:
        return [self.read(row) async for row in self._documents.find(with_any_source(ids))]

    async def owned_by(self, person: str) -> list[Dependent]:
        if not self._data.text_fields:
            return []
        fields = filter(None, ["person", self._data.contributors_field])
        return [self.read(row) async for row in self._documents.find({"$or": [{field: person} for field in fields]})]

    async def remove(self, records: Sequence[Dependent]) -> None:
        for person in {record.person for record in records}:
            these = {"person": person, "id": {"$in": [record.id for record in records if record.person == person]}}
            leaves = self._data.leaves
            left = [kept async for row in self._documents.find(these) if (kept := leaves(row))] if leaves else []
            await self._documents.delete_many(these)
            if left:
                await self._documents.insert_many([record.model_dump() for record in left])

    async def reword(self, record: Dependent, change: Callable[[str], str]) -> None:
        """A requested record keeps its words at its top level, as texts or lists of texts."""

        def changed(value: str | list[str]) -> str | list[str]:
            return change(value) if isinstance(value, str) else list(map(change, value))

        this = {"person": record.person, "id": record.id}
        if row := await self._documents.find_one(this):
            await self._documents.update_one(
                this, {"$set": {name: changed(row[name]) for name in self._data.text_fields}}
            )

    def read(self, row: Document) -> Dependent:
        text = "\n".join(each for path in self._data.text_fields for each in _strings(row, path.split(".")))
        title = row[self._data.title_field] if self._data.title_field else ""
        space = Scope(row["person"], row.get("room")).space
        return Dependent.model_validate(
            row | {"kind": self.name, "space": space, "text": text, "title": title, "requested": self._data.requested}
        )


def _strings(value: object, path: Sequence[str]) -> list[str]:
    """Returns all the text at a path, through any lists on the way. Of a whole record, it returns only the words."""
    if isinstance(value, list):
        return [text for each in value for text in _strings(each, path)]
    if isinstance(value, dict):
        if path:
            return _strings(value.get(path[0]), path[1:])
        texts = _strings([each for name, each in value.items() if name not in _WITHOUT_WORDS], ())
        return [text for text in dict.fromkeys(texts) if not _ID_OR_TIME.fullmatch(text)]
    return [value] if isinstance(value, str) and value else []
