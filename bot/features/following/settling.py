"""The job that settles doubts: each is cleared, or its thing is revised, or someone who may know is asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.core import PersonRepository, Turn, say
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.membership import MembershipService
from bot.core.services.shared.followers import Follower, ThingRevision
from bot.features.following import formatting, matching, proposals
from bot.features.following.judging import FollowerJudge
from bot.features.following.models import Assessment, Inquiry, News, Notice, SettleDoubts, ThingDoubt
from bot.features.following.notifications import RevisionNotices
from bot.features.following.repository import DoubtRepository
from bot.features.following.service import FollowingService
from bot.infra.jobs import Postpone
from bot.infra.models import Models
from memory import Fact, ModelUnavailable
from memory.memory import Memory

_SECONDS_AFTER_AN_OUTAGE = 60
_THINGS_A_MESSAGE = 6  # Each may have three buttons.


@dataclass
class DoubtSettler:
    service: FollowingService
    doubts: DoubtRepository
    judge: FollowerJudge
    notices: RevisionNotices
    people: PersonRepository
    rooms: RoomRepository
    membership: MembershipService
    models: Models
    memory: Memory

    async def settle(self, turn: Turn, job: SettleDoubts) -> None:
        """If the model is down, the likely doubts are asked about at once, and the job waits with the others."""
        stored = [await self.doubts.get(person, id) for person, id in job.doubts]
        pending = [doubt for doubt in stored if doubt and doubt.state == "pending"]
        found = {doubt.id: await self._inquiry(turn, doubt) for doubt in pending}
        owed = {doubt.id: await self._owed_notice(turn, doubt) for doubt in pending if doubt.owes_notice}
        if turn.work.unanswered_platform:  # It cannot be told who may know of the change.
            raise Postpone(_SECONDS_AFTER_AN_OUTAGE)
        to_judge = [each for each in found.values() if each and _needs_judging(each)]
        assessments, others, outage = dict[str, Assessment](), list[Fact](), None
        if to_judge and self.models.can.reason:
            news = max((each.news for each in to_judge), key=lambda news: len(news.facts))
            others = await self._other_safety_facts(turn, news)
            try:
                assessments = await self.judge.assess(turn, news, to_judge, others)
            except ModelUnavailable as error:
                outage = error
        waiting = [doubt for doubt in pending if outage and found[doubt.id] and not doubt.is_likely]

        async def settle_together(batch: Sequence[ThingDoubt]) -> None:
            notices = list[Notice]()
            for seen in batch:
                if (doubt := await self.doubts.get(seen.person, seen.id)) and doubt.state == "pending":
                    notices += filter(None, [owed.get(doubt.id) if doubt.owes_notice else None])
                    doubt.owes_notice = False
                    notices += await self._settle(turn, doubt, found[doubt.id], assessments, others)
            self.notices.send(notices)

        for batch in _batches([doubt for doubt in pending if doubt not in waiting]):
            await turn.work.commit(partial(settle_together, batch))
        if outage and waiting:
            raise outage

    async def _owed_notice(self, turn: Turn, doubt: ThingDoubt) -> Notice | None:
        """It tells the owner of the change even if their thing turns out not to be affected."""
        if (owner := await self.people.get(doubt.person)) is None:
            return None
        theirs = turn.privately_to(owner)
        news = await self.service.news_for(theirs, doubt)
        return Notice(theirs, formatting.what_changed(theirs, news), news.sources) if news else None

    async def _inquiry(self, turn: Turn, doubt: ThingDoubt) -> Inquiry | None:
        """Returns None if the thing has gone, or if nobody may see both it and the change."""
        follower, owner = await self.service.get(turn, doubt.key), await self.people.get(doubt.person)
        if follower is None or owner is None:
            return None
        receivers, room = await self.service.receivers(follower, owner), await self.rooms.get(doubt.thing_room or "")
        speaker = await self.people.get(doubt.speaker)
        readers = [owner, *([speaker] if speaker and (room or speaker in receivers) else [])]
        readers = [person for person in readers if not room or await self.membership.includes(room, person)]
        places = [turn.privately_to(person) for person in receivers or [owner]]
        if room and readers:
            places = [turn.privately_to(readers[0]).in_room(room)]
        known_there = [await self.service.news_for(place, doubt) for place in places]
        views = [(person, await self.service.news_for(turn.privately_to(person), doubt)) for person in readers]
        informed = [(person, view or known_there[0] if room else view) for person, view in views]
        candidates = [(person, news) for person, news in informed if news]
        if not candidates:
            return None
        asked, news = max(candidates, key=lambda pair: pair[1].is_complete)
        texts = {each.new.text if each and each.new else None for each in (news, *known_there)}
        shared = known_there[0] if asked.id == owner.id and all(known_there) and len(texts) == 1 else None
        zone = turn.privately_to(owner).zone
        is_timed = news.old is not None and matching.is_timed_by(follower, news.old, zone)
        return Inquiry(doubt, follower, owner, receivers, zone, is_timed, asked, news, shared, all(known_there))

    async def _other_safety_facts(self, turn: Turn, news: News) -> list[Fact]:
        """They tell one medicine from another."""
        facts = await self.memory.facts.list(turn.scope, everyone=True) if news.is_safety else []
        return [fact for fact in facts if fact.kind == "safety" and fact.id not in news.sources]

    async def _settle(
        self,
        turn: Turn,
        doubt: ThingDoubt,
        inquiry: Inquiry | None,
        assessments: dict[str, Assessment],
        others: Sequence[Fact],
    ) -> list[Notice]:
        follower = await self.service.get(turn, doubt.key)
        if inquiry is None and follower and doubt.is_imported and doubt.is_likely:
            await self._ask_without_news(turn, doubt, follower)
            return []
        if inquiry is None or follower is None:
            await self.doubts.delete(doubt)
            return []
        if (follower.text, follower.at) != (inquiry.follower.text, inquiry.follower.at):
            await self.doubts.settle_soon(turn, [doubt])
            return []
        assessment = assessments.get(follower.key.id)
        is_affected = assessment.affected or not assessment.sure if assessment else doubt.is_likely
        has_stale_words = is_affected and matching.repeats_old_value(follower.text, inquiry.news)
        needs_change = (has_stale_words or not _keeps_its_time(inquiry)) if inquiry.is_timed else is_affected
        if not needs_change:
            await self.doubts.delete(doubt)
            return []
        proposed = proposals.propose(inquiry, assessment, turn.now)
        unasked = None if doubt.asked_at else proposals.part_to_make_unasked(inquiry, proposed, assessment, others)
        notices = list[Notice]()
        if unasked and (revised := await self._revise(turn, inquiry, doubt, unasked)):
            notices = await self.notices.of_followed(turn, revised, inquiry.shared_news or inquiry.news, doubt)
            if unasked.text or not has_stale_words:
                return notices
            # Its time has followed, but its words still give the old one.
            follower, doubt = revised, doubt.model_copy(update={"id": f"{doubt.id}+", "previous": None})
            proposed = proposed and replace(proposed, at=None) if proposed and proposed.text else None
        return notices + await self._ask(turn, replace(inquiry, doubt=doubt, follower=follower), proposed)

    async def _ask(self, turn: Turn, inquiry: Inquiry, proposed: ThingRevision | None) -> list[Notice]:
        doubt, follower, news = inquiry.doubt, inquiry.follower, inquiry.news
        doubt.state, doubt.asked_at, doubt.is_likely = "asked", turn.now, True
        doubt.receivers_know = inquiry.receivers_know
        doubt.note_state_of(follower)
        await self.doubts.store(doubt)
        if doubt.is_offered and inquiry.asked.id == doubt.speaker and not (news.is_safety or doubt.was_repeated):
            return []  # That offer is question enough, until the thing is sent.
        if doubt.is_owner_deciding and inquiry.asked.id == doubt.person and not doubt.was_repeated:
            return []  # So is the question of who is right, whose answer Kith follows.
        theirs = turn.privately_to(inquiry.asked)
        is_secret = inquiry.shared_news is None
        return [formatting.question(theirs, follower, news, doubt, proposed, is_secret=is_secret)]

    async def _ask_without_news(self, turn: Turn, doubt: ThingDoubt, follower: Follower) -> None:
        doubt.state, doubt.asked_at = "asked", turn.now
        await self.doubts.store(doubt)
        if owner := await self.people.get(doubt.person):
            theirs = turn.privately_to(owner)
            say(theirs, formatting.question_after_import(theirs, follower, doubt))

    async def _revise(
        self, turn: Turn, inquiry: Inquiry, doubt: ThingDoubt, revision: ThingRevision
    ) -> Follower | None:
        """Makes the revision with the rights of whoever changed the fact. Returns None if those do not allow it."""
        before, speaker = inquiry.follower, await self.people.get(doubt.speaker)
        actor = speaker if before.key.room else inquiry.owner
        if actor is None or await self.service.revise(turn.privately_to(actor), before, revision, asked=False):
            return None
        after = await self.service.get(turn, before.key) or before
        doubt.state, doubt.previous = "revised", before.restored_after(revision)
        doubt.derived_from = [*doubt.derived_from, *before.sources]
        doubt.note_state_of(after)
        await self.doubts.store(doubt)
        await self.notices.ask_again_after(turn, after)
        return after


def _batches(doubts: Sequence[ThingDoubt]) -> list[list[ThingDoubt]]:
    """Returns each owner's doubts, as many at a time as fit in one message."""
    by_owner: dict[str, list[ThingDoubt]] = {}
    for doubt in doubts:
        by_owner.setdefault(doubt.person, []).append(doubt)
    size = _THINGS_A_MESSAGE
    return [own[start : start + size] for own in by_owner.values() for start in range(0, len(own), size)]


def _needs_judging(inquiry: Inquiry) -> bool:
    """No model is needed to move what is timed by an event, or to ask a second time."""
    if inquiry.doubt.asked_at:
        return False
    return not inquiry.is_timed or matching.repeats_old_value(inquiry.follower.text, inquiry.news)


def _keeps_its_time(inquiry: Inquiry) -> bool:
    follower, news = inquiry.follower, inquiry.news
    if follower.schedule and (schedule := proposals.moved_schedule(follower, news, inquiry.zone)):
        return news.kind == "replaced" and schedule == follower.schedule
    return (
        news.kind == "replaced"
        and follower.at is not None
        and proposals.moved_time(follower, news, inquiry.zone) == follower.at
    )
