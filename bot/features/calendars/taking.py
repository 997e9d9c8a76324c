"""Makes the calendar's version of an event Kith's, and settles a clash between the two."""

from dataclasses import dataclass
from typing import Literal

from bot.core import Turn
from bot.core.services.events.models import EventOrigin, EventOutcome, EventRefused, EventSaved, StoredEvent
from bot.core.services.events.outside import meaning_digest
from bot.core.services.events.service import EventService, stored_event
from bot.core.services.shared.models import Denial
from bot.core.services.shared.service import SharedThingService
from bot.features.calendars.links import CalendarLinkService
from bot.features.calendars.models import UNSENT, SettleEditClash, SyncedEvent
from bot.features.calendars.reconciling import EventPair
from bot.features.calendars.repository import SyncedEventRepository
from memory.calendar import CalendarEvent

_FROM_OUTSIDE = EventOrigin(untrusted=True)


@dataclass
class CalendarIntake:
    """Call its methods in a transaction, with a turn in the link's place."""

    events: EventService
    synced: SyncedEventRepository
    links: CalendarLinkService
    shared: SharedThingService

    async def take(self, turn: Turn, pair: EventPair) -> EventOutcome | None:
        """Returns None if Kith's event has changed since the pair was read."""
        if pair.ours and pair.ours.fact.live:
            current = await self.events.get(turn, pair.ours.id)
            if current is None or current.fact.version != pair.ours.fact.version:
                return None
        outcome = await self._store(turn, pair.ours, pair.merged)
        if isinstance(outcome, EventSaved):
            # What only Kith knew of an event that both sides had is still to be written.
            ours = pair.their_digest if pair.is_entered_twice else _digest_of(turn, outcome.new)
            etag = pair.remote.etag if pair.remote else ""
            await self.note(pair, ours, pair.their_digest, etag, outcome.new.id if outcome.new else None)
        return outcome

    async def note(self, pair: EventPair, ours: str, theirs: str, etag: str, event: str | None = None) -> None:
        """Notes what the two sides now hold. An erased event keeps its record, so that it cannot come back."""
        old = pair.record
        record = SyncedEvent(id=old.id, person=old.person, link=old.link, event=event or old.event, uid=old.uid)
        if pair.is_erased:
            await self.synced.save(record.model_copy(update={"is_erased": True}))
        elif ours or theirs or etag:
            state = {"path": old.path, "etag": etag, "ours": ours, "theirs": theirs}
            await self.synced.save(record.model_copy(update=state))
        else:
            await self.synced.delete(record)

    async def settle(
        self, turn: Turn, choice: SettleEditClash
    ) -> Literal["settled", "outdated"] | EventRefused | Denial:
        """The chooser's own rights count. Raises `NotAllowed`."""
        if turn.room:
            await self.shared.require_admin(turn, turn.room)
        link = next((each for each in await self.links.of_place(turn, turn.room) if each.id == choice.link), None)
        records = await self.synced.in_clash(link, choice.clash) if link else []
        if link is None or not records:
            return "outdated"
        for record in records:
            assert record.clash
            clash, record.clash, record.sending = record.clash, None, []
            if choice.keeps_ours:  # If the calendar has changed again, that is a new clash.
                record.etag, record.theirs, record.ours = clash.etag, clash.theirs, UNSENT
            elif clash.is_wipe:  # There may be too many for one transaction.
                record.may_cancel = True
            else:
                old = await self.events.get(turn, record.event)
                if old and _digest_of(turn, old) != clash.ours:
                    return "outdated"
                if not isinstance(outcome := await self._store(turn, old, choice.theirs), EventSaved):
                    return outcome
                record.etag, record.theirs, record.ours = clash.etag, clash.theirs, _digest_of(turn, outcome.new)
                record.event = outcome.new.id if outcome.new else record.event
            await self.synced.save(record)
        await self.links.wake(link)
        return "settled"

    async def _store(self, turn: Turn, old: StoredEvent | None, new: CalendarEvent | None) -> EventOutcome:
        if old is None or not old.fact.live:  # An event that is over is history, so moving it makes a new one.
            if new is None:
                return EventSaved(None, None)
            return await self.events.add_from_calendar(turn, turn.room, new, _FROM_OUTSIDE)
        if old.is_anothers_own(turn.person.id):
            return EventRefused("anothers_own", old)
        return await self.events.replace(turn, old, new, _FROM_OUTSIDE)


def _digest_of(turn: Turn, saved: StoredEvent | None) -> str:
    """The stored fact is what counts, since storing may add to an event."""
    return meaning_digest(stored_event(turn, saved.fact, ()).event if saved else None)
