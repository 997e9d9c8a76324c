"""When some people are all free. Only the common free time is ever shown, and never whose event is in the way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from bot.core import Person, Room, Turn, UserContext
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.membership import MembershipService
from bot.core.services.reaching.models import Contact
from bot.core.services.reaching.service import rooms_named
from bot.features.calendars.models import BusyConsent
from bot.features.calendars.repository import CalendarRepository, ConsentRepository
from bot.features.calendars.service import DAYS_AHEAD

Span = tuple[datetime, datetime]

_WAKING = time(8), time(22)
_SHORTEST = timedelta(minutes=30)
_MAX_DAYS = 14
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


@dataclass
class FreeTimeService:
    calendars: CalendarRepository
    consents: ConsentRepository
    membership: MembershipService
    rooms: RoomRepository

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
            is_known = calendars and all(turn.now - calendar.read_at < _STALE for calendar in calendars)
            if not is_known:
                unknown.append(person.name)
                continue
            counted.append(person.name)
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

    async def change_sharing(self, user: UserContext, change: SharingChange) -> None:
        for room in change.rooms:
            for earlier in await self.consents.for_room(user.person.id, room.id):
                await self.consents.delete(earlier)
            if change.agreed:
                await self.consents.save(BusyConsent(person=user.person.id, room=room.id))

    async def rooms_not_shared_with(self, user: UserContext) -> list[Room]:
        rooms = await self.membership.rooms_here(user)
        return [room for room in rooms if not await self.consents.for_room(user.person.id, room.id)]
