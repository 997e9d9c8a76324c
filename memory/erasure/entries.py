"""The log as erasure sees it: finding entries by their words or their sources, and removing them or their lines."""

import asyncio
import hashlib
import re
from collections.abc import Collection, Sequence

from memory.erasure.kinds import by_space, naming_any
from memory.messages.log import entry_listing, read_entry
from memory.scope import Scope, person_of, person_space, within
from memory.search.store import SearchStore
from memory.storage.schema import LOG
from memory.storage.store import Document, Store
from memory.text.matching import Keywords
from memory.text.speech import FORWARDED
from memory.types import Dependent

_ROWS_AT_A_TIME = 1000
_JSON_ESCAPE = re.compile(r"\\[nrt]")  # in a call's arguments, it would join the word that follows it


def is_theirs(row: Document) -> bool:
    """Whether a person wrote it, and not Kith."""
    return row["role"] in ("person", "command") or bool(row.get("imported"))


def line_id(holder: str, line: str) -> str:
    """`holder` is the id of the entry, or of the fact's version, that has the line."""
    return f"{holder}:{hashlib.blake2b(line.encode(), digest_size=8).hexdigest()}"


def holder_of_line(line: str) -> str:
    return line.partition(":")[0]


def lines_of(text: str) -> list[str]:
    """Those that someone wrote. The mark of a forward is not among them, and so stays with what it marks."""
    return [line for line in text.splitlines() if line.strip() and line != FORWARDED]


def split_lines(holder: str, text: str, going: Collection[str]) -> tuple[str, str]:
    """The lines whose ids are among those going, and the rest."""
    lines = [(line, line_id(holder, line) in going) for line in text.splitlines()]
    return "\n".join(line for line, goes in lines if goes), "\n".join(line for line, goes in lines if not goes)


class LogEntries:
    """As a kind of dependent record, these are Kith's replies, and its calls to tools and models."""

    name = LOG.name

    def __init__(self, store: Store, search_store: SearchStore) -> None:
        self._entries = store[LOG]
        self._search_store = search_store

    async def naming(self, ids: Sequence[str]) -> list[Dependent]:
        return [self.read(row) async for row in self._entries.find(naming_any(ids)) if _is_at_home(row)]

    async def of(self, person: str, ids: Collection[str]) -> list[Document]:
        return await self._entries.find({**Scope(person).own(), "id": {"$in": list(ids)}}).to_list()

    async def holding(self, person: str, keywords: Keywords) -> list[Document]:
        """What a person said or was told that holds some words. No query can match every form, so all are read."""
        if not keywords:
            return []

        def matching(rows: Sequence[Document]) -> list[Document]:
            return [row for row in rows if keywords.occur_in(_text_of(row))]

        found: list[Document] = []
        async with self._entries.find({**Scope(person).own(), "text": {"$ne": ""}}) as cursor:
            while rows := await cursor.to_list(_ROWS_AT_A_TIME):
                found += await asyncio.to_thread(matching, rows)
        return found

    async def remove(self, records: Sequence[Dependent]) -> None:
        """Only ids stay: its own, so that it is refused if it is delivered or imported again, and its sources'."""
        copies = [one.model_copy(update={"space": person_space(one.person)}) for one in records if one.person]
        kept = dict.fromkeys(("space", "id", "rests_on", "shown"), 1)
        for space, ids in by_space([*records, *copies]).items():
            await self._entries.update_many(
                {"space": space, "id": {"$in": ids}}, [{"$project": kept}, {"$set": {"erased": True}}]
            )
            await self._search_store.remove(space, ids)

    async def shorten(self, row: Document, text: str) -> None:
        """Leave only this of a message. If it had not yet been learned from, it is read again."""
        spaces = Scope(row["person"], row["room"]).filed_in
        update: Document = {"$set": {"text": text}, "$unset": {"statements": ""}}
        if gone := [value for value in row.get("cleared", ()) if value not in text]:
            update["$pullAll"] = {"cleared": gone}
        await self._entries.update_many({**within(*spaces), "id": row["id"]}, update)
        listing = entry_listing(read_entry(row | {"text": text}), row["order"])
        for space in spaces:
            if await self._search_store.named(within(space), [row["id"]]):
                await self._search_store.remove(space, [row["id"]])  # so that other workers' indexes drop the words
                await self._search_store.put([(space, listing)])

    def read(self, row: Document) -> Dependent:
        if row.get("erased"):
            return Dependent.model_validate(row | {"kind": self.name, "blank": True})
        kind = self.name if row["role"] in ("tool", "model", "command") else "replies"
        space = Scope(row["person"], row["room"]).space
        from_a_picture = row["role"] == "assistant" and row.get("untrusted", False) and not row.get("shown")
        return Dependent.model_validate(
            row | {"kind": kind, "space": space, "text": _text_of(row), "original": from_a_picture}
        )


def _is_at_home(row: Document) -> bool:
    """What is said in a room is also filed under its person."""
    return not (row.get("room") and person_of(row["space"]))


def _text_of(row: Document) -> str:
    if row["role"] != "tool":
        return str(row["text"]).replace(FORWARDED, "")
    arguments = [value for value in row.get("details", {}).values() if isinstance(value, str)]
    return " ".join([_JSON_ESCAPE.sub(" ", row["text"]), *arguments])
