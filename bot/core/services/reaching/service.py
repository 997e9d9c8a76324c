"""Finds whom a sender means, and decides whether they may be reached."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from bot.core.context import UserContext
from bot.core.event_bus import EventBus
from bot.core.events import NameNotFound
from bot.core.identity.models import Contact, Person, Recipient, Room
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.core.services.people.directory import PeopleDirectory, names_in
from bot.core.services.people.membership import MembershipService, on_platforms_of
from bot.core.services.people.names import NameGuess, distinct_name, further_names, guess_names
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.models import AddressedText, BlockedSender, ContactMade, Unreachable
from bot.core.services.reaching.repository import BlockRepository, ContactRepository
from bot.core.turn import NotAllowed, Turn
from bot.infra.i18n import shortened
from bot.infra.owned import fingerprint
from memory.text.matching import Keywords
from memory.text.normalization import plain
from memory.text.terms import terms
from memory.text.terms import words as split_words

_WORD = r"[^\s,，、:：]+"
_FIRST_WORD = re.compile(rf"^@?({_WORD})")
_HOUR = timedelta(hours=1)
_DAY = timedelta(days=1)
_MOST_STRANGERS_A_DAY = 5
_MOST_RECIPIENTS = 50
_MOST_WORDS_IN_NAMES = 8
EVERYONE = re.compile(r"(?:every(?:one|body)|(?:us )?all|us|we(?: all)?|大家|所有人|我们)(?: in (?P<room>.+))?", re.I)
_LIST_GOES_ON = re.compile(r"(?:and|&) ")
_ROOM_NAME = re.compile(
    r"(?:in )?(?:the |my |our )?#?(.*?)(?:['’]s)?(?: ?(?:chat|group|room|channel|群))?", re.I | re.S
)


def rooms_named(words: str, rooms: Sequence[Room]) -> list[Room]:
    """A title may be given whole, or by some of its words: "family" is "The Smith family"."""
    found = _ROOM_NAME.fullmatch(words.strip())
    name = found[1] if found else ""
    exact = [room for room in rooms if plain(room.title) and plain(room.title) in (plain(words), plain(name))]
    wanted = [Keywords.of(word) for word in split_words(name)] if terms(name) else []
    return exact or [room for room in rooms if wanted and all(word.occur_in(room.title) for word in wanted)]


def _pair(sender: Person, receiver: Person) -> str:
    return fingerprint(sender.id, receiver.id)


@dataclass
class ReachService:
    """Find people outside a transaction, since that asks a platform. Call `refusal` in the one that sends."""

    directory: PeopleDirectory
    membership: MembershipService
    visibility: VisibilityService
    people: PersonRepository
    rooms: RoomRepository
    blocks: BlockRepository
    contacts: ContactRepository
    events: EventBus

    async def resolve(self, turn: Turn, words: str) -> list[Contact]:
        """Returns everyone whom the words name. Raises `Unreachable` if anyone is unclear or out of reach."""
        rooms = await self.membership.rooms_here(turn)
        await self.learn_names(turn, names_in(words), rooms)
        return await self._confirmed(turn, await self._candidates(turn, words, rooms))

    async def learn_names(self, turn: Turn, names: Sequence[str], rooms: Sequence[Room]) -> None:
        """Has the unread talk read if a name is unknown, since it may have been given a moment ago."""
        for name in names:
            if not (
                EVERYONE.fullmatch(name) or rooms_named(name, rooms) or await self.directory.find(turn, name, rooms)
            ):
                await self.events.publish(NameNotFound(turn))
                return

    async def possible(self, turn: Turn, name: str) -> list[Contact]:
        """Returns each person within reach whom one name may mean."""
        rooms, contacts = await self.membership.rooms_here(turn), []
        for person in await self.directory.find(turn, name, rooms):
            if room := await self.shared_room(turn, person, rooms):
                contacts.append(Contact(person, room))
        return contacts

    async def split(self, turn: Turn, words: str) -> list[AddressedText]:
        """Splits words into recipients and text. Several readings need a question. Raises `Unreachable`."""
        rooms = await self.membership.rooms_here(turn)
        await self.learn_names(turn, _FIRST_WORD.findall(words), rooms)
        try:
            contacts, rest = await self._split_at_last_name(turn, words, rooms)
        except Unreachable:
            if guesses := [one for one in await self.guesses(turn, words) if not _LIST_GOES_ON.match(one.text)]:
                return guesses
            raise
        named = {turn.person.id, *(contact.person.id for contact in contacts)}
        more = further_names(rest, [one for one in await self.directory.all_members(rooms) if one.id not in named])
        if words.removesuffix(rest).endswith((",", "，")):  # in "Tom, Mia is late", only Tom is addressed
            more = [guess for guess in more if len(guess.people) > 1]
        longer = [
            AddressedText([*contacts, *one.contacts], one.text, is_a_guess=True)
            for one in await self._reachable(turn, more, rooms)
        ]
        return [*longer, AddressedText(contacts, rest.lstrip().lstrip(":： "))]

    async def guesses(self, turn: Turn, words: str) -> list[AddressedText]:
        """Guesses whom the first words name, where a name is misspelt or names are joined in any language."""
        rooms = await self.membership.rooms_here(turn)
        others = [one for one in await self.directory.all_members(rooms) if one.id != turn.person.id]
        guesses = guess_names(words, others)
        return await self._reachable(turn, guesses or await self._guesses_from_facts(turn, words, others), rooms)

    async def _guesses_from_facts(self, turn: Turn, words: str, members: Sequence[Person]) -> list[NameGuess]:
        """Takes for the name the most first words that a fact has beside a member's name, such as "meine Mutter"."""
        guesses, name = list[NameGuess](), _FIRST_WORD.match(words)
        for _ in range(_MOST_WORDS_IN_NAMES):
            if not name or not (people := await self.directory.mentioned_with(turn, name[1], members)):
                break
            guesses = [NameGuess((person,), words[name.end() :].lstrip(" ,，:：")) for person in people]
            name = re.match(rf"@?({re.escape(name[1])} {_WORD})", words)
        return guesses

    async def _reachable(self, turn: Turn, guesses: Sequence[NameGuess], rooms: Sequence[Room]) -> list[AddressedText]:
        found = []
        for guess in guesses:
            with suppress(Unreachable):
                contacts = await self._confirmed(turn, [(one, list(rooms)) for one in guess.people])
                found.append(AddressedText(contacts, guess.rest, is_a_guess=True))
        return found

    async def _split_at_last_name(self, turn: Turn, words: str, rooms: Sequence[Room]) -> tuple[list[Contact], str]:
        refusal = None
        ends = [found.end() for found in re.finditer(r"[^\s:：]+", words)][:_MOST_WORDS_IN_NAMES]
        if before_colon := re.match(r"[^:：]*[^\s:：](?=\s*[:：])", words):  # A colon ends any number of names.
            ends = sorted({*ends, before_colon.end()})
        for end in reversed(ends):
            names, rest = words[:end], words[end:].lstrip()
            # In "Tom, Mia is late", only Tom is addressed.
            is_unfinished_list = re.search(r"[,，] *\S", names) and not re.search(r" and |&", names)
            if re.search("[:：]", names) or _LIST_GOES_ON.match(rest) or (is_unfinished_list and rest[:1] not in ":："):
                continue
            try:
                candidates = await self._candidates(turn, names, rooms)
            except Unreachable as unknown:
                refusal = unknown
            else:
                return await self._confirmed(turn, candidates), words[end:]
        raise refusal or Unreachable("unknown", name=shortened(words, 30))

    async def members(self, room: Room) -> list[Person]:
        """Returns the members whom Kith has a record of."""
        return await self._still_in(room, await self.directory.members([room]))

    async def everyone_in(self, room: Room) -> list[Person]:
        """Also returns members who have never spoken, and stores them. Raises `Unreachable` if there are too many."""
        everyone = await self._still_in(room, await self.directory.all_members([room]))
        if len(everyone) > _MOST_RECIPIENTS + 1:  # The sender is one of them.
            raise Unreachable("too_large", limit=_MOST_RECIPIENTS)
        return [await self.people.stored(person) for person in everyone]

    async def _still_in(self, room: Room, known: Sequence[Person]) -> list[Person]:
        present: list[bool] = []
        for start in range(0, len(known), 10):
            present += await asyncio.gather(*(self.membership.includes(room, one) for one in known[start : start + 10]))
        return [person for person, is_member in zip(known, present, strict=True) if is_member]

    async def still_shares(self, sender: Person, recipient: Recipient) -> Contact | None:
        """Returns None once either has left the room, or the recipient is gone."""
        person, room = await self.people.get(recipient.person), await self.rooms.get(recipient.room)
        if person is None or person.removed or room is None or room.admitted is False:
            return None
        is_shared = all(await asyncio.gather(*(self.membership.includes(room, one) for one in (sender, person))))
        return Contact(person, room) if is_shared else None

    async def refusal(self, turn: Turn, contact: Contact) -> Unreachable | None:
        """Returns why the sender may not write to someone now. If they may, it counts towards their limit."""
        limit, receiver = turn.settings.max_passed_on_per_hour, contact.person
        if await self.contacts.count_since(turn.person.id, turn.now - _HOUR) >= limit:
            return Unreachable("too_many", limit=limit, name=receiver.name)
        made, since = ContactMade(person=turn.person.id, at=turn.now), turn.now - _DAY
        if await self.is_a_stranger(turn.person, contact):
            is_an_answer = _pair(receiver, turn.person) in await self.contacts.strangers_since(receiver.id, since)
            made.stranger = None if is_an_answer else _pair(turn.person, receiver)
            reached = await self.contacts.strangers_since(turn.person.id, since)
            if made.stranger and len(reached - {made.stranger}) >= _MOST_STRANGERS_A_DAY:
                return Unreachable("too_many_strangers", limit=_MOST_STRANGERS_A_DAY, name=receiver.name)
        if await self.has_blocked(receiver, turn.person):
            return Unreachable("undelivered", name=receiver.name)
        await self.contacts.save(made, keep=_HOUR + (_DAY if made.stranger else _HOUR))
        return None

    async def is_a_stranger(self, sender: Person, contact: Contact) -> bool:
        """Whether all the rooms that the two share are moderated, and neither is an admin of one."""

        async def is_open(room: Room) -> bool:
            return not room.is_moderated or any(
                [await self.membership.is_admin(one, room) for one in (sender, contact.person)]
            )

        if await is_open(contact.room):
            return False
        for room in on_platforms_of(sender, await self.rooms.all()):
            if room.id != contact.room.id and room.admitted is not False:
                are_in = [
                    await self.membership.may_be_in(room, one) and await self.membership.includes(room, one)
                    for one in (sender, contact.person)
                ]
                if all(are_in) and await is_open(room):
                    return False
        return True

    async def in_another_room(self, turn: Turn, name: str) -> Unreachable | None:
        """In a room where nobody has the name, looks for it in the other rooms that this one may use."""
        others = [room for room in await self.visibility.rooms(turn) if room != turn.room] if turn.room else []
        for person in await self.directory.find(turn, name, others) if name and others else ():
            if room := await self.shared_room(turn, person, others):
                return Unreachable("not_here", name=person.name, room=room.title)
        return None

    async def has_blocked(self, receiver: Person, sender: Person) -> bool:
        return any(one.id == sender.id for one in (await self.blocked_by(receiver)).values())

    async def blocked_by(self, person: Person) -> dict[str, Person]:
        """Returns the blocked senders by the id of each block. A block follows a sender who links another account."""
        senders = {block.id: await self.people.get(block.sender) for block in await self.blocks.of_person(person.id)}
        return {id: sender for id, sender in senders.items() if sender}

    async def block(self, user: UserContext, sender: Person) -> None:
        id = fingerprint(user.person.id, sender.id)
        await self.blocks.save(BlockedSender(id=id, person=user.person.id, sender=sender.id))

    async def unblock(self, user: UserContext, sender: Person) -> None:
        for id, blocked in (await self.blocked_by(user.person)).items():
            if blocked.id == sender.id:
                await self.blocks.delete(BlockedSender(id=id, person=user.person.id, sender=sender.id))

    async def _candidates(
        self, turn: Turn, words: str, rooms: Sequence[Room]
    ) -> list[tuple[Person | None, list[Room]]]:
        """Returns each named person with the rooms that they may share. None stands for everyone in a room."""
        found: list[tuple[Person | None, list[Room]]] = []
        for name in dict.fromkeys(names_in(words) or [words]):
            everyone = EVERYONE.fullmatch(name)
            people = [] if everyone else await self.directory.find(turn, name, rooms)
            if len(people) > 1:
                raise Unreachable("which_person", names=", ".join(distinct_name(one, people) for one in people[:10]))
            meant = (
                list(rooms)
                if everyone and not everyone["room"]
                else rooms_named(everyone["room"] if everyone else name, rooms)
            )
            if people:
                found.append((people[0], list(rooms)))
            elif len(meant) == 1:
                found.append((None, meant))
            elif meant:
                raise Unreachable("which_room", rooms=", ".join(room.title for room in meant))
            else:
                raise await self.in_another_room(turn, name) or Unreachable("unknown", name=shortened(name, 40))
        return found

    async def _confirmed(self, turn: Turn, candidates: Sequence[tuple[Person | None, list[Room]]]) -> list[Contact]:
        contacts: dict[str, Contact] = {}
        for person, rooms in candidates:
            if person is None:
                if rooms[0].is_moderated and not await self.membership.administers(turn, rooms[0]):
                    raise NotAllowed(turn.t("reach.admins_only", room=rooms[0].title))
                everyone = await self.everyone_in(rooms[0])
                contacts |= {one.id: Contact(one, rooms[0]) for one in everyone if one.id != turn.person.id}
            elif shared := await self.shared_room(turn, person, rooms):
                contacts[person.id] = Contact(person, shared)
            else:
                raise Unreachable("unknown", name=person.name)
        if not 0 < len(contacts) <= _MOST_RECIPIENTS:
            raise Unreachable("too_large" if contacts else "nobody", limit=_MOST_RECIPIENTS)
        return [Contact(await self.people.stored(contact.person), contact.room) for contact in contacts.values()]

    async def shared_room(self, turn: Turn, person: Person, rooms: Sequence[Room]) -> Room | None:
        """Returns the first of these rooms that the person is in."""
        for room in rooms:
            may_be_in = room == turn.room or await self.membership.may_be_in(room, person)
            if may_be_in and await self.membership.includes(room, person):
                return room
        return None
