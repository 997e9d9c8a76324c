"""Which sealed values some words ask for, and which have been replaced. Pure functions."""

from collections.abc import Hashable, Sequence

from bot.features.secrets.models import SealedValue
from memory.text.matching import Keywords
from memory.text.secrets.naming import credential_kind, topic_words


def identity(value: SealedValue) -> Hashable:
    """Values with the same identity are versions of one. A label such as "my PIN" means another for each person."""
    topic = frozenset(topic_words(value.text))
    return value.room, credential_kind(value.text), topic or value.person


def current(newest_first: Sequence[SealedValue]) -> list[SealedValue]:
    newest: dict[Hashable, SealedValue] = {}
    for value in newest_first:
        newest.setdefault(identity(value), value)
    return list(newest.values())


def named_by(words: str, values: Sequence[SealedValue]) -> list[SealedValue]:
    """Those whose label has every word, apart from words such as "what" and any language's word for a password."""
    topic, kind = topic_words(words), credential_kind(words)
    if not topic:
        return [each for each in values if kind and credential_kind(each.text) == kind and not topic_words(each.text)]
    return _of_kind(kind, [each for each in values if _shared(topic, each) == len(topic)])


def nearest_to(words: str, values: Sequence[SealedValue]) -> list[SealedValue]:
    """Those that the words name, or else those whose label has most of them."""
    if named := named_by(words, values):
        return named
    topic, kind = topic_words(words), credential_kind(words)
    if not topic:
        return [each for each in values if kind and credential_kind(each.text) == kind]
    most = max((_shared(topic, each) for each in values), default=0)
    return _of_kind(kind, [each for each in values if most and _shared(topic, each) == most])


def _shared(topic: Sequence[str], value: SealedValue) -> int:
    label = " ".join([value.text, *topic_words(value.text)])
    return sum(Keywords.of(word).occur_in(label) for word in topic)


def _of_kind(kind: str | None, values: list[SealedValue]) -> list[SealedValue]:
    """This tells a bank's PIN from its password."""
    return [each for each in values if kind and credential_kind(each.text) == kind] or values
