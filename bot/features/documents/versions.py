"""Makes a file that is sent again a new version, and finds the versions to compare."""

import asyncio
from dataclasses import dataclass

from bot.core import EventBus, Turn, UserContext
from bot.core.events import DocumentChanged
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.documents import document_thing
from bot.core.services.shared.models import ThingChange
from bot.core.services.shared.service import SharedThingService
from bot.features.documents.comparison import DocumentComparer
from bot.features.documents.matching import base_name, best_candidates, likeness
from bot.features.documents.models import Comparison, Predecessor
from memory import Scope
from memory.documents import Saved
from memory.memory import Memory
from memory.text.lookup import LookupResult

_COMPARED_IN_FULL = 3


async def look_up_document(memory: Memory, scope: Scope, name: str) -> LookupResult[Saved]:
    """Of several documents that have the name, those of this place come before other rooms'."""
    found = await memory.documents.look_up(scope, name)
    own = [saved for saved in found.exact if saved.room == scope.room]
    return LookupResult(own) if own else found


@dataclass
class VersionService:
    """A method that takes a document's id raises `NotFound`. Only `publish` and `separate` suit a transaction."""

    comparer: DocumentComparer
    memory: Memory
    events: EventBus
    shared: SharedThingService
    visibility: VisibilityService

    async def find_predecessor(self, turn: Turn, saved: Saved) -> Predecessor | None:
        """Returns the document that a new file seems to be the next version of, among those the person may change."""
        documents, scope = self.memory.documents, turn.scope
        if saved.series:  # An earlier version has been sent again, or this is a second attempt at the turn.
            current = (await documents.versions(scope, saved.id))[-1]
            may_replace = current.id != saved.id and await self._changeable(turn, [current])
            return Predecessor(current, is_certain=True) if may_replace else None
        others = [other for other in await documents.list(scope) if other.id != saved.id and not other.origin]
        others = await self._changeable(turn, others)
        namesakes = [other for other in others if base_name(other.title) == base_name(saved.title)]
        parts = await documents.parts(scope, saved.id) if others else []
        older = [other for other in others if other.saved_at <= saved.saved_at]
        for old in best_candidates(saved, older, _COMPARED_IN_FULL):
            old_parts = await documents.parts(scope, old.id)
            verdict = await asyncio.to_thread(likeness, old.title, old_parts, saved.title, parts)
            if verdict != "other":
                return Predecessor(old, is_certain=verdict == "same" and len(namesakes) == 1)
        return None

    async def supersede(self, turn: Turn, old_id: str, new_id: str) -> Comparison:
        """Makes one document the next version of another. Call `publish` with the result. Raises `NotAllowed`."""
        old = (await self.memory.documents.versions(turn.scope, old_id))[-1]
        if old.room:
            await self.shared.require(turn, document_thing(old))
        new = await self.memory.documents.supersede(turn.scope, old.id, new_id)
        return await self.comparer.compare(turn, old, new)

    async def separate(self, turn: Turn, id: str) -> None:
        """Takes a version out of its series again. Call it in a transaction. Raises `NotAllowed`."""
        before = await self.memory.documents.get(turn.scope, id)
        if before.room:
            await self.shared.require(turn, document_thing(before))
        await self.memory.documents.separate(turn.scope, id)
        if before.series:
            after, now = await self.memory.documents.get(turn.scope, id), turn.t("documents.separate")
            await self.shared.record(turn, ThingChange(document_thing(before), "change", before, after, now))

    async def _changeable(self, turn: Turn, documents: list[Saved]) -> list[Saved]:
        if turn.room is None:
            return documents
        denials = await self.shared.denials(turn, [document_thing(saved) for saved in documents])
        return [saved for saved, denial in zip(documents, denials, strict=True) if denial is None]

    async def publish(self, turn: Turn, comparison: Comparison) -> None:
        """Tells the other features what a new version has changed. Call it in a transaction."""
        old, new = comparison.old, comparison.new
        if old.id != new.id:
            thing, now = document_thing(old), turn.t("documents.version_number", version=new.version)
            if old.room and await self.shared.locks.covers(thing):
                await self.shared.locks.switch(document_thing(new), locked=True)
            thing = thing.model_copy(update={"derived_from": [new.id]})
            await self.shared.record(turn, ThingChange(thing, "change", old, new, now))
        if comparison.changes:
            ids = {old.id, *await self.memory.documents.passage_ids(turn.scope, old.id)}
            await self.events.publish(DocumentChanged(turn, new.id, "", new.title, comparison.changes, ids))

    async def look_up(self, scope: Scope, name: str) -> LookupResult[Saved]:
        """Finds a document to compare. With no name, that is the one that last got a new version."""
        if name:
            return await look_up_document(self.memory, scope, name)
        revised = [saved for saved in await self.memory.documents.list(scope) if saved.version > 1]
        return LookupResult([max(revised, key=lambda saved: saved.changed_at)] if revised else [])

    async def compare_with_previous(self, user: UserContext, id: str, *, explain: bool = True) -> Comparison | Saved:
        """Returns the document itself if it has only one version. The first version's id stands for the latest."""
        versions = await self.memory.documents.versions(await self.visibility.scope(user), id)
        if len(versions) == 1:
            return versions[0]
        index = next((at for at, saved in enumerate(versions) if at and saved.id == id), len(versions) - 1)
        return await self.comparer.compare(user, versions[index - 1], versions[index], explain=explain)
