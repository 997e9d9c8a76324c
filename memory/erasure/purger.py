"""Removes the facts and messages that an erasure starts from. Every method runs in its caller's transaction."""

from collections.abc import Sequence
from functools import partial

from memory.erasure.entries import LogEntries
from memory.facts import policy
from memory.facts.repository import FactRepository, reference
from memory.facts.views import changed, ended_by, seen_from
from memory.pages.scrubbing import scrub
from memory.pages.types import version_key
from memory.scope import Scope, audience, person_space, room_space, within
from memory.search.cache import IndexCache
from memory.search.store import SearchStore
from memory.storage.schema import JOURNAL
from memory.storage.store import Document
from memory.types import Fact


class Purger:
    def __init__(self, fact_repository: FactRepository, search_store: SearchStore, index_cache: IndexCache) -> None:
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._index_cache = index_cache
        self._log = LogEntries(self._store, search_store)

    async def purge(
        self, person: str, facts: Sequence[Fact], entries: Sequence[Document], *, restore_own: bool
    ) -> None:
        """Remove these fact versions and log entries of one person.

        Another person's version that a removed one had replaced becomes current again. With `restore_own`, so does an
        earlier version of this person's.
        """
        versions = [fact.version for fact in facts]
        rooms = {room for fact in facts for room in fact.rooms}
        for space in audience(person, rooms) if facts else ():
            await self._fact_repository.remove(space, versions)
        await self._log.remove([self._log.read(row) for row in entries])
        await self._remove_sources(person, {row["id"] for row in entries})
        await self._fact_repository.touch([person_space(person)])
        await self._fact_repository.drop_answered_questions(person)
        for fact in facts:
            await self.restore_predecessor(fact, of_anyone=restore_own)
        await self._store[JOURNAL].delete_many({"space": person_space(person), "opened.version": {"$in": versions}})
        self.drop_indexes(audience(person, rooms | {row["room"] for row in entries if row["room"]}))

    async def rewrite(self, old: Fact, new: Fact) -> None:
        """Store a version that has lost a source, and with it perhaps a room or some of its words."""
        for space in set(audience(old.person, old.rooms)) - set(audience(new.person, new.rooms)):
            await self._fact_repository.remove(space, [old.version])
        if (old.text, old.wordings) != (new.text, new.wordings):
            await scrub(self._store, audience(new.person, new.rooms), [version_key(old.version)])
            for space in audience(new.person, new.rooms):  # A removal makes other workers' indexes drop the old words.
                await self._fact_repository.remove(space, [old.version])
        await self._fact_repository.save([new])

    async def withdraw(self, version: Fact, room: str) -> None:
        """Take a version out of one room. Another person's version that it had replaced there becomes current again."""
        if fact := await self._fact_repository.one(reference(version)):
            await self._fact_repository.withdraw_from(fact, room)
            await self.restore_predecessor(changed(fact, rooms=(room,)), of_anyone=False)
            self.drop_indexes([room_space(room)])

    async def shorten(self, part: Fact, remaining: str) -> None:
        """Replace a version's text with the remaining lines, and drop labels that may come from the other lines."""
        if old := await self._fact_repository.one(reference(part)):
            entities = tuple(
                each.with_names(remaining.__contains__)
                for each in old.entities
                if (each.name or each.role) in remaining
            )
            shortened = changed(old, text=remaining, value="", details={}, entities=entities, calendar_event=None)
            await self.rewrite(old, shortened)
            self.drop_indexes(audience(old.person, old.rooms))

    async def restore_predecessor(self, removed: Fact, *, of_anyone: bool) -> None:
        if not ((removed.live or removed.status == "replaced") and (of_anyone or removed.rooms)):
            return
        await self._restore_overridden(removed, of_anyone=of_anyone)
        versions = await self._fact_repository.read(
            {**within(*audience(removed.person, removed.rooms)), "id": removed.id}
        )
        versions = [fact for fact in versions if of_anyone or fact.person != removed.person]
        if versions and not of_anyone and versions[-1].details.get("owner") == removed.person:
            return  # Restoring it would ask them again to do a task that they have erased.
        if versions and versions[-1].status == "replaced" and not any(fact.live for fact in versions):
            whole = await self._fact_repository.one(reference(versions[-1]))
            await self._fact_repository.save([policy.reopened(whole)] if whole else [])

    async def _restore_overridden(self, removed: Fact, *, of_anyone: bool) -> None:
        """Reopen each fact that the removed one ended when it was passed on to a room, or approved there."""
        for override in removed.overrides_in_force:
            seen = await self._fact_repository.one(
                {"space": room_space(override.room or ""), "version": override.version}
            )
            old = await self._fact_repository.one(reference(seen)) if seen else None
            if (
                old
                and old == ended_by(old, seen_from(removed, override.room), retracts=override.retracts)
                and (of_anyone or old.person != removed.person)
            ):
                await self._fact_repository.save([policy.reopened(old)])

    def drop_indexes(self, spaces: Sequence[str]) -> None:
        for space in spaces:
            self._store.after_commit(partial(self._index_cache.drop, space))

    async def _remove_sources(self, person: str, entries: set[str]) -> None:
        """Take erased entries out of the sources of facts that stay: forgetting an address must not lose an allergy."""
        cited = [{name: {"$in": list(entries)}} for name in ("sources.entry", "closed_by.entry")]
        kept = []
        for fact in await self._fact_repository.read({**Scope(person).own(), "$or": cited}):
            sources = tuple(source for source in fact.sources if source.entry not in entries)
            closed_by = None if fact.closed_by and fact.closed_by.entry in entries else fact.closed_by
            kept.append(changed(fact, sources=sources, closed_by=closed_by))
        await self._fact_repository.save(kept)
