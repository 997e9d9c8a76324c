"""When some people are all free. Only the common free time is ever shown, and never whose event is in the way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from bot.core import Person, Room, Turn, say
from bot.core.formatting import listing
from bot.core.services.reaching.models import Contact
from bot.core.services.reaching.service import ReachService
from bot.features.calendars.models import BusyConsent
from bot.features.calendars.repository import CalendarRepository, ConsentRepository
from bot.features.calendars.service import DAYS_AHEAD
from bot.infra.i18n import paragraphs

Span = tuple[datetime, datetime]

_WAKING = time(8), time(22)
_SHORTEST = timedelta(minutes=30)
_MOST_DAYS = 14
_STALE = timedelta(days=1)


def free_spans(busy: Iterable[Span], start: datetime, end: datetime) -> list[Span]:
    """Within the waking hours of each day."""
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
    reach: ReachService

    async def report(self, turn: Turn, contacts: Sequence[Contact], start: datetime, end: datetime) -> None:
        """In private the asker's own calendars count too. In a room, even those need their consent."""
        start, asked_end = max(start, turn.now), end
        end = min(end, start + timedelta(_MOST_DAYS), turn.now + timedelta(DAYS_AHEAD - 1))
        people: dict[str, tuple[Person, Room | None]] = {turn.person.id: (turn.person, turn.room)}
        people |= {one.person.id: (one.person, one.room) for one in contacts if one.person.id != turn.person.id}
        counted, unknown, busy = list[str](), list[str](), list[Span]()
        for person, room in people.values():
            has_agreed = room is None or await self.consents.for_room(person.id, room.id)
            calendars = await self.calendars.of_person(person.id) if has_agreed else []
            is_known = calendars and all(turn.now - each.read_at < _STALE for each in calendars)
            end = min([end, *(each.cut_at.astimezone(start.tzinfo) for each in calendars if each.cut_at and is_known)])
            (counted if is_known else unknown).append(person.name)
            busy += [(event.start, event.end) for each in calendars for event in each.events if event.busy and is_known]
        lines = [
            turn.t("calendars.span", day=turn.day(since), start=f"{since:%H:%M}", end=f"{until:%H:%M}")
            for since, until in free_spans(busy, start, end)
        ]
        found = paragraphs(
            turn.t("calendars.free" if lines else "calendars.never_free", names=", ".join(counted)),
            listing(turn, lines, 30),
        )
        say(
            turn,
            paragraphs(
                found if counted and start < end else None,
                turn.t("calendars.only_until", until=turn.moment(end)) if counted and end < asked_end else None,
                turn.t("calendars.not_counted", names=", ".join(unknown)) if unknown else None,
            ),
        )

    async def agree(self, turn: Turn, room: Room, *, agreed: bool) -> None:
        for earlier in await self.consents.for_room(turn.person.id, room.id):
            await self.consents.delete(earlier)
        if agreed:
            await self.consents.save(BusyConsent(person=turn.person.id, room=room.id))
        say(turn, turn.t("calendars.shared" if agreed else "calendars.unshared", room=room.title))
