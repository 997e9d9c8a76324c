"""`Memory.entities`: who and what a place knows, and merging or separating them."""

from dataclasses import dataclass

from memory.entities.known import KnownEntities
from memory.entities.links import LinkReader
from memory.facts.learner import Learner
from memory.scope import Scope
from memory.search.fast import Search
from memory.types import Change, Entity, Entry, Link, OnChange


@dataclass(frozen=True)
class Entities:
    _search: Search
    _learner: Learner

    async def known(self, scope: Scope) -> KnownEntities:
        return await self._search.entities_of(scope)

    async def link(
        self,
        scope: Scope,
        sides: tuple[Entity, Entity],
        link: Link,
        text: str,
        source: Entry | None = None,
        on_change: OnChange | None = None,
    ) -> list[Change]:
        """Store the fact `text`, which says that two are the same or different. Use no transaction.

        If they are the same, the second one's name is kept.
        """
        return await self._learner.remember(scope, text, source, LinkReader(*sides, link), on_change)
