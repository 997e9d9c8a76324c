"""What changed in a text that a reader would care about. Pure functions."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import regex
from rapidfuzz import fuzz, process

from memory.documents.splitting import sentences
from memory.documents.types import Part
from memory.text.edges import SPACED_LETTER, whole
from memory.text.normalization import plain
from memory.text.terms import terms

_WORD = regex.compile(rf"{SPACED_LETTER}+|\d+|\S")
_REWORDED = 60
_MOST_COMPARED = 300


@dataclass(frozen=True)
class Difference:
    old: str
    new: str

    def described(self, characters: int) -> str:
        """For a model."""
        old, new = self.old[:characters], self.new[:characters]
        if old and new:
            return f"It said “{old}” and now says “{new}”."
        return f"It now also says “{new}”." if new else f"It no longer says “{old}”."

    def carried_into(self, text: str) -> str | None:
        """`text` with the same change made, if it holds the words that changed and a word beside them."""
        old, new = list(_WORD.finditer(self.old)), list(_WORD.finditer(self.new))
        steps = SequenceMatcher(None, [w[0] for w in old], [w[0] for w in new]).get_opcodes()
        if not (changes := [step for step in steps if step[0] != "equal"]):
            return None
        (_, start, _, new_start, _), (_, _, end, _, new_end) = changes[0], changes[-1]
        for before, after in ((0, 1), (1, 0), *([(0, 0)] if end - start > 1 else [])):
            if min(start, new_start) >= before and end + after <= len(old) and start < end and new_start < new_end:
                was = self.old[old[start - before].start() : old[end + after - 1].end()]
                now = self.new[new[new_start - before].start() : new[new_end + after - 1].end()]
                if found := regex.search(whole(was), text, regex.IGNORECASE):
                    return text[: found.start()] + now + text[found.end() :]
        return None


def differences(old: Sequence[Part], new: Sequence[Part], *, only_new: bool = False) -> list[Difference]:
    """Order, spacing and case do not count. A feed drops its old entries, so there `only_new` ones do."""
    before, after = _statements(old), _statements(new)
    gone = [text for key, text in before.items() if key not in after]
    found = []
    for place, text in enumerate(text for key, text in after.items() if key not in before):
        near = None
        if not only_new and place < _MOST_COMPARED:  # beyond that, a rewording counts as one removal and one addition
            near = process.extractOne(text, gone[:_MOST_COMPARED], scorer=fuzz.ratio, score_cutoff=_REWORDED)
        found.append(Difference(gone.pop(near[2]) if near else "", text))
    return found if only_new else [*found, *(Difference(text, "") for text in gone)]


def lacking(statements: Sequence[str], parts: Sequence[Part]) -> tuple[str, ...]:
    """Those of some sentences that a text does not hold."""
    held = _statements(parts)
    return tuple(text for text in statements if plain(text) not in held)


def overlap(one: Sequence[Part], other: Sequence[Part]) -> float:
    """The share of the longer text's terms that both have."""
    first, second = ({term for part in parts for term in terms(part.text)} for parts in (one, other))
    return len(first & second) / max(len(first), len(second), 1)


def bears_on(text: str, changes: Sequence[Difference]) -> bool:
    said = set(terms(text))
    return any(len(said & set(terms(change.old or change.new))) >= 2 for change in changes)


def _statements(parts: Sequence[Part]) -> dict[str, str]:
    return {plain(one): one for part in parts for one in sentences(part.text) if plain(one)}
