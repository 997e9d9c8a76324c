"""Plain-language forms of a command, for when no model with tools can be asked."""

import re

Form = tuple[str, str]
"""A pattern for the whole message, and the command's arguments, in which `\\1` is its first group."""

POLITE = r"(?:(?:hey |ok |okay )?kith[,:]? )?(?:please |(?:can|could|would) you (?:please )?|请你?|麻烦你?)?(?:帮我)?"
LONGEST_PHRASE = 2000
ON_WORDS = ("on", "yes", "开", "开启")
OFF_WORDS = ("off", "no", "关", "关闭")


class Phrases:
    def __init__(self, *forms: Form) -> None:
        self._forms = [(re.compile(f"{POLITE}(?:{form})", re.I | re.DOTALL), arguments) for form, arguments in forms]

    def arguments_in(self, text: str) -> str | None:
        """Returns the command's arguments, or None if the text is none of these phrases."""
        for pattern, arguments in self._forms if len(text) <= LONGEST_PHRASE else ():
            if said := pattern.fullmatch(text.strip().rstrip(".。!！?？")):
                return said.expand(arguments)
        return None


def is_local_path(words: str) -> bool:
    return words.startswith(("/", "~")) or words[1:3] == ":\\"
