"""The talk that no model has read yet, which an application needs to know to decide when to have it read."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from memory.messages.retries import RETRY
from memory.scope import Scope, within
from memory.storage.schema import LOG
from memory.storage.store import Document, Store
from memory.types import Entry

UNREAD_MARKS = {"unread": "", "statements": "", RETRY: ""}
# An entry is `unread` until its facts are stored, and in a room `untracked` until a `TalkReader` has read it.
_UNREAD_TALK = {"$or": [{"unread": True}, {"untracked": True}], "role": "person", "imported": None, "erased": None}
_COUNTED = 1000


class WaitingTalk(NamedTuple):
    messages: int
    since: datetime
    traffic: int
    """The place had this many messages in the period before the first unread one."""


def unread_talk(scope: Scope) -> Document:
    return scope.here() | _UNREAD_TALK


def awaits_reading(row: Document) -> bool:
    """Whether an entry is still to be read, leaving aside one that a model has failed to read."""
    return bool(row.get("unread") or row.get("untracked")) and "statements" not in row and RETRY not in row


class UnreadTalk:
    def __init__(self, store: Store) -> None:
        self._entries = store[LOG]

    async def waiting(self, scope: Scope, period: timedelta) -> WaitingTalk | None:
        """Describes this place's unread talk, without the messages that are set aside. Both counts stop at 1,000."""
        unread, fields = unread_talk(scope) | {f"{RETRY}.at": None}, {"at": 1, "conversation": 1}
        rows = await self._entries.find(unread, fields, sort=[("at", 1)], limit=_COUNTED).to_list()
        if not rows:
            return None
        since = rows[0]["at"]
        before = {**scope.here(), "role": "person", "at": {"$gte": since - period, "$lt": since}}
        # These two are indexed by time, and together they leave out only what was addressed in other threads.
        indexed = [before | {"conversation": rows[0]["conversation"]}, before | {"addressed": False}]
        return WaitingTalk(len(rows), since, await self._entries.count_documents({"$or": indexed}, limit=_COUNTED))

    async def lines(self, scope: Scope, since: datetime) -> list[Entry]:
        """Returns the latest 1,000 unread messages that can be seen from this place, the newest first."""
        unread = {**scope.visible(), **_UNREAD_TALK, "at": {"$gte": since}, "superseded": {"$ne": True}}
        return [
            Entry.model_validate(row) async for row in self._entries.find(unread, sort=[("at", -1)], limit=_COUNTED)
        ]

    async def places(self, scope: Scope, until: datetime, but: Collection[str] = ()) -> list[str | None]:
        """Returns the scope's rooms that have unread talk, the latest to speak first. None is its private chat.

        What was said after `until` does not count, and nor do the entries in `but`, or those set aside over a day ago.
        """
        unread = {**within(*scope.spaces), **_UNREAD_TALK, "at": {"$lte": until}, "id": {"$nin": list(but)}}
        unread["$nor"] = [{f"{RETRY}.at": {"$ne": None}, f"{RETRY}.since": {"$lt": until - timedelta(days=1)}}]
        latest = {"$group": {"_id": "$room", "at": {"$max": "$at"}}}
        rows = await self._entries.aggregate([{"$match": unread}, latest, {"$sort": {"at": -1}}])
        return [row["_id"] async for row in rows]
