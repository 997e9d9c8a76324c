"""Pure functions that find which members some words name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, product

import regex
from rapidfuzz import fuzz

from bot.core.identity.models import Person
from memory.text.edges import WORD_EDGE
from memory.text.normalization import fold, unaccented
from memory.text.terms import RUN, is_unspaced

_MISSPELT = 80
_MOST_NAMES = 10
_MOST_GUESSES = 4
_OPENING_CHARACTERS = 300
# Any one word may be a language's "and". Scripts without capitals may join theirs to a name, with no space.
_BETWEEN_NAMES = r"[\s,，、]*(?:[^\s,，:：]{1,12}[\s,，]+)??(?:@|[^\s\p{Cased},，:：]{1,3}?)??(?<!\p{Cased})"


@dataclass(frozen=True)
class NameGuess:
    """Whom the start of a text may name, and the text after their names."""

    people: tuple[Person, ...]
    rest: str


def people_named(said: str, members: Iterable[Person]) -> list[Person]:
    """Returns the members with exactly this name, or else with all its words. "Daniel" is not Daniela."""
    members, wanted = list(members), _parts(said)
    same = [person for person in members if fold(said) in map(fold, (*_names(person), with_handle(person)))]
    return same or [person for person in members if wanted and any(wanted <= _parts(name) for name in _names(person))]


def distinct_name(person: Person, among: Iterable[Person]) -> str:
    """Returns the person's name, with their handle or id if someone else has the same name."""
    if not any(other.id != person.id and fold(other.name) == fold(person.name) for other in among):
        return person.name
    return with_handle(person)


def with_handle(person: Person) -> str:
    return f"{person.name} ({person.accounts[0].handle or person.accounts[0].id})"


def _nearly_named(said: str, members: Iterable[Person]) -> list[Person]:
    """Returns the members with a similar name, the nearest first. The sender has to confirm them."""
    bare = _bare(said)

    def nearness(person: Person) -> float:
        labels = [_bare(label) for label in _labels(person)]
        is_a_part = is_unspaced(bare) and len(bare) > 1 and any(bare in label for label in labels)
        return 100 if is_a_part else max((fuzz.ratio(bare, label) for label in labels), default=0)

    return sorted((person for person in members if nearness(person) >= _MISSPELT), key=nearness, reverse=True)


def guess_names(text: str, members: Sequence[Person]) -> list[NameGuess]:
    """Guesses whom the start of a text names. The first name may be misspelt, and more names may follow it."""
    if found := _name_at_start(text, members, "@?"):
        first, rest = found
    elif word := regex.match(r"@?([^\s,，、:：]+)", text):
        first, rest = _nearly_named(word[1], members), text[word.end() :]
    else:
        return []
    guesses = (
        NameGuess((person, *more.people), more.rest)
        for person in first
        for more in further_names(rest, [one for one in members if one not in first]) or [NameGuess((), _trimmed(rest))]
    )
    return list(islice(guesses, _MOST_GUESSES))


def further_names(text: str, members: Sequence[Person]) -> list[NameGuess]:
    """Guesses who else is named in the text after a name. At most one other word may come before each name."""
    named: list[list[Person]] = []
    while len(named) < _MOST_NAMES and (found := _name_at_start(text, members, _BETWEEN_NAMES)):
        people, text = found
        named.append(people)
        members = [person for person in members if person not in people]
    return [NameGuess(people, _trimmed(text)) for people in islice(product(*named), _MOST_GUESSES) if people]


def _name_at_start(text: str, members: Sequence[Person], before: str) -> tuple[list[Person], str] | None:
    """Returns the members whom the first name in a text may mean, and the text after it."""
    opening = _bare(text[:_OPENING_CHARACTERS])
    labels = {label for person in members for label in _labels(person) if _bare(label) in opening}
    spellings = sorted({*labels, *map(_bare, labels)} - {""}, key=len, reverse=True)
    pattern = rf"{before}(?P<name>{'|'.join(map(regex.escape, spellings))}){WORD_EDGE}(?!['’]\w)"
    found = regex.match(pattern, text, regex.IGNORECASE) if spellings else None
    people = people_named(found["name"], members) if found else []
    return (people, text[found.end() :]) if found and people else None


def _names(person: Person) -> list[str]:
    return [person.name, *(name for each in person.accounts for name in (each.name, each.handle) if name)]


def _labels(person: Person) -> set[str]:
    """Returns the person's whole names, and the first word of each."""
    return {label for name in _names(person) for label in (name, *RUN.findall(name)[:1])}


def _parts(name: str) -> set[str]:
    return set(RUN.findall(_bare(name)))


def _bare(text: str) -> str:
    return unaccented(fold(text))


def _trimmed(text: str) -> str:
    return text.lstrip(" ,，、:：")
