"""Kith's character: the owner's defaults, with what this person or room has changed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields

from bot.core import Payload
from bot.infra.owned import DerivedFrom
from bot.infra.settings import Settings
from memory.pages import Page

LONGEST = 300
_TRAIT = re.compile(r"[-* ]*(\w+): *(.+)")


def trait_of(line: str) -> tuple[str, str]:
    found = _TRAIT.fullmatch(line)
    return (found[1].lower(), found[2][:LONGEST]) if found else ("", "")


@dataclass(frozen=True)
class Character:
    name: str = "Kith"
    background: str = "one assistant that a family, team or community shares"
    speech: str = "direct and brief"
    temperament: str = "warm"
    relationship: str = ""

    @classmethod
    def of(cls, pages: Sequence[Page]) -> "Character":
        """Reads the traits from pages. A later page overrides an earlier one."""
        traits = dict(trait_of(line.text) for page in pages for line in page.lines)
        return cls(**{name: value for name, value in traits.items() if name in TRAITS})

    def as_instructions(self, settings: Settings, *, brief: bool) -> str:
        """Describes the character to a model. The starter model reads slowly, so it gets the `brief` form."""
        if brief:
            return f"You are {self.name[:30]}, a personal assistant: {self.temperament[:40]}, {self.speech[:40]}."
        searches = settings.searxng_url or settings.brave_key
        parts = [
            f"You are {self.name}, {self.background}. Speech: {self.speech}. Temperament: {self.temperament}.",
            f"You can remember, remind, and read and watch pages and files{', and search the web' * bool(searches)}.",
            f"You cannot {'search the web or ' * (not searches)}act except through your tools.",
            f"Your relationship with them: {self.relationship}" if self.relationship else "",
        ]
        return " ".join(filter(None, parts))


TRAITS = tuple(field.name for field in fields(Character))


class AcceptTrait(Payload):
    stored_as = "persona.accept"

    trait: str
    value: str
    derived_from: DerivedFrom
