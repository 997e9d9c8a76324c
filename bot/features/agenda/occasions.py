"""Birthdays and anniversaries. Each is raised in private, a week ahead, and a birthday never to its own person."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from bot.core import Person, Room, Scheduler, Turn, UserContext
from bot.core.events import FactChanged, SpaceIdle
from bot.core.identity.members.repository import MemberRepository
from bot.core.identity.repository import RoomRepository
from bot.core.ports import AgendaEntry
from bot.core.services.events.attribution import caveat_of
from bot.core.services.events.formatting import title_of
from bot.core.services.people.directory import is_about
from bot.core.services.people.notifications import next_time
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.service import ReachService
from bot.features.agenda.models import RaiseOccasion
from memory import Fact, NotFound
from memory.facts.views import first_heard, seen_from, with_disputes_marked
from memory.memory import Memory
from memory.text.periods import find_period

_WEEK = timedelta(days=7)
_MORNING = time(9)


@dataclass(frozen=True)
class OccasionNotice:
    person: Person
    day: date
    text: str
    speaker: str


def next_occasion(fact: Fact, now: datetime) -> date | None:
    day = _day_of(fact, now) if fact.live and fact.occasion else None
    if day is None:
        return None
    return next(
        anniversary
        for year in (now.year, now.year + 1)
        if (anniversary := day + relativedelta(year=year)) >= now.date()
    )


def _day_of(fact: Fact, now: datetime) -> date | None:
    if fact.event_at:  # Noon is on the same day in every zone that is near the speaker's.
        return (fact.event_at + timedelta(hours=12) * fact.all_day).astimezone(now.tzinfo).date()
    for words in (fact.value, fact.text):
        # A year of birth is removed, since it would be taken for the year of the next occasion.
        period = find_period(re.sub(r"\b(?:18|19|20)\d\d\b(?!-)年?", "", words), fact.said_at, str(now.tzinfo), 1)
        if period and period.unit in ("day", "minute"):
            return period.start.date()
    return None


@dataclass
class OccasionService:
    memory: Memory
    visibility: VisibilityService
    reach: ReachService
    rooms: RoomRepository
    scheduler: Scheduler
    members: MemberRepository

    async def on_fact_changed(self, changed: FactChanged) -> None:
        if changed.change.new and changed.change.kind != "confirmed":
            await self._plan(changed.turn, changed.change.new, is_news=True)

    async def on_idle(self, idle: SpaceIdle) -> None:
        """Finds the occasions that were imported, or stored by an earlier version."""
        for fact in await self.memory.facts.occasions(idle.turn.scope):
            await self._plan(idle.turn, fact)

    async def agenda(
        self, user: UserContext, rooms: Sequence[Room], start: datetime, end: datetime
    ) -> list[AgendaEntry]:
        scope, entries = await self.visibility.scope(user), []
        for fact in with_disputes_marked(await self.memory.facts.occasions(scope, everyone=True)):
            day = next_occasion(fact, start.astimezone(user.now.tzinfo))
            at = datetime.combine(day, time.min, user.now.tzinfo) if day else None
            if at and at < end:
                by_another = fact.person != user.person.id
                source = fact.speaker if by_another or user.room else ""
                entries.append(
                    AgendaEntry(
                        fact.id,
                        at,
                        title_of(fact),
                        all_day=True,
                        source=source,
                        derived_from=[fact.id],
                        kind="occasion",
                        caveat=caveat_of(user, fact),
                    )
                )
        return entries

    async def due(self, turn: Turn, fact_id: str) -> list[OccasionNotice]:
        """Returns a notice for each person who should hear of the occasion now. It asks the platform."""
        try:
            fact = await self.memory.facts.get(turn.scope, fact_id)
        except NotFound:
            return []
        day = next_occasion(fact, turn.now)
        if day is None or day - turn.now.date() > _WEEK:
            return []
        speaker = fact.speaker or turn.person.name
        return [OccasionNotice(person, day, seen.text, speaker) for person, seen in await self._audience(turn, fact)]

    async def replan(self, turn: Turn, fact_id: str) -> None:
        with suppress(NotFound):
            await self._plan(turn, await self.memory.facts.get(turn.scope, fact_id))

    async def _plan(self, turn: Turn, fact: Fact, *, is_news: bool = False) -> None:
        day, turn = next_occasion(fact, turn.now), turn.in_private_chat()
        if day is None or fact.person != turn.person.id:
            return
        at = datetime.combine(day - _WEEK, _MORNING, turn.now.tzinfo)
        if at <= turn.now:
            morning = next_time(_MORNING, turn.now)
            at = morning if is_news and morning.date() <= day else at + relativedelta(years=1)
        job = RaiseOccasion(fact=fact.id, derived_from=[fact.id])
        await self.scheduler.schedule(turn.address, f"occasion:{fact.id}", job, at, never_later=True)

    async def _came_later(self, member: Person, room: Room, fact: Fact) -> bool:
        """Whether the room heard the fact in talk that is hidden from the member."""
        joins = await self.members.latest_joins([room.id], member.accounts) if room.hidden_before else {}
        return room.id in joins and first_heard(seen_from(fact, room.id)) < joins[room.id]

    async def _audience(self, turn: Turn, fact: Fact) -> list[tuple[Person, Fact]]:
        """Pairs each person with the wording they may see. An anniversary concerns its speaker and those it names."""
        rooms = await self.rooms.some(fact.rooms)
        people = {
            member.id: (member, seen_from(fact, room.id))
            for room in rooms
            for member in await self.reach.members(room)
            if not await self._came_later(member, room, fact)
        }
        people[turn.person.id] = turn.person, fact
        about = {id for id, (person, _) in people.items() if is_about(fact, person)}
        if not about and fact.subject != "self":
            about = {person.id for person in await self.reach.directory.find(turn, fact.subject, rooms)}
        elif not about and (owner := re.match(r"(?i)(?:my |our )(.+?)['’]?s b|我的?(.+?)的?生日", fact.text)):
            about = {person.id for person in await self.reach.directory.find(turn, owner[1] or owner[2], rooms)}
        elif not about and (
            fact.attribute or re.match(r"(?i)(?:my )?b(?:irth)?day|(?:i )?was born|我的?生日", fact.text)
        ):
            about = {turn.person.id}
        wanted = people.keys() - about if fact.occasion == "birthday" else {*about, turn.person.id}
        return [people[id] for id in wanted if id in people and not people[id][0].is_silent]
