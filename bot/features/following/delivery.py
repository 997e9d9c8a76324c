"""The `Following` port. Before a thing is sent, it has the talk read and words any doubt for the receiver."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from bot.core import Person, Reply, Turn, UserContext
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reading.service import ReadingService
from bot.core.services.shared.followers import Follower, FollowerKey, OwnerAsked, ThingRevision
from bot.core.turn_factory import TurnFactory
from bot.features.following import formatting, matching
from bot.features.following.handlers import FollowingHandlers
from bot.features.following.models import News, SettleDoubts, ThingDoubt
from bot.features.following.repository import DoubtRepository
from bot.features.following.service import FollowingService
from bot.features.following.settling import DoubtSettler
from bot.infra.i18n import echoed, paragraphs
from bot.infra.jobs import Postpone
from memory import Entry, Fact, ModelUnavailable, Scope
from memory.memory import Memory

_SECONDS_FOR_MODELS = 20  # A reminder waits no longer than this for the talk to be read.
_ASK_AGAIN_AFTER = timedelta(days=7)
_MENTIONS_QUOTED_FOR = timedelta(days=7)  # Most mentions change nothing, and a lasting warning would be ignored.
_MOST_MENTIONS = 3


@dataclass
class FollowingPort:
    service: FollowingService
    doubts: DoubtRepository
    settler: DoubtSettler
    handlers: FollowingHandlers
    reading: ReadingService
    visibility: VisibilityService
    turns: TurnFactory
    memory: Memory

    async def prepare(self, place: Turn, follower: Follower) -> Reply | None:
        user = self.turns.user(place.person, place.room)
        has_unread = any(matching.may_concern(follower, line.text) for line in await self._unread(user, follower))
        if not has_unread and not await self.doubts.open_about(follower.key):
            return None
        if place.work.job.attempts == 1:  # Otherwise this may be what failed, and the thing must still be sent.
            with suppress(TimeoutError, ModelUnavailable, Postpone):
                async with asyncio.timeout(_SECONDS_FOR_MODELS):
                    if has_unread:
                        await self.reading.catch_up(user)
                    await self._settle_pending(place, follower.key)
        if (current := await self.service.get(place, follower.key)) is None:
            return None
        doubts = [doubt for doubt in await self.doubts.open_about(current.key) if doubt.is_likely]
        notes = [await self._warning(place, current, doubt) for doubt in doubts]
        if has_unread and not any(notes):
            notes = [await self._unread_warning(place, current)]
        found = [note for note in notes if note]
        sources = [id for note in found for id in note.derived_from]
        return Reply(paragraphs(*(note.text for note in found)), sources, untrusted=True) if found else None

    async def in_doubt(self, user: UserContext, owners: Mapping[str, str]) -> set[str]:
        found = set[str]()
        if doubts := await self.doubts.likely_about(owners):
            scope = await self.visibility.scope(user)
            for doubt in doubts:
                news, follower = await self.service.news_in(scope, doubt), await self.service.get(user, doubt.key)
                if follower and (news or doubt.is_imported) and _still_applies(doubt, follower, news):
                    found.add(doubt.thing)
        return found

    async def asked_about(self, fact: Fact) -> set[str]:
        return {doubt.thing for doubt in await self.doubts.asked_after(fact)}

    async def put_to_owner(self, turn: Turn, follower: Follower, revision: ThingRevision) -> OwnerAsked:
        return await self.handlers.put_to_owner(turn, follower, revision)

    async def hand_over(self, key: FollowerKey, receiver: Person) -> None:
        for doubt in await self.doubts.open_about(key):
            await self.doubts.delete(doubt)
            await self.doubts.store(
                doubt.model_copy(
                    update={"person": receiver.id, "state": "asked", "asked_at": None, "owes_notice": False}
                )
            )

    async def _settle_pending(self, place: Turn, key: FollowerKey) -> None:
        """Does the work of jobs that have yet to run. It has a turn of its own, since it may be cut short."""
        for doubt in await self.doubts.open_about(key):
            if doubt.state == "pending":
                turn = replace(self.turns.without_job(self.turns.user(place.person)), is_logged=True)
                await self.settler.settle(turn, SettleDoubts(doubts=[(doubt.person, doubt.id)]))

    async def _warning(self, place: Turn, follower: Follower, doubt: ThingDoubt) -> Reply | None:
        news, is_unsure = None, True
        with suppress(Postpone):  # An erasure holds one of the rooms.
            news = await self.service.news_for(place, doubt)
            is_unsure = place.work.unanswered_platform is not None
        if not _still_applies(doubt, follower, news):
            return None
        if doubt.state == "asked":
            is_overdue = doubt.asked_at is None or place.now - doubt.asked_at >= _ASK_AGAIN_AFTER
            # Whoever was asked should hear at once that the thing has gone out with no warning.
            if is_overdue or not (news or doubt.was_repeated):
                await place.work.commit(partial(self._ask_again, place, doubt))
        if news:
            return Reply(formatting.warning(place, news), news.sources)
        is_warned = doubt.is_imported or (is_unsure and doubt.receivers_know)
        return Reply(place.t("following.bare_warning")) if is_warned else None

    async def _ask_again(self, place: Turn, seen: ThingDoubt) -> None:
        if (doubt := await self.doubts.get(seen.person, seen.id)) and doubt.state == "asked":
            doubt.was_repeated, doubt.asked_at = True, place.now
            await self.doubts.settle_soon(place, [doubt])

    async def _unread_warning(self, place: Turn, follower: Follower) -> Reply | None:
        """Quotes the latest line that seems to change the thing, and recent ones that name its medicine."""
        lines = await self._unread(place, follower)
        changes = {line.id for line in lines if matching.seems_to_change(follower, line.text)}
        recent = [line for line in lines if place.now - line.at <= _MENTIONS_QUOTED_FOR]
        ids = changes | {line.id for line in recent if matching.mentions_medicine(follower, line.text, place.now)}
        visible: Sequence[Entry] = []
        with suppress(Postpone):
            visible = await self.memory.log.get(await self.visibility.scope(place), list(ids)) if ids else []
        visible = sorted(visible, key=lambda line: line.at)
        quoted = [("following.unread", line) for line in visible if line.id in changes][-1:]
        quoted += [("following.mentioned", line) for line in visible if line.id not in changes][-_MOST_MENTIONS:]
        notes = [place.t(key, name=line.speaker, text=echoed(line.text)) for key, line in quoted]
        return Reply(paragraphs(*notes), [line.id for _, line in quoted]) if quoted else None

    async def _unread(self, user: UserContext, follower: Follower) -> Sequence[Entry]:
        """Looks in all the person's rooms, which needs no answer from a platform. Nothing is shown from here."""
        scope = Scope(user.person.id, user.scope.room, readable=tuple(user.person.rooms))
        lines = await self.memory.unread.lines(scope, follower.worded_at or user.now)
        return [line for line in lines if line.id not in follower.sources]


def _still_applies(doubt: ThingDoubt, follower: Follower, news: News | None) -> bool:
    """Whoever has changed the thing has dealt with the doubt, unless it still has the old value."""
    is_dated = bool(follower.anchor) or bool(news and any(fact.event_at for fact in news.facts))
    is_stale = news is not None and matching.repeats_old_value(follower.text, news)
    return is_stale or doubt.is_unchanged(follower, with_time=is_dated)
