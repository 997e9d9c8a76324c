"""Tells whether a text holds some words, in any form that search would find them by."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Self

import regex
from icu4py.breakers import WordBreaker

from memory.text.normalization import fold, unaccented
from memory.text.terms import RUN, forms, index_terms, is_stop_word, is_unspaced

BLANK = "[…]"
_QUOTED = regex.compile(r'["“„«「][^"“”„«»「」]+["”“»」]')
_AS_TYPED = "="  # sets a word as it was typed apart from the stems, since a stop word has no other form


@dataclass(frozen=True)
class _Text:
    text: str

    @cached_property
    def bare(self) -> str:
        return unaccented(fold(self.text))

    @cached_property
    def terms(self) -> set[str]:
        return {
            *index_terms(self.text),
            *(_AS_TYPED + part for word in RUN.findall(self.bare) for part in _parts(word)),
        }


@dataclass(frozen=True)
class Phrase:
    """Some words. A text holds the phrase if it has all of them, in any order."""

    words: tuple[frozenset[str], ...] = ()
    """For each word of a script with spaces, the terms that count as that word."""
    substrings: tuple[str, ...] = ()
    """The words of scripts without spaces. A phrase with no word, such as an emoji, is one substring."""

    @classmethod
    def of(cls, text: str) -> Self:
        """Stop words such as "my" are left out, unless they are all that there is, or are part of a name.

        Words in quotation marks count only as they are typed, apart from case and accents.
        """
        is_quoted = bool(_QUOTED.fullmatch(text.strip()))
        all_words = [word for run in RUN.findall(fold(text)) for word in (_split(run) if is_unspaced(run) else [run])]
        in_names = _in_names(RUN.findall(text))
        wanted = dict.fromkeys(
            [word for word in all_words if is_quoted or not is_stop_word(word) or word in in_names] or all_words
        )
        if not wanted:
            return cls(substrings=tuple(filter(None, [unaccented(fold(text)).strip()])))
        return cls(
            tuple(_forms(word, as_typed=is_quoted) for word in wanted if not is_unspaced(word)),
            tuple(unaccented(word) for word in wanted if is_unspaced(word)),
        )

    def __len__(self) -> int:
        return len(self.words) + len(self.substrings)

    def _presence_in(self, text: _Text) -> Iterable[bool]:
        yield from (substring in text.bare for substring in self.substrings)
        yield from (not word.isdisjoint(text.terms) for word in self.words)


@dataclass(frozen=True)
class Keywords:
    """Some phrases. A text holds them if it holds any one."""

    phrases: tuple[Phrase, ...] = ()

    @classmethod
    def of(cls, *texts: str) -> Self:
        return cls(tuple(filter(None, map(Phrase.of, dict.fromkeys(texts)))))

    def __add__(self, other: "Keywords") -> "Keywords":
        return Keywords(self.phrases + other.phrases)

    def __bool__(self) -> bool:
        return bool(self.phrases)

    def lines_with(self, lines: Sequence[str], *, across_lines: bool = True) -> list[str]:
        """Returns the lines with a phrase. If only several hold it together, each with a word of it counts."""
        in_one_line = {phrase for line in lines for phrase in self.found_in(line).phrases}
        spread = Keywords(tuple(set(self.found_in("\n".join(lines)).phrases) - in_one_line) if across_lines else ())
        return [line for line in lines if self.occur_in(line) or spread.any_word_in(line)]

    def word_by_word(self) -> "Keywords":
        """Returns keywords that have each word of these as a phrase of its own."""
        spaced = (Phrase(words=(word,)) for phrase in self.phrases for word in phrase.words)
        return Keywords(
            (*spaced, *(Phrase(substrings=(substring,)) for phrase in self.phrases for substring in phrase.substrings))
        )

    def found_in(self, text: str) -> "Keywords":
        """Returns those of the phrases that a text holds."""
        searched = _Text(text)
        return Keywords(tuple(phrase for phrase in self.phrases if all(phrase._presence_in(searched))))

    def occur_in(self, text: str) -> bool:
        return bool(self.found_in(text))

    def any_word_in(self, text: str) -> bool:
        """Returns whether a text has any word of any phrase."""
        return self.word_by_word().occur_in(text)

    def blanked(self, text: str) -> str:
        """Returns the text with a blank in the place of every word of these phrases."""
        words = frozenset(form for phrase in self.phrases for word in phrase.words for form in word)
        substrings = sorted({substring for phrase in self.phrases for substring in phrase.substrings}, key=len)[::-1]
        present = words & _Text(text).terms

        def blank_word(run: regex.Match[str]) -> str:
            word = fold(run[0])
            is_found = not is_unspaced(word) and any(present & _forms(part) for part in _parts(word))
            return BLANK if is_found else run[0]

        text = RUN.sub(blank_word, text)
        for substring in substrings:
            text = text.replace(substring, BLANK)
        # A word may be left where normalisation changes its spelling, as with half-width kana.
        return BLANK if self.any_word_in(text.replace(BLANK, " ")) else text


def _in_names(typed: Sequence[str]) -> set[str]:
    """The words that count even if they are stop words, as in "Will Smith", "the IT desk" and "vitamin a"."""
    found = {first for first, second in pairwise(typed) if first.istitle() and second.istitle()}
    found |= {word for word in typed[1:] if word[0].isupper()}
    last_letter = {word for word in typed[-1:] if len(word) == 1 and not is_unspaced(word)}
    return {fold(word) for word in found if not fold(word).startswith("i'") and word != "I"} | {*map(fold, last_letter)}


def _forms(word: str, *, as_typed: bool = False) -> frozenset[str]:
    return frozenset([_AS_TYPED + unaccented(word), *(() if as_typed or is_stop_word(word) else forms(word))])


def _parts(word: str) -> list[str]:
    """A word, and the words in it that an apostrophe sets apart, as in "Will's"."""
    return [word] if word.endswith("n't") else [word, *(part for part in word.split("'") if len(part) > 1)]


def _split(run: str) -> list[str]:
    """A dictionary splits a name that it does not know into single characters, so those are joined again."""
    segments = groupby(WordBreaker(run, "und"), lambda word: len(word) == 1 and not is_stop_word(word))
    return [word for are_single, words in segments for word in (["".join(words)] if are_single else words)]
