"""Finds whom a person means by a name, a nickname or a relation."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import regex

from adapters.events import Account, Command, Message
from bot.core.identity.models import Person, Room
from bot.core.identity.repository import PersonRepository
from bot.core.services.people.names import people_named
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.services.people.readers import ReaderService
from bot.core.services.people.visibility import VisibilityService
from bot.core.turn import Turn
from memory import Fact, KnownEntity
from memory.memory import Memory
from memory.text.edges import WORD_EDGE, whole
from memory.text.normalization import fold
from memory.text.terms import is_stop_word, words

_POSSESSIVE = re.compile(r"^(?:(?:my|our) |我们?的?(?=.))")
_SEPARATOR = re.compile(r"\s*(?:,\s*(?:and\s)?|\sand\s|&|[，、和跟])\s*", re.IGNORECASE)


def names_in(text: str) -> list[str]:
    """Splits a list such as "Tom, Mia and my sister" into its names."""
    return [name for part in _SEPARATOR.split(text) if (name := part.strip("@ "))]


@dataclass
class PeopleDirectory:
    people: PersonRepository
    memory: Memory
    visibility: VisibilityService
    readers: ReaderService

    async def members(self, rooms: Iterable[Room]) -> list[Person]:
        """Returns the members of any of these rooms whom Kith has a record of."""
        return [person for person in await self.all_members(rooms) if person.is_stored]

    async def all_members(self, rooms: Iterable[Room]) -> list[Person]:
        """Also returns members who have never spoken. They are not stored."""
        listed: dict[str, tuple[str, Account]] = {}
        found: dict[str, Person] = {}
        for room in rooms:
            if (accounts := await self._listed_members(room)) is None:
                found |= {person.id: person for person in await self.people.everyone(room.id)}
            listed |= {account.key: (room.id, account) for account in accounts or ()}
        known = await self.people.by_accounts(list(listed))
        for key, (room_id, account) in listed.items():
            person = known.get(key) or Person.listed_in(room_id, account)
            found[person.id] = person
        return [person for person in found.values() if not person.removed]

    async def _listed_members(self, room: Room) -> Sequence[Account] | None:
        with suppress(PlatformOutage):
            return (await self.readers.roster(room)).readers.members
        return None

    async def find(self, turn: Turn, name: str, rooms: Sequence[Room]) -> list[Person]:
        """Returns the members of these rooms whom a name may mean. Only facts that the turn may see are used."""
        said = fold(name.strip("@ "))
        if said in ("me", "myself", "我"):
            return [turn.person]
        for account in turn.event.mentions if turn.room and isinstance(turn.event, Message | Command) else ():
            if said in (fold(account.name), fold(account.handle or "")):
                return [await self.people.admit(account, [turn.room.id] if turn.room else [])]
        members = await self.all_members(rooms)
        if named := people_named(said, members):
            return [await self.people.stored(person) for person in named]
        label = _POSSESSIVE.sub("", said)
        scope = await self.visibility.scope(turn)
        known = await self.memory.entities.known(scope)
        entities = [entity for entity in known.named(label, turn.person.id) if _is_all_about(label, entity)]
        if named := [one for one in members if any(is_member(entity, one) for entity in entities)]:
            return [await self.people.stored(person) for person in named]
        facts = [fact for fact in await self.memory.facts.find(scope, label, 20, everyone=True) if fact.live]
        # Someone else's "my husband" is not the speaker's, but anyone may say what they themselves are called.
        meant = {
            member.id: member
            for member in members
            for fact in facts
            if (fact.person == turn.person.id and _equates(fact, label, member))
            or (fact.person == member.id and _is_own_nickname(fact, label))
        }
        return [await self.people.stored(person) for person in meant.values()]

    async def mentioned_with(self, turn: Turn, name: str, members: Sequence[Person]) -> list[Person]:
        """Returns the members who are in a fact together with an unknown name. The sender has to confirm them.

        That finds "Helga, whom we call Oma" in any language, where no model has labelled the fact.
        """
        scope, wanted = await self.visibility.scope(turn), whole(fold(name))
        if any(each.kind for each in (await self.memory.entities.known(scope)).named(name, turn.person.id)):
            return []
        found = await self.memory.facts.find(scope, name, 20, everyone=True)
        texts = [fold(fact.text) for fact in found if fact.live and regex.search(wanted, fold(fact.text))]
        return [
            one for one in members if any(regex.search(whole(fold(one.name.partition(" ")[0])), text) for text in texts)
        ]


def _is_all_about(label: str, entity: KnownEntity) -> bool:
    """A relation is compared without its small words, but those of "mum I am not" are the start of a message."""
    own = words(" ".join([*entity.names, *(role for each in entity.roles for role in each.wordings)]))
    return all(word in own for word in words(label) if is_stop_word(word))


def is_member(entity: KnownEntity, member: Person) -> bool:
    """A pet or a place is no member, and Robert Miller is not everyone who is called Robert or Bob."""
    if entity.kind not in ("person", ""):
        return False
    if entity.speakers:
        return member.id in entity.speakers
    names = [name for name in entity.names if " " in name or " " not in entity.name or fold(name) == fold(member.name)]
    return any(people_named(name, [member]) for name in names)


def _equates(fact: Fact, label: str, member: Person) -> bool:
    """Whether a fact says that the label means the member. "My husband Tom" does; "my husband knows Tom" does not."""
    name, word = whole(fold(member.name.partition(" ")[0])), whole(label)
    link = r"(?:'s name)?(?:,| is| is called| called| named|是|叫)? ?"
    mine = r"(?:^|\bmy |\bour |我的?)"
    return bool(regex.search(rf"(?:{mine}{word}{link}{name}|{name}{link}(?:{mine})?{word})(?!')", fold(fact.text)))


def _is_own_nickname(fact: Fact, label: str) -> bool:
    calls = r"(?:calls? me|^(?:i am |i'm |is )?(?:called|known as)|go(?:es)? by|^(?:my )?nickname is|叫我|我叫) ?"
    return bool(regex.search(rf"{calls}\W?{whole(label)}", fold(fact.text)))


def is_about(fact: Fact, person: Person) -> bool:
    """Whether a fact names someone. A first name that is also a word, as May is, needs its capital."""
    labelled = [fact.subject, *(name for entity in fact.entities for name in entity.names)]
    first = person.name.partition(" ")[0]
    if any(label not in ("self", "") and people_named(label, [person]) for label in labelled):
        return True
    if fact.attribute or len(first) < 2:  # A model has labelled the fact, and did not name this person.
        return False
    flags = 0 if first.lower() in ("may", "will", "mark", "june", "april", "bill") else regex.IGNORECASE
    return bool(regex.search(rf"{WORD_EDGE}{regex.escape(first)}s?{WORD_EDGE}", fact.text, flags))
