"""The log: all that was said and done, in order. An edit is a new entry, and only erasure removes."""

import hashlib
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from datetime import datetime

from pymongo import UpdateOne

from memory.clock import Clock, as_stored
from memory.messages.cleared import cleared_among
from memory.messages.retries import RETRY, Retries
from memory.scope import Scope, person_space, room_space, within
from memory.search.store import SearchDocument, SearchStore
from memory.storage.schema import EPISODES, LOG
from memory.storage.store import Document, Store, distinct
from memory.text.secrets import certain_secrets, redact
from memory.text.speech import FORWARDED
from memory.text.terms import RUN
from memory.text.wishes import is_only_wish
from memory.types import Backlog, Entry, LogMessage, Role

WINDOW = 24  # the most messages that a prompt holds
BY_A_PERSON = "by_a_person"
"""This key in `details` marks an imported line that someone else wrote. It is searched, but never learned from."""
BOTS = "bots"
"""Other bots' messages are filed under this in place of a person, so that they are erased as a person's are."""
TALK = {"role": {"$in": ["person", "assistant"]}, "superseded": {"$ne": True}}
# A command with no speaker is Kith's own note of where a document came from.
_SEEN = {
    "$or": [
        {"role": {"$in": ["person", "assistant", "notice", "bot"]}},
        {"role": "command", "speaker": {"$exists": True}},
    ],
    "superseded": {"$ne": True},
}
_BY_ID = [("space", 1), ("id", 1)]  # spares MongoDB a trial of each index for each write
_WORK_TO_DO = ("unread", "statements", "unsummarised", "untracked", RETRY)
NEWEST_FIRST = [("at", -1), ("order", -1)]


def storable(text: str, cleared: Collection[str] = ()) -> str:
    """Returns the text without secrets, and without the unpaired surrogates that MongoDB refuses."""
    return redact(text.encode(errors="replace").decode(), cleared)


def read_entry(document: Document) -> Entry:
    return Entry.model_validate(document)


def entry_listing(entry: Entry, order: int) -> SearchDocument:
    reply = entry.role == "assistant"
    return SearchDocument(
        key=entry.id,
        id=entry.id,
        kind="reply" if reply and BY_A_PERSON not in entry.details else "message",
        text=entry.text,
        at=entry.at,
        person=None if reply or entry.role == "bot" else entry.person,
        speaker=entry.speaker,
        room=entry.room,
        sources=[entry.message_id],
        status="replaced" if entry.superseded else "current",
        thread=entry.conversation,
        order=order,
        untrusted=entry.untrusted,
        drawn_from=entry.drawn_from,
    )


