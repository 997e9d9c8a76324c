"""Decides whether a text repeats something that is being erased, in the same words or in others.

It is asked only about text whose writer was shown the erased thing, so a doubtful case counts as a repeat.
"""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from memory.encoder import Encoder
from memory.encoder.network import Network
from memory.text.speech import is_small_talk, sentences
from memory.text.terms import names, terms, words

# Two clauses are alike above this cosine. It rises with the number of pairs, since some are close by chance.
_ALIKE, _PER_DOUBLING = 0.24, 0.02
_TIE = 0.03
_RARE = 16
_MOST_CLAUSES = 400
_CLAUSE_END = re.compile(r"[,:]\s|[，;；：()（）]|\s[-–—]\s|\s(?:and|but|so|because|since)\s")


@dataclass(frozen=True)
class Clause:
    text: str
    terms: frozenset[str]

    @classmethod
    def of(cls, text: str) -> "Clause":
        return cls(text, frozenset(terms(text)))


def clauses(text: str) -> list[Clause]:
    """Each sentence that says something, and also its parts, since one part may be all that is repeated."""
    whole = [sentence for line in text.splitlines() for sentence in sentences(line) if not is_small_talk(sentence)]
    parts = [Clause.of(part.strip()) for sentence in whole for part in _CLAUSE_END.split(sentence)]
    found = [*map(Clause.of, whole), *(part for part in parts if len(part.terms) > 1)]
    return [clause for clause in dict.fromkeys(found) if clause.terms]


class RepeatDetector:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    async def repeats(
        self, text: str, erased: Collection[Clause], kept: Sequence[Clause] = (), *, leeway: float = 0
    ) -> bool:
        """`kept` is what else its writer was shown: whatever those explain better is no evidence of a repeat.

        `leeway` lowers the similarity that counts, where the writer probably used the erased thing.
        """
        if not erased:
            return False
        network, said = await self._encoder.network(), clauses(text)
        if network is None or len(said) > _MOST_CLAUSES:
            return True
        present, elsewhere = set(terms(text)), {term for clause in kept for term in clause.terms}
        for clause in erased:
            shared = clause.terms & present
            exclusive = shared - elsewhere
            if shared == clause.terms or (exclusive and 2 * len(shared) > len(clause.terms)):
                return True
            if exclusive and exclusive & _telling_terms(clause.text, network):
                return True
        return bool(said) and await self._paraphrases(said, list(erased), kept, leeway)

    async def _paraphrases(
        self, said: Sequence[Clause], erased: Sequence[Clause], kept: Sequence[Clause], leeway: float
    ) -> bool:
        vectors = await self._encoder.embed([clause.text for clause in (*said, *erased, *kept)])
        if vectors is None:
            return True
        cosines = vectors[: len(said)] @ vectors[len(said) :].T
        to_erased, to_kept = cosines[:, : len(erased)].max(axis=1), cosines[:, len(erased) :].max(axis=1, initial=0)
        alike = _ALIKE + _PER_DOUBLING * min(math.log2(len(said) * len(erased)), 8) - leeway
        return bool(((to_erased >= alike) & (to_erased >= to_kept - _TIE)).any())


def _telling_terms(text: str, network: Network) -> set[str]:
    """The terms that give a statement away by themselves: its names, long numbers and uncommon words."""
    rare = [word for word in words(text) if min(map(network.rarity, (word, word.title()))) >= _RARE]
    return set(terms(" ".join([*names(text), *re.findall(r"\d{3,}", text), *rare])))
