"""Makes a person's events from those of an imported calendar."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from bot.core import Turn, UserContext
from bot.core.ports import Reminders
from bot.core.services.events.models import MOST_EVENTS, EventOrigin, EventSaved, StoredEvent
from bot.core.services.events.outside import completed_from, twin_key
from bot.core.services.events.service import EventService
from bot.core.turn_factory import TurnFactory
from bot.features.transfer.merging import EarlierImport, MergedEvent
from bot.features.transfer.models import EventImport
from bot.features.transfer.repository import EventImportRepository
from bot.ical.expansion import next_occurrence
from bot.ical.writing import uid_of
from bot.infra.owned import fingerprint
from memory import NotFound
from memory.calendar import CalendarEvent
from memory.memory import Memory


@dataclass
class EventImporter:
    """It serves one import, and reads the person's events once."""

    events: EventService
    imports: EventImportRepository
    memory: Memory
    turns: TurnFactory
    reminders: Reminders
    _known: dict[object, StoredEvent] | None = field(default=None, init=False)  # Each has its twin key and its UID.
    _count: int = field(default=0, init=False)

    async def earlier(self, user: UserContext, uid: str) -> EarlierImport:
        id, person = fingerprint(uid), user.person.id
        mark = await self.imports.get(person, id) or EventImport(id=id, person=person)
        return EarlierImport(uid, mark, await self.events.get(user, mark.event) if mark.event else None)

    async def take(
        self, user: UserContext, earlier: EarlierImport, found: MergedEvent, source: str | None
    ) -> EventSaved | None:
        """Returns None unless an event was added, changed or cancelled. Raises `ValueError` past the limit.

        `source` is the log entry that holds the event's words.
        """
        mark, new, old = found.mark, found.event, earlier.stored
        if mark.event and old is None and await self._is_erased(user, mark.event):
            return None
        is_news = found.is_news or not mark.event
        if not (is_news and (old or (new and await self._is_to_be_added(user, earlier.uid, new)))):
            await self.imports.save(mark)
            return None
        origin = EventOrigin(derived_from=[source] if source else [], untrusted=True)

        async def store(turn: Turn) -> EventSaved | None:
            turn = replace(turn, cause="background")
            if old:
                outcome = await self.events.replace(turn, old, new and completed_from(new, old.event), origin)
            else:
                assert new
                outcome = await self.events.add_from_calendar(turn, None, new, origin)
            if not (isinstance(outcome, EventSaved) and (saved := outcome.new or outcome.old)):
                return None
            await self.imports.save(mark.model_copy(update={"event": saved.id, "derived_from": [saved.id]}))
            # The reminders of a changed occurrence are not timed by the event, so they would stay at its old time.
            outdated = {each.entry for each in earlier.mark.occurrences} - {each.entry for each in mark.occurrences}
            await self._cancel_reminders(turn, outdated)
            return None if outcome.is_unchanged else outcome

        try:
            change = await self.turns.run(user, store)
        except NotFound:  # Its words have been erased.
            return None
        self._count += change is not None and old is None
        return change

    async def cancel_reminders(self, user: UserContext, entries: Iterable[str]) -> None:
        """Cancels those that derive from these log entries."""
        await self.turns.run(user, lambda turn: self._cancel_reminders(replace(turn, cause="background"), entries))

    async def _cancel_reminders(self, turn: Turn, entries: Iterable[str]) -> None:
        for entry in filter(None, entries):
            await self.reminders.cancel_for_event(turn, None, entry, "")

    async def _is_to_be_added(self, user: UserContext, uid: str, new: CalendarEvent) -> bool:
        known = await self._read(user)
        if uid in known or twin_key(new) in known or not await asyncio.to_thread(next_occurrence, new, user.now):
            return False
        if self._count >= MOST_EVENTS:
            raise ValueError(f"it is past the limit of {MOST_EVENTS:,} coming events")
        return True

    async def _read(self, user: UserContext) -> dict[object, StoredEvent]:
        if self._known is None:
            found = await self.events.of_place(user, None, user.now.date())
            self._known = {key: each for each in found for key in (twin_key(each.event), uid_of(each.id))}
            self._count = len(found)
        return self._known

    async def _is_erased(self, user: UserContext, id: str) -> bool:
        try:
            await self.memory.facts.get(user.scope, id)
        except NotFound:
            return True
        return False
