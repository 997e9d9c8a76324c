"""The buttons under a question or a notice about a thing."""

from dataclasses import dataclass

from bot.core import PersonRepository, Turn, say
from bot.core.identity.models import Contact
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.membership import MembershipService
from bot.core.services.reaching.models import Unreachable
from bot.core.services.reaching.service import ReachService
from bot.core.services.shared.followers import Follower, OwnerAsked, ThingRevision
from bot.core.services.shared.formatting import denied, owner_asked
from bot.features.following import formatting
from bot.features.following.models import KeepButton, ReviseButton
from bot.features.following.notifications import RevisionNotices
from bot.features.following.repository import DoubtRepository
from bot.features.following.service import FollowingService


@dataclass
class FollowingHandlers:
    service: FollowingService
    doubts: DoubtRepository
    notices: RevisionNotices
    people: PersonRepository
    rooms: RoomRepository
    membership: MembershipService
    reach: ReachService

    async def revise(self, turn: Turn, button: ReviseButton) -> None:
        follower, revision = await self.service.get(turn, button.key), button.revision
        doubt = await self.doubts.get(follower.key.owner, button.doubt) if follower else None
        if follower is None or not button.applies_to(follower) or (button.doubt and doubt is None):
            return say(turn, turn.t("following.changed_since"))
        if revision.at and revision.at <= turn.now:
            return say(turn, turn.t("following.past"))
        if follower.key.owner != turn.person.id and (follower.key.room is None or follower.is_in_owners_name):
            return say(turn, owner_asked(turn, await self.put_to_owner(turn, follower, revision, button.doubt)))
        if revision.text and await self._owner_has_left(turn, follower):
            return say(turn, turn.t("following.owner_has_left"))
        if denial := await self.service.revise(turn, follower, revision, asked=True):
            return say(turn, denied(turn, denial))
        if doubt:
            await self.doubts.delete(doubt)
        say(turn, formatting.revised(turn, follower, revision))
        if not revision.ends:
            await self.notices.announce_to_receivers(turn, follower.revised(revision))
            await self.notices.ask_again_after(turn, follower)
        return None

    async def keep(self, turn: Turn, button: KeepButton) -> None:
        follower = await self.service.get(turn, button.key)
        doubt = await self.doubts.get(follower.key.owner, button.doubt) if follower else None
        if doubt:
            await self.doubts.delete(doubt)
        say(turn, turn.t("following.kept" if doubt else "following.changed_since"))

    async def put_to_owner(
        self, turn: Turn, follower: Follower, revision: ThingRevision, doubt: str = ""
    ) -> OwnerAsked:
        owner = await self.people.get(follower.key.owner)
        assert owner  # A thing is erased with its owner.
        room = await self.reach.shared_room(turn, owner, await self.rooms.some(turn.person.rooms))
        refusal = (
            await self.reach.refusal(turn, Contact(owner, room)) if room else Unreachable("unknown", name=owner.name)
        )
        if refusal is None:
            theirs = turn.privately_to(owner)
            say(theirs, formatting.request(theirs, turn.person, follower, revision, doubt))
        return OwnerAsked(owner.name, refusal)

    async def _owner_has_left(self, turn: Turn, follower: Follower) -> bool:
        """They can still list and export their thing, and would read the new words."""
        owner, room = await self.people.get(follower.key.owner), await self.rooms.get(follower.key.room or "")
        return bool(owner and room and owner.id != turn.person.id and not await self.membership.includes(room, owner))
