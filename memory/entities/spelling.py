"""Compares the spellings of names. All functions are pure."""

from functools import lru_cache

import regex
from anyascii import anyascii
from rapidfuzz import fuzz

from memory.text.normalization import fold, plain, unaccented
from memory.text.terms import terms

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_OTHER_SCRIPT = regex.compile(r"(?V1)[\p{L}--\p{Latin}]")
_SIMILAR = 80


@lru_cache(maxsize=20_000)
def name_key(name: str) -> str:
    return plain(name)


@lru_cache(maxsize=5000)
def role_key(role: str) -> frozenset[str]:
    return frozenset(terms(role))


@lru_cache(maxsize=20_000)
def plainer_spellings(name: str) -> frozenset[str]:
    """Returns the keys of the name as it is typed without accents, or in Latin letters."""
    folded = fold(name)
    spellings = {unaccented(folded), unaccented(folded.translate(_UMLAUTS))}
    if _OTHER_SCRIPT.search(folded):
        spellings.add(anyascii(folded))
    return frozenset(map(plain, spellings)) - {name_key(name), ""}


def first_name_key(name: str) -> str:
    """Returns "" for a name of one word."""
    parts = name.split()
    return name_key(parts[0]) if len(parts) > 1 else ""


def look_alike(one: str, other: str) -> bool:
    """Returns whether two names may be spellings of one. It is only ever a reason to ask."""
    return fuzz.ratio(plain(anyascii(one)), plain(anyascii(other))) >= _SIMILAR