class Log:
    def __init__(
        self, store: Store, search_store: SearchStore, clock: Clock, on_said: Callable[[Entry], Awaitable[None]]
    ) -> None:
        self._store = store
        self._entries = store[LOG]
        self._search_store = search_store
        self._clock = clock
        self._on_said = on_said

    async def observe(self, scope: Scope, *messages: LogMessage) -> list[Entry]:
        """Append messages; one already logged comes back as it was. A wish such as "shorter, please" holds at once."""
        entries = [await self._entry(scope, await self._with_window(scope, message)) for message in messages]
        return await self._store.transaction(lambda: self._append(scope, entries)) if entries else []

    async def edit(
        self,
        scope: Scope,
        conversation: str,
        message_id: str,
        text: str,
        cleared: Collection[str] = (),
        role: Role = "person",
    ) -> Entry | None:
        """Log a new wording, which the next `learn` reads. Returns None if the message is unknown or unchanged."""

        async def work() -> Entry | None:
            where = {**scope.here(), "person": scope.person, "conversation": conversation, "message_id": message_id}
            document = await self._entries.find_one({**where, **TALK, "role": role})
            if document is None:
                return None
            old = read_entry(document).model_copy(update={"superseded": True})
            new = await self._entry(scope, old.model_copy(update={"text": text, "cleared": cleared}), old.edit + 1)
            if new.text == old.text:
                return None
            await self._entries.update_many(
                {**within(*scope.filed_in), "id": old.id},
                {"$set": {"superseded": True}, "$unset": dict.fromkeys(_WORK_TO_DO, "")},
            )
            listed_in = scope.filed_in if role == "person" else [scope.space]
            await self._search_store.put([(space, entry_listing(old, document["order"])) for space in listed_in])
            return (await self._append(scope, [new]))[0]

        return await self._store.transaction(work)

    async def set_unread(self, scope: Scope, ids: Collection[str], *, unread: bool) -> None:
        """Have the next `learn` read these entries, whatever their role, or have it pass them over."""
        update = {"$set": {"unread": True}} if unread else {"$unset": {"unread": "", "statements": ""}}
        if ids:
            await self._entries.update_many({"space": scope.space, "id": {"$in": list(ids)}}, update)

    async def cleared(self, scope: Scope, values: Collection[str]) -> tuple[str, ...]:
        """Returns those of the values that are known here to be no secret. See `LogMessage.cleared`."""
        return await cleared_among(self._store, scope, values)

    async def move_conversation(self, scope: Scope, old: str, new: str) -> None:
        """Move messages and episodes to another conversation id, when two ids turn out to name one conversation."""
        for collection in (LOG, EPISODES):
            await self._store[collection].update_many(
                {"space": scope.space, "conversation": old}, {"$set": {"conversation": new}}
            )

    def id_of(self, scope: Scope, message: LogMessage) -> str:
        """Returns the id that `observe` gives this message."""
        return _entry_id(scope, message, 0)

    async def of_message(self, scope: Scope, conversation: str | None, message_id: str) -> list[Entry]:
        """Returns every wording of a platform's message in this place, whoever sent it. None means any conversation."""
        where = {**scope.here(), "message_id": message_id} | ({"conversation": conversation} if conversation else {})
        return [read_entry(document) async for document in self._entries.find(where)]

    async def of_ids(self, scope: Scope, ids: Collection[str]) -> list[Entry]:
        """Returns entries of this place, also those that the scope hides, for a caller that shows none of them."""
        return [read_entry(row) async for row in self._entries.find({**scope.here(), "id": {"$in": list(ids)}})]

    async def in_rooms(self, messages: Sequence[tuple[str, str]]) -> list[Entry]:
        """Returns the entries for pairs of a room and a message id. The caller has settled who may see them."""
        where = {"$or": [{"space": room_space(room), "message_id": id} for room, id in set(messages)], "erased": None}
        return [read_entry(document) async for document in self._entries.find(where)] if messages else []

    async def overheard(
        self,
        room: str,
        *,
        before: datetime | None = None,
        person: str | None = None,
        limit: int = 0,
        with_bots: bool = True,
    ) -> list[str]:
        """Returns the ids of a room's messages that were not addressed to Kith, oldest first."""
        where: Document = {"space": room_space(room), "addressed": False}
        where |= {} if with_bots else {"role": {"$ne": "bot"}}
        where |= ({"at": {"$lt": before}} if before else {}) | ({"person": person} if person else {})
        return [row["id"] async for row in self._entries.find(where, {"id": 1}, sort=[("at", 1)], limit=limit)]

    async def overheard_since(self, scope: Scope, moment: datetime, limit: int) -> list[Entry]:
        """Returns the first messages from a moment on that people in this room did not address to Kith."""
        where = {**scope.here(), **scope.not_hidden(), **TALK, "addressed": False, "at": {"$gte": moment}}
        rows = self._entries.find(where | {"imported": None}, sort=[("at", 1), ("order", 1)], limit=limit)
        return [read_entry(row) async for row in rows]

    async def recent(self, scope: Scope, conversation: str, limit: int = 20) -> list[Entry]:
        """Returns the latest messages and replies, oldest first."""
        return await self.before(scope, conversation, None, limit)

    async def before(self, scope: Scope, conversation: str, moment: datetime | None, limit: int) -> list[Entry]:
        earlier = {"at": {"$lt": moment}} if moment else {}
        return await self._latest(scope, conversation, {**TALK, **scope.not_hidden(), **earlier}, limit)

    async def window(
        self, scope: Scope, conversation: str, limit: int = WINDOW, *, with_hidden: bool = False
    ) -> list[Entry]:
        """Returns the end of the conversation as people saw it, with commands and notices, oldest first.

        `with_hidden` adds the entries that the scope hides, for a caller that shows none of their words.
        """
        return await self._latest(scope, conversation, _SEEN | ({} if with_hidden else scope.not_hidden()), limit)

    async def get(self, scope: Scope, ids: Collection[str]) -> list[Entry]:
        """Returns those of these entries that are visible here, oldest first."""
        where = {**scope.visible(), "id": {"$in": list(ids)}, "erased": None}
        documents = await self._entries.find(where, sort=[("at", 1), ("order", 1)]).to_list()
        return list({document["id"]: read_entry(document) for document in documents}.values())

    async def unread_among(self, scope: Scope, ids: Collection[str]) -> set[str]:
        """Returns those of the ids whose messages wait to be learned from. Imported ones are old, and are left out."""
        where = {**within(*scope.spaces), "unread": True, "id": {"$in": list(ids)}, "imported": None}
        return {row["id"] async for row in self._entries.find(where, {"id": 1})} if ids else set()

    async def latest_unread(self, scope: Scope, limit: int) -> list[str]:
        """Returns the ids of this room's unread messages, and of the person's own in other rooms, newest first."""
        if scope.private and not scope.other_rooms:
            return []
        wanted = [{"space": scope.space, "room": {"$ne": None}}, {"room": {"$ne": None}, "person": scope.person}]
        where = {**scope.visible(), "unread": True, "imported": None, "$or": wanted}
        return [row["id"] async for row in self._entries.find(where, {"id": 1}, sort=NEWEST_FIRST, limit=limit)]

    async def missing(self, scope: Scope, messages: Sequence[LogMessage]) -> list[LogMessage]:
        """Returns the messages that have never been logged here. An erased message counts as logged."""
        by_id = {_entry_id(scope, message, 0): message for message in messages}
        known = set(await distinct(self._entries, "id", {**within(scope.space), "id": {"$in": list(by_id)}}))
        return [message for id, message in by_id.items() if id not in known]

    async def any_erased(self, scope: Scope, ids: Collection[str]) -> bool:
        return (
            await self._entries.find_one({**within(scope.space), "id": {"$in": list(ids)}, "erased": True}) is not None
        )

    async def backlog(self, scope: Scope) -> Backlog:
        day = {"conversation": "$conversation", "day": {"$dateToString": {"date": "$at", "format": "%Y-%m-%d"}}}
        each_day = {"_id": day, "messages": {"$sum": 1}, "characters": {"$sum": {"$strLenCP": "$text"}}}
        in_all = {"_id": None, "days": {"$sum": 1}} | {
            name: {"$sum": f"${name}"} for name in ("messages", "characters")
        }
        stages: list[Document] = [{"$match": _unread_imports(scope)}, {"$group": each_day}, {"$group": in_all}]
        rows = await (await self._entries.aggregate(stages)).to_list()
        return Backlog.model_validate(rows[0] if rows else {})

    async def next_in_backlog(self, scope: Scope) -> str | None:
        """Returns a conversation with unread imported messages. One whose messages are all set aside comes last."""
        unread, due = _unread_imports(scope), Retries(self._store, self._clock).due()
        waiting = await self._entries.find_one(unread | due) or await self._entries.find_one(unread)
        return waiting["conversation"] if waiting else None

    async def rooms_of(self, person: str) -> list[str]:
        """Returns the rooms that a person has spoken in."""
        return sorted(room for room in await distinct(self._entries, "room", within(person_space(person))) if room)

    async def _latest(self, scope: Scope, conversation: str, kinds: Mapping[str, object], limit: int) -> list[Entry]:
        if limit <= 0:
            return []
        where = {**scope.here(), "conversation": conversation, **kinds}
        documents = await self._entries.find(where, sort=NEWEST_FIRST, limit=limit).to_list()
        return [read_entry(document) for document in reversed(documents)]

    async def _with_window(self, scope: Scope, message: LogMessage) -> LogMessage:
        """A reply that does not say what its writer was shown is taken to have seen the latest messages."""
        if message.role != "assistant" or message.imported or "shown" in message.model_fields_set:
            return message
        window = await self.window(scope, message.conversation)
        return message.model_copy(update={"shown": tuple(entry.id for entry in window)})

    async def _entry(self, scope: Scope, message: LogMessage, edit: int = 0) -> Entry:
        undecided = {secret.value for secret in certain_secrets(message.text, message.cleared)}
        cleared = (
            *(value for value in message.cleared if value in message.text),
            *await self.cleared(scope, undecided),
        )
        details = {
            name: storable(detail) if isinstance(detail, str) else detail for name, detail in message.details.items()
        }
        given = {name: getattr(message, name) for name in LogMessage.model_fields}
        computed: Document = {"text": storable(message.text, cleared), "cleared": cleared, "details": details}
        computed["untrusted"] = message.untrusted or f"{FORWARDED}\n" in message.text
        computed["at"] = as_stored(message.at or self._clock.now())
        entry_id = _entry_id(scope, message, edit)
        return Entry(**given | computed, id=entry_id, person=scope.person, room=scope.room, edit=edit)

    async def _append(self, scope: Scope, entries: Sequence[Entry]) -> list[Entry]:
        start = time.time_ns()  # only to keep the order of entries that the clock does not tell apart
        copies = [(space, entry, start + number) for space in scope.filed_in for number, entry in enumerate(entries)]
        writes = [
            UpdateOne(
                {"space": space, "id": entry.id},
                {"$setOnInsert": _stored(entry, order, space == scope.space)},
                upsert=True,
                hint=_BY_ID,
            )
            for space, entry, order in copies
        ]
        added = [copies[place] for place in (await self._entries.bulk_write(writes)).upserted_ids or ()]
        await self._search_store.put(
            [
                (space, entry_listing(entry, order))
                for space, entry, order in added
                # A reply in a room may quote others, so it can be found only there.
                if entry.text.strip()
                and (entry.role == "person" or (entry.role in ("assistant", "bot") and space == scope.space))
            ]
        )
        for space, entry, _ in added:
            if space == scope.space and entry.role == "person" and entry.addressed:
                await self._on_said(entry)
        if len(added) == len(copies):
            return list(entries)
        known = self._entries.find({**within(scope.space), "id": {"$in": [entry.id for entry in entries]}})
        stored = {document["id"]: document async for document in known}
        return [
            entry.model_copy(update={"text": ""}) if stored[entry.id].get("erased") else read_entry(stored[entry.id])
            for entry in entries
        ]


