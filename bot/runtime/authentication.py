"""Who may come in. Kith is closed by default, and keeps nothing of a stranger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from adapters.events import Account, Command, Edit, Message, Press
from bot.core import EventBus, Person, PersonRepository, Room, Turn
from bot.core.context import WEB
from bot.core.events import StrangerArrived
from bot.core.identity.models import is_owner_account
from bot.core.identity.repository import RoomRepository
from bot.core.turn import UserEvent
from bot.core.turn_factory import TurnFactory
from bot.infra.i18n import language_of
from bot.infra.jobs import JobAttempt
from bot.infra.jobs.holds import HoldRepository
from bot.infra.settings import Settings
from memory import Scope
from memory.memory import Memory

# Whoever can type into these is already running Kith's own program.
_LOCAL_PLATFORMS = ("terminal", "replay")


@dataclass
class Authenticator:
    settings: Settings
    people: PersonRepository
    rooms: RoomRepository
    turns: TurnFactory
    events: EventBus
    holds: HoldRepository
    memory: Memory

    async def authenticate(self, attempt: JobAttempt, event: UserEvent) -> Turn | None:
        """The event's turn. None if it is not for Kith to hear, or if its sender has been turned away."""
        place = event.place
        overheard = isinstance(event, Edit) or (isinstance(event, Message) and not event.addressed)
        holds = await self.holds.current()  # Holds are read first, so the person is not read halfway through a change.
        person = await self.people.by_account(event.sender.key)
        stored = None if place.private else await self.rooms.get(place.key)
        if isinstance(event, Message) and overheard and not (stored and stored.listening):
            return None
        room = None if place.private else stored or Room.at(place)
        holds.check(person.id if person else None, room.id if room else None)
        standing = person or await self.people.erased_account(event.sender.key)
        if isinstance(event, Message) and overheard and standing.not_overheard:
            return None
        if not await self._admits(event, person, room, removed=standing.removed):
            if not overheard:
                await attempt.commit(lambda: self.events.publish(StrangerArrived(attempt, event)), finish=True)
            return None
        if person is None and isinstance(event, Edit):
            return None
        person = person or await self.people.admit(event.sender)
        if room and (stored is None or (place.title and place.title != room.place.title and not place.thread)):
            room.place = room.place.model_copy(update={"title": place.title})
            await self.rooms.save(room)
        await self._refresh_person(person, event, room)
        if room is None and place.platform != WEB and event.sender.key not in person.chat_of:
            await self._note_private_chat(person, event)
        if not (person.known_zone or self.settings.timezone):
            await self.people.follow_owner_zone(person, self.settings.owners)
        if room and room.zone is None and person.known_zone:
            await self.rooms.guess_zone(room, person.known_zone)
        return self.turns.for_event(attempt, event, person, room)

    async def regulars(self, turn: Turn, overheard: Sequence[Message]) -> list[Turn]:
        """Turns that commit with `turn`, for the first of some messages in its room.

        They end at the first whose sender needs `authenticate`: someone new to the room, or not to be overheard.
        """
        room, senders = turn.room, list(dict.fromkeys(message.sender.key for message in overheard))
        if room is None or not overheard:
            return []
        holds = await self.holds.current()
        holds.check(turn.person.id, room.id)  # a hold on anyone who has spoken here covers the room
        people = {sender: await self.people.by_account(sender) for sender in senders}
        admitted, turns = set[str](), []
        for message in overheard:
            person = people[message.sender.key]
            if person is None or room.id not in person.rooms or person.not_overheard:
                break
            is_admitted = message.sender.key in admitted  # asking again can cost a query for each message
            if message.place != turn.to or not (
                is_admitted or await self._admits(message, person, room, removed=person.removed)
            ):
                break
            admitted.add(message.sender.key)
            await self._refresh_person(person, message, room)
            turns.append(replace(turn, person=person, event=message, text=message.text))
        return turns

    async def _admits(self, event: UserEvent, person: Person | None, room: Room | None, *, removed: bool) -> bool:
        if event.place.platform in _LOCAL_PLATFORMS or is_owner_account(event.sender, self.settings.owners):
            return True
        if removed or (person and person.is_owner(self.settings.owners)):
            return not removed
        if room:
            return await self.rooms.is_admitted(room)
        known = person is not None and (not person.pending or isinstance(event, Press))
        return known or await self.rooms.in_admitted_workspace(event.place)

    async def _note_private_chat(self, person: Person, event: UserEvent) -> None:
        """Until a person writes there, what Kith tells them in private is filed under their account's key."""
        await self.memory.log.move_conversation(Scope(person.id), event.sender.key, event.place.key)
        await self.people.update(person, chat_of=person.chat_of | {event.sender.key: event.place.key})

    async def _refresh_person(self, person: Person, event: UserEvent, room: Room | None) -> None:
        text = event.text if isinstance(event, Message) else event.arguments if isinstance(event, Command) else ""
        chosen = person.preferences.get("language")
        now = {
            "name": (event.sender.name or person.name) if person.name == event.sender.id else person.name,
            "language": chosen or language_of(text) or person.language,
            "accounts": [_refreshed(account, event.sender) for account in person.accounts],
            "pending": person.pending and isinstance(event, Press),
            "chats": person.chats
            if room or event.place.platform == WEB
            else list(dict.fromkeys([*person.chats, event.place.key])),
            "rooms": person.rooms if not room or room.id in person.rooms[:5] else _fronted(person.rooms, room.id),
        }
        if changes := {name: value for name, value in now.items() if value != getattr(person, name)}:
            await self.people.update(person, **changes)


def _refreshed(account: Account, seen: Account) -> Account:
    """Some events tell less about their sender than others."""
    told = {name: value for name, value in seen if value}
    return account.model_copy(update=told) if account.key == seen.key else account


def _fronted(rooms: list[str], latest: str) -> list[str]:
    return list(dict.fromkeys([latest, *rooms]))
