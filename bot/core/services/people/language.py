"""The language of a room, whose members may each have another."""

from collections import Counter
from dataclasses import replace

from bot.core.context import UserContext
from bot.core.identity.models import Room
from bot.core.turn import Turn
from bot.infra.i18n import Language, language_of
from memory.memory import Memory
from memory.scope import Scope

_SAMPLED_MESSAGES = 60


async def room_language(memory: Memory, user: UserContext, room: Room) -> Language:
    """Returns the language of most of the room's latest messages. A tie goes to the one that was used first."""
    talk = await memory.log.recent(Scope(user.person.id, room.id), room.place.conversation, _SAMPLED_MESSAGES)
    used = Counter(language for entry in talk if entry.role == "person" and (language := language_of(entry.text)))
    return used.most_common(1)[0][0] if used else user.person.language


async def for_whole_room(memory: Memory, turn: Turn) -> Turn:
    return replace(turn, language=await room_language(memory, turn, turn.room)) if turn.room else turn


def language_note(language: Language) -> str:
    """Tells a model the room's language. Kith's own wording has only two, so "en" also stands for all others."""
    which = "Chinese" if language == "zh" else "the one that most of its talk is in, other than Chinese"
    return f"The room's language is {which}."
