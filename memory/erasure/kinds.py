"""The interface that each kind of record offers to erasure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, runtime_checkable

from memory.storage.store import Document
from memory.types import Dependent


class DependentKind(Protocol):
    name: str

    async def with_sources(self, ids: Sequence[str]) -> list[Dependent]:
        """Returns the records, in any space, that have one of these ids in `derived_from` or `shown`."""

    async def remove(self, records: Sequence[Dependent]) -> None:
        """Delete the records. The caller has started a transaction."""


KindsAndRecords = list[tuple[DependentKind, Dependent]]
"""Each record comes with the kind that can remove it."""


class ExternalKind(DependentKind, Protocol):
    """Append one to `Eraser.kinds` to have records that are kept outside memory erased with their sources."""

    async def owned_by(self, person: str) -> list[Dependent]:
        """Returns the person's records that a request to forget should search for its words."""


@runtime_checkable
class Rewordable(Protocol):
    """A kind whose `requested` records can have another person's erased words blanked."""

    async def reword(self, record: Dependent, change: Callable[[str], str]) -> None:
        """Apply the change to each text of the record. It runs in a transaction."""


def with_any_source(ids: Sequence[str], prefix: str = "") -> Document:
    """Returns the filter for documents that have one of these ids in their stored `derived_from` or `shown`."""
    return {"$or": [{f"{prefix}{field}": {"$in": list(ids)}} for field in ("rests_on", "shown")]}


def by_space(records: Iterable[Dependent]) -> dict[str, list[str]]:
    ids = defaultdict[str, list[str]](list)
    for record in records:
        ids[record.space].append(record.id)
    return ids
