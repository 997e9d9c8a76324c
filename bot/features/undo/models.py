"""What became of a request to undo."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.core import Reply
from bot.core.services.shared.models import JournalEntry
from bot.infra.i18n import Markup


@dataclass
class UndoOutcome:
    entries: Sequence[JournalEntry]  # These are all that were to be taken back.
    undone: list[JournalEntry] = field(default_factory=list)  # These are to be worded from the journal.
    replies: list[Reply] = field(default_factory=list)  # Reverters have worded the rest of what was undone.
    irreversible: list[JournalEntry] = field(default_factory=list)
    erased: list[JournalEntry] = field(default_factory=list)


class UndoRefused(Exception):
    """Nothing of the step is taken back. The transaction must roll back."""

    def __init__(self, entries: Sequence[JournalEntry], reason: Markup, *, is_blocked: bool = False) -> None:
        self.entries = entries
        self.reason = reason
        self.is_blocked = is_blocked  # Only a later change is in the way.
