"""Finds log entries by their words or their sources, and erases them or some of their lines."""

import asyncio
import hashlib
import re
from collections.abc import Collection, Sequence

from memory.erasure.kinds import by_space, with_any_source
from memory.messages.log import entry_listing, read_entry
from memory.scope import Scope, person_of, person_space, within
from memory.search.store import SearchStore
from memory.storage.schema import LOG
from memory.storage.store import Document, Store
from memory.text.matching import Keywords
from memory.text.speech import FORWARDED
from memory.types import Dependent

_ROWS_AT_A_TIME = 1000
_JSON_ESCAPE = re.compile(r"\\[nrt]")  # In a tool call's arguments, an escape would stick to the next word.


def is_by_person(row: Document) -> bool:
    """Returns whether someone other than Kith wrote the entry. Imported entries count as the importer's."""
    return row["role"] in ("person", "command", "reaction", "bot") or bool(row.get("imported"))


def line_id(parent: str, line: str) -> str:
    """Returns an id for one line of a text. `parent` is the id of the entry, or the fact's version, that has it."""
    return f"{parent}:{hashlib.blake2b(line.encode(), digest_size=8).hexdigest()}"


def parent_of_line(line: str) -> str:
    return line.partition(":")[0]


def lines_of(text: str) -> list[str]:
    """Returns the lines that someone wrote. The mark of a forward is left out, so that it is never erased alone."""
    return [line for line in text.splitlines() if line.strip() and line != FORWARDED]


def split_lines(parent: str, text: str, erased: Collection[str]) -> tuple[str, str]:
    """Returns the text of the lines whose ids are in `erased`, and the text of the rest."""
    lines = [(line, line_id(parent, line) in erased) for line in text.splitlines()]
    return "\n".join(line for line, is_erased in lines if is_erased), "\n".join(
        line for line, is_erased in lines if not is_erased
    )


class LogEntries:
    """The log as a `DependentKind`. Its dependent records are Kith's replies and its calls to tools and models."""

    name = LOG.name

    def __init__(self, store: Store, search_store: SearchStore) -> None:
        self._log = store[LOG]
        self._search_store = search_store

    async def with_sources(self, ids: Sequence[str]) -> list[Dependent]:
        return [self.read(row) async for row in self._log.find(with_any_source(ids)) if _is_original(row)]

    async def of(self, person: str, ids: Collection[str]) -> list[Document]:
        return await self._log.find({**Scope(person).own(), "id": {"$in": list(ids)}}).to_list()

    async def containing(self, where: Document, keywords: Keywords) -> list[Document]:
        """Returns the entries that contain the keywords. No query can match every word form, so all are read."""
        if not keywords:
            return []

        def matching(rows: Sequence[Document]) -> list[Document]:
            return [row for row in rows if keywords.occur_in(_text_of(row))]

        found: list[Document] = []
        async with self._log.find({**where, "erased": None, "text": {"$ne": ""}}) as cursor:
            while rows := await cursor.to_list(_ROWS_AT_A_TIME):
                found += await asyncio.to_thread(matching, rows)
        return found

    async def remove(self, records: Sequence[Dependent]) -> None:
        """Empty the entries. Each keeps its sources' ids, and its own id so that it is refused if it comes again."""
        copies = [
            record.model_copy(update={"space": person_space(record.person)}) for record in records if record.person
        ]
        kept = dict.fromkeys(("space", "id", "rests_on", "shown"), 1)
        for space, ids in by_space([*records, *copies]).items():
            await self._log.update_many(
                {"space": space, "id": {"$in": ids}}, [{"$project": kept}, {"$set": {"erased": True}}]
            )
            await self._search_store.remove(space, ids)

    async def shorten(self, row: Document, text: str) -> None:
        """Replace a message's text with what is left of it. Statements that wait to be stored are extracted again."""
        spaces = Scope(row["person"], row["room"]).filed_in
        update: Document = {"$set": {"text": text}, "$unset": {"statements": ""}}
        if gone := [value for value in row.get("cleared", ()) if value not in text]:
            update["$pullAll"] = {"cleared": gone}
        await self._log.update_many({**within(*spaces), "id": row["id"]}, update)
        listing = entry_listing(read_entry(row | {"text": text}), row["order"])
        for space in spaces:
            if await self._search_store.with_ids(within(space), [row["id"]]):
                # A removal makes other workers' indexes drop the old words.
                await self._search_store.remove(space, [row["id"]])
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


def _is_original(row: Document) -> bool:
    """A message in a room is also copied to its author's space. Returns False for that copy."""
    return not (row.get("room") and person_of(row["space"]))


def _text_of(row: Document) -> str:
    if row["role"] != "tool":
        return str(row["text"]).replace(FORWARDED, "")
    arguments = [value for value in row.get("details", {}).values() if isinstance(value, str)]
    return " ".join([_JSON_ESCAPE.sub(" ", row["text"]), *arguments])
