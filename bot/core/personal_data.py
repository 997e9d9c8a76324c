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
    text_fields: Sequence[str] = ()  # dotted paths to the words that erasure checks for a repeat
    title_field: str | None = None  # the name of the list or the like that a record is in, which /forget also searches
    requested: bool = False  # the person asked for these, so only their own request to forget erases them
    leaves: Callable[[ExportRecord], Owned | None] | None = None  # what is stored in the place of an erased record
    export_as: str | None = "history"  # the type of their export records; None for buttons, keys and work in progress
    withheld: Sequence[str] = ()  # fields that no export has, such as a sign-in
    from_others: Callable[[UserContext], Awaitable[Sequence[ExportRecord]]] | None = None  # that concern the person
    describe: Callable[[UserContext], Awaitable[ExportSection]] | None = None
    # Returns whether the record was new, or None if it is for someone else.
    restore: Callable[[UserContext, ExportRecord], Awaitable[bool | None]] | None = None
