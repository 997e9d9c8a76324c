"""Finds which of some stored things a person's words refer to. Only an exact match may be acted on without asking."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rapidfuzz import fuzz

from memory.text.matching import Keywords
from memory.text.normalization import fold, plain, unaccented
from memory.text.terms import is_unspaced, words

T = TypeVar("T")

_NEAR = 75
_SHORT_WORD = 5
_COMPARED_CHARACTERS = 500


@dataclass(frozen=True)
class LookupResult(Generic[T]):
    exact: Sequence[T] = ()
    near: Sequence[T] = ()
    """Near matches, nearest first. They are looked for only if nothing matches exactly."""

    @property
    def only(self) -> T | None:
        """Returns the single exact match. If there is none, the caller asks about the `candidates`."""
        return self.exact[0] if len(self.exact) == 1 else None

    @property
    def candidates(self) -> Sequence[T]:
        return self.exact or self.near


def look_up(query: str, things: Iterable[T], names_of: Callable[[T], Iterable[str]]) -> LookupResult[T]:
    """Returns the things with exactly this name, or else with a name that has all these words, or else near ones."""
    query, with_names = query[:_COMPARED_CHARACTERS], [(thing, [*filter(None, names_of(thing))]) for thing in things]
    same, has_all_words = plain(query), Keywords.of(query).occur_in
    for fits in (query.__eq__, lambda name: bool(same) and plain(name) == same, has_all_words):
        if exact := [thing for thing, names in with_names if any(map(fits, names))]:
            return LookupResult(exact)
    scored = [(max((_nearness(query, name) for name in names), default=0), thing) for thing, names in with_names]
    return LookupResult(near=[thing for score, thing in sorted(scored, key=lambda pair: -pair[0]) if score >= _NEAR])


def look_up_whole(query: str, things: Iterable[T], names_of: Callable[[T], Iterable[str]]) -> LookupResult[T]:
    """Like `look_up`, but a name that has further words is only near: "milk" is not "oat milk"."""
    found = look_up(query, things, names_of)
    whole = [thing for thing in found.exact if is_name_among(query, names_of(thing))]
    return LookupResult(whole) if whole else LookupResult(near=found.candidates)


def is_name_among(query: str, names: Iterable[str]) -> bool:
    same = plain(query)
    return any(name == query or (same and plain(name) == same) for name in names)


def _nearness(query: str, name: str) -> float:
    texts = [unaccented(" ".join(words(text[:_COMPARED_CHARACTERS])) or fold(text)) for text in (query, name)]
    # A very short word is part of many others, as "tea" is of "steam".
    may_be_a_part = all(len(text) > 3 or is_unspaced(text) for text in texts)
    as_a_part = fuzz.partial_ratio(*texts) if may_be_a_part else 0
    short, long = sorted(texts, key=len)
    # With one letter wrong, a short word is also part of many others, as "icon" is of "migration".
    if 0 < as_a_part < 100 and len(short) <= _SHORT_WORD and not is_unspaced(short):
        as_a_part = max((fuzz.ratio(short, word) for word in long.split()), default=0)
    return max(fuzz.token_set_ratio(*texts), as_a_part)
