"""Stored pages and their history. Every change is a commit with a reason."""

import re
import time
from collections.abc import Collection, Sequence
from datetime import timedelta
from difflib import unified_diff
from pathlib import Path

from pymongo import UpdateOne
from pymongo.errors import DuplicateKeyError

from memory.clock import Clock
from memory.errors import NotFound
from memory.messages.cleared import cleared_in
from memory.messages.log import storable
from memory.pages.mirror import Mirror, OnEdit
from memory.pages.types import (
    HANDED_OVER,
    MEMORY,
    Page,
    Revision,
    file_name,
    is_safe,
    page_id,
    split_lines,
    title_hash,
    version_key,
)
from memory.scope import Scope, room_of, within
from memory.storage.schema import DOCUMENTS, FACTS, LOG, PAGES, REVISIONS, SPACES
from memory.storage.store import Document, Store, distinct
from memory.text.lookup import LookupResult, look_up
from memory.text.normalization import fold
from memory.text.secrets import certain_secrets
from memory.types import new_id

_WRITTEN = {"lines.0": {"$exists": True}}
_LAYOUT = {"edited", "deleted", "final_newline"}


def difference(old: Page | None, new: Page) -> list[str]:
    """Returns the removed and the added lines, each after a minus or a plus."""
    lines = list(unified_diff(split_lines(old.text if old else ""), split_lines(new.text), n=0, lineterm=""))
    return [line for line in lines[2:] if not line.startswith("@@") and line[1:].strip()]


def pages_named(words: str, pages: Sequence[Page]) -> LookupResult[Page]:
    at_path = [page for page in pages if page_id(page.path).removesuffix(".md") == page_id(words).removesuffix(".md")]
    return LookupResult(at_path) if at_path else look_up(words, pages, lambda page: [page.title])


def _under(folder: str) -> Document:
    return {"$gt": f"{page_id(folder)}/", "$lt": f"{page_id(folder)}0"}


def _readable(scope: Scope) -> Document:
    """Dreams write the wiki and MEMORY from all of a room's talk, so a room that hides some of it cannot read them."""
    dreamt = {"$regex": f"^(?:wiki/|{re.escape(MEMORY)}$)"}
    return within(scope.space) | ({"path": {"$not": dreamt}} if scope.hides_own_talk else {})


