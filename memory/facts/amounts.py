"""Notices two safety facts that give different numbers for one thing, whatever a judge has said. It is pure.

That is only ever a reason to ask, or to show the two as unsettled.
"""

import re

from memory.entities.known import KnownEntities
from memory.text.normalization import fold, plain
from memory.text.terms import terms
from memory.types import Fact

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


def differ_in_amount(one: Fact, other: Fact, known: KnownEntities) -> bool:
    if not one.kind == other.kind == "safety" or one.version in other.beside or other.version in one.beside:
        return False
    if not {each.entry for each in one.sources}.isdisjoint(each.entry for each in other.sources):
        return False  # One message may give a morning dose and an evening dose.
    has_one_attribute = bool(one.attribute) and plain(one.attribute) == plain(other.attribute)
    were_compared = max(one, other, key=lambda fact: fact.version).judged
    is_different = _differ(one.text, other.text, loosely=not were_compared) or (
        has_one_attribute and _differ(one.value, other.value)
    )
    return is_different and _may_share_a_subject(one, other, known)


def _differ(one: str, other: str, *, loosely: bool = False) -> bool:
    """Returns whether each text has a number that the other lacks, and one has no other word of its own.

    With `loosely`, only its longest words count, since a medicine's name is mostly among them.
    """
    numbers, others = ({each.replace(",", ".") for each in _NUMBER.findall(fold(text))} for text in (one, other))
    words, other_words = (set(terms(_NUMBER.sub(" ", fold(text)))) for text in (one, other))
    needed, other_needed = (_longest(each) if loosely else each for each in (words, other_words))
    return bool(numbers - others and others - numbers) and (needed <= other_words or other_needed <= words)


def _longest(words: set[str]) -> set[str]:
    length = max(map(len, words), default=0)
    return {word for word in words if len(word) == length}


def _may_share_a_subject(one: Fact, other: Fact, known: KnownEntities) -> bool:
    if not (one.attribute or other.attribute):
        return True  # No model has said whom they are about, and their words are alike.
    if one.is_personal and other.is_personal:
        return one.person == other.person
    is_one_label = not (one.is_personal or other.is_personal) and plain(one.subject) == plain(other.subject)
    subjects = known.possible_subjects(one)
    return not set(subjects).isdisjoint(known.possible_subjects(other)) if subjects else is_one_label
