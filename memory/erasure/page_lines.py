"""The lines of pages, in every revision, as a kind of dependent record."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from memory.erasure.kinds import by_space, with_any_source
from memory.pages.scrubbing import remove_lines, reword_lines
from memory.pages.types import PageLine, Revision
from memory.scope import person_of, person_space, within
from memory.storage.schema import REVISIONS
from memory.storage.store import Document, Store, distinct
from memory.types import Dependent


class PageLines:
    name = "page_lines"

    def __init__(self, store: Store) -> None:
        self._store = store

    async def with_sources(self, ids: Sequence[str]) -> list[Dependent]:
        wanted, records = set(ids), await self._records(with_any_source(ids, "lines."))
        return [record for record in records if not wanted.isdisjoint((*record.derived_from, *record.shown))]

    async def owned_by(self, person: str) -> list[Dependent]:
        """Returns the lines that the person wrote, or had Kith write, in private and in rooms."""
        edited = await distinct(self._store[REVISIONS], "space", {"person": person})
        records = await self._records({**within(person_space(person), *edited), "lines.own": True})
        return [record for record in records if record.requested and record.person == person]

    async def remove(self, records: Sequence[Dependent]) -> None:
        for space in by_space(records):
            await remove_lines(
                self._store, [space], {"$or": [_line_filter(record) for record in records if record.space == space]}
            )

    async def reword(self, record: Dependent, change: Callable[[str], str]) -> None:
        await reword_lines(self._store, record.space, _line_filter(record), record.text.split("\n"), change)

    async def _records(self, where: Document) -> list[Dependent]:
        """Returns each line of the matching revisions once. It belongs to the author of its first revision."""
        found: dict[str, Dependent] = {}
        async for row in self._store[REVISIONS].find(where, sort=[("order", 1)], allow_disk_use=True):
            revision = Revision.model_validate(row)
            for lines in _groups(revision):
                record = self._read(row["space"], revision, lines)
                found.setdefault(record.id, record)
        return list(found.values())

    def _read(self, space: str, revision: Revision, lines: Sequence[PageLine]) -> Dependent:
        text, first = "\n".join(line.text for line in lines), lines[0]
        is_kept = first.own and not revision.path.endswith("/TRIAL.md")  # a skill on trial is only Kith's draft
        return Dependent(
            kind=self.name,
            id=hashlib.blake2b(repr((space, first.derived_from, text)).encode(), digest_size=12).hexdigest(),
            space=space,
            person=person_of(space) or revision.person,
            text=text,
            title=revision.title if revision.kind in ("note", "skill") else "",
            derived_from=first.derived_from,
            shown=first.shown,
            requested=is_kept,
            goes_with_message=True,
        )


def _groups(revision: Revision) -> Iterator[list[PageLine]]:
    """A skill makes sense only whole, so its lines count as one record."""
    if revision.kind == "skill":
        yield from (list(lines) for _, lines in groupby(revision.lines, lambda line: (line.derived_from, line.shown)))
    else:
        yield from ([line] for line in revision.lines if line.text or line.derived_from)


def _line_filter(record: Dependent) -> Document:
    sources = list(record.derived_from) if record.derived_from else {"$in": [None, []]}
    return {"text": {"$in": record.text.split("\n")}, "rests_on": sources}
