"""Reads both sides of a link, and pairs each of Kith's events with the calendar's."""

import asyncio
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import TYPE_CHECKING

from bot.core import Turn
from bot.core.services.events.models import MOST_EVENTS, StoredEvent
from bot.core.services.events.outside import fit_to_store, twin_key
from bot.core.services.events.service import EventService, stored_event
from bot.features.calendars.models import CalendarLink, SyncedEvent
from bot.features.calendars.reader_process import FilesToRead, ReadObject
from bot.features.calendars.reading import read_files
from bot.features.calendars.reconciling import EventPair, is_confirmed
from bot.features.calendars.repository import SyncedEventRepository
from bot.ical.writing import uid_of
from bot.infra.http import FetchFailed
from bot.infra.owned import fingerprint
from memory import NotFound, Scope
from memory.memory import Memory

if TYPE_CHECKING:
    from bot.features.calendars.dav import CalDavAccount, RemoteObject

MOST_AT_ONCE = 200  # A job reads this many changed objects and writes this many events, and then queues the next.

_EARLIEST_DAY = date(1600, 1, 1)
_LISTED_PAST = timedelta(days=2)  # An event that has not ended in Kith is then listed, whatever its zone.


@dataclass
class PairedEvents:
    pairs: list[EventPair] = field(default_factory=list)
    has_more: bool = False  # Some changed objects have not been read yet.
    is_full: bool = False  # Some were left out, since the place has `MOST_EVENTS`.
    has_lost_all: bool = False  # The calendar lists none of the events that it had.


@dataclass
class EventPairing:
    """Its turn is for the link's person, in the link's place. Call it outside a transaction."""

    events: EventService
    synced: SyncedEventRepository
    memory: Memory

    async def read(self, turn: Turn, link: CalendarLink, account: "CalDavAccount") -> PairedEvents:
        """Raises `FetchFailed`."""
        listed = {each.path: each for each in await account.objects(link.calendar, turn.now - _LISTED_PAST)}
        own = {each.id: each for each in await self.events.of_place(turn, turn.room, _EARLIEST_DAY)}
        pairs = [await self.with_ours(turn, record, own) for record in await self.synced.of_link(link)]
        today = turn.now.date().isoformat()
        coming = [each for each in own.values() if each.event.last_day >= today]
        result = PairedEvents(has_lost_all=not any(pair.record.path in listed for pair in pairs))
        await asyncio.to_thread(lambda: [pair.our_digest for pair in pairs])
        for pair in pairs:
            pair.remote = listed.pop(pair.record.path, None)
            if pair.remote is None and _is_at_rest(pair, today):
                continue
            # An event that is not listed may only have been moved into the past.
            if pair.remote is None and pair.record.path and not (pair.record.clash and not pair.record.clash.etag):
                pair.remote = await account.get(link.calendar, pair.record.path)
            result.pairs.append(pair)
        changed = [pair for pair in result.pairs if pair.remote and _needs_reading(pair, pair.remote)]
        objects = [*(pair.remote for pair in changed if pair.remote), *listed.values()]
        if not all(each.etag for each in objects):
            raise FetchFailed("the server gives no ETags, without which an edit could be overwritten")
        found = await self._read_objects(turn, link, account, objects[:MOST_AT_ONCE])
        unread = {each.path for each in objects[MOST_AT_ONCE:]}
        result.pairs = [pair for pair in result.pairs if pair.record.path not in unread]
        for pair in changed[:MOST_AT_ONCE]:
            _set_theirs(pair, found[pair.record.path])
        synced = {pair.record.event for pair in pairs}
        unsynced = [each for each in coming if each.id not in synced and is_confirmed(each)]
        new = [(remote, found[path]) for path, remote in listed.items() if path in found]
        unpaired = _pair_new(link, result, pairs, new, unsynced, MOST_EVENTS - len(coming))
        result.has_more = bool(unread) and not (result.is_full and len(changed) <= MOST_AT_ONCE)
        # While objects are unread, one of them may be an event that seems to be new or to be missing.
        if result.has_more:
            result.pairs = [pair for pair in result.pairs if pair.remote]
            return result
        for each in unpaired:
            result.pairs.append(EventPair(SyncedEvent(person=link.person, link=link.id, event=each.id), each))
        return result

    async def with_ours(self, turn: Turn, record: SyncedEvent, own: dict[str, StoredEvent]) -> EventPair:
        """`own` has the place's events by id. Any other has ended, has been erased, or has changed its audience."""
        if record.is_erased or not record.event or record.event in own:
            return EventPair(record, own.get(record.event), is_erased=record.is_erased)
        try:  # This scope also sees what the room has hidden from its newcomers.
            fact = await self.memory.facts.get(Scope(turn.person.id, turn.scope.room), record.event)
        except NotFound:
            return EventPair(record, is_erased=True)
        if fact.status in ("replaced", "retracted") or fact.calendar_event is None:
            return EventPair(record)
        if turn.room or fact.communal:
            return EventPair(record, is_apart=True)
        return EventPair(record, stored_event(turn, fact, ()))  # They have since told a room of their own event.

    async def _read_objects(
        self, turn: Turn, link: CalendarLink, account: "CalDavAccount", objects: "list[RemoteObject]"
    ) -> dict[str, ReadObject]:
        texts = [(each.path, each.text) for each in await account.with_texts(link.calendar, objects)]
        owner = await account.owner() if objects else []
        found = (await read_files(FilesToRead(texts=texts, zone=turn.zone, owner=owner), turn.settings)).objects
        return await asyncio.to_thread(lambda: {path: _fitted(each, turn.zone) for path, each in found.items()})


