"""A person's documents and pages, when their memory is written out, read back or joined to another's."""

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
"""Is given the title of an imported page that differs from the one here, and that of the note which holds it."""


class Whole(Saved):
    """A document with its text."""

    parts: tuple[Part, ...]
    room: str | None = None
    """Where it was saved, if not in private."""


def parse_belonging(record: dict[str, object]) -> Whole | Revision | None:
    """None for a record of any other type."""
    if record["type"] == "page":
        if not is_safe((revision := Revision.model_validate(record)).path):
            raise ValueError("its path is not that of a page")
        return revision
    return Whole.model_validate(record) if record["type"] == "document" else None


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
                whole = Whole(**dict(saved), room=room, parts=tuple(await self._documents.parts(place, saved.id)))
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
        own = sorted((one for one in every if one.person == place.person), key=lambda one: one.version)
        if not may_read:  # a watched upload takes its next text from any member, and that may be after they left
            ids = {one.id for one in every}
            watched = {one.series for one in every if ids.intersection(one.derived_from)}
            own = [one.model_copy(update={"dropped": ()}) for one in own if one.origin or one.series not in watched]
        latest = {one.series or one.id: one.id for one in own}
        current = {"replaced_at": None, "dropped": ()}
        return [one.model_copy(update=current) if latest[one.series or one.id] == one.id else one for one in own]

    async def restore(self, person: str, thing: Whole | Revision, on_renamed: OnRenamed | None = None) -> bool:
        """Whether it was new. Nothing comes back that was erased, or rests on what was."""
        scope = Scope(person)
        if isinstance(thing, Revision):
            return await self._restore_page(scope, thing, on_renamed)
        this = {"space": scope.space, "id": thing.id}
        marks = [*thing.derived_from, document_mark(thing.id, thing.saved_at)]
        if await self._store[LOG].find_one({**this, "id": {"$in": marks}, "erased": True}):
            return False
        if thing.room and await self._store[DOCUMENTS].find_one({**Scope(person, thing.room).own(), "id": thing.id}):
            return False
        # An imported file must not name a path on this machine.
        origin = thing.origin if "://" in thing.origin else ""
        fields = {"person": person, "origin": origin, "digest": "", "outline": Outline(topic=thing.outline.topic)}
        empty = Saved.model_validate({**dict(thing), **fields}).model_dump()
        await self._store[DOCUMENTS].update_one(this, {"$setOnInsert": empty}, upsert=True)
        if (await self._documents.get(scope, thing.id)).digest:
            return False
        await self._documents.revise(scope, thing.id, thing.parts)
        await self._documents.file_under(scope, thing.id, thing.outline)
        return True

    async def _restore_page(self, scope: Scope, revision: Revision, on_renamed: OnRenamed | None) -> bool:
        stored = await self._store.transaction(partial(self._page_restorer.restore, scope, revision))
        if stored and on_renamed and page_id(stored.path) != page_id(revision.path):
            on_renamed(revision.title, stored.title)
        return stored is not None

    async def merge(self, keep: str, other: str, rooms: Sequence[str]) -> None:
        """Where both have a page, `keep`'s gains the lines that `other` wrote. The next dream adds the rest."""
        source, target = within(person_space(other)), person_space(keep)
        theirs = await self._pages.list(Scope(other))
        taken = set(await distinct(self._store[PAGES], "id", within(target)))
        for collection, where in [(DOCUMENTS, source), (PAGES, source | {"id": {"$nin": list(taken)}})]:
            held = set(await distinct(self._store[collection], "id", within(target)))
            rows = [row async for row in self._store[collection].find(where, {"_id": 0}) if row["id"] not in held]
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
        for page in theirs:
            if page_id(page.path) in taken:
                await self._join(Scope(keep), page.path, page)
        await rewrite_history(self._store, target)

    async def _join(self, scope: Scope, path: str, theirs: Page) -> None:
        ours = await self._pages.get(scope, path)
        reason = "Join the pages of linked accounts"
        if ours and theirs.kind in ("skill", "persona"):  # these cannot be mixed, so theirs stays as an older version
            await self._pages.commit(scope, [theirs], reason)
            await self._pages.commit(scope, [ours], reason)
        else:
            lines = [*ours.lines, *(line for line in theirs.lines if line.own)] if ours else theirs.lines
            marks = {"deleted": (*ours.deleted, *theirs.deleted), "edited": ours.edited} if ours else {}
            await self._pages.commit(scope, [theirs.holding(lines).model_copy(update=marks)], reason)
