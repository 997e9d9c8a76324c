"""Tells whether a text repeats something that is to be forgotten."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from memory.text.terms import names, terms

_SHARE_OF_A_FACT = 0.75
_NAME_OR_NUMBER = re.compile(r"\b(?:[A-Z]\w+|\w*\d\w*)")


@dataclass(frozen=True)
class Mentions:
    phrases: tuple[tuple[frozenset[str], int, frozenset[str]], ...] = ()
    """Sets of terms, each with how many of them make a mention, and those that must be among them."""

    @classmethod
    def of_words(cls, words: str) -> "Mentions":
        wanted = frozenset(terms(words[:1000]))
        return cls(((wanted, len(wanted), wanted),) if wanted else ())

    @classmethod
    def of_texts(cls, texts: Iterable[str], *, with_names: bool = False) -> "Mentions":
        """Most of a text's terms, with all of its names and numbers; or, `with_names`, any name in it."""
        found = cls()
        for text in texts:
            if wanted := frozenset(terms(text[:1000])):
                particular = frozenset(terms(" ".join(_NAME_OR_NUMBER.findall(text[:1000])))) & wanted
                found += cls(((wanted, math.ceil(_SHARE_OF_A_FACT * len(wanted)), particular),))
            for name in names(text) if with_names else ():
                found += cls.of_words(name)
        return found

    def __add__(self, other: "Mentions") -> "Mentions":
        return Mentions(self.phrases + other.phrases)

    def __bool__(self) -> bool:
        return bool(self.phrases)

    @property
    def prefilter(self) -> dict[str, str]:
        """A MongoDB condition that spares reading most other texts. Stemming may change a word's last letter."""
        stems = {term[:-1] if len(term) > 3 else term for wanted, _, _ in self.phrases for term in wanted}
        return {"$regex": "|".join(map(re.escape, sorted(stems)))[:20_000].rstrip("|\\"), "$options": "i"}

    def occurs_in(self, text: str) -> bool:
        present = set(terms(text))
        return any(len(wanted & present) >= enough and needed <= present for wanted, enough, needed in self.phrases)
