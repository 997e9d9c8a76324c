"""Plain-language forms of a command, which need no model."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from bot.core.plugin import Deed
from bot.core.turn import Turn
from bot.infra.models import Tier

Form = tuple[str, str]
"""A pattern for the whole message, and the command's arguments, in which `\\1` is its first group."""

POLITE = r"(?:(?:hey |ok |okay )?kith[,:]? )?(?:please |(?:can|could|would) you (?:please )?|请你?|麻烦你?)?(?:帮我)?"
LONGEST = 2000


def has_tools(turn: Turn) -> bool:
    """Whether a message that no shortcut takes would reach a model that can act on it."""
    return turn.core.models.tier is Tier.FULL and not turn.core.models.outage


def shortcut_for(command: str, *forms: Form, without_tools: Sequence[Form] = ()) -> Callable[[Turn, str], Deed | None]:
    """A model that has tools does better than the forms `without_tools`, so they count only while there is none."""
    always, otherwise = (
        [(re.compile(f"{POLITE}(?:{form})", re.IGNORECASE | re.DOTALL), words) for form, words in some]
        for some in (forms, (*forms, *without_tools))
    )

    def shortcut(turn: Turn, text: str) -> Deed | None:
        patterns = always if has_tools(turn) else otherwise
        for pattern, words in patterns if len(text) <= LONGEST else ():
            if said := pattern.fullmatch(text.strip().rstrip(".。!！?？")):
                return partial(turn.command, command, said.expand(words))
        return None

    return shortcut
