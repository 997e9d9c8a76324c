"""Which sealed values some words ask for, and which have been replaced. Pure functions."""

from collections.abc import Hashable, Sequence

from bot.features.secrets.models import SealedValue
from memory.text.matching import Keywords
from memory.text.secrets.naming import credential_kind, topic_words


def identity(value: SealedValue) -> Hashable:
    """Values with the same identity are versions of one. A label such as "my PIN" means another for each person."""
    topic = frozenset(topic_words(value.text))
    return value.room, credential_kind(value.text), topic or value.person, value.is_claim and value.person


def current(newest_first: Sequence[SealedValue]) -> list[SealedValue]:
    newest: dict[Hashable, SealedValue] = {}
    for value in newest_first:
        newest.setdefault(identity(value), value)
    return list(newest.values())


def exact_matches(words: str, values: Sequence[SealedValue]) -> list[SealedValue]:
    """Returns the values whose label has every word, apart from "what", "password" and the like."""
    topic, kind = topic_words(words), credential_kind(words)
    if not topic:
        return [value for value in _of_kind(kind, values) if not topic_words(value.text)]
    matches = [value for value in values if _count_shared_words(topic, value) == len(topic)]
    return _of_kind(kind, matches) or matches


def best_matches(words: str, values: Sequence[SealedValue]) -> list[SealedValue]:
    """Returns the exact matches, or else the values whose label has most of the words."""
    if exact := exact_matches(words, values):
        return exact
    topic, kind = topic_words(words), credential_kind(words)
    if not topic:
        return _of_kind(kind, values)
    most = max((_count_shared_words(topic, value) for value in values), default=0)
    matches = [value for value in values if most and _count_shared_words(topic, value) == most]
    return _of_kind(kind, matches) or matches


def _count_shared_words(topic: Sequence[str], value: SealedValue) -> int:
    label = " ".join([value.text, *topic_words(value.text)])
    return sum(Keywords.of(word).occur_in(label) for word in topic)


def _of_kind(kind: str | None, values: Sequence[SealedValue]) -> list[SealedValue]:
    """Returns the values of this kind, which tells a bank's PIN from its password."""
    return [value for value in values if kind and credential_kind(value.text) == kind]
