"""Plain-language forms of a command, which need no model."""

import re
from collections.abc import Sequence

Form = tuple[str, str]
"""A pattern for the whole message, and the command's arguments, in which `\\1` is its first group."""

POLITE = r"(?:(?:hey |ok |okay )?kith[,:]? )?(?:please |(?:can|could|would) you (?:please )?|请你?|麻烦你?)?(?:帮我)?"
LONGEST_PHRASE = 2000
ON_WORDS = ("on", "yes", "开", "开启")
OFF_WORDS = ("off", "no", "关", "关闭")


class Phrases:
    def __init__(self, *forms: Form, without_tools: Sequence[Form] = ()) -> None:
        """A model with tools does better than the forms `without_tools`, so they count only while there is none."""
        self._always = _compiled(forms)
        self._without_tools = _compiled(without_tools)

    def arguments_in(self, text: str, *, has_tools: bool) -> str | None:
        """None if the text is none of these phrases."""
        if len(text) <= LONGEST_PHRASE:
            for pattern, arguments in self._always if has_tools else self._always + self._without_tools:
                if said := pattern.fullmatch(text.strip().rstrip(".。!！?？")):
                    return said.expand(arguments)
        return None


def _compiled(forms: Sequence[Form]) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(f"{POLITE}(?:{form})", re.IGNORECASE | re.DOTALL), arguments) for form, arguments in forms]


def is_local_path(words: str) -> bool:
    return words.startswith(("/", "~")) or words[1:3] == ":\\"
