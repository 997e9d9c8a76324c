"""Finds the things that features offer, reads a change as a place may see it, and revises a thing."""

from contextlib import suppress
from dataclasses import dataclass

from bot.core import Person, PersonRepository, Turn, UserContext
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.service import ReachService
from bot.core.services.shared.followers import Follower, FollowerKey, FollowerReach, FollowerSources, ThingRevision
from bot.core.services.shared.models import ChangeAction, Denial, ProposedChange
from bot.features.following.models import News, ReviseButton, ThingDoubt
from memory import Fact, NotFound, Scope
from memory.memory import Memory


@dataclass
class FollowingService:
    sources: FollowerSources
    people: PersonRepository
    visibility: VisibilityService
    reach: ReachService
    memory: Memory

    async def within(self, user: UserContext, reach: FollowerReach) -> list[Follower]:
        found = [each for source in self.sources.by_kind.values() for each in await source.within(user, reach)]
        return list({follower.key.id: follower for follower in found}.values())

    def is_followed(self, kind: str) -> bool:
        return kind in self.sources.by_kind

    async def get(self, user: UserContext, key: FollowerKey) -> Follower | None:
        return await self.sources.by_kind[key.kind].get(user, key)

    async def receivers(self, follower: Follower, owner: Person) -> list[Person]:
        """Returns those whom the thing is sent to by name, apart from its owner and from anyone who refuses them."""
        people = [await self.people.get(id) for id in follower.receivers]
        return [one for one in people if one and one.id != owner.id and not await self.reach.has_blocked(one, owner)]

    async def news_for(self, user: UserContext, doubt: ThingDoubt) -> News | None:
        """Returns what this place may know of a change, or None if that is nothing. It asks the platform."""
        return await self.news_in(await self.visibility.scope(user), doubt)

    async def news_in(self, scope: Scope, doubt: ThingDoubt) -> News | None:
        old, new = await self._version(scope, doubt.old), await self._version(scope, doubt.new)
        if new or (old and old.status not in ("current", "archived")):
            return News(doubt.news, old, new)
        return None

    async def revise(self, turn: Turn, follower: Follower, revision: ThingRevision, *, asked: bool) -> Denial | None:
        """Call it in a transaction. If the person `asked` and needs approval, that is requested."""
        proposal = None
        if asked:
            action: ChangeAction = "remove" if revision.ends else "change"
            words = ", ".join(filter(None, [revision.text, turn.moment(revision.at) if revision.at else None]))
            proposal = ProposedChange(action, ReviseButton.of(follower, revision), words)
        return await self.sources.by_kind[follower.key.kind].revise(turn, follower, revision, proposal)

    async def _version(self, scope: Scope, version: str | None) -> Fact | None:
        with suppress(NotFound):
            history = await self.memory.facts.history(scope, version) if version else []
            return next((fact for fact in history if fact.version == version), None)
        return None
