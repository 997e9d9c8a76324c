"""Which of some stored things a person's words mean. Only an exact match may be acted on without a question."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rapidfuzz import fuzz

from memory.text.matching import Keywords
from memory.text.normalization import fold, plain, unaccented
from memory.text.terms import is_unspaced, words

T = TypeVar("T")

_NEAR = 75
_COMPARED_CHARACTERS = 500


@dataclass(frozen=True)
class LookupResult(Generic[T]):
    exact: Sequence[T] = ()
    near: Sequence[T] = ()
    """The nearest is first. They are looked for only if nothing matches exactly."""

    @property
    def only(self) -> T | None:
        """The one to act on. Where there is none, ask about the `candidates`."""
        return self.exact[0] if len(self.exact) == 1 else None

    @property
    def candidates(self) -> Sequence[T]:
        return self.exact or self.near


def look_up(said: str, things: Iterable[T], names_of: Callable[[T], Iterable[str]]) -> LookupResult[T]:
    """Those with just this name, or else those with a name that has all these words, or else those that are near."""
    said, named = said[:_COMPARED_CHARACTERS], [(thing, [*filter(None, names_of(thing))]) for thing in things]
    same, has_all_words = plain(said), Keywords.of(said).occur_in
    for fits in (said.__eq__, lambda name: bool(same) and plain(name) == same, has_all_words):
        if exact := [thing for thing, names in named if any(map(fits, names))]:
            return LookupResult(exact)
    scored = [(max((_nearness(said, name) for name in names), default=0), thing) for thing, names in named]
    return LookupResult(near=[thing for score, thing in sorted(scored, key=lambda pair: -pair[0]) if score >= _NEAR])


def look_up_whole(said: str, things: Iterable[T], names_of: Callable[[T], Iterable[str]]) -> LookupResult[T]:
    """Like `look_up`, but a name that has further words is only near: "milk" is not "oat milk"."""
    found = look_up(said, things, names_of)
    whole = [thing for thing in found.exact if is_name_among(said, names_of(thing))]
    return LookupResult(whole) if whole else LookupResult(near=found.candidates)


def is_name_among(said: str, names: Iterable[str]) -> bool:
    same = plain(said)
    return any(name == said or (same and plain(name) == same) for name in names)


def _nearness(said: str, name: str) -> float:
    texts = [unaccented(" ".join(words(text[:_COMPARED_CHARACTERS])) or fold(text)) for text in (said, name)]
    # A very short word is part of many others, as "tea" is of "steam".
    may_be_a_part = all(len(text) > 3 or is_unspaced(text) for text in texts)
    return max(fuzz.token_set_ratio(*texts), fuzz.partial_ratio(*texts) if may_be_a_part else 0)
