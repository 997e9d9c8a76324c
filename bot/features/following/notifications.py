"""Tells a thing's owner, and those who get it, that it has been revised."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Choice, Person, PersonRepository, Reply, Turn, say
from bot.core.identity.repository import RoomRepository
from bot.core.services.shared.followers import Follower, ThingRevision
from bot.features.following import formatting
from bot.features.following.models import News, Notice, ReviseButton, ThingDoubt
from bot.features.following.repository import DoubtRepository
from bot.features.following.service import FollowingService
from bot.infra.i18n import paragraphs
from memory import Scope


@dataclass
class RevisionNotices:
    """Call its methods in the transaction that makes the revision."""

    service: FollowingService
    doubts: DoubtRepository
    people: PersonRepository
    rooms: RoomRepository

    async def of_followed(self, turn: Turn, follower: Follower, news: News, doubt: ThingDoubt) -> list[Notice]:
        if (owner := await self.people.get(follower.key.owner)) is None or doubt.previous is None:
            return []

        def notice(place: Turn, *choices: Choice) -> Notice:
            reason, sources = formatting.what_changed(place, news), [*follower.sources, *news.sources]
            return Notice(place, reason, sources, [formatting.now_reads(place, follower)], choices)

        theirs = turn.privately_to(owner)
        put_back = Choice(theirs.t("following.put_back"), ReviseButton.of(follower, doubt.previous, doubt.id))
        return [notice(theirs, put_back), *map(notice, await self._places_of_receivers(turn, follower, owner))]

    def send(self, notices: Sequence[Notice]) -> None:
        """Sends each place one message for each change."""
        groups: dict[tuple[Scope, str], list[Notice]] = {}
        for notice in notices:
            groups.setdefault((notice.place.scope, notice.reason), []).append(notice)
        for group in groups.values():
            say(group[0].place, formatting.message(group))

    async def announce_put_back(self, turn: Turn, before: Follower, revision: ThingRevision) -> None:
        if (owner := await self.people.get(before.key.owner)) is None:
            return
        after = before.revised(revision)
        for place in (turn.privately_to(owner), *await self._places_of_receivers(turn, after, owner)):
            text = paragraphs(place.t("following.taken_back"), formatting.now_reads(place, after))
            say(place, Reply(text, after.sources, untrusted=True))

    async def announce_to_receivers(self, turn: Turn, after: Follower) -> None:
        """Tells them of a revision that the turn's person has chosen, without the reason, which may be private."""
        if (owner := await self.people.get(after.key.owner)) is None:
            return
        for place in await self._places_of_receivers(turn, after, owner):
            if place.scope != turn.scope and not (place.room and place.room == turn.room):
                say(place, Reply(formatting.now_reads(place, after), after.sources, untrusted=True))

    async def ask_again_after(self, turn: Turn, revised: Follower) -> None:
        """The buttons of other open questions about a revised thing are out of date, so those are asked anew."""
        for doubt in await self.doubts.open_about(revised.key):
            if doubt.state == "asked":
                await self.doubts.settle_soon(turn, [doubt])

    async def _places_of_receivers(self, turn: Turn, follower: Follower, owner: Person) -> Sequence[Turn]:
        receivers = await self.service.receivers(follower, owner)
        if follower.key.room is None:
            return [turn.privately_to(person) for person in receivers]
        room = await self.rooms.get(follower.key.room) if receivers or follower.is_for_everyone else None
        return [turn.privately_to(next(iter(receivers), owner)).in_room(room)] if room else []
