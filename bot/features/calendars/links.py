"""Links a place's events to one of a person's CalDAV calendars, and ends such links."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.core import PersonRepository, Room, Scheduler, Turn, UserContext
from bot.core.context import Address
from bot.core.events import DataRemoved, FactChanged, MembersChanged
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.membership import MembershipService
from bot.core.services.reaching.service import rooms_named
from bot.core.services.shared.models import JournalEntry, ThingChange, private_thing
from bot.core.services.shared.reverters import ChangedSince, Reversal, Reverter
from bot.core.services.shared.service import SharedThingService
from bot.features.calendars.models import (
    CalendarLink,
    FollowedCalendar,
    LinkCalendar,
    SyncCalendar,
    SyncLinkedCalendar,
)
from bot.features.calendars.notifications import LinkAnnouncer
from bot.features.calendars.repository import CalendarLinkRepository, CalendarRepository
from bot.infra.owned import fingerprint
from memory.clock import Clock

LinkRefusal = Literal["no_account", "left_room", "in_use"]


@dataclass(frozen=True)
class LinkOptions:
    room: Room | None
    accounts: Sequence[FollowedCalendar]
    among: Sequence[Room] | None = None  # The person has to say which of these rooms they mean.


@dataclass(frozen=True)
class PlacedLink:
    link: CalendarLink
    room: Room | None


@dataclass
class CalendarLinkService:
    links: CalendarLinkRepository
    calendars: CalendarRepository
    people: PersonRepository
    rooms: RoomRepository
    membership: MembershipService
    shared: SharedThingService
    announcer: LinkAnnouncer
    scheduler: Scheduler
    clock: Clock

    async def options(self, turn: Turn, room_name: str) -> LinkOptions:
        """With no name, the place where the person asked is meant. It asks the platform, and may raise `NotAllowed`."""
        room, accounts = turn.origin.room, await self.calendars.of_person(turn.person.id)
        if room_name:
            among = await self.membership.rooms_here(turn)
            if len(named := rooms_named(room_name, among)) != 1:
                return LinkOptions(None, [], among)
            [room] = named
        if room:
            await self.shared.require_admin(turn, room)
        return LinkOptions(room, [account for account in accounts if account.calendars])

    async def link(self, turn: Turn, chosen: LinkCalendar) -> PlacedLink | LinkRefusal:
        """It replaces the person's earlier link for that place. Use a transaction. Raises `NotAllowed`."""
        account = await self.calendars.get(turn.person.id, chosen.account)
        calendar = next((each for each in account.calendars if each.key == chosen.calendar), None) if account else None
        if calendar is None:
            return "no_account"
        room = await self.rooms.get(chosen.room) if chosen.room else None
        if chosen.room and not (room and await self.membership.includes(room, turn.person)):
            return "left_room"
        if room:
            await self.shared.require_admin(turn, room)
        link = CalendarLink(
            id=fingerprint(turn.person.id, chosen.room, calendar.key),
            person=turn.person.id,
            room=chosen.room,
            account=chosen.account,
            calendar=calendar.key,
            name=calendar.name,
        )
        # Two places that shared a calendar would get each other's events.
        if same := await self.links.to_calendar(calendar.key):
            return PlacedLink(same, room) if (same.person, same.room) == (link.person, link.room) else "in_use"
        for earlier in (each for each in await self.links.of_person(link.person) if each.room == link.room):
            await self.end(turn, earlier)
        await self.start(turn, link)
        return PlacedLink(link, room)

    async def start(self, turn: Turn, link: CalendarLink) -> None:
        await self.links.save(link)
        await self.wake(link)
        await self._changed(turn, link, ThingChange(private_thing("calendar_link", link.id), "add", after=link))

    async def end(self, turn: Turn, link: CalendarLink) -> None:
        """Both sides keep their events. What was agreed is kept too, so that linking again goes on from there."""
        await self.links.delete(link)
        await self._changed(turn, link, ThingChange(private_thing("calendar_link", link.id), "remove", before=link))

    async def to_end(self, turn: Turn, room_name: str) -> list[CalendarLink]:
        """Returns a room's links, whoever made them, or else all of the person's. It may raise `NotAllowed`."""
        if not (room_name or turn.origin.room):
            return await self.links.of_person(turn.person.id)
        rooms = rooms_named(room_name, await self.membership.rooms_here(turn)) if room_name else [turn.origin.room]
        if len(rooms) != 1 or rooms[0] is None:
            return []
        links = await self.links.in_rooms([rooms[0].id])
        if own := [link for link in links if link.person == turn.person.id]:
            return own
        await self.shared.require_admin(turn, rooms[0])
        return links

    async def placed(self, links: Sequence[CalendarLink]) -> list[PlacedLink]:
        return [PlacedLink(link, await self.rooms.get(link.room) if link.room else None) for link in links]

    async def of_place(self, user: UserContext, room: Room | None) -> list[CalendarLink]:
        if room:
            return await self.links.in_rooms([room.id])
        return [link for link in await self.links.of_person(user.person.id) if link.room is None]

    async def is_current(self, link: CalendarLink) -> bool:
        return await self.links.get(link.person, link.id) is not None

    async def may_go_on(self, turn: Turn) -> bool:
        """Whether the person could still link the turn's place. It asks the platform."""
        if turn.room is None:
            return True
        if not await self.membership.includes(turn.room, turn.person):
            return False
        return not turn.room.is_moderated or await self.membership.administers(turn, turn.room)

    async def wake(self, link: CalendarLink, at: datetime | None = None) -> None:
        """Has a round run now, or by `at`. One that is running is followed by another."""
        person, room = await self.people.get(link.person), await self.rooms.get(link.room) if link.room else None
        if person and (room or not link.room):
            address = Address(person=person.id, to=room.place if room else person.accounts[0], room=link.room)
            job, due = SyncLinkedCalendar(id=link.id), at or self.clock.now()
            await self.scheduler.schedule(address, f"calendar_link:{link.id}", job, due, never_later=True)

    async def on_fact_changed(self, event: FactChanged) -> None:
        facts = [fact for fact in (event.change.old, event.change.new) if fact and fact.calendar_event]
        await self._wake_all({fact.person for fact in facts}, {room for fact in facts for room in fact.rooms})

    async def on_data_removed(self, _: DataRemoved) -> None:
        """An erasure does not say which rooms it reached."""
        for link in await self.links.all():
            await self.wake(link)

    async def on_members_changed(self, event: MembersChanged) -> None:
        people = await self.people.by_accounts([account.key for account in event.left]) if event.left else {}
        for link in [link for person in people.values() for link in await self.links.of_person(person.id)]:
            await self.wake(link)

    async def _wake_all(self, people: set[str], rooms: set[str]) -> None:
        own = [link for person in people for link in await self.links.of_person(person) if link.room is None]
        for link in (*own, *(await self.links.in_rooms(list(rooms)) if rooms else ())):
            await self.wake(link)

    async def _changed(self, turn: Turn, link: CalendarLink, change: ThingChange) -> None:
        await self.shared.record(turn, change)
        if person := await self.people.get(link.person):
            # The followed copy holds no words of a linked calendar, so it is read again.
            address, job = Address(person=person.id, to=person.accounts[0]), SyncCalendar(id=link.account)
            await self.scheduler.schedule(address, f"calendar:{link.account}", job, self.clock.now())
            if link.room and (room := await self.rooms.get(link.room)):
                await self.announcer.tell_room(turn, room, person, is_linked=change.after is not None)


@dataclass
class LinkReverter(Reverter):
    """A link that is back checks its person's rights before it writes anything."""

    service: CalendarLinkService
    links: CalendarLinkRepository

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        for entry in entries:
            link = CalendarLink.model_validate(entry.before or entry.after)
            current = await self.links.to_calendar(link.calendar)
            if entry.after and current and current.id == link.id:
                await self.service.end(turn, current)
            elif entry.before and current is None:
                await self.service.start(turn, link)
            else:
                raise ChangedSince(entry)
        return Reversal(entries)
