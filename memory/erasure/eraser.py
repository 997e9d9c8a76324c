"""Erasure, the one exception to "nothing is overwritten". It follows recorded sources only.

Anything made from something else names it in `rests_on`, and goes when that goes. A collection of such things
joins in by being appended to `Eraser.derived`: its documents need `space`, `id` and `rests_on`.
"""

from collections.abc import Awaitable, Callable, Sequence

from memory.erasure.purger import Purger
from memory.facts import policy
from memory.facts.repository import FactRepository, reference
from memory.facts.service import Facts
from memory.messages.log import read_entry
from memory.scope import Scope, audience, person_space, room_space, within
from memory.search.cache import IndexCache
from memory.search.store import SearchStore
from memory.storage.schema import DOCUMENTS, FORMAT, LOG, PASSAGES, QUESTIONS, REVISIONS, VISITS
from memory.storage.store import Document, distinct
from memory.text.mentions import Mentions
from memory.types import Entry, Erasure, Fact, Preview

_BATCH = 2000


class Eraser:
    def __init__(
        self, fact_repository: FactRepository, facts: Facts, search_store: SearchStore, index_cache: IndexCache
    ) -> None:
        self._purger = Purger(fact_repository, search_store, index_cache)
        self.derived = self._purger.derived
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._facts = facts
        self._index_cache = index_cache
        self._entries = fact_repository.store[LOG]

    async def preview(self, scope: Scope, words: str = "", *, facts: Sequence[str] = ()) -> Preview:
        """What forgetting these words, or these facts, would remove. Falsy if nothing. Show it in private."""
        mine = Scope(scope.person)
        ids = [(await self._facts.own(mine, fact)).id for fact in facts]
        named = Mentions.of_words(words)
        if words.strip():
            near = await self._facts.find(mine, words, limit=1)
            stored = await self._fact_repository.read({**mine.own(), "text": named.prefilter}) if named else []
            ids += [fact.id for fact in stored if named.occurs_in(fact.text)] or [fact.id for fact in near]
        versions = await self._versions(scope.person, ids)
        sources = {source.entry for fact in versions for source in (*fact.sources, fact.closed_by) if source}
        said = await self._entries.find({**mine.own(), "id": {"$in": list(sources)}}).to_list()
        repeats = await self._mentioning(mine.own(), named + Mentions.of_texts(fact.text for fact in versions))
        entries = sorted({row["id"]: read_entry(row) for row in said + repeats}.values(), key=lambda entry: entry.at)
        homes = await self._homes(scope.person)
        documents = await self._documents(scope.person, homes, named, [entry.id for entry in entries])
        written = {**homes, "lines.rests_on": {"$in": [entry.id for entry in entries]}}
        kept = bool(versions or documents or await self._store[REVISIONS].find_one(written, {"_id": 1}))
        # The request to forget names the words too, and is no reason to think that they were ever said.
        if not kept and not any(_is_theirs(entry) and not entry.text.startswith("/forget") for entry in entries):
            entries = []
        erasure = Erasure(
            facts=tuple(dict.fromkeys(fact.id for fact in versions)),
            entries=tuple(entry.id for entry in entries),
            documents=tuple(documents),
        )
        theirs = tuple(filter(_is_theirs, entries))
        return Preview(erasure=erasure, facts=tuple(versions), entries=theirs, documents=tuple(documents.values()))

    async def erase(self, scope: Scope, erasure: Erasure) -> Erasure:
        """Remove it and all derived from it. Returns the ids of what went."""
        mine = Scope(scope.person).own()

        async def work() -> Erasure:
            versions = await self._versions(scope.person, erasure.facts)
            sources = [source.entry for fact in versions for source in (*fact.sources, fact.closed_by) if source]
            said = await self._entries.find({**mine, "id": {"$in": [*erasure.entries, *sources]}}).to_list()
            # Kith may have repeated a fact since the preview, or from recent talk, with no record of drawing on it.
            echoes = Mentions.of_texts((fact.text for fact in versions), with_names=True)
            said += await self._mentioning({**mine, "role": {"$ne": "person"}}, echoes)
            saved = {**await self._homes(scope.person), "person": scope.person, "id": {"$in": erasure.documents}}
            documents = await self._store[DOCUMENTS].find(saved).to_list() if erasure.documents else []
            return await self._purger.purge(scope.person, versions, said, documents)

        return await self._store.transaction(work)

    async def erase_message(self, scope: Scope, conversation: str, message_id: str) -> Erasure:
        """A message was deleted on its platform: it goes, with the facts that rest on it alone.

        Only the scope's place matters, since a platform may not say whose message it was.
        """

        async def work() -> Erasure:
            where = {**scope.here(), "conversation": conversation, "message_id": message_id}
            said = await self._entries.find(where).to_list()
            if not said:
                return Erasure()
            person, ids = said[0]["person"], {row["id"] for row in said}
            mine = Scope(person).own()
            resting = await self._fact_repository.read({**mine, "sources.entry": {"$in": list(ids)}})
            alone = [fact for fact in resting if {source.entry for source in fact.sources} <= ids]
            gone = await self._purger.purge(person, alone, said)
            for fact in alone:
                await self._bring_back_predecessor(fact)
            return gone

        return await self._store.transaction(work)

    async def erase_person(self, person: str, on_erased: Callable[[Erasure], Awaitable[None]] | None = None) -> None:
        """Everything of a person, in every room too. Outside a transaction it goes in batches, and can be run again.

        `on_erased` hears, in each batch's transaction, what went that others may have drawn on.
        """
        mine = Scope(person).own()
        space, homes = person_space(person), await self._homes(person)

        async def some() -> bool:
            facts = await self._fact_repository.read(mine, limit=_BATCH)
            said = await self._entries.find({**mine, "room": {"$ne": None}}, limit=_BATCH).to_list()
            gone = await self._purger.purge(person, facts, said)
            if on_erased:
                await on_erased(gone)
            return bool(facts or said)

        while await self._store.transaction(some):
            pass
        await self._store[REVISIONS].update_many({**homes, "person": person}, {"$set": {"person": None}})
        rooms = [room_space(room) for room in await distinct(self._store[VISITS], "room", mine)]
        await self._store[VISITS].delete_many({**within(*rooms), "person": person})
        for collection in {c.name: c for c in (*FORMAT.collections, *self.derived)}.values():
            await self._store[collection].delete_many(within(space))
        self._store.after_commit(lambda: self._index_cache.drop(space))

    async def _homes(self, person: str) -> Document:
        """The spaces in which a person may have saved or written something."""
        rooms = await distinct(self._entries, "room", within(person_space(person)))
        return within(*audience(person, filter(None, rooms)))

    async def _documents(self, person: str, homes: Document, named: Mentions, entries: list[str]) -> dict[str, str]:
        """The titles, by id, of the person's documents that hold some words or came with some messages."""
        saved = await self._store[DOCUMENTS].find({**homes, "person": person}).to_list()
        holding: set[str] = set()
        if saved and named:
            likely = {**homes, "rests_on": {"$in": [row["id"] for row in saved]}, "text": named.prefilter}
            holding = {
                row["rests_on"][0] async for row in self._store[PASSAGES].find(likely) if named.occurs_in(row["text"])
            }
        return {
            row["id"]: row["title"]
            for row in saved
            if row["id"] in holding or {*row["rests_on"]} & {*entries} or (named and named.occurs_in(row["title"]))
        }

    async def _versions(self, person: str, ids: Sequence[str]) -> list[Fact]:
        """Adds the facts that dispute these, since each is a proposed next version."""
        mine = Scope(person).own()
        found = await self._fact_repository.read(
            {**mine, "$or": [{"id": {"$in": list(ids)}}, {"version": {"$in": list(ids)}}]}
        )
        versions = {fact.version for fact in found}
        disputes = [(row["old"], row["new"]) async for row in self._store[QUESTIONS].find(within(mine["space"]))]
        rivals = [side["version"] for pair in disputes if any(s["version"] in versions for s in pair) for side in pair]
        chains = [fact.id for fact in found] + [
            f.id for f in await self._fact_repository.read({**mine, "version": {"$in": rivals}})
        ]
        return await self._fact_repository.read({**mine, "id": {"$in": chains}})

    async def _mentioning(self, where: Document, mentions: Mentions) -> list[Document]:
        if not mentions:
            return []
        likely = {"$or": [{"text": mentions.prefilter}, {"role": "tool"}]}
        rows = self._entries.find({"$and": [where, likely]}, batch_size=100)
        return [row async for row in rows if mentions.occurs_in(f"{row['text']} {[*row.get('details', {}).values()]}")]

    async def _bring_back_predecessor(self, gone: Fact) -> None:
        chain = await self._fact_repository.read({**within(*audience(gone.person, gone.rooms)), "id": gone.id})
        if gone.live and chain and chain[-1].status == "replaced" and not any(fact.live for fact in chain):
            whole = await self._fact_repository.one(reference(chain[-1]))
            await self._fact_repository.save([policy.reopened(whole)] if whole else [])


def _is_theirs(entry: Entry) -> bool:
    return entry.role in ("person", "command") or entry.imported
