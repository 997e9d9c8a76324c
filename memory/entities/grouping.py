"""Decides which mentions in some facts are of one entity. It is pure.

What people have said comes first: that two are the same, that they are not, or that one has another name. Spelling
joins two names only where it leaves no choice.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Literal, NamedTuple

from memory.entities.spelling import first_name_key, name_key, plainer_spellings, role_key
from memory.entities.unlabelled import with_known_names
from memory.search.store import SearchDocument
from memory.types import BEINGS, LIVE, Entity

_parsed = lru_cache(maxsize=10_000)(Entity)


class Label(NamedTuple):
    """One way of referring to something. Mentions with the same label are of the same entity."""

    name: str
    role: frozenset[str] = frozenset()
    person: str = ""
    """Whose "Sam" or "my mother" it is. With both a name and a role it is empty, unless that person has said that
    theirs is not the one whom others mean."""
    is_thing: bool = False


class Mention(NamedTuple):
    fact: SearchDocument
    entity: Entity
    source: Literal["entity", "subject", "speaker"]
    """The fact lists it among its entities, has it only as its subject, or was said by it."""
    label: Label


@dataclass
class Group:
    mentions: list[Mention]  # The oldest is first.
    aliases: list[tuple[str, SearchDocument]]  # Each has the fact that gave it.


class Grouping:
    def __init__(self, facts: Sequence[SearchDocument]) -> None:
        """`facts` must be in the order in which they were learned."""
        self._first_facts = {(fact.person, fact.speaker): fact.key for fact in reversed(facts)}
        listed = {
            fact.key: [_parsed(**each | {"aliases": (*each.get("aliases", ()),)}) for each in fact.entities]
            for fact in facts
        }
        listed = with_known_names(facts, listed)
        kinds = [(name_key(each.name), each.kind.lower()) for entities in listed.values() for each in entities]
        things = {name for name, kind in kinds if kind and kind not in BEINGS}
        self._things = things - {name for name, kind in kinds if kind in BEINGS}
        self._own_names = {
            (fact.person or "", name_key(listed[fact.key][0].name))
            for fact in facts
            if fact.link == "different" and fact.status in LIVE and is_one_name_twice(listed[fact.key])
        }
        self._mentions = [mention for fact in facts for mention in self._mentions_in(fact, listed[fact.key])]
        self._speakers = [mention.label for mention in self._mentions if mention.source == "speaker"]
        self._parents: dict[Label, Label] = {}
        self._by_name = defaultdict[tuple[str, bool], list[Label]](list)
        for mention in self._mentions:
            self._add(mention.label)
        self._aliases = [
            (alias, mention, self._add(Label(name_key(alias), person=_who(mention), is_thing=mention.label.is_thing)))
            for mention in self._mentions
            if mention.fact.status != "retracted"
            for alias in mention.entity.aliases
            if name_key(alias)
        ]
        same, self._different = self._links("same"), self._links("different")
        self._different += [
            (own, other)
            for own in filter(self._is_own, self._parents)
            for other in self._by_name[own.name, False]
            if other.person != own.person
        ]
        self._join_roles()
        self._join_all(pair for pair in same if pair[0].name == pair[1].name)
        self._join_bare_names()
        self._join_all(pair for pair in same if not self._are_two_accounts(*pair))
        self._join_spellings()
        self._join_aliases()
        self._join_relations()

    def groups(self) -> list[Group]:
        groups: dict[Label, Group] = {}
        for mention in self._mentions:
            groups.setdefault(self._root(mention.label), Group([], [])).mentions.append(mention)
        for alias, mention, label in self._aliases:
            if not self._are_kept_apart(mention.label, label):
                groups[self._root(mention.label)].aliases.append((alias, mention.fact))
        return list(groups.values())

    def _mentions_in(self, fact: SearchDocument, entities: Sequence[Entity]) -> Iterator[Mention]:
        person = fact.person or ""
        for entity in entities:
            if (label := self._label(entity, person)).name or label.role:
                yield Mention(fact, entity, "entity", label)
        if name_key(fact.subject) and not any(is_called(each, fact.subject) for each in entities):
            subject = Entity(name=fact.subject)
            yield Mention(fact, subject, "subject", self._label(subject, person))
        if self._first_facts[fact.person, fact.speaker] == fact.key and name_key(fact.speaker):
            speaker = Entity(name=fact.speaker, kind="person")
            yield Mention(fact, speaker, "speaker", self._label(speaker, person))

    def _label(self, entity: Entity, person: str) -> Label:
        name, role = name_key(entity.name), role_key(entity.role)
        if name and (entity.kind.lower() not in BEINGS if entity.kind else name in self._things):
            return Label(name, is_thing=True)
        return Label(name, role, "" if name and role and (person, name) not in self._own_names else person)

    def _is_own(self, label: Label) -> bool:
        return (label.person, label.name) in self._own_names

    def _add(self, label: Label) -> Label:
        label = label._replace(person="") if label.is_thing else label
        if label not in self._parents:
            self._parents[label] = label
            self._by_name[label.name, label.is_thing].append(label)
        return label

    def _links(self, link: str) -> list[tuple[Label, Label]]:
        labels = defaultdict[str, list[Label]](list)
        for mention in self._mentions:
            if mention.fact.link == link and mention.fact.status in LIVE and mention.source == "entity":
                labels[mention.fact.key].append(mention.label)
        return [pair for each in labels.values() for pair in combinations(each, 2)]

    def _join_roles(self) -> None:
        """Maya the sister and Maya the big sister are one. Sam the brother and Sam the colleague are two."""
        for (name, _), labels in self._by_name.items():
            pairs = combinations([label for label in labels if label.role and name], 2)
            self._join_all((one, other) for one, other in pairs if one.role <= other.role or other.role <= one.role)

    def _join_bare_names(self) -> None:
        """A name with no role means its only bearer, or else the only one to whom its speaker has given a role."""
        own = defaultdict[tuple[str, str], list[Label]](list)
        for mention in self._mentions:
            own[mention.label.name, _who(mention)] += [mention.label] if _gives_a_role(mention) else []
        for (name, _), labels in self._by_name.items():
            with_role, undecided = self._only(label for label in labels if label.role), list[Label]()
            for label in labels if name else ():
                if not label.role and not self._join(label, with_role or self._only(own[name, label.person])):
                    undecided.append(label)
            undecided = [label for label in undecided if not self._is_own(label)]
            self._join_all((undecided[0], label) for label in undecided)

    def _join_spellings(self) -> None:
        """Jürgen is Jurgen, 北京 is Beijing and Katherine Diaz is Katherine, if each is the only one."""
        fuller = defaultdict[tuple[str, bool], set[Label]](set)
        nicknames = {label.name for _, _, label in self._aliases}  # These are known to mean someone else.
        for mention in self._mentions:
            if (label := mention.label).name:
                is_of_a_being = not label.is_thing and mention.source != "subject"
                first_name = first_name_key(mention.entity.name) if is_of_a_being else ""
                for spelling in plainer_spellings(mention.entity.name) | ({first_name} - nicknames - {""}):
                    fuller[spelling, label.is_thing].add(label)
        for key, labels in fuller.items():
            one, other = self._only(labels), self._only(self._by_name.get(key, ()))
            if one and other and not (one.role and other.role and one.role.isdisjoint(other.role)):
                self._join(one, other)

    def _join_aliases(self) -> None:
        """Two grandmothers who are both called Oma stay two, and the name then means either."""
        bearers = defaultdict[str, list[Label]](list)
        for _, mention, label in self._aliases:
            bearers[label.name].append(mention.label)
        for _, _, label in self._aliases:
            if (bearer := self._only(bearers[label.name])) and not self._are_two_speakers(label, bearer):
                self._join(label, bearer)

    def _join_relations(self) -> None:
        """Someone's "my mother" is the one whom that speaker has named as their mother, if they have named only one."""
        named = defaultdict[tuple[str, frozenset[str]], list[Label]](list)
        for mention in self._mentions:
            if mention.label.name and _gives_a_role(mention):
                named[_who(mention), mention.label.role].append(mention.label)
        for mention in self._mentions:
            if not mention.label.name:
                self._join(mention.label, self._only(named.get((_who(mention), mention.label.role), ())))

    def _are_two_speakers(self, one: Label, other: Label) -> bool:
        """Someone who takes another member's name as a nickname does not become that member."""
        return {self._root(one), self._root(other)} <= set(map(self._root, self._speakers))

    def _are_two_accounts(self, one: Label, other: Label) -> bool:
        people, others = (
            {speaker.person for speaker in self._speakers if self._root(speaker) == self._root(label)}
            for label in (one, other)
        )
        return bool(people and others) and people.isdisjoint(others)

    def _only(self, labels: Iterable[Label]) -> Label | None:
        """Returns one of the labels if they are all of one entity."""
        by_root = {self._root(label): label for label in labels}
        return by_root.popitem()[1] if len(by_root) == 1 else None

    def _root(self, label: Label) -> Label:
        while (parent := self._parents[label]) != label:
            self._parents[label], label = self._parents[parent], parent
        return label

    def _are_kept_apart(self, one: Label, other: Label) -> bool:
        roots = {self._root(one), self._root(other)}
        return len(roots) == 2 and any(roots == set(map(self._root, pair)) for pair in self._different)

    def _join(self, one: Label, other: Label | None) -> bool:
        if other is None or self._are_kept_apart(one, other):
            return False
        self._parents[self._root(one)] = self._root(other)
        return True

    def _join_all(self, pairs: Iterable[tuple[Label, Label]]) -> None:
        for one, other in pairs:
            self._join(one, other)


def is_called(entity: Entity, words: str) -> bool:
    """Returns whether the words are one of a mention's names, or its role."""
    if name_key(words) in map(name_key, entity.names):
        return True
    return bool(role_key(words)) and role_key(words) in (role_key(entity.role), role_key(entity.role_as_said))


def is_one_name_twice(sides: Sequence[Entity]) -> bool:
    """A link with such sides says whether its speaker's bearer of the name is the one whom the others mean."""
    return len(sides) == 2 and len({(name_key(each.name), role_key(each.role)) for each in sides}) == 1


def _gives_a_role(mention: Mention) -> bool:
    """A link repeats other people's roles, only to say whom it is about."""
    return bool(mention.label.role) and not mention.fact.link and mention.fact.status != "retracted"


def _who(mention: Mention) -> str:
    return mention.fact.person or ""
