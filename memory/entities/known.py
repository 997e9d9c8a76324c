"""The people and things that one place knows, and the ways to look them up. It is pure."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from memory.entities.grouping import Group, Grouping, Mention, is_called
from memory.entities.spelling import look_alike, name_key, plainer_spellings, role_key
from memory.search.store import SearchDocument
from memory.text.terms import index_terms, query_terms
from memory.types import BEINGS, LIVE, Entity, Fact

_HOLDING = (*LIVE, "archived")


class Role(NamedTuple):
    """What an entity is to one person, such as their mother."""

    person: str
    speaker: str
    role: str
    as_said: str
    holds: bool
    fact: str

    @property
    def wordings(self) -> tuple[str, ...]:
        """Returns the role in English, and as its speaker says it."""
        return tuple(filter(None, (self.role, self.as_said)))


@dataclass(frozen=True, eq=False)
class KnownEntity:
    id: str
    name: str
    """For someone who has only been called "my mother", this is the role."""
    kind: str
    names: tuple[str, ...]
    roles: tuple[Role, ...]
    speakers: frozenset[str]
    """The ids of the people who chat under one of its names."""
    facts: tuple[str, ...]
    """The versions that mention it, oldest first."""
    named_by: dict[str, str]
    """The ids, by version, of the facts that gave it its name and its other names."""
    is_listed: bool
    """Some fact lists it among its entities. A mere speaker or subject, such as "team meeting", is not."""
    as_mention: Entity
    """A fact that holds this mention is about this entity."""

    @property
    def role(self) -> str:
        return self.roles[-1].role if self.roles else ""


class KnownEntities:
    def __init__(self, facts: Iterable[SearchDocument]) -> None:
        in_order = sorted({fact.key: fact for fact in facts}.values(), key=lambda fact: fact.key)
        self.size = len(in_order)
        self.all: list[KnownEntity] = []
        self._by_name = defaultdict[str, list[KnownEntity]](list)
        self._by_spelling = defaultdict[str, list[KnownEntity]](list)
        self._in_fact = defaultdict[str, list[tuple[Mention, KnownEntity]]](list)
        self._by_role = defaultdict[tuple[str, frozenset[str]], list[KnownEntity]](list)
        self._of_beings = defaultdict[str, list[Mention]](list)  # The keys are names. Links are left out.
        for group in Grouping(in_order).groups():
            self.all.append(entity := _entity(group))
            for key in dict.fromkeys(map(name_key, entity.names)):
                self._by_name[key].append(entity)
            for key in {key for name in entity.names for key in plainer_spellings(name)}:
                self._by_spelling[key].append(entity)
            roles = [(each.person, role_key(words)) for each in entity.roles if each.holds for words in each.wordings]
            for role in dict.fromkeys((person, key) for person, key in roles if key):
                self._by_role[role].append(entity)
            for mention in group.mentions:
                self._in_fact[mention.fact.key].append((mention, entity))
                if not (mention.label.is_thing or mention.fact.link):
                    self._of_beings[mention.label.name].append(mention)

    def named(self, words: str, person: str = "") -> list[KnownEntity]:
        """Returns those that a name means, or a relation as `person` means it. "My brother Sam" gives one Sam."""
        if found := self._by_role.get((person, role_key(words))) or self._with_name(words):
            return list(found)
        return [
            entity
            for entity in self._with_name_in(words)
            if any(
                role_key(words) == role_key(f"{name} {role}")
                for name in entity.names
                for each in entity.roles
                for role in each.wordings
            )
        ]

    def look_up(self, words: str, person: str = "") -> list[KnownEntity]:
        """Returns those to show for some words. It is looser than `named`, so "Mutter" finds "meine Mutter"."""
        key = role_key(words)
        in_part = (found for (whose, role), found in self._by_role.items() if whose == person and key and key < role)
        return self.named(words, person) or self.mentioned_in(words, person) or [*dict.fromkeys(chain(*in_part))]

    def spelled_like(self, words: str) -> list[KnownEntity]:
        """Returns those whose name the words may be a spelling of."""
        return [each for each in self.all if any(look_alike(words, name) for name in each.names)]

    def mentioned_in(self, text: str, person: str | None = None) -> list[KnownEntity]:
        """Returns those whose name a text has, or whose relation to `person`. A role picks among namesakes."""
        said = set(index_terms(text))
        by_name = self._with_name_in(text)
        related = [
            entity
            for (whose, role), entities in self._by_role.items()
            if whose == person and _all_occur(" ".join(role), said, role)
            for entity in entities
        ]
        picked = {name_key(entity.name) for entity in by_name if entity in related}
        by_name = [entity for entity in by_name if entity in related or name_key(entity.name) not in picked]
        return list(dict.fromkeys([*by_name, *(each for each in related if name_key(each.name) not in picked)]))

    def in_fact(self, version: str) -> list[tuple[Entity, KnownEntity]]:
        """Returns a stored version's mentions, each with its entity."""
        return [(each.entity, entity) for each, entity in self._in_fact.get(version, ()) if each.source != "speaker"]

    def speaker_of(self, fact: Fact) -> KnownEntity | None:
        return next((each for each in self._with_name(fact.speaker) if fact.person in each.speakers), None)

    def subject_of(self, fact: Fact) -> KnownEntity | None:
        """Returns None if the subject is unknown here, or could be any of several."""
        subjects = self.possible_subjects(fact)
        return subjects[0] if len(subjects) == 1 else None

    def possible_subjects(self, fact: Fact) -> list[KnownEntity]:
        """Returns whom or what a fact may be about. It need not be stored yet."""
        if fact.is_personal:
            speaker = self.speaker_of(fact)
            return [speaker] if speaker else self._with_name(fact.speaker) or self._with_name(_first(fact.speaker))
        if not fact.subject:
            return self.mentioned_in(fact.text, fact.person)
        stored = [entity for mention, entity in self.in_fact(fact.version) if is_called(mention, fact.subject)]
        if any(entity.is_listed or entity.speakers for entity in stored):
            return stored
        said = next((each for each in fact.entities if is_called(each, fact.subject)), Entity(name=fact.subject))
        ways = [f"{said.role} {said.name}"] * bool(said.role) + [said.name, *said.aliases]
        return next(filter(None, (self.named(words, fact.person) for words in ways)), [])

    def title_of(self, entity: KnownEntity) -> str:
        """Returns a name that tells an entity from an earlier one that has the same."""
        first = next((each for each in self._with_name(entity.name) if each.is_listed), entity)
        return f"{entity.name} ({entity.roles[0].role})" if entity.roles and first is not entity else entity.name

    def lookalikes(self, version: str) -> Iterator[tuple[KnownEntity, KnownEntity]]:
        """Yields each person or pet that a version is the first to mention, with an earlier one who may be the same."""
        together = [entity for _, entity in self.in_fact(version)]
        for new in dict.fromkeys(together):
            if new.facts[:1] == (version,) and not new.speakers and new.kind in BEINGS and new.names:
                earlier = (other for other in self.all if other not in together and other.kind in (new.kind, ""))
                yield from ((new, other) for other in earlier if _may_be_one(new, other))

    def joined_namesakes(self, version: str) -> Iterator[tuple[Entity, KnownEntity]]:
        """Yields each person whom a version's speaker first gives the name and the role that another speaker has.

        They count as one, since two people's "my son Leo" mostly is. Two people's "my mother Maria" may not be.
        """
        for new, entity in self._in_fact.get(version, ()):
            if new.label.name and new.label.role and entity.kind == "person" and not entity.speakers:
                earlier = [each for each in self._of_beings.get(new.label.name, ()) if each.fact.key < version]
                people = {each.fact.person for each in earlier if each.label == new.label}
                if people and new.fact.person not in people:
                    yield new.entity, entity

    def users_of_name(self, name: str) -> set[str]:
        """Returns the ids of the people who have used a name for a person or a pet."""
        return {each.fact.person or "" for each in self._of_beings.get(name_key(name), ())}

    def _with_name(self, name: str) -> list[KnownEntity]:
        keys = (name_key(name), *sorted(plainer_spellings(name)))
        found = next((self._by_name[key] for key in keys if key in self._by_name), None)
        return list(found or self._by_spelling.get(name_key(name), []))

    def _with_name_in(self, text: str) -> list[KnownEntity]:
        said = set(index_terms(text))
        found = [pair for term in said for pair in self._by_first_term.get(term, ())]
        entities = {entity for name, entity in found if _all_occur(name, said)}
        return sorted(entities, key=lambda entity: entity.facts[:1])

    @cached_property
    def _by_first_term(self) -> dict[str, list[tuple[str, KnownEntity]]]:
        found = defaultdict[str, list[tuple[str, KnownEntity]]](list)
        for entity in self.all:
            for name in entity.names if entity.is_listed or entity.speakers else ():
                for term in next(iter(query_terms(name)), ()):
                    found[term].append((name, entity))
        return found


