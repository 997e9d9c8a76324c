"""Whom a person means by a name, a nickname or a relation."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from rapidfuzz import fuzz, utils

from adapters.events import Command, Message
from bot.core.identity.models import Person, Room
from bot.core.identity.repository import PersonRepository
from bot.core.turn import Turn
from memory import Fact
from memory.memory import Memory
from memory.text.normalization import fold
from memory.text.terms import terms

_MOST_MEMBERS = 2000
_SAME_NAME = 90
_POSSESSIVE = re.compile(r"^(?:(?:my|our) |我们?的?(?=.))")
_SEPARATOR = re.compile(r"\s*(?:,\s*(?:and\s)?|\sand\s|&|[，、和跟])\s*", re.IGNORECASE)


def names_in(words: str) -> list[str]:
    """Each of "Tom, Mia and my sister"."""
    return [name for part in _SEPARATOR.split(words) if (name := part.strip("@ "))]


@dataclass
class PeopleDirectory:
    people: PersonRepository
    memory: Memory

    async def members(self, rooms: Iterable[Room]) -> list[Person]:
        """Those who have spoken in any of these rooms."""
        found = {each.id: each for room in rooms for each in await self.people.everyone(room.id, _MOST_MEMBERS)}
        return [person for person in found.values() if not person.removed]

    async def find(self, turn: Turn, words: str, rooms: Sequence[Room]) -> list[Person]:
        """The members of these rooms whom the words may mean. Only facts that the turn may see are used."""
        said = fold(words.strip("@ "))
        if said in ("me", "myself", "我"):
            return [turn.person]
        for account in turn.event.mentions if turn.room and isinstance(turn.event, Message | Command) else ():
            if said in (fold(account.name), fold(account.handle or "")):
                return [await self.people.admit(account)]
        members = await self.members(rooms)
        if named := _named(said, members):
            return named
        label = _POSSESSIVE.sub("", said)
        scope = replace(turn.scope, member_of=tuple(room.id for room in rooms))
        facts = [fact for fact in await self.memory.facts.find(scope, label, 20, everyone=True) if fact.live]
        # Someone else's "my husband" is not the speaker's, but anyone may say what they themselves are called.
        meant = {
            member.id: member
            for member in members
            for fact in facts
            if (fact.person == turn.person.id and _equates(fact, label, member))
            or (fact.person == member.id and _is_own_nickname(fact, label))
        }
        return list(meant.values())


def _named(said: str, members: Iterable[Person]) -> list[Person]:
    def score(person: Person) -> float:
        names = [person.name, *(name for each in person.accounts for name in (each.name, each.handle) if name)]
        if said in map(fold, names):
            return 200
        if len(said.split()) > len(person.name.split()):  # "Tom's teacher" is not Tom
            return 0
        return max(fuzz.token_set_ratio(said, name, processor=utils.default_process) for name in names)

    scored = [(score(person), person) for person in members]
    best = max((value for value, _ in scored), default=0)
    return [person for value, person in scored if value >= max(best, _SAME_NAME)]


def _equates(fact: Fact, label: str, member: Person) -> bool:
    """As "Tom is my husband" and "my husband Tom" do, and "my husband works with Tom" does not."""
    wanted = terms(label)
    if any(terms(each.role) == wanted and _named(fold(each.name), [member]) for each in fact.entities):
        return True
    name, word = re.escape(fold(member.name.partition(" ")[0])), re.escape(label)
    link = r"(?:'s name)?(?:,| is| is called| called| named|是|叫)? ?"
    mine = r"(?:^|\bmy |\bour |我的?)"
    return bool(
        re.search(
            rf"{mine}{word}{link}{name}(?![a-z'])|(?<![a-z]){name}{link}(?:{mine})?{word}(?![a-z'])", fold(fact.text)
        )
    )


def _is_own_nickname(fact: Fact, label: str) -> bool:
    calls = r"(?:calls? me|^(?:i am |i'm |is )?(?:called|known as)|go(?:es)? by|^(?:my )?nickname is|叫我|我叫) ?"
    return bool(re.search(rf"{calls}\W?{re.escape(label)}(?![a-z])", fold(fact.text)))


def is_about(fact: Fact, person: Person) -> bool:
    """Whether a fact names someone. A first name that is also a word, as May is, needs its capital."""
    labelled = [fact.subject, *(entity.name for entity in fact.entities)]
    first = person.name.partition(" ")[0]
    if any(label != "self" and _named(fold(label), [person]) for label in labelled):
        return True
    if fact.attribute or len(first) < 2:  # a model has read it, and did not name them
        return False
    flags = 0 if first.lower() in ("may", "will", "mark", "june", "april", "bill") else re.IGNORECASE
    return bool(re.search(rf"(?<![a-zA-Z]){re.escape(first)}(?:['’]?s)?(?![a-zA-Z])", fact.text, flags))
