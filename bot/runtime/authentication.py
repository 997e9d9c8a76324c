"""Decides who may use Kith. Kith is closed by default, and keeps nothing of a stranger."""

from collections.abc import Sequence
from dataclasses import dataclass

from adapters.events import Account, Command, Edit, Message, Place, Press, Reaction
from bot.core import EventBus, Person, PersonRepository, Room, Turn
from bot.core.context import WEB
from bot.core.events import StrangerArrived
from bot.core.identity.models import is_owner_account
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.namesakes import Namesakes
from bot.core.services.people.private_access import LOCAL_PLATFORMS, PrivateAccess
from bot.core.services.people.readers import ReaderService
from bot.core.turn import UserEvent
from bot.core.turn_factory import TurnFactory
from bot.infra.i18n import language_of
from bot.infra.jobs import JobAttempt
from bot.infra.jobs.holds import HoldRepository
from bot.infra.settings import Settings
from memory import Scope
from memory.memory import Memory


@dataclass
class Authenticator:
    settings: Settings
    people: PersonRepository
    rooms: RoomRepository
    turns: TurnFactory
    events: EventBus
    holds: HoldRepository
    memory: Memory
    readers: ReaderService
    access: PrivateAccess
    namesakes: Namesakes

    async def authenticate(self, attempt: JobAttempt, event: UserEvent) -> Turn | None:
        """Returns the event's turn, or None if Kith is not to hear it or its sender is turned away."""
        place = event.place
        holds = await self.holds.current()  # Holds are read first, so the person is not read halfway through a change.
        known = await self.people.by_account(event.sender.key)
        stored_room = None if place.private else await self.rooms.get(place.key)
        if _is_overheard(event) and not (stored_room and stored_room.listening):
            return None
        room = None if place.private else stored_room or Room.at(place)
        holds.check(known.id if known else None, room.id if room else None)
        if (person := await self.admit_sender(attempt, event, known, room)) is None:
            return None
        if room is None:
            return self.turns.for_event(attempt, event, await self.namesakes.told_apart(person), None)
        room = await self._refresh_room(room, place, person, is_new=stored_room is None)
        is_new_here = known is None or room.id not in known.rooms
        if is_new_here or not _is_overheard(event):
            room = await self.readers.with_speaker(room, event.sender, is_new=is_new_here)
            person = await self.namesakes.told_apart(person) if room.is_moderated else person
        return self.turns.for_event(attempt, event, person, room)

    async def admit_sender(
        self, attempt: JobAttempt, event: UserEvent | Reaction, known: Person | None, room: Room | None
    ) -> Person | None:
        """Returns the sender, brought up to date, or None if they are turned away. `known` is their stored record."""
        standing = known or await self.people.erased_account(event.sender.key)
        if _is_overheard(event) and standing.not_overheard:
            return None
        is_shut_out = standing.removed or (room and room.bans(known.accounts if known else [event.sender]))
        if room and is_shut_out and not is_owner_account(event.sender, self.settings.owners):
            return None  # An answer would let someone who is shut out make Kith speak in the room.
        if not await self._is_allowed(event, known, room, removed=standing.removed):
            if not (_is_overheard(event) or isinstance(event, Edit | Reaction)):
                await attempt.commit(lambda: self.events.publish(StrangerArrived(attempt, event)), finish=True)
            return None
        if known is None and isinstance(event, Edit):
            return None
        person = known or await self.people.admit(event.sender)
        person = await self._refresh_person(person, event, room)
        person = await (self.access.note_spoke_in_room(person) if room else self.access.review(person, event.place))
        if room is None and event.place.platform != WEB and event.sender.key not in person.chat_of:
            person = await self._note_private_chat(person, event)
        if not (person.known_zone or self.settings.timezone):
            person = await self.people.follow_owner_zone(person, self.settings.owners)
        return person

    async def _is_allowed(
        self, event: UserEvent | Reaction, person: Person | None, room: Room | None, *, removed: bool
    ) -> bool:
        if is_owner_account(event.sender, self.settings.owners):
            return True
        if removed or event.place.platform in LOCAL_PLATFORMS or (person and person.is_owner(self.settings.owners)):
            return not removed
        if room:
            return await self.rooms.is_admitted(room)
        known = person is not None and (not person.pending or isinstance(event, Press))
        if known or await self.rooms.in_admitted_workspace(event.place):
            return True
        return await self.access.is_in_admitted_room(event.sender)

    async def _refresh_room(self, room: Room, place: Place, sender: Person, *, is_new: bool) -> Room:
        if is_new:
            await self.rooms.add(room)
        elif place.title and place.title != room.place.title and not place.thread:
            room = await self.rooms.update(room, place=room.place.model_copy(update={"title": place.title}))
        if room.zone is None and sender.known_zone:
            room = await self.rooms.update(room, zone=sender.known_zone)
        return room

    async def _note_private_chat(self, person: Person, event: UserEvent | Reaction) -> Person:
        """Until a person writes there, what Kith tells them in private is filed under their account's key."""
        await self.memory.log.move_conversation(Scope(person.id), event.sender.key, event.place.key)
        return await self.people.update(person, chat_of={**person.chat_of, event.sender.key: event.place.key})

    async def _refresh_person(self, person: Person, event: UserEvent | Reaction, room: Room | None) -> Person:
        text = event.text if isinstance(event, Message) else event.arguments if isinstance(event, Command) else ""
        chosen = person.preferences.get("language")
        current = {
            "name": (event.sender.name or person.name) if person.name == event.sender.id else person.name,
            "language": chosen or language_of(text) or person.language,
            "accounts": [_refreshed(account, event.sender) for account in person.accounts],
            "pending": person.pending and isinstance(event, Press),
            "chats": person.chats
            if room or event.place.platform == WEB
            else list(dict.fromkeys([*person.chats, event.place.key])),
            "rooms": person.rooms
            if not room or room.id in person.rooms[:5]
            else _moved_to_front(person.rooms, room.id),
        }
        changes = {name: value for name, value in current.items() if value != getattr(person, name)}
        return await self.people.update(person, **changes) if changes else person


def _is_overheard(event: UserEvent | Reaction) -> bool:
    return isinstance(event, Reaction) or (isinstance(event, Message) and not event.addressed)


def _refreshed(account: Account, seen: Account) -> Account:
    """Keeps the details that `seen` lacks, since some events say less about their sender than others."""
    details = {name: value for name, value in seen if value}
    return account.model_copy(update=details) if account.key == seen.key else account


def _moved_to_front(rooms: Sequence[str], latest: str) -> list[str]:
    return list(dict.fromkeys([latest, *rooms]))
