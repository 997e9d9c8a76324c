"""Takes back the saving, filing and versioning of a document."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Reply, Turn
from bot.core.services.shared.documents import document_thing
from bot.core.services.shared.models import JournalEntry
from bot.core.services.shared.reverters import ChangedSince, Reversal, Reverter
from bot.features.documents.service import DocumentService
from memory import NotFound
from memory.documents import Saved
from memory.memory import Memory


@dataclass
class DocumentReverter(Reverter):
    service: DocumentService
    memory: Memory

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        replies = []
        for entry in entries:
            after = Saved.model_validate(entry.after)
            try:
                versions = await self.memory.documents.versions(turn.scope, after.id)
            except NotFound:
                raise ChangedSince(entry) from None
            if versions[-1].id != after.id or versions[-1].person != after.person:
                raise ChangedSince(entry)
            if entry.before:
                await self._change_back(turn, Saved.model_validate(entry.before), after, versions[-1])
            else:
                await self._remove(turn, entry, versions)
                # The erasure would take a reply that named the document as its source.
                replies.append(Reply(turn.t("documents.saving_undone", title=after.title)))
        return Reversal(entries, replies)

    async def _remove(self, turn: Turn, entry: JournalEntry, versions: Sequence[Saved]) -> None:
        """Erasure is the only way to remove a document, so nobody's later change may go with it."""
        journal = await self.service.shared.journal.of_thing(document_thing(versions[-1])) if entry.room else []
        if len(versions) > 1 or any(each.step not in ("", entry.step) and not each.is_undone for each in journal):
            raise ChangedSince(entry)
        await self.service.erase(turn, versions)

    async def _change_back(self, turn: Turn, before: Saved, after: Saved, current: Saved) -> None:
        documents = self.memory.documents
        if before.id != after.id:  # It became the next version of `before`.
            if not current.series:
                raise ChangedSince
            await documents.separate(turn.scope, after.id)
        elif before.series != after.series:
            others = [saved for saved in await documents.list(turn.scope) if saved.series == before.series]
            if current.series or before.replaced_at or not others:
                raise ChangedSince
            await documents.supersede(turn.scope, others[0].id, after.id)
        elif current.outline.topic == after.outline.topic:
            filing = before.outline.model_dump(include={"topic", "has_chosen_topic"})
            await documents.file_under(turn.scope, after.id, current.outline.model_copy(update=filing))
        else:
            raise ChangedSince
