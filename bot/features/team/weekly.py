"""What a room has done, let slip and decided in a week, and when it is sent that summary. It needs no model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta

from bot.core import Person, PersonRepository, Room, Scheduler, Turn, UserContext
from bot.core.ports import SharedThing
from bot.core.services.people.notifications import next_time
from bot.core.services.shared.models import ChangeAction, ThingChange
from bot.core.services.shared.reverters import ChangedSince
from bot.core.services.shared.service import SharedThingService
from bot.features.team.models import Commitment, Decision, DecisionHistory, SendWeeklySummary, Tracked, WeeklySummary
from bot.features.team.repository import WeeklySummaryRepository
from bot.features.team.service import TeamService

FRIDAY, USUAL_TIME = 4, time(16)
_WEEK = timedelta(days=7)


@dataclass(frozen=True)
class Week:
    done: list[Tracked[Commitment]] = field(default_factory=list)
    # Each comes with its version that had an earlier date, if it was moved in this week.
    slipped: list[tuple[Tracked[Commitment], Commitment | None]] = field(default_factory=list)
    pending: list[Tracked[Commitment]] = field(default_factory=list)
    decided: list[DecisionHistory] = field(default_factory=list)
    undecided: list[Tracked[Decision]] = field(default_factory=list)  # These are disagreements and members' claims.

    @property
    def ids(self) -> list[str]:
        commitments = [*self.done, *(item for item, _ in self.slipped), *self.pending]
        decisions = [*(history.current for history in self.decided), *self.undecided]
        earlier = [old.fact.version for history in self.decided for old in history.earlier]
        return [*(item.fact.id for items in (commitments, decisions) for item in items), *earlier]


def summary_thing(room: str, maker: str) -> SharedThing:
    """The summary is posted to everyone, so in a moderated room it is for admins."""
    return SharedThing(kind="weekly_summary", id="weekly", room=room, maker=maker, title="", shapes_kith=True)


@dataclass
class WeeklySummaryService:
    team: TeamService
    summaries: WeeklySummaryRepository
    scheduler: Scheduler
    shared: SharedThingService
    people: PersonRepository

    async def week(self, user: UserContext, rooms: Sequence[Room]) -> Week:
        week, start, zone = Week(), user.now - _WEEK, user.now.tzinfo
        commitments, decisions = await self.team.commitments(user, rooms), await self.team.decisions(user, rooms)
        earlier_commitments = await self.team.earlier_versions(user, rooms, commitments)
        for item in commitments:
            deadline = item.details.deadline(zone)
            this_week = (
                old.details for old in earlier_commitments[item.fact.id] if (old.fact.valid_to or start) > start
            )
            first = next((old for old in this_week if deadline and (old.deadline(zone) or deadline) < deadline), None)
            if item.details.state == "done" and item.fact.valid_from > start:
                week.done.append(item)
            elif item.details.state == "open" and deadline and (first or deadline <= user.now):
                week.slipped.append((item, first))
            elif item.details.is_pending:
                week.pending.append(item)
        earlier_decisions = await self.team.earlier_versions(user, rooms, decisions)
        for decision in decisions:
            is_recent = decision.fact.valid_from > start
            if decision.details.state == "disagreement" or (decision.is_claim and is_recent):
                week.undecided.append(decision)
            elif is_recent:
                week.decided.append(DecisionHistory(decision, earlier_decisions[decision.fact.id]))
        return week

    async def set_time(self, turn: Turn, room: Room, when: tuple[int, time] | None) -> datetime | None:
        """Sets a weekday and time, or None for no summary, and returns the next send. Call it in a transaction."""
        earlier, summary = await self.summaries.of_room(room.id), None
        thing = summary_thing(room.id, earlier.person if earlier else turn.person.id)
        await self.shared.require(turn, thing)
        if earlier:
            await self.summaries.delete(earlier)
        if when:
            summary = WeeklySummary(person=turn.person.id, room=room.id, weekday=when[0], at=f"{when[1]:%H:%M}")
            await self.summaries.save(summary)
        next_at = await self.schedule_next(turn)
        if earlier or summary:
            action: ChangeAction = "add" if earlier is None else "move" if summary else "remove"
            now = turn.moment(next_at) if next_at else ""
            await self.shared.record(turn, ThingChange(thing, action, earlier, summary, now))
        return next_at

    async def resume(self, turn: Turn, restored: Sequence[WeeklySummary]) -> None:
        """Sets the timer of a summary that /undo has brought back, unless the room has a newer one."""
        if await self.summaries.of_room(restored[0].room) != restored[0]:
            raise ChangedSince
        await self.schedule_next(turn.for_person(await self.people.get(restored[0].person) or turn.person))

    async def give(self, turn: Turn, room: Room, receiver: Person) -> None:
        """Makes the room's order for a summary someone else's. From then on it goes by their time zone."""
        if summary := await self.summaries.of_room(room.id):
            await self.summaries.delete(summary)
            await self.summaries.save(summary.model_copy(update={"person": receiver.id}))
            await self.schedule_next(turn.in_room(room).for_person(receiver))

    async def schedule_next(self, user: UserContext) -> datetime | None:
        if user.room is None or (summary := await self.summaries.of_room(user.room.id)) is None:
            return None
        at = next_time(time.fromisoformat(summary.at), user.now)
        at += timedelta(days=(summary.weekday - at.weekday()) % 7)
        await self.scheduler.schedule(user.address, f"weekly:{summary.room}", SendWeeklySummary(), at)
        return at
