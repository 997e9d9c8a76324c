"""Notes that a person has changed something, so that /undo never reaches past that to something older."""

from bot.core.identity.models import LastChange
from bot.core.turn import Turn
from bot.core.unit_of_work import ChangeWrite


def note_change(turn: Turn) -> None:
    """Tells /undo that the person has changed something that is not in the journal."""
    turn.work.add(ChangeWrite(turn.person.id, LastChange(turn=turn.step)))
