"""Emoji that people put on messages. Each is a log entry that rests on its message, and so is erased with it."""

from collections.abc import Collection, Sequence
from datetime import datetime

from memory.messages.log import Log, read_entry
from memory.scope import Scope, person_space, within
from memory.storage.schema import LOG
from memory.storage.store import Document, Store
from memory.types import Entry, LogMessage

HAS_REACTIONS = "has_reactions"
"""This key in `details` marks a message that has had a reaction, so that a turn need not look for any otherwise."""


class Reactions:
    def __init__(self, store: Store, log: Log) -> None:
        self._store, self._entries, self._log = store, store[LOG], log

    async def add(
        self, scope: Scope, message: Entry, emoji: str, *, speaker: str, at: datetime, message_id: str | None = None
    ) -> None:
        """Logs the reaction of the scope's person. `message_id` is for a platform that gives a reaction its own id."""
        reaction = LogMessage(
            conversation=message.conversation,
            message_id=message_id or f"{message.id}:{scope.person}:{emoji}",
            text=emoji,
            speaker=speaker,
            role="reaction",
            at=at,
            addressed=False,
            derived_from=(message.id,),
        )

        async def work() -> None:
            await self._log.observe(scope, reaction)
            marked = {"space": scope.space, "id": message.id, "erased": None}
            await self._entries.update_one(marked, {"$set": {f"details.{HAS_REACTIONS}": 1}})

        await self._store.transaction(work)

    async def remove(self, scope: Scope, messages: Sequence[Entry], emoji: str | None, *, of_anyone: bool) -> None:
        """Deletes reactions to messages in this place. None stands for every emoji. They can be added again later."""
        where = _to([message.id for message in messages]) | ({"text": emoji} if emoji else {})
        where |= scope.here() | ({} if of_anyone else {"person": scope.person})

        async def work() -> None:
            for row in await self._entries.find(where, {"id": 1, "person": 1}).to_list():
                await self._entries.delete_many({**within(scope.space, person_space(row["person"])), "id": row["id"]})

        await self._store.transaction(work)

    async def to(self, scope: Scope, messages: Collection[str]) -> list[Entry]:
        """Returns the visible reactions to these entries, oldest first."""
        rows = self._entries.find(scope.visible() | _to(messages), sort=[("at", 1), ("order", 1)])
        return list({row["id"]: read_entry(row) async for row in rows}.values()) if messages else []


def _to(messages: Collection[str]) -> Document:
    return {"rests_on": {"$in": list(messages)}, "role": "reaction"}
