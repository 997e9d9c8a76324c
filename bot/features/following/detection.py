"""Notes a doubt on each thing that a change may bear on. It runs in the change's transaction, so none is missed."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import PersonRepository, Turn
from bot.core.events import FactChanged
from bot.core.identity.repository import RoomRepository
from bot.core.services.shared.followers import Follower, FollowerReach
from bot.core.services.shared.notifications import take_over_notice
from bot.features.following import matching
from bot.features.following.models import News, ThingDoubt
from bot.features.following.notifications import RevisionNotices
from bot.features.following.repository import DoubtRepository
from bot.features.following.service import FollowingService
from bot.infra.models import Models
from bot.infra.owned import fingerprint
from memory import Change


@dataclass
class DoubtDetector:
    service: FollowingService
    doubts: DoubtRepository
    notices: RevisionNotices
    people: PersonRepository
    rooms: RoomRepository
    models: Models

    async def on_fact_changed(self, changed: FactChanged) -> None:
        turn, change = changed.turn, changed.change
        news = _news(change)
        if change.kind == "backdated" or not news.facts or any(fact.kind == "style" for fact in news.facts):
            return
        followers = await self.service.within(turn, await self._reach(turn, news))
        followers = [each for each in followers if each.key.id not in news.sources]
        earlier = await self.doubts.of_people({each.key.owner for each in followers}) if followers else []
        found = list[ThingDoubt]()
        for follower in followers:
            own = [doubt for doubt in earlier if doubt.thing == follower.key.id]
            if not await self._take_back(turn, follower, own, change) and change.kind != "confirmed":
                found += filter(None, [await self._doubt(turn, follower, own, change)])
        await self._take_over_notice(turn, change, found)
        await self.doubts.settle_soon(turn, found)

    async def _take_over_notice(self, turn: Turn, change: Change, doubts: Sequence[ThingDoubt]) -> None:
        """Whoever said the old fact hears of the change together with what it does to their things."""
        old, new = change.old, change.new
        if change.kind != "replaced" or not (old and new) or new.person != turn.person.id:
            return
        doubt = next((each for each in doubts if each.person == old.person and each.is_likely), None)
        if doubt and (maker := await self.people.get(old.person)) and take_over_notice(turn, maker, old.id):
            doubt.owes_notice = True

    async def _reach(self, turn: Turn, news: News) -> FollowerReach:
        """Returns where the change may be known. A moderated room may have thousands of members, who are left out."""
        rooms = await self.rooms.some(list({room for fact in news.facts for room in fact.rooms}))
        trusted = [room.id for room in rooms if not room.is_moderated]
        ids = {*(fact.person for fact in news.facts), *(await self.people.members(trusted) if trusted else ())}
        people = [turn.person, *(await self.people.some(others) if (others := list(ids - {turn.person.id})) else ())]
        all_rooms = {*(room.id for room in rooms), *(room for person in people for room in person.rooms)}
        return FollowerReach([person.id for person in people], sorted(all_rooms), news.old)

    async def _take_back(self, turn: Turn, follower: Follower, doubts: Sequence[ThingDoubt], change: Change) -> bool:
        """Ends the doubts whose change no longer stands, and puts back what was revised. Returns whether any did."""
        has_ended = False
        for doubt in (doubt for doubt in doubts if _is_reversed(doubt, change)):
            await self.doubts.delete(doubt)
            previous = doubt.previous
            can_go_back = previous and doubt.is_unchanged(follower) and not (previous.at and previous.at <= turn.now)
            if previous is None:
                has_ended = True
            elif can_go_back and not await self.service.revise(turn.in_private_chat(), follower, previous, asked=False):
                await self.notices.announce_put_back(turn, follower, previous)
                has_ended = True
        return has_ended

    async def _doubt(
        self, turn: Turn, follower: Follower, earlier: Sequence[ThingDoubt], change: Change
    ) -> ThingDoubt | None:
        news = _news(change)
        is_timed = change.old is not None and matching.is_timed_by(follower, change.old, turn.zone)
        if change.kind == "refined" and not is_timed:  # The old version still holds.
            news = News("added", None, news.new)
        if news.new and news.new.claimed_in and follower.key.owner != change.person and not is_timed:
            return None
        old = news.old.version if news.old else None
        versions = {fact.version for fact in _news(change).facts}
        unsettled = [each for each in earlier if each.state != "revised" and versions & {each.old, each.new}]
        relevance = matching.relevance(follower, news, turn.zone)
        if unsettled and change.kind in ("replaced", "retracted", "questioned"):
            relevance = "likely" if any(each.is_likely for each in unsettled) else relevance or "possible"
            if not change.is_override:  # Otherwise some places know only of the earlier change.
                for each in unsettled:
                    await self.doubts.delete(each)
                old = unsettled[0].old if news.kind == "replaced" else old  # The thing still has that value.
        if relevance is None or (relevance == "possible" and not self.models.can.reason):
            return None
        new = news.new.version if news.new else None
        doubt = ThingDoubt(
            id=fingerprint(follower.key.id, news.kind, old, new),
            person=follower.key.owner,
            kind=follower.key.kind,
            thing=follower.key.id,
            thing_room=follower.key.room,
            news=news.kind,
            old=old,
            new=new,
            speaker=change.person,
            is_likely=relevance == "likely",
            is_offered=any(offer.room == follower.key.room for offer in change.offers),
            is_owner_deciding=_is_asked_to_settle(follower.key.owner, change),
            owes_notice=any(each.owes_notice for each in unsettled),
            derived_from=news.sources,
        )
        doubt.note_state_of(follower)
        return doubt


def _news(change: Change) -> News:
    old, new = change.old, change.new
    if change.kind == "retracted":
        return News("retracted", old, None)
    # Undoing an answer opens its question again.
    is_disputed = change.kind == "questioned" or (old and new and new.status == "disputed")
    return News("disputed" if is_disputed else "replaced" if old else "added", old, new)


def _is_asked_to_settle(person: str, change: Change) -> bool:
    if (question := change.question) is None or not question.may_be_settled_by(person):
        return False
    return person == change.person or bool(question.room and question.old.text)


def _is_reversed(doubt: ThingDoubt, change: Change) -> bool:
    """Whether the old version holds again, or the new one has been withdrawn as never having been true."""
    old, new, is_dispute = change.old, change.new, doubt.news == "disputed"
    if new:
        is_undone = change.kind != "confirmed" and change.person == doubt.speaker
        return new.status == "current" and (is_dispute or is_undone) and doubt.old in (new.version, *new.beside)
    is_withdrawn = old is not None and old.version == doubt.new and old.valid_to == old.valid_from
    return is_withdrawn and (is_dispute or doubt.old is None)
