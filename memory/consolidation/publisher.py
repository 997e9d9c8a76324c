"""Brings a space's wiki up to date with its facts and documents, or takes a dream's changes out of it again."""

from collections.abc import Sequence
from dataclasses import dataclass

from memory.consolidation import prose, wiki
from memory.consolidation.prose import PageWriter
from memory.consolidation.wiki import WikiWording
from memory.documents import Saved
from memory.entities.known import KnownEntities, KnownEntity
from memory.facts.repository import FactRepository, fact_listing
from memory.pages import Pages
from memory.pages.types import INDEX, Page, page_id, version_key
from memory.scope import Scope
from memory.storage.schema import DOCUMENTS, DUE, FACTS, LOG, PAGES, REVISIONS
from memory.storage.store import distinct
from memory.types import Fact

# This field marks a fact or document whose dream was undone, until it changes or is published again.
UNPUBLISHED = "unpublished"
_LACKS_PROSE = "lacks_prose"
_PREVIEWED = 200


@dataclass(frozen=True)
class WikiView:
    """The pages that differ from the stored ones, with the changes that wait for a dream worked in."""

    pages: Sequence[Page]
    behind: int
    """This many messages and changes are not yet reflected even in `pages`."""


class WikiPublisher:
    def __init__(self, fact_repository: FactRepository, pages: Pages) -> None:
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._pages = pages

    async def publish(
        self, scope: Scope, facts: Sequence[Fact], documents: Sequence[Saved], zone: str, words: WikiWording, dream: str
    ) -> None:
        """Commit the pages as these changes leave them. It must run in a transaction."""
        pages = await self._with_changes(scope, facts, documents, zone, words)
        reason = f"Dream: publish changes to {len(facts)} facts and {len(documents)} documents"
        await self.store_changes(scope, pages, reason, dream)

    async def store_changes(self, scope: Scope, pages: Sequence[Page], reason: str, dream: str | None = None) -> None:
        """Commit pages that hold new claims, and mark those that lack prose for them."""
        made = await self._pages.commit(scope, pages, reason, by_kith=True, commit=dream)
        lack_prose = [page_id(page.path) for page in made if page.kind == "wiki" and prose.draft_of(page)]
        await self._store[PAGES].update_many(
            {"space": scope.space, "id": {"$in": lack_prose}}, {"$set": {_LACKS_PROSE: True}}
        )

    async def view(self, scope: Scope, zone: str = "UTC", words: WikiWording = wiki.english) -> WikiView:
        """Returns the wiki as the next dream would leave it. It writes nothing, and needs no model."""
        if scope.hides_own_talk:
            return WikiView([], 0)
        due = {"space": scope.space, "dream_at": {"$lte": self._fact_repository.clock.now()}}
        wanted = {**due, UNPUBLISHED: None}
        facts = await self._fact_repository.read(wanted, [("learned_at", -1)], _PREVIEWED)
        documents = [Saved.model_validate(row) async for row in self._store[DOCUMENTS].find(wanted, limit=_PREVIEWED)]
        pages = await self._with_changes(scope, facts[::-1], documents, zone, words) if facts or documents else []
        waiting = [await self._store[collection].count_documents(due) for collection in (FACTS, DOCUMENTS)]
        unread = {"space": scope.space, "unread": True, "imported": None}
        behind = await self._store[LOG].count_documents(unread)
        return WikiView(pages, behind + max(0, sum(waiting) - len(facts) - len(documents)))

    async def prepare_for_prose(self, scope: Scope, path: str | None, zone: str, words: WikiWording) -> None:
        """Store the changes that wait for a dream, on this page or on all, where there is prose to write."""

        async def work() -> None:
            changed = [page for page in (await self.view(scope, zone, words)).pages if page.kind == "wiki"]
            pages = [page for page in changed if path in (None, page.path) and prose.draft_of(page)]
            if pages:
                await self.store_changes(scope, pages, "Publish changes for a reader")

        await self._store.transaction(work)

    async def waiting_for_prose(self, scope: Scope, limit: int, path: str | None = None) -> list[Page]:
        where = {"space": scope.space, "kind": "wiki", _LACKS_PROSE: True} | ({"id": page_id(path)} if path else {})
        rows = self._store[PAGES].find(where, limit=limit)
        return [Page.model_validate(row) async for row in rows] if limit > 0 and not scope.hides_own_talk else []

    async def write_prose(
        self, scope: Scope, page: Page, writer: PageWriter, words: WikiWording, dream: str | None = None
    ) -> bool:
        """Add sentences for the claims that have none. Returns whether that took a model call, which is slow."""
        draft, claims = prose.draft_of(page) or (None, [])
        sentences = await writer.write(draft) if draft else []
        lines = [
            (sentence.section, line)
            for sentence in sentences
            if (line := prose.checked_line(sentence, page.title, claims))
        ]

        async def work() -> None:
            current = await self._pages.get(scope, page.path)
            if current and current.lines != page.lines:  # It was erased or edited meanwhile, so it keeps its mark.
                return
            if current and lines:
                written = prose.with_sentences(current, lines, words)
                await self._pages.commit(scope, [written], "Write in prose", by_kith=True, commit=dream)
            this = {"space": scope.space, "id": page_id(page.path)}
            await self._store[PAGES].update_one(this, {"$unset": {_LACKS_PROSE: ""}})

        await self._store.transaction(work)
        return draft is not None

    async def unpublish(self, scope: Scope, dream: str) -> None:
        """Take one dream's changes out of the pages. It must run in a transaction."""
        pages, ids = dict[str, Page](), set[str]()
        for path in await distinct(self._store[REVISIONS], "path", {"space": scope.space, "commit": dream}):
            history = await self._pages.history(scope, path, 0)
            if positions := [position for position, revision in enumerate(history) if revision.commit == dream]:
                after, before = history[positions[0]], next(iter(history[positions[-1] + 1 :]), Page(path=path))
                pages[page_id(path)] = before if positions[0] == 0 else wiki.taken_back(history[0], before, after)
                ids |= {id for line in set(after.lines) ^ set(before.lines) for id in line.derived_from}
        await self._pages.commit(scope, list(pages.values()), "Undo a dream")
        for collection in (FACTS, DOCUMENTS):
            sources = {"space": scope.space, "id": {"$in": list(ids)}}
            await self._store[collection].update_many(sources, {"$set": {"dream_at": DUE, UNPUBLISHED: True}})

    async def _with_changes(
        self, scope: Scope, facts: Sequence[Fact], documents: Sequence[Saved], zone: str, words: WikiWording
    ) -> list[Page]:
        everything = await self._fact_repository.read({"space": scope.space})
        known = KnownEntities(fact_listing(fact, scope.room) for fact in everything)
        if renamed := {entity for fact in facts for entity in _renamed_by(fact, known)}:
            moving = {version for entity in renamed for version in entity.facts}
            moved = [fact for fact in everything if fact.version in moving or known.speaker_of(fact) in renamed]
            facts = list({fact.version: fact for fact in (*moved, *facts)}.values())
            names = [name for entity in renamed for name in entity.names]
            where = {"space": scope.space, "outline.entities.name": {"$in": names}, UNPUBLISHED: None}
            more = [Saved.model_validate(row) async for row in self._store[DOCUMENTS].find(where)]
            documents = list({saved.id: saved for saved in (*more, *documents)}.values())
        facts = await self._fact_repository.as_known_in(scope, facts)
        # What is only a member's claim in a moderated room is left out, since the room's pages state what is true.
        stated = [fact for fact in facts if scope.room not in fact.claimed_in]
        claims = [claim for fact in stated for claim in wiki.claims_of_fact(fact, known, zone, words)]
        claims += [claim for saved in documents for claim in wiki.claims_of_document(saved, known, zone, words)]
        read = [version_key(fact.version) for fact in facts] + [saved.id for saved in documents]
        ended = await self._ended(scope, facts)
        paths = {INDEX, *(claim.path for claim in claims)}
        stored = await self._pages.some(scope, paths, [*read, *ended], deleted=True)
        return wiki.republished(stored, claims, read, ended, words)

    async def _ended(self, scope: Scope, facts: Sequence[Fact]) -> set[str]:
        """Returns the messages whose facts are all replaced or retracted. A reworded claim is removed with those."""
        entries = {
            source.entry for fact in facts if fact.status in ("replaced", "retracted") for source in fact.sources
        }
        still_true = {"space": scope.space, "sources.entry": {"$in": list(entries)}, "valid_to": None}
        return entries - {
            source.entry for fact in await self._fact_repository.read(still_true) for source in fact.sources
        }


def _renamed_by(fact: Fact, known: KnownEntities) -> list[KnownEntity]:
    """Returns the entities to which a fact gives a name, or gave one. Their lines may belong on another page now."""
    entities = [*(entity for _, entity in known.in_fact(fact.version)), *filter(None, [known.speaker_of(fact)])]
    if aliases := [alias for each in fact.entities for alias in each.aliases]:
        return [*entities, *(entity for alias in aliases for entity in known.named(alias))]
    return [each for each in entities if fact.link or (fact.version in each.named_by and len(each.names) > 1)]
