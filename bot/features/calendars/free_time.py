"""When some people are all free. Only the common free time is ever shown, and never whose event is in the way."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta

from bot.core import Person, Room, Turn, UserContext
from bot.core.identity.repository import RoomRepository
from bot.core.services.events.models import StoredEvent
from bot.core.services.events.service import EventService
from bot.core.services.people.membership import MembershipService
from bot.core.services.reaching.models import Contact
from bot.core.services.reaching.service import rooms_named
from bot.core.services.shared.models import ThingChange, private_thing
from bot.core.services.shared.service import SharedThingService
from bot.features.calendars.models import BusyConsent
from bot.features.calendars.repository import CalendarRepository, ConsentRepository
from bot.features.calendars.service import DAYS_AHEAD
from bot.ical.expansion import occurrences

Span = tuple[datetime, datetime]

_WAKING = time(8), time(22)
_SHORTEST = timedelta(minutes=30)
_MAX_DAYS = 14
_ASSUMED_LENGTH = timedelta(hours=1)
_STALE = timedelta(days=1)


@dataclass(frozen=True)
class FreeTime:
    spans: Sequence[Span] | None  # It is None if there was no calendar or no time to search.
    counted: Sequence[str]  # These are the names of the people whose calendars were used.
    not_counted: Sequence[str]
    cut_at: datetime | None  # The search stopped here, before the end that was asked for.


@dataclass(frozen=True)
class SharingChange:
    agreed: bool
    rooms: Sequence[Room]  # It is empty if the person has to say which of `among` they mean.
    among: Sequence[Room] = ()


def free_spans(busy: Iterable[Span], start: datetime, end: datetime) -> list[Span]:
    """Returns the free spans within the waking hours of each day."""
    taken, free = sorted(busy), []
    for offset in range((end.date() - start.date()).days + 1):
        opens, closes = (datetime.combine(start.date() + timedelta(offset), at, start.tzinfo) for at in _WAKING)
        since, closes = max(opens, start), min(closes, end)
        for begins, ends in [*taken, (closes, closes)]:
            if min(begins, closes) - since >= _SHORTEST:
                free.append((since.astimezone(start.tzinfo), min(begins, closes).astimezone(start.tzinfo)))
            since = max(since, ends)
    return free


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
        counted, unknown, busy = list[str](), list[str](), list[Span]()
        for person, room in people.values():
            has_agreed = room is None or await self.consents.for_room(person.id, room.id)
            calendars = await self.calendars.of_person(person.id) if has_agreed else []
            theirs = replace(turn, person=person)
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
        spans = free_spans(busy, start, end) if counted and start < end else None
        return FreeTime(spans, counted, unknown, end if counted and end < asked_end else None)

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
