"""Makes a file that is sent again a new version, and finds the versions to compare."""

import asyncio
from dataclasses import dataclass

from bot.core import EventBus, Turn, UserContext
from bot.core.events import DocumentChanged
from bot.features.documents.comparison import DocumentComparer
from bot.features.documents.matching import base_name, best_candidates, likeness
from bot.features.documents.models import Comparison, Predecessor
from memory import Scope
from memory.documents import Saved
from memory.memory import Memory
from memory.text.lookup import LookupResult

_COMPARED_IN_FULL = 3


@dataclass
class VersionService:
    """A method that takes a document's id raises `NotFound`. All but `publish` are too slow for a transaction."""

    comparer: DocumentComparer
    memory: Memory
    events: EventBus

    async def find_predecessor(self, scope: Scope, saved: Saved) -> Predecessor | None:
        """Returns the document that a newly saved file seems to be the next version of."""
        documents = self.memory.documents
        if saved.series:  # An earlier version has been sent again, or this is a second attempt at the turn.
            current = (await documents.versions(scope, saved.id))[-1]
            return None if current.id == saved.id else Predecessor(current, is_certain=True)
        others = [other for other in await documents.list(scope) if other.id != saved.id and not other.origin]
        namesakes = [other for other in others if base_name(other.title) == base_name(saved.title)]
        parts = await documents.parts(scope, saved.id) if others else []
        older = [other for other in others if other.saved_at <= saved.saved_at]
        for old in best_candidates(saved, older, _COMPARED_IN_FULL):
            old_parts = await documents.parts(scope, old.id)
            verdict = await asyncio.to_thread(likeness, old.title, old_parts, saved.title, parts)
            if verdict != "other":
                return Predecessor(old, is_certain=verdict == "same" and len(namesakes) == 1)
        return None

    async def supersede(self, user: UserContext, old_id: str, new_id: str) -> Comparison:
        """Makes one document the next version of another. Call `publish` with the result."""
        old = (await self.memory.documents.versions(user.scope, old_id))[-1]
        new = await self.memory.documents.supersede(user.scope, old.id, new_id)
        return await self.comparer.compare(user, old, new)

    async def publish(self, turn: Turn, comparison: Comparison) -> None:
        """Tells the other features what a new version has changed. Call it in a transaction."""
        old, new = comparison.old, comparison.new
        if comparison.changes:
            ids = {old.id, *await self.memory.documents.passage_ids(turn.scope, old.id)}
            await self.events.publish(DocumentChanged(turn, new.id, "", new.title, comparison.changes, ids))

    async def look_up(self, scope: Scope, name: str) -> LookupResult[Saved]:
        """Finds a document to compare. With no name, that is the one that last got a new version."""
        if name:
            return await self.memory.documents.look_up(scope, name)
        revised = [saved for saved in await self.memory.documents.list(scope) if saved.version > 1]
        return LookupResult([max(revised, key=lambda saved: saved.changed_at)] if revised else [])

    async def compare_with_previous(self, user: UserContext, id: str, *, explain: bool = True) -> Comparison | Saved:
        """Returns the document itself if it has only one version. The first version's id stands for the latest."""
        versions = await self.memory.documents.versions(user.scope, id)
        if len(versions) == 1:
            return versions[0]
        index = next((at for at, saved in enumerate(versions) if at and saved.id == id), len(versions) - 1)
        return await self.comparer.compare(user, versions[index - 1], versions[index], explain=explain)
