"""Words for the model the reactions to the messages that it is shown."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.infra.i18n import shortened
from memory import Entry, Item, Scope
from memory.memory import Memory
from memory.messages.reactions import HAS_REACTIONS

_MOST_NAMES, _MOST_EMOJI = 12, 10


@dataclass(frozen=True)
class ReactionNotes:
    lines: Sequence[str] = ()
    shown: Sequence[str] = ()


async def reaction_notes(memory: Memory, scope: Scope, window: Sequence[Entry], found: Sequence[Item]) -> ReactionNotes:
    """It makes no call to the database unless the window has reactions, or a search has found talk in a room."""
    messages: dict[str, Entry | Item] = {
        item.id: item for item in found if item.room and item.kind in ("message", "reply")
    }
    messages |= {entry.id: entry for entry in window if HAS_REACTIONS in entry.details}
    if not messages:
        return ReactionNotes()
    by_message = defaultdict[str, dict[str, list[Entry]]](lambda: defaultdict(list))
    for reaction in await memory.reactions.to(scope, messages):
        by_message[reaction.derived_from[0]][reaction.text].append(reaction)
    lines, shown = [], list[str]()
    for id, by_emoji in by_message.items():
        most_used = sorted(by_emoji.values(), key=len, reverse=True)
        worded = [_worded(same) for same in most_used[:_MOST_EMOJI]] + _rest(most_used, _MOST_EMOJI, "other emoji")
        message = messages[id]
        lines.append(f'- To {message.speaker or "Kith"}, "{shortened(message.text, 80)}": {"; ".join(worded)}')
        shown += [reaction.id for same in most_used[:_MOST_EMOJI] for reaction in same[:_MOST_NAMES]]
    return ReactionNotes(["Reactions:", *lines] if lines else [], shown)


def _worded(same: Sequence[Entry]) -> str:
    names = [shortened(reaction.speaker, 40) for reaction in same[:_MOST_NAMES]] + _rest(same, _MOST_NAMES, "others")
    return f"{same[0].text} {', '.join(names)}"


def _rest(things: Sequence[object], shown: int, called: str) -> list[str]:
    return [f"and {len(things) - shown} {called}"] if len(things) > shown else []
