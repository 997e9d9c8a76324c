"""Notes that a person has changed something, so that /undo never reaches past that to something older."""

from collections.abc import Sequence

from bot.core.identity.models import LastChange
from bot.core.turn import Turn
from bot.core.unit_of_work import ChangeWrite
from bot.infra.jobs.job import opaque


def note_change(turn: Turn, cancelled: Sequence[tuple[str, str]] = ()) -> None:
    """Tells /undo that the person has changed something other than a fact. `LastChange` explains `cancelled`."""
    change = LastChange(
        asked_at=turn.event.at if turn.event else turn.now,
        request=turn.derived_from,
        turn=opaque(turn.work.id),
        cancelled=list(cancelled),
    )
    turn.work.add(ChangeWrite(turn.person.id, change))