def _pair_new(
    link: CalendarLink,
    result: PairedEvents,
    known: list[EventPair],
    new: "list[tuple[RemoteObject, ReadObject]]",
    unsynced: list[StoredEvent],
    room_left: int,
) -> list[StoredEvent]:
    """Adds a pair for each object at a new path. Returns those of `unsynced` that the calendar does not have."""
    moved, left = {pair.record.uid: pair for pair in known if pair.remote is None}, {each.id: each for each in unsynced}
    twins = {key: each.id for each in unsynced for key in (uid_of(each.id), twin_key(each.event))} if new else {}
    for remote, found in new:
        uid = fingerprint(found.uid or remote.path)
        if (pair := moved.pop(uid, None)) is None:
            twin = twins.get(found.uid) or twins.get(found.event and twin_key(found.event))
            ours = left.pop(twin or "", None)
            if ours is None and found.event and (room_left := room_left - 1) < 0:
                result.is_full = True
                continue
            pair = EventPair(
                SyncedEvent(person=link.person, link=link.id, event=ours.id if ours else "", uid=uid), ours
            )
        pair.remote, pair.record.path, pair.record.etag = remote, remote.path, ""
        _set_theirs(pair, found)
        result.pairs += [] if any(each is pair for each in result.pairs) else [pair]
    return list(left.values())


def _set_theirs(pair: EventPair, found: ReadObject) -> None:
    pair.theirs, pair.fault = found.event, found.fault


def _fitted(found: ReadObject, zone: str) -> ReadObject:
    try:
        return found.model_copy(update={"event": found.event and fit_to_store(found.event, zone)})
    except ValueError as error:
        return ReadObject(uid=found.uid, fault=str(error))


def _needs_reading(pair: EventPair, remote: "RemoteObject") -> bool:
    return not remote.etag or remote.etag not in (pair.record.etag, pair.record.unreadable)


def _is_at_rest(pair: EventPair, today: str) -> bool:
    """Whether an event that the calendar does not list is over, and has not changed in Kith."""
    record = pair.record
    if pair.is_erased:
        return record.is_erased and not record.path
    is_over = pair.ours is None or pair.ours.event.last_day < today
    return is_over and pair.our_digest == record.ours and not (record.sending or record.clash)
