"""One round of keeping a place's events and a linked calendar the same. It may be stopped anywhere and run again."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from http import HTTPStatus
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from bot.core import Turn, say
from bot.core.services.events.models import EventSaved
from bot.core.services.events.outside import fit_to_store, meaning_digest
from bot.features.calendars import link_formatting
from bot.features.calendars.links import CalendarLinkService
from bot.features.calendars.models import CalendarLink, EditClash, SyncedEvent
from bot.features.calendars.pairing import MOST_AT_ONCE, PairedEvents
from bot.features.calendars.reconciling import EventPair, SyncAction, action_for
from bot.features.calendars.repository import SyncedEventRepository
from bot.features.calendars.taking import CalendarIntake
from bot.ical.expansion import occurrences
from bot.ical.patching import patched
from bot.ical.reading import CalendarFile, CalendarItem
from bot.ical.writing import as_file, uid_of
from bot.infra.http import FetchFailed
from bot.infra.owned import fingerprint, new_id
from memory.calendar import CalendarEvent

if TYPE_CHECKING:
    from bot.features.calendars.dav import CalDavAccount, RemoteObject

ANNOUNCE_WITHIN = timedelta(days=14)

_IN_ONE_COMMIT = 20
_MOST_DELETIONS_UNASKED = 10
_ASK_AGAIN_AFTER = timedelta(days=7)
_TRY_AGAIN_AFTER = timedelta(hours=6)
_MOST_UNNOTED_WRITES = 10


class LinkEnded(Exception):
    """The link was ended while its job ran."""


@dataclass
class SyncRound:
    turn: Turn  # It is for the link's person, in the link's place.
    link: CalendarLink
    account: "CalDavAccount"
    links: CalendarLinkService
    synced: SyncedEventRepository
    intake: CalendarIntake
    has_more: bool = False
    _refusals: list[str] = field(default_factory=list)

    async def run(self, paired: PairedEvents) -> None:
        """Raises `FetchFailed` or `LinkEnded`."""
        self.has_more = paired.has_more
        todo: dict[SyncAction, list[EventPair]] = {action: [] for action in SyncAction}
        actions = await asyncio.to_thread(list, map(action_for, paired.pairs))
        for pair, action in zip(paired.pairs, actions, strict=True):
            todo[action].append(pair)
        taken = await self._hold_back_a_wipe(todo[SyncAction.TAKE], paired)
        await self._in_commits(todo[SyncAction.AGREE], self._agree)
        await self._in_commits(todo[SyncAction.REPORT], self._report)
        await self._in_commits([pair for pair in todo[SyncAction.ASK] if self._is_unasked(pair)], self._ask)
        await self._take_all([pair for pair in taken if self._is_unasked(pair)])
        writes = [*todo[SyncAction.ERASE], *todo[SyncAction.SEND]]
        due = [pair for pair in writes if not self._is_put_off(pair)]
        self.has_more |= len(due) > MOST_AT_ONCE
        try:
            for pair in due[:MOST_AT_ONCE]:
                await self._write(pair)
        finally:
            if self._refusals:
                private = self.turn.in_private_chat()
                say(private, link_formatting.writes_refused(private, self.link, self._refusals))

    async def _hold_back_a_wipe(self, taken: list[EventPair], paired: PairedEvents) -> list[EventPair]:
        """Returns what may be taken in. If a calendar has lost all its events, or many at once, the place is asked."""
        gone = [pair for pair in taken if pair.is_deleted_there and not pair.record.may_cancel]
        was_asked = any(pair.record.clash and pair.record.clash.is_wipe for pair in gone)
        if not gone or not (paired.has_lost_all or was_asked or len(gone) > _MOST_DELETIONS_UNASKED):
            return taken

        async def ask() -> None:
            id = new_id()
            for pair in gone:
                await self.synced.save(self._with_clash(pair, id, is_wipe=True))
            events = [pair.ours for pair in gone if pair.ours]
            say(self.turn, link_formatting.wiped(self.turn, self.link, id, events))

        if any(map(self._is_unasked, gone)):
            await self._commit(ask)
        return [pair for pair in taken if not any(pair is each for each in gone)]

    async def _agree(self, pairs: Sequence[EventPair]) -> None:
        for pair in pairs:
            await self.intake.note(pair, pair.our_digest, pair.their_digest, pair.remote.etag if pair.remote else "")

    async def _report(self, pairs: Sequence[EventPair]) -> None:
        for pair in pairs:
            await self.synced.save(pair.record.model_copy(update={"unreadable": pair.remote and pair.remote.etag}))
        private = self.turn.in_private_chat()
        say(private, link_formatting.unreadable(private, self.link, [pair.fault for pair in pairs]))

    async def _ask(self, pairs: Sequence[EventPair]) -> None:
        for pair in pairs:
            await self.synced.save(self._with_clash(pair, id := new_id()))
            say(self.turn, link_formatting.clash(self.turn, self.link, id, pair))

    async def _take_all(self, pairs: list[EventPair]) -> None:
        self.has_more |= len(pairs) > MOST_AT_ONCE
        pairs = pairs[:MOST_AT_ONCE]
        is_near = await asyncio.to_thread(lambda: [_is_near(pair, self.turn.now) for pair in pairs])
        for tells in (True, False):
            chosen = [pair for pair, near in zip(pairs, is_near, strict=True) if near == tells]
            await self._in_commits(chosen, partial(self._take, tells=tells))

    async def _take(self, pairs: Sequence[EventPair], *, tells: bool) -> None:
        """What the place is told of is a step for /undo, except for the events that the calendar had at first."""
        is_step = tells and self.link.read_at is not None
        turn = replace(self.turn, cause="request", own_step=new_id()) if is_step else self.turn
        saved = []
        for pair in pairs:
            outcome = await self.intake.take(turn, pair)
            if isinstance(outcome, EventSaved):
                saved += [] if outcome.is_unchanged else [outcome]
            elif outcome is None:
                self.has_more = True
            else:  # The link's person may not change that event, but someone else in the room may.
                await self._ask([pair])
        if tells and saved and (turn.room or not turn.person.is_silent):
            say(turn, link_formatting.taken_in(turn, self.link, saved))

    async def _write(self, pair: EventPair) -> None:
        record, remote, key = pair.record, pair.remote, self.link.calendar
        event = pair.our_event
        if event and remote is None:
            record.uid, record.path = fingerprint(uid := uid_of(record.event)), self.account.path_for(key, uid)
        # The write is noted first. After a crash, its object is then known, and can be erased.
        record.sending = [*record.sending[-_MOST_UNNOTED_WRITES:], digest := meaning_digest(event)]
        if record.theirs in record.sending:  # Finding the old version would not show that the write has arrived.
            record.sending = [each for each in record.sending if each != record.theirs]
        record.is_erased = pair.is_erased
        await self._commit(lambda: self.synced.save(record))
        etag = ""
        try:
            if event:
                theirs = await self._text_of(remote) if remote else None
                text = await asyncio.to_thread(self._as_text, pair, theirs, event)
                etag = await self.account.put(key, record.path, text, remote)
                self.has_more |= not etag  # The server has rewritten the event, so it is read again.
            elif remote:
                await self.account.delete(key, remote)
        except FetchFailed as failure:
            if failure.transient or failure.status in (None, HTTPStatus.UNAUTHORIZED, HTTPStatus.PRECONDITION_FAILED):
                raise
            return await self._put_off(record, digest, str(failure))
        except ValueError:
            return await self._put_off(record, digest, "its version there cannot be read")
        await self._commit(lambda: self.intake.note(pair, digest, digest, etag))

    async def _text_of(self, remote: "RemoteObject") -> str:
        """A version that came after the listing has not been read within the time limit, and waits for a new round."""
        if remote.text:
            return remote.text
        [current] = await self.account.with_texts(self.link.calendar, [remote])
        if current.etag != remote.etag:
            raise FetchFailed("the event was being changed there", status=HTTPStatus.PRECONDITION_FAILED)
        return current.text

    async def _put_off(self, record: SyncedEvent, digest: str, cause: str) -> None:
        """One event that the server refuses must not hold up the others."""
        self._refusals += [] if record.retry_at else [cause]
        record.refused, record.retry_at = digest, self.turn.now + _TRY_AGAIN_AFTER
        record.sending = [each for each in record.sending if each != digest]
        await self._commit(lambda: self.synced.save(record))

    def _as_text(self, pair: EventPair, theirs: str | None, event: CalendarEvent) -> str:
        """The remote text has been read within the time limit before, or else Kith wrote it."""
        if theirs is None:
            return as_file({uid_of(pair.record.event): event}, self.turn.now).decode()
        item = next(CalendarFile(theirs.split("\n"), ZoneInfo(self.turn.zone)).items(), None)
        if not isinstance(item, CalendarItem):
            raise ValueError
        item = replace(item, event=item.event and fit_to_store(item.event, event.zone))
        return patched(theirs, item, event, self.turn.now).decode()

    def _with_clash(self, pair: EventPair, id: str, *, is_wipe: bool = False) -> SyncedEvent:
        etag = pair.remote.etag if pair.remote else ""
        sides = {"ours": pair.our_digest, "theirs": pair.their_digest}
        clash = EditClash(id=id, etag=etag, asked_at=self.turn.now, is_wipe=is_wipe, **sides)
        return pair.record.model_copy(update={"clash": clash})

    def _is_put_off(self, pair: EventPair) -> bool:
        record = pair.record
        return record.refused == pair.our_digest and record.retry_at is not None and record.retry_at > self.turn.now

    def _is_unasked(self, pair: EventPair) -> bool:
        clash = pair.record.clash
        if clash is None or (clash.ours, clash.theirs) != (pair.our_digest, pair.their_digest):
            return True
        return self.turn.now - clash.asked_at > _ASK_AGAIN_AFTER

    async def _in_commits(self, pairs: list[EventPair], work: Callable[[list[EventPair]], Awaitable[None]]) -> None:
        for start in range(0, len(pairs), _IN_ONE_COMMIT):
            await self._commit(partial(work, pairs[start : start + _IN_ONE_COMMIT]))

    async def _commit(self, work: Callable[[], Awaitable[object]]) -> None:
        async def while_linked() -> None:
            if not await self.links.is_current(self.link):
                raise LinkEnded
            await work()

        await self.turn.work.commit(while_linked)


def _is_near(pair: EventPair, now: datetime) -> bool:
    """Whether taking the calendar's version changes anything in the next two weeks."""

    def soon(event: CalendarEvent | None) -> list[str]:
        found = occurrences(event, now, now + ANNOUNCE_WITHIN) if event else []
        return [meaning_digest(each.event.replace(replaces=None, notes="", is_free=False)) for each in found]

    return soon(pair.our_event) != soon(pair.merged)
