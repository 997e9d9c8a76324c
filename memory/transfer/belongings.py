"""Exports, restores and merges a person's documents and pages."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from functools import partial

from memory.documents import Documents, Outline, Part, Saved
from memory.erasure.page_lines import PageLines
from memory.messages.log import document_mark
from memory.pages import Page, Pages, Revision
from memory.pages.scrubbing import rewrite_history
from memory.pages.types import is_safe, page_id
from memory.scope import Scope, person_space, room_of, room_space, within
from memory.storage.schema import DOCUMENTS, DREAM_STEPS, DREAMS, DUE, LOG, PAGES, REVISIONS
from memory.storage.store import Store, distinct
from memory.transfer.pages import PageRestorer

OnRenamed = Callable[[str, str], None]
"""This callback gets the title of an imported page that differs from the one here, and that of its new note."""


class ExportedDocument(Saved):
    """A document with its text."""

    parts: tuple[Part, ...]
    room: str | None = None


def parse_belonging(record: dict[str, object]) -> ExportedDocument | Revision | None:
    """Returns the document or page revision in an exported record, or None for a record of any other type."""
    if record["type"] == "page":
        if not is_safe((revision := Revision.model_validate(record)).path):
            raise ValueError("its path is not that of a page")
        return revision
    return ExportedDocument.model_validate(record) if record["type"] == "document" else None


class Belongings:
    def __init__(self, store: Store, documents: Documents, pages: Pages) -> None:
        self._store = store
        self._documents = documents
        self._pages = pages
        self._page_restorer = PageRestorer(store, pages)

    async def export(self, person: str, member_of: Collection[str] = ()) -> AsyncIterator[dict[str, object]]:
        scope = Scope(person)
        spoken_in = await distinct(self._store[LOG], "room", within(scope.space))
        for room in dict.fromkeys([None, *spoken_in, *member_of]):
            place = Scope(person, room)
            for saved in await self._saved_by(place, may_read=room is None or room in member_of):
                whole = ExportedDocument(**dict(saved), parts=tuple(await self._documents.parts(place, saved.id)))
                yield {"type": "document", **whole.model_dump(mode="json")}
        for line in await PageLines(self._store).owned_by(person):
            if room := room_of(line.space):
                yield {
                    "type": "history",
                    "collection": "room_pages",
                    "room": room,
                    "page": line.title,
                    "text": line.text,
                }
        async for row in self._store[REVISIONS].find(within(scope.space), sort=[("order", 1)]):
            yield {"type": "page", **Revision.model_validate(row).model_dump(mode="json")}

    async def _saved_by(self, place: Scope, *, may_read: bool) -> list[Saved]:
        """Where someone else sent the current version, the person's own latest one counts as current."""
        every = await self._documents.list(place, with_old_versions=True)
        own = sorted((saved for saved in every if saved.person == place.person), key=lambda saved: saved.version)
        if not may_read:  # a watched upload takes its next text from any member, and that may be after they left
            ids = {saved.id for saved in every}
            watched = {saved.series for saved in every if ids.intersection(saved.derived_from)}
            own = [
                saved.model_copy(update={"dropped": ()}) for saved in own if saved.origin or saved.series not in watched
            ]
        latest = {saved.series or saved.id: saved.id for saved in own}
        current = {"replaced_at": None, "dropped": ()}
        return [
            saved.model_copy(update=current) if latest[saved.series or saved.id] == saved.id else saved for saved in own
        ]

    async def restore(
        self, person: str, record: ExportedDocument | Revision, on_renamed: OnRenamed | None = None
    ) -> bool:
        """Returns whether the record was new. Nothing is restored that was erased, or is derived from what was."""
        scope = Scope(person)
        if isinstance(record, Revision):
            return await self._restore_page(scope, record, on_renamed)
        this = {"space": scope.space, "id": record.id}
        marks = [*record.derived_from, document_mark(record.id, record.saved_at)]
        if await self._store[LOG].find_one({**this, "id": {"$in": marks}, "erased": True}):
            return False
        if record.room and await self._store[DOCUMENTS].find_one({**Scope(person, record.room).own(), "id": record.id}):
            return False
        # An imported file must not name a path on this machine.
        origin = record.origin if "://" in record.origin else ""
        fields = {"person": person, "origin": origin, "digest": "", "outline": Outline(topic=record.outline.topic)}
        empty = Saved.model_validate({**dict(record), **fields}).model_dump()
        await self._store[DOCUMENTS].update_one(this, {"$setOnInsert": empty}, upsert=True)
        if (await self._documents.get(scope, record.id)).digest:
            return False
        await self._documents.revise(scope, record.id, record.parts)
        await self._documents.file_under(scope, record.id, record.outline)
        return True

    async def _restore_page(self, scope: Scope, revision: Revision, on_renamed: OnRenamed | None) -> bool:
        stored = await self._store.transaction(partial(self._page_restorer.restore, scope, revision))
        if stored and on_renamed and page_id(stored.path) != page_id(revision.path):
            on_renamed(revision.title, stored.title)
        return stored is not None

    async def merge(self, keep: str, other: str, rooms: Sequence[str]) -> None:
        """Where both have a page, `keep`'s gains the lines that `other` wrote. The next dream adds the rest."""
        source, target = within(person_space(other)), person_space(keep)
        other_pages = await self._pages.list(Scope(other))
        taken = set(await distinct(self._store[PAGES], "id", within(target)))
        for collection, where in [(DOCUMENTS, source), (PAGES, source | {"id": {"$nin": list(taken)}})]:
            existing = set(await distinct(self._store[collection], "id", within(target)))
            rows = [row async for row in self._store[collection].find(where, {"_id": 0}) if row["id"] not in existing]
            if rows:
                await self._store[collection].insert_many([row | {"space": target} for row in rows])
        if rows := await self._store[REVISIONS].find(source | {"page": {"$nin": list(taken)}}, {"_id": 0}).to_list():
            await self._store[REVISIONS].insert_many([row | {"space": target} for row in rows])
        for collection in (DOCUMENTS, PAGES, REVISIONS, DREAMS, DREAM_STEPS):
            await self._store[collection].delete_many(source)
        for collection in (DOCUMENTS, REVISIONS):
            everywhere = {**within(target, *map(room_space, rooms)), "person": other}
            await self._store[collection].update_many(everywhere, {"$set": {"person": keep}})
        await self._store[DOCUMENTS].update_many(within(target), {"$set": {"dream_at": DUE}})
        for page in other_pages:
            if page_id(page.path) in taken:
                await self._join(Scope(keep), page.path, page)
        await rewrite_history(self._store, target)

    async def _join(self, scope: Scope, path: str, other_page: Page) -> None:
        ours = await self._pages.get(scope, path)
        reason = "Join the pages of linked accounts"
        if ours and other_page.kind in (
            "skill",
            "persona",
        ):  # these cannot be mixed, so the other person's stays as an older version
            await self._pages.commit(scope, [other_page], reason)
            await self._pages.commit(scope, [ours], reason)
        else:
            lines = [*ours.lines, *(line for line in other_page.lines if line.own)] if ours else other_page.lines
            marks = {"deleted": (*ours.deleted, *other_page.deleted), "edited": ours.edited} if ours else {}
            await self._pages.commit(scope, [other_page.with_lines(lines).model_copy(update=marks)], reason)
