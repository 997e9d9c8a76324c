"""Offers open commitments to the feature that follows changes of facts."""

from dataclasses import dataclass

from bot.core import Turn, UserContext
from bot.core.identity.repository import RoomRepository
from bot.core.services.shared.facts import as_thing
from bot.core.services.shared.followers import Follower, FollowerKey, FollowerReach, ThingRevision
from bot.core.services.shared.models import Denial, ProposedChange
from bot.features.team.models import ChangeSource, Commitment, Tracked
from bot.features.team.rules import apply_outcome
from bot.features.team.service import TeamService, tracked
from memory import Scope
from memory.memory import Memory


@dataclass
class CommitmentFollowers:
    service: TeamService
    rooms: RoomRepository
    memory: Memory

    async def within(self, user: UserContext, reach: FollowerReach) -> list[Follower]:
        return [_follower(user, item) for scope in reach.scopes for item in await self._pending(user, scope)]

    async def get(self, user: UserContext, key: FollowerKey) -> Follower | None:
        item = await self._item(user, key)
        return _follower(user, item) if item else None

    async def revise(
        self, turn: Turn, follower: Follower, revision: ThingRevision, _: ProposedChange | None
    ) -> Denial | None:
        """`TeamService` checks the room's rule, and makes its own request."""
        item = await self._item(turn, follower.key)
        assert item
        new = item.details.with_changes(task=revision.text or item.details.task)
        if at := revision.at:
            new = new.with_changes(due=at.isoformat(timespec="minutes") if new.has_time else at.date().isoformat())
        new = apply_outcome(new, "dropped", ()) if revision.ends else new
        sources = [*(item.fact.derived_from or (each.entry for each in item.fact.sources)), *revision.derived_from]
        origin = ChangeSource(turn, None, derived_from=sources if revision.text else ())
        saved = await self.service.save_commitment(origin, await self.rooms.get(follower.key.room or ""), new, item)
        return saved if isinstance(saved, Denial) else None

    async def _item(self, user: UserContext, key: FollowerKey) -> Tracked[Commitment] | None:
        items = await self._pending(user, Scope(key.owner, key.room))
        return next((item for item in items if item.fact.id == key.id), None)

    async def _pending(self, user: UserContext, scope: Scope) -> list[Tracked[Commitment]]:
        facts = await self.memory.tracked.current(scope, "commitment", finished_since=user.now)
        return [item for item in tracked(facts, Commitment, []) if item.details.is_pending]


def _follower(user: UserContext, item: Tracked[Commitment]) -> Follower:
    fact, details, room = item.fact, item.details, next(iter(item.fact.rooms), None)
    return Follower(
        FollowerKey("commitment", fact.id, (room and details.owner) or fact.person, room),
        details.task,
        as_thing(fact, room or "", None).sources,
        at=details.due_at(user.now.tzinfo),
        all_day=not details.has_time,
        asks_first=True,
    )
