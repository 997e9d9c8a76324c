"""Finds the numbers and the words by which a thing's text is compared with a fact's."""

import regex

from bot.features.following.models import News
from bot.timeparse import without_times
from memory import Fact
from memory.text.normalization import fold
from memory.text.terms import RUN, is_unspaced, terms

_NUMBER = regex.compile(r"\d+(?:[.,:]\d+)*")
_QUANTITY = regex.compile(rf"{_NUMBER.pattern} ?\p{{Han}}{{0,2}}")
_DISTINCTIVE_LETTERS = 6  # The name of a medicine has this many, and "take" or "daily" does not.


def numbers_in(text: str) -> set[str]:
    return {_canonical(number) for number in _NUMBER.findall(fold(text))}


def _canonical(number: str) -> str:
    """Writes "2,5" as "2.5", and "08:00" as "8"."""
    return str(regex.sub(r"^0+(?=\d)", "", number.replace(",", ".").removesuffix(":00")))


def words_in(text: str) -> set[str]:
    """The stems of a text, without numbers and units. A script without spaces gives each pair of characters."""
    runs = RUN.findall(_QUANTITY.sub(" ", fold(text)))
    pairs = {run[start : start + 2] for run in filter(is_unspaced, runs) for start in range(len(run) - 1)}
    return pairs | {term for run in runs if not is_unspaced(run) for term in terms(run) if len(term) > 2}


def tokens_in(text: str) -> set[str]:
    runs = RUN.findall(_NUMBER.sub(" ", fold(text)))
    return numbers_in(text) | {token for run in runs for token in (run if is_unspaced(run) else [run])}


def topic_of(fact: Fact) -> set[str]:
    """The words that say what a fact is about, without its time or its patient's name."""
    event = fact.calendar_event if fact.is_entered else None  # The rest of its text is Kith's wording.
    words = words_in(event.title if event else without_times(fact.text, fact.said_at))
    return words - words_in(fact.subject) if fact.kind == "safety" else words


def is_distinctive(word: str) -> bool:
    return len(word) >= _DISTINCTIVE_LETTERS or is_unspaced(word)


def outdated_numbers(news: News) -> set[str]:
    """A new fact may name the old number too, as in "from 5 to 2.5 mg", so the two values are compared as well."""
    old, new = news.old, news.new
    if old is None or new is None:
        return numbers_in(old.text) if old else set()
    in_value = numbers_in(old.value) - numbers_in(new.value) if new.value else set()
    return in_value | (numbers_in(old.text) - numbers_in(new.text))


def with_number_replaced(text: str, old: str, new: str) -> str:
    return str(_NUMBER.sub(lambda found: new if _canonical(found[0]) == old else found[0], text))