def _first(name: str) -> str:
    return name.partition(" ")[0]


def _all_occur(words: str, said: set[str], stems: frozenset[str] = frozenset()) -> bool:
    return bool(stems and stems <= said) or all(not said.isdisjoint(part) for part in query_terms(words))


def _may_be_one(new: KnownEntity, other: KnownEntity) -> bool:
    """Someone who gives two people different roles has told them apart."""
    are_told_apart = any(
        one.person == another.person and role_key(one.role) != role_key(another.role)
        for one in new.roles
        for another in other.roles
    )
    is_similar = any(
        look_alike(name, known) or name_key(name) == name_key(_first(known))
        for name in new.names
        for known in other.names
    )
    return is_similar and (other.is_listed or bool(other.speakers)) and not are_told_apart


def _entity(group: Group) -> KnownEntity:
    mentions = group.mentions
    named = [each for each in mentions if each.label.name]
    links = [each for each in mentions if each.fact.link == "same" and each.fact.status in LIVE]
    nicknames = {name_key(alias) for alias, _ in group.aliases} | {name_key(each.fact.subject) for each in links}

    def fitness(mention: Mention) -> tuple[bool, bool, int]:
        """A proper name comes before a nickname and a full one before a first name. Then the oldest is kept."""
        return mention.label.name not in nicknames, mention.source != "subject", len(mention.entity.name.split())

    main = max(named or mentions, key=fitness)
    spellings = [main.entity.name, *(each.entity.name for each in named), *(alias for alias, _ in group.aliases)]
    names = {name_key(name): name for name in reversed(spellings)}
    roles = [
        Role(fact.person or "", fact.speaker, entity.role, entity.role_as_said, fact.status in _HOLDING, fact.id)
        for fact, entity, *_ in mentions
        if entity.role and fact.status != "retracted" and not fact.link
    ]
    distinct = next((each for each in named if each.label.role), main)
    naming: Sequence[SearchDocument] = [main.fact, *(each.fact for each in links), *(by for _, by in group.aliases)]
    return KnownEntity(
        id=hashlib.blake2b(f"{mentions[0].fact.key} {mentions[0].label.name}".encode(), digest_size=8).hexdigest(),
        name=main.entity.name or main.entity.role,
        kind=next((each.entity.kind.lower() for each in mentions if each.entity.kind), ""),
        names=tuple(names[key] for key in dict.fromkeys(map(name_key, spellings)) if key),
        roles=tuple({role[:-1]: role for role in roles}.values()),
        speakers=frozenset(each.fact.person or "" for each in mentions if each.source == "speaker"),
        facts=tuple(dict.fromkeys(each.fact.key for each in mentions if each.source != "speaker")),
        named_by={fact.key: fact.id for fact in naming},
        is_listed=any(each.source == "entity" for each in mentions),
        as_mention=distinct.entity.with_names(lambda _: False),
    )
