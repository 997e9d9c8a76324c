"""Stores from when each member can read a room, and whether they have been told that Kith listens there.

An account is stored as a hash. The row outlives a person's erasure, which must not open earlier talk to them.
"""

from collections.abc import Sequence
from datetime import datetime

from pymongo import IndexModel, UpdateOne

from adapters.events import Account
from bot.infra.jobs.job import opaque
from memory.storage.store import Collection, Document, Store

MEMBERS = Collection("members", "room", [IndexModel([("room", 1), ("account", 1)], unique=True)])


class MemberRepository:
    def __init__(self, store: Store) -> None:
        self._members = store[MEMBERS]

    async def add(
        self, room: str, accounts: Sequence[Account], reads_from: datetime | None, *, told: bool = False
    ) -> None:
        """Notes members. `reads_from` is None if they can read all history. One who is already noted keeps theirs."""
        writes = []
        for account in accounts:
            row = {"room": room, "account": opaque(account.key)}
            present = {"present": True, "reads_from": reads_from}
            writes.append(UpdateOne(row | {"present": False}, {"$set": present}))
            writes.append(UpdateOne(row, {"$setOnInsert": present | {"told": told}}, upsert=True))
            if reads_from:  # A list of members may have shown them before the event that says when they came.
                writes.append(UpdateOne(row | {"reads_from": {"$gt": reads_from}}, {"$set": present}))
        if writes:
            await self._members.bulk_write(writes)

    async def show_history(self, room: str, accounts: Sequence[Account]) -> None:
        await self._members.update_many(_rows(room, accounts), {"$set": {"reads_from": None}})

    async def remove(self, room: str, accounts: Sequence[Account]) -> None:
        """A leave is noted even of someone whose join Kith did not see."""
        change = {"$set": {"present": False}, "$setOnInsert": {"reads_from": None, "told": False}}
        if writes := [UpdateOne({"room": room, "account": each}, change, upsert=True) for each in _hashes(accounts)]:
            await self._members.bulk_write(writes)

    async def has_left(self, room: str, account: Account) -> bool:
        return await self._members.find_one(_rows(room, [account]) | {"present": False}) is not None

    async def keep_only(self, room: str, accounts: Sequence[Account]) -> list[Account]:
        """Notes that nobody else is a member, and returns those of the accounts that are not noted as members yet."""
        others = {"room": room, "present": True, "account": {"$nin": _hashes(accounts)}}
        await self._members.update_many(others, {"$set": {"present": False}})
        noted = {row["account"] async for row in self._members.find({"room": room, "present": True}, {"account": 1})}
        return [account for account in accounts if opaque(account.key) not in noted]

    async def was_told(self, rooms: Sequence[str], account: Account) -> bool:
        where = {"room": {"$in": list(rooms)}, "account": opaque(account.key), "told": True}
        return await self._members.find_one(where) is not None

    async def mark_told(self, room: str, account: Account) -> None:
        await self._members.update_one({"room": room, "account": opaque(account.key)}, {"$set": {"told": True}})

    async def latest_joins(
        self, rooms: Sequence[str], accounts: Sequence[Account] | None = None
    ) -> dict[str, datetime]:
        """Returns, for each room, from when all these accounts can read it. None stands for all its members."""
        where: Document = {"room": {"$in": list(rooms)}, "present": True, "reads_from": {"$ne": None}}
        where |= {} if accounts is None else {"account": {"$in": _hashes(accounts)}}
        stages: list[Document] = [{"$match": where}, {"$group": {"_id": "$room", "latest": {"$max": "$reads_from"}}}]
        return {row["_id"]: row["latest"] async for row in await self._members.aggregate(stages)} if rooms else {}


def _hashes(accounts: Sequence[Account]) -> list[str]:
    return [opaque(account.key) for account in accounts]


def _rows(room: str, accounts: Sequence[Account]) -> Document:
    return {"room": room, "account": {"$in": _hashes(accounts)}}
