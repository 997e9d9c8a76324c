"""What a room has done, let slip and decided in a week, and when it is sent that summary. It needs no model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta

from bot.core import Room, Scheduler, Turn, UserContext, note_change
from bot.core.services.people.notifications import next_time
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
    disagreements: list[Tracked[Decision]] = field(default_factory=list)

    @property
    def ids(self) -> list[str]:
        commitments = [*self.done, *(item for item, _ in self.slipped), *self.pending]
        decisions = [*(history.current for history in self.decided), *self.disagreements]
        return [item.fact.id for items in (commitments, decisions) for item in items]


@dataclass
class WeeklySummaryService:
    team: TeamService
    summaries: WeeklySummaryRepository
    scheduler: Scheduler
    shared: SharedThingService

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
            if decision.details.state == "disagreement":
                week.disagreements.append(decision)
            elif decision.fact.valid_from > start:
                week.decided.append(DecisionHistory(decision, earlier_decisions[decision.fact.id]))
        return week

    async def set_time(self, turn: Turn, room: Room, when: tuple[int, time] | None) -> datetime | None:
        """Sets a weekday and time, or None for no summary, and returns the next send. Call it in a transaction."""
        await self.shared.require_admin(turn, room)
        note_change(turn)
        if earlier := await self.summaries.of_room(room.id):
            await self.summaries.delete(earlier)
        if when:
            summary = WeeklySummary(person=turn.person.id, room=room.id, weekday=when[0], at=f"{when[1]:%H:%M}")
            await self.summaries.save(summary)
        return await self.schedule_next(turn)

    async def schedule_next(self, user: UserContext) -> datetime | None:
        if user.room is None or (summary := await self.summaries.of_room(user.room.id)) is None:
            return None
        at = next_time(time.fromisoformat(summary.at), user.now)
        at += timedelta(days=(summary.weekday - at.weekday()) % 7)
        await self.scheduler.schedule(user.address, f"weekly:{summary.room}", SendWeeklySummary(), at)
        return at