class Pages:
    """Pages are read and written in the scope's own space only, except by `notes_elsewhere`."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._pages = store[PAGES]
        self._revisions = store[REVISIONS]

    def mirror(self, root: Path, on_edit: OnEdit) -> Mirror:
        """Returns a `Mirror`, which keeps a Git folder of each space's pages under `root`."""
        return Mirror(self._store, root, on_edit)

    async def get(self, scope: Scope, path: str) -> Page | None:
        return next(iter(await self.some(scope, [path])), None)

    async def some(
        self, scope: Scope, paths: Collection[str], derived_from: Collection[str] = (), *, deleted: bool = False
    ) -> Sequence[Page]:
        """Returns the pages at these paths, and those with a line that is derived from one of these ids."""
        here = _readable(scope)
        either = [{**here, "id": {"$in": [*map(page_id, paths)]}}, {**here, "lines.rests_on": {"$in": [*derived_from]}}]
        return await self._read({**here, "$or": either} | ({} if deleted else _WRITTEN))

    async def note(self, scope: Scope, title: str) -> Page:
        """Returns the note with this title. It has no lines if there is none yet.

        A note's heading has its whole title, which the name of its file may not have.
        """
        title = " ".join(title.split())
        # The second name is that of a file which a person made by hand.
        names = [file_name(title), title, file_name(f"{title} {title_hash(title)}")]
        paths = [f"notes/{name}.md" for name in names]
        existing = {page_id(page.path): page for page in await self.some(scope, paths)}
        for page in filter(None, (existing.get(page_id(path)) for path in paths)):
            if page.lines[0].key != "#" or fold(page.lines[0].text).split()[1:] == fold(title).split():
                return page
        headed = await self._read(
            {**within(scope.space), "kind": "note", "lines.0.key": "#", "lines.0.text": f"# {title}"}
        )
        return headed[0] if headed else Page(path=paths[2] if page_id(paths[0]) in existing else paths[0])

    async def look_up(self, scope: Scope, words: str, *, deleted: bool = False) -> LookupResult[Page]:
        """Returns the pages that have this path or this title, without their lines."""
        where = _readable(scope) | ({} if deleted else _WRITTEN)
        return pages_named(words, [Page(path=path) for path in await distinct(self._pages, "path", where)])

    async def for_prompt(self, scope: Scope) -> Sequence[Page]:
        """Returns MEMORY.md and the persona whole, and the notes and skills without their text."""
        whole = {"$cond": [{"$in": ["$kind", ["memory", "persona"]]}, "$lines", []]}
        fields = {"lines": whole} | dict.fromkeys(("space", "path", "about", "version", "outdated"), 1)
        where = {**within(scope.space), "kind": {"$in": ["memory", "note", "persona", "skill"]}, **_WRITTEN}
        pages = [Page.model_validate(row) async for row in self._pages.find(where, fields)]
        if not scope.hides_own_talk:
            return pages
        return [page.with_lines(line for line in page.lines if line.own or page.path != MEMORY) for page in pages]

    async def notes_elsewhere(self, scope: Scope) -> Sequence[tuple[str, Page]]:
        """Returns the notes of the other rooms that the scope may use, without their text, each after its room."""
        if not (spaces := scope.spaces[1:]):
            return []
        rows = self._pages.find({**within(*spaces), "kind": "note", **_WRITTEN}, {"space": 1, "path": 1})
        return sorted(
            [(room_of(row["space"]) or "", Page(path=row["path"])) async for row in rows], key=lambda pair: pair[1].path
        )

    async def contributors(self, scope: Scope, page: Page) -> dict[str, str]:
        """Returns, for each message, version of a fact and document that the page's lines rest on, whose it is."""
        ids, found = page.derived_from, dict[str, str]()
        versions = [id.removeprefix(version_key("")) for id in ids]
        for collection, field, wanted in ((LOG, "id", ids), (DOCUMENTS, "id", ids), (FACTS, "version", versions)):
            where = {**within(scope.space), field: {"$in": wanted}, "person": {"$ne": None}}
            async for row in self._store[collection].find(where, {field: 1, "person": 1}):
                found[version_key(row[field]) if collection is FACTS else row[field]] = row["person"]
        return found

    async def history(
        self, scope: Scope, path: str | None = None, limit: int = 100, *, up_to: int | None = None
    ) -> Sequence[Revision]:
        """Returns the revisions of one page or of all, newest first. `up_to` is the latest version that is wanted."""
        where = _readable(scope) | ({"page": page_id(path)} if path else {})
        where |= {"version": {"$lte": up_to}} if up_to else {}
        rows = self._revisions.find(where, sort=[("order", -1)], limit=limit)
        return [Revision.model_validate(row) async for row in rows]

    async def start(self, scope: Scope, path: str) -> Revision | None:
        """Returns the revision that made a page its holder's: its first since it was last deleted, or handed over."""
        page = {**within(scope.space), "page": page_id(path)}
        breaks = {"$or": [{"lines.0": {"$exists": False}}, {"reason": HANDED_OVER}]}
        last_break = await self._revisions.find_one(page | breaks, {"order": 1}, sort=[("order", -1)])
        since = {"order": {"$gte": last_break["order"]}} if last_break else {}
        row = await self._revisions.find_one(page | since | _WRITTEN, sort=[("order", 1)])
        return Revision.model_validate(row) if row else None

    async def as_of(self, scope: Scope, folder: str, revision: Revision) -> Sequence[Revision]:
        """Returns the pages in a folder as they were when a revision was made, in the order that they were written."""
        where = {**within(scope.space), "page": _under(folder), "order": {"$lte": revision.order}}
        rows = await self._revisions.find(where, sort=[("order", -1)]).to_list()
        latest = sorted({row["page"]: row for row in reversed(rows)}.values(), key=lambda row: row["order"])
        return [Revision.model_validate(row) for row in latest if row.get("lines")]

    async def commit(
        self, scope: Scope, pages: Sequence[Page], reason: str, *, by_kith: bool = False, commit: str | None = None
    ) -> Sequence[Revision]:
        """Store those of these pages that differ from what is there. A page with no lines is deleted."""
        if unsafe := [page.path for page in pages if not is_safe(page.path)]:
            raise ValueError(f"{unsafe[0]!r} cannot be the path of a page.")
        common = {"commit": commit or new_id(), "reason": reason, "person": None if by_kith else scope.person}

        async def work() -> Sequence[Revision]:
            where = {"space": scope.space, "id": {"$in": [page_id(page.path) for page in pages]}}
            existing = {row["id"]: Page.model_validate(row) async for row in self._pages.find(where)}
            erased = await self._erased(scope, pages)
            revisions, start = list[Revision](), time.time_ns()
            for page in pages:
                old = existing.get(page_id(page.path)) or Page(path=page.path)
                # A new line from an erased message is dropped. One that is stored already stays.
                stored = page.lines if isinstance(page, Revision) else old.lines
                kept = [line for line in page.lines if erased.isdisjoint(line.derived_from) or line in stored]
                # A secret that the page holds already was cleared, though perhaps by a message that has gone since.
                cleared = [secret.value for secret in certain_secrets(old.text)]
                cleared += await cleared_in(self._store, scope, (line.text for line in kept))
                lines = tuple(line.model_copy(update={"text": storable(line.text, cleared)}) for line in kept)
                if lines != old.lines or (lines and page.final_newline != old.final_newline):
                    about = storable(page.about, cleared) if lines else ""
                    fields = {"lines": lines, "about": about, "version": old.version + 1, **common}
                    fields |= page.model_dump(include=_LAYOUT)
                    identity = {"id": new_id(), "order": start + len(revisions), "at": self._clock.now()}
                    revisions.append(Revision.model_validate({"path": old.path, **fields, **identity}))
            await self.append(scope.space, revisions)
            return revisions

        return await self._store.transaction(work)

    async def append(self, space: str, revisions: Sequence[Revision]) -> None:
        """Add revisions as they are, oldest first. It must run in a transaction."""
        if not revisions:
            return
        rows = [
            {"space": space, "page": page_id(revision.path), **revision.model_dump(exclude_defaults=True)}
            for revision in revisions
        ]
        await self._revisions.insert_many(rows)
        await self._pages.bulk_write(
            [
                UpdateOne(
                    {"space": space, "id": row["page"]},
                    {
                        "$set": revision.model_dump(include={"path", "about", "version", "outdated", *_LAYOUT})
                        | {"lines": row.get("lines", []), "kind": revision.kind}
                    },
                    upsert=True,
                )
                for revision, row in zip(revisions, rows, strict=True)
            ]
        )
        await self._store[SPACES].update_one({"space": space}, {"$set": {"pages": new_id()}}, upsert=True)

    async def earlier(self, scope: Scope, path: str, version: int | None = None) -> Revision:
        """Returns a version of a page: by default, the last one whose text was different. Raises `NotFound`."""
        where = {**_readable(scope), "page": page_id(path)} | ({} if version is None else {"version": version})
        text = None
        async for row in self._revisions.find(where, sort=[("order", -1)]):
            revision = Revision.model_validate(row)
            if version is not None or text not in (None, revision.text):
                return revision
            text = revision.text
        raise NotFound("There is no such earlier version.")

    async def revert(self, scope: Scope, path: str, version: int | None = None) -> Revision:
        """Commit an `earlier` version again. It changes no fact. Raises `NotFound`."""
        wanted = await self.earlier(scope, path, version)
        made = await self.commit(scope, [wanted], f"Revert to version {wanted.version}")
        if not made:
            raise NotFound("There is no such earlier version, or it is the same as this one.")
        return made[0]

    async def count(self, scope: Scope, page: Page, what: str) -> None:
        where = {"space": scope.space, "id": page_id(page.path)}
        await self._pages.update_one(where, {"$inc": {f"tally.{page.version}/{what}": 1}})

    async def is_time_for(self, scope: Scope, chore: str, every: timedelta) -> bool:
        """Returns True at most once in `every`, for each space and chore. Do not call it in a transaction."""
        now, field = self._clock.now(), f"chores.{chore}"
        not_recently = {"space": scope.space, field: {"$not": {"$gt": now - every}}}
        try:
            await self._store[SPACES].update_one(not_recently, {"$set": {field: now}}, upsert=True)
        except DuplicateKeyError:
            return False
        return True

    async def list(self, scope: Scope, folder: str = "") -> Sequence[Page]:
        """Returns the pages in the order of their paths. `folder` is one such as "wiki", "notes" or "skills/haiku"."""
        under = {"id": _under(folder)} if folder else {}
        return await self._read({**_readable(scope), **under, **_WRITTEN})

    async def _read(self, where: Document) -> Sequence[Page]:
        rows = await self._pages.find(where).to_list()
        return [Page.model_validate(row) for row in sorted(rows, key=lambda row: row["id"])]

    async def _erased(self, scope: Scope, pages: Sequence[Page]) -> set[str]:
        """Returns the pages' sources that are erased. A message may have been erased while a model wrote from it."""
        ids = [id for page in pages if page.kind != "wiki" for id in page.derived_from]
        where = {"space": scope.space, "id": {"$in": ids}, "erased": True}
        return set(await distinct(self._store[LOG], "id", where)) if ids else set()
