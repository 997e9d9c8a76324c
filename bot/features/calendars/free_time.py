"""When some people are all free. Only the common free time is ever shown, and never whose event is in the way."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta

from bot.core import Person, Room, Turn, UserContext
from bot.core.identity.models import Contact
from bot.core.identity.repository import RoomRepository
from bot.core.ports import FreeTime, Span
from bot.core.services.events.models import StoredEvent
from bot.core.services.events.service import EventService
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.names import people_named
from bot.core.services.people.notifications import NotificationPreferences, next_time
from bot.core.services.reaching.service import rooms_named
from bot.core.services.shared.models import ThingChange, private_thing
from bot.core.services.shared.service import SharedThingService
from bot.features.calendars.models import BusyConsent
from bot.features.calendars.repository import CalendarRepository, ConsentRepository
from bot.features.calendars.service import DAYS_AHEAD
from bot.ical.expansion import occurrences

_NIGHT = time(22), time(8)
_SHORTEST = timedelta(minutes=30)
_MAX_DAYS = 14
_ASSUMED_LENGTH = timedelta(hours=1)
_STALE = timedelta(days=1)


@dataclass(frozen=True)
class SharingChange:
    agreed: bool
    rooms: Sequence[Room]  # It is empty if the person has to say which of `among` they mean.
    among: Sequence[Room] = ()


def free_spans(busy: Iterable[Span], start: datetime, end: datetime) -> list[Span]:
    since, free = start, []
    for begins, ends in [*sorted(busy), (end, end)]:
        if min(begins, end) - since >= _SHORTEST:
            free.append((since.astimezone(start.tzinfo), min(begins, end).astimezone(start.tzinfo)))
        since = max(since, ends)
    return free


def _nights(user: UserContext, start: datetime, end: datetime, *, has_agreed: bool) -> list[Span]:
    """Returns the person's nights and quiet hours. Those in mid-day say more than when they sleep, so need consent."""
    preferences, first = NotificationPreferences.of(user), start.astimezone(user.now.tzinfo).date() - timedelta(1)
    quiet = preferences.quiet_from, preferences.quiet_until
    is_in_the_day = _NIGHT[1] < quiet[0] < quiet[1] < _NIGHT[0]
    return [
        (begins := datetime.combine(first + timedelta(offset), since, user.now.tzinfo), next_time(until, begins))
        for since, until in ({_NIGHT} if is_in_the_day and not has_agreed else {_NIGHT, quiet})
        for offset in range((end - start).days + 3 if since != until else 0)
    ]


def _concerns(stored: StoredEvent, people: Sequence[Person]) -> bool:
    """A room's event that names nobody is for all its members."""
    if names := [*stored.event.goes, *filter(None, [stored.event.takes])]:
        return any(people_named(name, people) for name in names)
    return stored.owner is None or any(person.id == stored.owner for person in people)


def _busy_spans(events: Sequence[StoredEvent], start: datetime, end: datetime) -> list[Span]:
    """A whole day, such as bin day, keeps nobody busy."""
    coming = [each.event for each in events if each.event.repeats or each.event.begins_at < end] if start < end else []
    found = [each for event in coming for each in occurrences(event, start - _ASSUMED_LENGTH, end)]
    timed = [each for each in found if not (each.event.all_day or each.event.is_free)]
    return [(each.start, each.end or each.start + _ASSUMED_LENGTH) for each in timed]


@dataclass
class FreeTimeService:
    calendars: CalendarRepository
    consents: ConsentRepository
    membership: MembershipService
    rooms: RoomRepository
    events: EventService
    shared: SharedThingService

    async def find(self, turn: Turn, contacts: Sequence[Contact], start: datetime, end: datetime) -> FreeTime:
        """In private the asker's own calendars count too. In a room, even those need their consent."""
        start, asked_end = max(start, turn.now), end
        end = min(end, start + timedelta(_MAX_DAYS), turn.now + timedelta(DAYS_AHEAD - 1))
        people: dict[str, tuple[Person, Room | None]] = {turn.person.id: (turn.person, turn.room)}
        people |= {
            other.person.id: (other.person, other.room) for other in contacts if other.person.id != turn.person.id
        }
        counted, unknown, zones = list[str](), list[str](), dict[str, list[str]]()
        everyone, shared = [person for person, _ in people.values()], await self.events.visible(turn, turn.now.date())
        shared = [each for each in shared if each.room and each.fact.live and _concerns(each, everyone)]
        busy = await asyncio.to_thread(_busy_spans, shared, start, end)
        for person, room in people.values():
            has_agreed = room is None or await self.consents.for_room(person.id, room.id)
            calendars = await self.calendars.of_person(person.id) if has_agreed else []
            theirs = replace(turn, person=person)
            zones.setdefault(theirs.zone, []).append(person.name)
            busy += _nights(theirs, start, end, has_agreed=bool(has_agreed))
            events = await self.events.of_place(theirs, None, turn.now.date()) if has_agreed else []
            is_known = (calendars or events) and all(turn.now - calendar.read_at < _STALE for calendar in calendars)
            if not is_known:
                unknown.append(person.name)
                continue
            counted.append(person.name)
            busy += await asyncio.to_thread(_busy_spans, events, start, end)
            for calendar in calendars:
                if calendar.cut_at:
                    end = min(end, calendar.cut_at.astimezone(start.tzinfo))
                busy += [(event.start, event.end) for event in calendar.events if event.busy]
        spans = free_spans(busy, start, end) if start < end else None
        return FreeTime(spans, counted, unknown, zones, end if end < asked_end else None)

    async def plan_sharing(self, turn: Turn, room_name: str, *, agreed: bool) -> SharingChange:
        """Sharing takes one room that the person is in, while unsharing may take several. It asks the platform."""
        among = await (self.membership.rooms_here(turn) if agreed else self.rooms.some(turn.person.rooms))
        matches = rooms_named(room_name, among) if room_name else [turn.origin.room] if turn.origin.room else among
        return SharingChange(agreed, [] if agreed and len(matches) > 1 else matches, among)

    async def change_sharing(self, turn: Turn, change: SharingChange) -> None:
        for room in change.rooms:
            earlier, thing = (
                await self.consents.for_room(turn.person.id, room.id),
                private_thing("busy_consent", title=room.title),
            )
            if change.agreed and not earlier:
                await self.consents.save(consent := BusyConsent(person=turn.person.id, room=room.id))
                await self.shared.record(turn, ThingChange(thing, "add", after=consent))
            for consent in () if change.agreed else earlier:
                await self.consents.delete(consent)
                await self.shared.record(turn, ThingChange(thing, "remove", before=consent))

    async def rooms_not_shared_with(self, user: UserContext) -> list[Room]:
        rooms = await self.membership.rooms_here(user)
        return [room for room in rooms if not await self.consents.for_room(user.person.id, room.id)]
