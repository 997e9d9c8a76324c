"""Lines of a room's imported history. They are filed under whoever imported them until their speaker is known."""

from collections.abc import Sequence
from dataclasses import dataclass

from pymongo import ReplaceOne

from memory.messages.log import BY_A_PERSON
from memory.scope import person_space, room_space
from memory.storage.schema import LOG
from memory.storage.store import Document, Store

ACCOUNT = "account"
"""This key in an imported line's `details` holds its speaker's account, if the export gives one."""
_BATCH = 1000


@dataclass(frozen=True)
class ImportedSpeaker:
    room: str
    name: str
    account: str | None
    filed_under: str


class ImportedLines:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._entries = store[LOG]

    async def speakers(self, rooms: Sequence[str], accounts: Sequence[str]) -> list[ImportedSpeaker]:
        """Returns the speakers in the history of these rooms, and those with these accounts in any room."""
        in_rooms = {"space": {"$in": list(map(room_space, rooms))}, "conversation": {"$regex": "^import:"}}
        where = {"$or": [in_rooms, {f"details.{ACCOUNT}": {"$in": list(accounts)}}], **_by_others()}
        fields = {"room": "$room", "name": "$speaker", "account": f"$details.{ACCOUNT}", "filed_under": "$person"}
        groups = await self._entries.aggregate([{"$match": where}, {"$group": {"_id": fields}}])
        return [ImportedSpeaker(**{"account": None} | group["_id"]) async for group in groups]

    async def assign(self, speaker: ImportedSpeaker, person: str) -> None:
        """File a speaker's lines under a person. They are still never learned from."""
        home = room_space(speaker.room)
        by_speaker = {"speaker": speaker.name, f"details.{ACCOUNT}": speaker.account, "person": speaker.filed_under}

        async def move_some() -> bool:
            rows = await self._entries.find(
                {"space": home, **by_speaker, **_by_others()}, {"_id": 0}, limit=_BATCH
            ).to_list()
            if rows:
                ids, filed = {"$in": [row["id"] for row in rows]}, {"space": person_space(person), "person": person}
                await self._entries.delete_many({"space": person_space(speaker.filed_under), "id": ids})
                await self._entries.update_many({"space": home, "id": ids}, {"$set": {"person": person}})
                await self._entries.bulk_write(
                    [ReplaceOne({"space": filed["space"], "id": row["id"]}, row | filed, upsert=True) for row in rows]
                )
            return bool(rows)

        while person != speaker.filed_under and await self._store.transaction(move_some):
            pass


def _by_others() -> Document:
    return {f"details.{BY_A_PERSON}": 1, "room": {"$ne": None}}
