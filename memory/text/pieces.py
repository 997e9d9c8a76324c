"""Chooses the words of a text that are embedded, and splits a long text into pieces for that."""

import re
from itertools import pairwise

from memory.text.normalization import fold
from memory.text.terms import RUN, is_stop_word, stem

_SHORT, _GIST_WORDS, _GIST_CHARACTERS = 6, 24, 240
ONE_PIECE = 120
"""A text of at most this many characters is embedded whole."""
_PIECE_CHARACTERS = 300
_SENTENCE_MARK = re.compile(r"[.!?\n。！？।]")
_FILLER_WORDS = """
    hey hi hello wow oh yeah yep yes ok okay thanks thank cool great awesome amazing nice sure totally definitely super
    well glad sounds lot lots actually even much thing things something gonna know
"""
_FILLER = frozenset(_FILLER_WORDS.split())


def gist(text: str) -> str:
    """Returns what is embedded for search. Each word costs time, so a long text keeps only its content words."""
    words = RUN.findall(text[:2000])
    kept = {term: word for word in words if (term := _content_term(word))}
    # In "what do I do for a living?" the stop words carry the meaning.
    if len(words) <= _SHORT or (len(words) <= 2 * _SHORT and len(kept) <= 2):
        return text[:_GIST_CHARACTERS].strip()
    return " ".join(list(kept.values())[:_GIST_WORDS])[:_GIST_CHARACTERS] or text[:_GIST_CHARACTERS]


def pieces(text: str) -> list[tuple[int, str]]:
    """Returns where each piece of a text starts, and its gist. A piece has as many content words as a gist holds."""
    starts, seen = [0], set[str]()
    for word in RUN.finditer(text) if len(text) > ONE_PIECE else ():
        is_full = len(seen) >= _GIST_WORDS or word.end() - starts[-1] > _PIECE_CHARACTERS
        opens_sentence = len(seen) >= _GIST_WORDS // 2 and _SENTENCE_MARK.search(text, word.start() - 2, word.start())
        if seen and (is_full or (opens_sentence and len(text) - starts[-1] > _PIECE_CHARACTERS)):
            starts.append(word.start())
            seen = set()
        if term := _content_term(word[0]):
            seen.add(term)
    return [(start, gist(text[start:end])) for start, end in pairwise([*starts, len(text)])]


def _content_term(word: str) -> str:
    folded = fold(word)
    return "" if is_stop_word(folded) or folded in _FILLER else stem(folded)
