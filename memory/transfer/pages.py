"""Reading back the revisions of pages. An import never writes over text that its file does not know."""

from itertools import count

from memory.pages import Page, PageLine, Pages, Revision
from memory.pages.scrubbing import rewrite_history
from memory.pages.types import CORRECTS, file_name, page_id
from memory.scope import Scope
from memory.storage.schema import DOCUMENTS, FACTS, LOG, PAGES, REVISIONS
from memory.storage.store import Store, distinct
from memory.types import Record

_WITH_CLAIMS = ("wiki", "memory")


class _Progress(Record):
    """Where the last revision that was read of a page went. It is stored, since an import spans several jobs."""

    version: int
    """The revision's version in the imported file."""
    path: str
    stored_as: int
    """The revision's version at `path`."""


class PageRestorer:
    def __init__(self, store: Store, pages: Pages) -> None:
        self._store = store
        self._pages = pages

    async def restore(self, scope: Scope, revision: Revision) -> Revision | None:
        """Returns the revision as it was stored, or None if it was not new. It must run in a transaction.

        If the page here has a different history, the revision goes to a note of its own.
        """
        this = {"space": scope.space, "id": page_id(revision.path)}
        progress = (await self._store[PAGES].find_one(this, {"import": 1}) or {}).get("import")
        last = _Progress.model_validate(progress) if progress and progress["version"] < revision.version else None
        known = await self._store[REVISIONS].find_one(
            {"space": scope.space, "commit": revision.commit, "id": revision.id}
        )
        made = None if known else await self._add(scope, revision, last)
        if stored := Revision.model_validate(known) if known else made:
            last = _Progress(version=revision.version, path=stored.path, stored_as=stored.version)
        await self._store[PAGES].update_one(this, {"$set": {"import": last and last.model_dump()}})
        return made

    async def _add(self, scope: Scope, exported: Revision, last: _Progress | None) -> Revision | None:
        if (revision := await self._with_known_sources(scope, exported)) is None:
            return None
        head = await self._head(scope, last.path) if last else None
        if not (last and head and head.version == last.stored_as):
            head = await self._head(scope, revision.path)
            if head and await self._adds_nothing(scope, revision):
                return None
            if head and head.lines:
                revision, head = _as_note(revision, await self._free_path(scope, revision)), None
        elif page_id(head.path) != page_id(revision.path):
            revision = _as_note(revision, head.path)
        if head:
            after = {"version": max(revision.version, head.version + 1), "order": max(revision.order, head.order + 1)}
            revision = revision.model_copy(update=after)
        await self._pages.append(scope.space, [revision])
        await rewrite_history(self._store, scope.space)
        return revision

    async def _with_known_sources(self, scope: Scope, revision: Revision) -> Revision | None:
        """Drop the lines about facts that are not here. Returns None if a source was erased, or nothing is left."""
        sources, known = {"space": scope.space, "id": {"$in": revision.derived_from}}, set[str]()
        if await self._store[LOG].find_one({**sources, "erased": True}):
            return None
        for collection in (FACTS, DOCUMENTS):
            known |= set(await distinct(self._store[collection], "id", sources))
        claims = revision.kind in _WITH_CLAIMS
        lines = [
            line
            for line in revision.lines
            if line.own or not (claims and line.derived_from) or known & {*line.derived_from}
        ]
        if revision.lines and revision.derived_from and not any(line.derived_from for line in lines):
            return None
        return revision.model_copy(update={"lines": tuple(lines), "person": None})

    async def _head(self, scope: Scope, path: str) -> Revision | None:
        return next(iter(await self._pages.history(scope, path, 1)), None)

    async def _adds_nothing(self, scope: Scope, revision: Revision) -> bool:
        """Returns whether the page here has, or once had, this text."""
        texts = [line.text for line in _written(revision)]
        if not any(texts):
            return True
        history = await self._pages.history(scope, revision.path, 0)
        return any([line.text for line in _written(earlier)] == texts for earlier in history)

    async def _free_path(self, scope: Scope, page: Page) -> str:
        title = page.path.removesuffix(".md").replace("/", " ") if page.kind == "other" else page.title
        numbers, suffix = count(2), "imported"
        while await self._head(scope, path := f"notes/{file_name(f'{title} ({suffix})')}.md"):
            suffix = f"imported {next(numbers)}"
        return path


def _written(page: Page) -> list[PageLine]:
    """Returns the lines to import. Claims are left out, since the next dream writes those of the imported facts."""
    if page.kind not in _WITH_CLAIMS:
        return list(page.lines)
    return [line for line in page.lines if line.own and not line.key.startswith(CORRECTS)]


def _as_note(revision: Revision, path: str) -> Revision:
    heading, lines = PageLine(text=f"# {Page(path=path).title}", key="#"), _written(revision)
    if revision.kind in ("skill", "other"):  # a skill is outside text wherever it is kept
        lines = [line.model_copy(update={"untrusted": True}) for line in lines]
    body = [line for line in lines if (line.key, line.text) != ("#", f"# {revision.title}")]
    return revision.model_copy(update={"path": path, "lines": (heading, *body) if lines else (), "about": ""})
