"""What a plugin is asked for when a prompt is built, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.context import UserContext
from bot.core.identity.models import Room
from memory import Scope
from memory.pages import Page

BASE_SCOPE = Scope("kith", "*")  # The owner's defaults are stored as the pages of a room that nobody is in.


@dataclass(frozen=True)
class PromptRequest:
    """The pages are read once for all plugins. They are those that any prompt may need, without notes' bodies."""

    user: UserContext
    text: str  # The prompt is about this text. It is empty where only the stable sections are wanted.
    base_pages: Sequence[Page]
    pages: Sequence[Page]
    rooms: Sequence[Room] = ()  # These are the rooms that the place may use.


@dataclass(frozen=True)
class PromptSection:
    """A `stable` section goes with the instructions, a `lasting` one before the window, and any other after it."""

    text: str
    stable: bool = False
    lasting: bool = False  # It seldom changes, but it is data and no instruction.
    shown: tuple[str, ...] = ()  # These are the ids of all that the text was made from.
    recalled: tuple[str, ...] = ()  # These are the ids in `shown` that are relevant to the request.
    tag: str = ""  # The tag comes back in `TaskFinished`.
    untrusted: bool = False