def _entry_id(scope: Scope, message: LogMessage, edit: int) -> str:
    return _hashed(scope.space, message.conversation, message.message_id, message.role, edit)


def document_mark(document: str, saved_at: datetime) -> str:
    """Returns the id of the empty entry that an erased document leaves. Saving the document again gives another id."""
    return _hashed(document, as_stored(saved_at).isoformat())


def _hashed(*identity: str | int) -> str:
    return hashlib.blake2b(repr(identity).encode(), digest_size=12).hexdigest()


def _unread_imports(scope: Scope) -> Document:
    return {**scope.here(), "person": scope.person, "unread": True, "imported": True}


def is_worth_reading(entry: Entry) -> bool:
    """A person's message is read if it has words, unless it is only a style preference, which is stored at once."""
    return entry.role == "person" and bool(entry.edit or (RUN.search(entry.text) and not is_only_wish(entry.text)))


def stored_entry(entry: Entry, order: int) -> Document:
    return {**entry.model_dump(exclude_defaults=True), "role": entry.role, "order": order}


def _stored(entry: Entry, order: int, is_original: bool) -> Document:
    """Only the original, in the place where the message was sent, has `shown` and the marks of work to do."""
    document = stored_entry(entry if is_original else entry.model_copy(update={"shown": (), "recalled": ()}), order)
    is_seen = entry.role in ("person", "assistant", "notice") or (entry.role == "command" and entry.speaker)
    if is_original and is_seen and not entry.imported:
        document["unsummarised"] = True
    if is_original and is_worth_reading(entry):
        document["unread"] = True
    if is_original and entry.role == "person" and entry.room and not entry.imported:
        document["untracked"] = True  # Even a line with no words, such as a thumbs-up, may accept a commitment.
    return document
