"""What a room has done, let slip and decided in a week. It needs no model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from bot.core import Room, UserContext
from bot.features.team.models import Commitment, Decision, DecisionHistory, Tracked
from bot.features.team.service import TeamService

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


@dataclass
class WeeklySummaryService:
    team: TeamService

    async def week(self, user: UserContext, rooms: Sequence[Room]) -> Week:
        week, start = Week(), user.now - _WEEK
        commitments, decisions = await self.team.commitments(user, rooms), await self.team.decisions(user, rooms)
        earlier_commitments = await self.team.earlier_versions(user, rooms, commitments)
        for item in commitments:
            zone = item.owner_time(user.now).tzinfo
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
