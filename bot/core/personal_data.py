"""How a feature declares the records that it keeps about people."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bot.core.context import UserContext
from bot.infra.database import Collection
from bot.infra.i18n import Markup
from bot.infra.owned import Owned

ExportRecord = dict[str, Any]


@dataclass(frozen=True)
class ExportSection:
    """A feature's part of an export, for people and their other programs to read."""

    heading: Markup
    lines: Sequence[Markup]
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class PersonalData:
    """A collection of `Owned` records. Erasure, account linking, export and import all work from this."""

    collection: Collection
    text_fields: Sequence[str] = ()  # Erasure checks the text at these dotted paths for a repeat.
    title_field: str | None = None  # This field names the record's list or the like, and /forget searches it too.
    # The people listed in this field may have words in a record that is not theirs, and can erase it too.
    contributors_field: str | None = None
    requested: bool = False  # The person asked for these, so only their own request to forget erases them.
    leaves: Callable[[ExportRecord], Owned | None] | None = None  # It returns what replaces an erased record.
    export_as: str | None = "history"  # This is the records' type in an export. With None, they are left out.
    withheld: Sequence[str] = ()  # No export has these fields, which may hold a sign-in.
    # Returns what to export in place of the stored records, if those hold more than their person may know.
    export: Callable[[UserContext], Awaitable[Sequence[ExportRecord]]] | None = None
    # Returns other people's records that concern the person, for their export.
    from_others: Callable[[UserContext], Awaitable[Sequence[ExportRecord]]] | None = None
    describe: Callable[[UserContext], Awaitable[ExportSection]] | None = None
    # Returns whether the record was new, or None if it is for someone else.
    restore: Callable[[UserContext, ExportRecord], Awaitable[bool | None]] | None = None
