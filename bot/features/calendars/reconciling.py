"""Decides what to do about one event, from what each side holds now and what they last agreed on."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING

from bot.core.services.events.models import StoredEvent
from bot.core.services.events.outside import completed_from, meaning_digest
from bot.features.calendars.models import SyncedEvent
from memory.calendar import CalendarEvent

if TYPE_CHECKING:
    from bot.features.calendars.dav import RemoteObject


class SyncAction(Enum):
    NOTHING = auto()
    AGREE = auto()  # Both sides mean the same, which is noted.
    SEND = auto()
    TAKE = auto()
    ASK = auto()
    ERASE = auto()
    REPORT = auto()  # The calendar's version cannot be read.


@dataclass
class EventPair:
    """An event as Kith has it and as the calendar has it. Either side may have none."""

    record: SyncedEvent
    ours: StoredEvent | None = None
    remote: "RemoteObject | None" = None
    theirs: CalendarEvent | None = None  # It is read only if the object's ETag has changed.
    fault: str = ""
    is_erased: bool = False
    is_apart: bool = False  # Kith's event is no longer the link's to write or to change.

    @property
    def our_event(self) -> CalendarEvent | None:
        return self.ours.event if self.ours else None

    @cached_property
    def our_digest(self) -> str:
        return self.record.ours if self.is_apart else meaning_digest(self.our_event)

    @cached_property
    def their_digest(self) -> str:
        is_known = self.remote is not None and self.remote.etag == self.record.etag
        return self.record.theirs if is_known else meaning_digest(self.theirs)

    @property
    def merged(self) -> CalendarEvent | None:
        """What Kith's event becomes if the calendar's version is taken."""
        if not (self.theirs and self.ours):
            return self.theirs
        merged = completed_from(self.theirs, self.ours.event)
        return merged if self.record.ours else merged.completed_by(self.ours.event)

    @property
    def is_entered_twice(self) -> bool:
        """Whether both sides had the event before they were linked, and contradict each other in nothing."""
        if self.record.ours or not (self.theirs and self.ours):
            return False
        completed = self.ours.event.completed_by(self.theirs).replace(is_free=self.theirs.is_free)
        return meaning_digest(completed) == meaning_digest(self.merged)

    @property
    def is_deleted_there(self) -> bool:
        return self.ours is not None and self.remote is None and bool(self.record.theirs)


def action_for(pair: EventPair) -> SyncAction:
    """Each side is compared with its own earlier state, so a server that rewrites an event is never answered."""
    record, ours, theirs = pair.record, pair.our_digest, pair.their_digest
    etag = pair.remote.etag if pair.remote else ""
    if pair.is_erased:
        return SyncAction.ERASE if pair.remote or record.path or not record.is_erased else SyncAction.NOTHING
    if etag and etag == record.unreadable:
        return SyncAction.NOTHING
    if pair.fault:
        return SyncAction.REPORT
    # A write may have arrived although the job was stopped before it could note that.
    agreed = (theirs, theirs) if theirs in record.sending else (record.ours, record.theirs)
    is_changed_here, is_changed_there = ours != agreed[0] and not pair.is_apart, theirs != agreed[1]
    is_same = ours == theirs or bool(record.ours and pair.theirs and meaning_digest(pair.merged) == ours)
    if is_same or not (is_changed_here or is_changed_there):
        is_noted = (record.ours, record.theirs, record.etag) == (ours, theirs, etag)
        return (
            SyncAction.NOTHING
            if is_noted and not (record.clash or record.sending or record.may_cancel)
            else SyncAction.AGREE
        )
    if is_changed_here and is_changed_there and not pair.is_entered_twice:
        return SyncAction.ASK
    if is_changed_there:
        return SyncAction.TAKE
    return SyncAction.SEND if pair.ours is None or is_confirmed(pair.ours) else SyncAction.NOTHING


def is_confirmed(stored: StoredEvent) -> bool:
    """What was only overheard, a member's claim and either side of a dispute are not yet the place's word."""
    is_claim = stored.room is not None and stored.room.id in stored.fact.claimed_in
    return not (stored.event.is_overheard or is_claim or stored.fact.status == "disputed")
