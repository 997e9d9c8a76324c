"""What changed between two texts. Pure functions."""

import unicodedata
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

import regex
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel, Levenshtein, Prefix

from memory.documents.splitting import sentences
from memory.documents.types import Part
from memory.text.edges import SPACED_LETTER, whole
from memory.text.normalization import plain
from memory.text.terms import terms

_WORD = regex.compile(rf"{SPACED_LETTER}+|\d+|\S")
_REWORDED = 60
_MOST_COMPARED = 300
_MOST_PAIRS = 5 * 10**8  # the exact alignment takes a bit of memory for each pair of sentences


@dataclass(frozen=True)
class Difference:
    old: str
    new: str
    follows: str | None = None
    """If the sentence has only moved, this is the one that now comes before it. It is empty at the start."""

    def excerpts(self, characters: int) -> tuple[str, str]:
        """Returns the old and the new text, cut so that the first place where they differ is in view."""
        same = Prefix.similarity(self.old, self.new) if self.old != self.new else 0
        start = max(0, same - characters // 3) if max(len(self.old), len(self.new)) > characters else 0

        def cut(text: str) -> str:
            return "…" * bool(start) + text[start : start + characters] + "…" * (len(text) > start + characters)

        return cut(self.old), cut(self.new)

    def described(self, characters: int) -> str:
        """Returns the change as a sentence for a model to read."""
        old, new = self.excerpts(characters)
        if self.follows is not None:
            return f"“{new}” has moved to " + (
                f"after “{self.follows[:characters]}”." if self.follows else "the start."
            )
        if old and new:
            return f"It said “{old}” and now says “{new}”."
        return f"It now also says “{new}”." if new else f"It no longer says “{old}”."

    def carried_into(self, text: str) -> str | None:
        """Returns `text` with the same change made, or None unless it has the changed words and a word beside them."""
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


def exact_differences(old: Sequence[Part], new: Sequence[Part]) -> list[Difference]:
    """Returns every sentence that was changed, moved, added or removed. Only spacing and page breaks do not count."""
    before, after = _sentences(old), _sentences(new)
    blocks = _changed_blocks(before, after)
    removed, added = ({at: side[at] for block in blocks for at in block[n]} for n, side in enumerate((before, after)))
    found, same = dict[int, Difference](), defaultdict[str, deque[int]](deque)
    for at, text in removed.items():
        same[text].append(at)
    for at, text in added.items():
        if same[text]:
            found[at] = Difference(removed.pop(same[text].popleft()), text, after[at - 1] if at else "")
    for was, now in blocks:  # a sentence that stands where another stood is taken for its rewording
        for old_at, at in zip(was, now, strict=True) if len(was) == len(now) else ():
            if old_at in removed and at not in found and fuzz.ratio(removed[old_at], added[at]) >= _REWORDED / 2:
                found[at] = Difference(removed.pop(old_at), added[at])
    left = [at for at in added if at not in found]
    paired = _paired(list(removed.values()), [added[at] for at in left])
    found |= zip(left, paired, strict=False)
    return [*(found[at] for at in added), *paired[len(left) :]]


def differences(old: Sequence[Part], new: Sequence[Part], *, only_new: bool = False) -> list[Difference]:
    """Returns the changes to a watched link, where order, spacing and case do not count.

    A feed drops its old entries, so `only_new` leaves out what was removed.
    """
    before, after = _statements(old), _statements(new)
    removed = [text for key, text in before.items() if key not in after]
    added = [text for key, text in after.items() if key not in before]
    return _paired([] if only_new else removed, added)


def lacking(statements: Sequence[str], parts: Sequence[Part]) -> tuple[str, ...]:
    """Returns those of the sentences that a text does not contain."""
    present = _statements(parts)
    return tuple(text for text in statements if _key(text) not in present)


def overlap(one: Sequence[Part], other: Sequence[Part]) -> float:
    """Returns the share of the longer text's terms that both texts have."""
    first, second = ({term for part in parts for term in terms(part.text)} for parts in (one, other))
    return len(first & second) / max(len(first), len(second), 1)


def bears_on(text: str, changes: Sequence[Difference]) -> bool:
    words = set(terms(text))
    return any(len(words & set(terms(change.old or change.new))) >= 2 for change in changes)


def _statements(parts: Sequence[Part]) -> dict[str, str]:
    """The borders at the ends of a table's row do not count, since text that was stored earlier has none."""
    found = (sentence for part in parts for sentence in sentences(part.text))
    return {key: sentence for sentence in found if (key := _key(sentence))}


def _key(sentence: str) -> str:
    return plain(sentence.strip("| "))


def _sentences(parts: Sequence[Part]) -> list[str]:
    """A section's heading is its part's first line, and is marked so that becoming a heading is a change."""
    found = []
    for part in parts:
        in_part = [" ".join(sentence.split()) for sentence in sentences(unicodedata.normalize("NFC", part.text))]
        if in_part and not in_part[0].isdigit() and part.place.endswith(in_part[0]):
            in_part[0] = f"# {in_part[0]}"
        found += in_part
    return found


def _changed_blocks(before: Sequence[str], after: Sequence[str]) -> list[tuple[range, range]]:
    """Returns the ranges, in the old text and in the new, that lie between the sentences that stayed."""
    numbers = {text: number for number, text in enumerate({*before, *after})}
    old, new = ([numbers[text] for text in side] for side in (before, after))
    # Levenshtein's alignment needs little memory, but may call a sentence moved when only its neighbours changed.
    align = Indel.opcodes if len(old) * len(new) <= _MOST_PAIRS else Levenshtein.opcodes
    stayed = [(block.a, block.b, block.size) for block in align(old, new).as_matching_blocks()]
    return [
        (range(start + size, end), range(new_start + size, new_end))
        for (start, new_start, size), (end, new_end, _) in pairwise([(0, 0, 0), *stayed])
    ]


def _paired(removed: list[str], added: Sequence[str]) -> list[Difference]:
    """Pairs each added sentence with the removed one that it rewords, if any. The other removed ones come last."""
    found = []
    for position, text in enumerate(added):
        near = None
        if position < _MOST_COMPARED:  # beyond that, a rewording counts as one removal and one addition
            near = process.extractOne(text, removed[:_MOST_COMPARED], scorer=fuzz.ratio, score_cutoff=_REWORDED)
        found.append(Difference(removed.pop(near[2]) if near else "", text))
    return [*found, *(Difference(text, "") for text in removed)]
