"""Kith's account of itself: the owner's base, under what this person or room has changed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields

from bot.core.context import Asker
from bot.infra.models import Tier
from memory import Scope
from memory.pages import Page

BASE = Scope("kith", "*")
"""The base is the page of a room that nobody is in."""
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
        """Later pages win."""
        traits = dict(trait_of(line.text) for page in pages for line in page.lines)
        return cls(**{name: value for name, value in traits.items() if name in TRAITS})

    def account(self, asker: Asker) -> str:
        """The starter reads slowly, so it gets one short line."""
        if asker.core.models.background_tier is not Tier.FULL:
            return f"You are {self.name[:30]}, a personal assistant: {self.temperament[:40]}, {self.speech[:40]}."
        settings = asker.core.settings
        searches = settings.searxng_url or settings.brave_key
        parts = [
            f"You are {self.name}, {self.background}. Speech: {self.speech}. Temperament: {self.temperament}.",
            f"You can remember, remind, and read and watch pages and files{', and search the web' * bool(searches)}.",
            f"You cannot {'search the web or ' * (not searches)}act except through your tools.",
            f"Your relationship with them: {self.relationship}" if self.relationship else "",
        ]
        return " ".join(filter(None, parts))


TRAITS = tuple(field.name for field in fields(Character))
