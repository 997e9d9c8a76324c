"""Makes a person's events from those of an imported calendar."""

import asyncio
from dataclasses import dataclass, field, replace

from bot.core import Turn, UserContext
from bot.core.services.events.models import MOST_EVENTS, EventOrigin, EventSaved, StoredEvent
from bot.core.services.events.outside import completed_from, meaning_digest, twin_key
from bot.core.services.events.service import EventService
from bot.core.turn_factory import TurnFactory
from bot.features.transfer.models import EventImport
from bot.features.transfer.readers.records import ImportedEvent
from bot.features.transfer.repository import EventImportRepository
from bot.ical.expansion import local_time, next_occurrence
from bot.ical.moving_series import as_own_time
from bot.ical.reading import in_zone
from bot.ical.writing import uid_of
from bot.infra.owned import fingerprint
from memory import NotFound
from memory.memory import Memory


@dataclass
class EventImporter:
    """It serves one import, and reads the person's events once."""

    events: EventService
    imports: EventImportRepository
    memory: Memory
    turns: TurnFactory
    _known: dict[object, StoredEvent] | None = field(default=None, init=False)  # Each has its twin key and its UID.
    _count: int = field(default=0, init=False)

    async def take(self, user: UserContext, imported: ImportedEvent, source: str | None) -> bool:
        """Returns whether an event was added, changed or cancelled. Raises `ValueError` past the limit.

        `source` is the log entry that holds the event's words.
        """
        id, new = fingerprint(imported.uid), imported.event
        earlier, known = await self.imports.get(user.person.id, id), await self._read(user)
        if (earlier.digest if earlier else "") == meaning_digest(new):
            return False
        if earlier and await self._is_erased(user, earlier.event):
            return False
        old = await self.events.get(user, earlier.event) if earlier else None
        if new and old is None:
            if old := known.get(imported.uid) or known.get(twin_key(new)):
                return False
            if not await asyncio.to_thread(next_occurrence, new, user.now):
                return False
            if self._count >= MOST_EVENTS:
                raise ValueError(f"it is past the limit of {MOST_EVENTS:,} coming events")
        origin = EventOrigin(derived_from=[source] if source else [], untrusted=True)

        async def store(turn: Turn) -> bool:
            turn = replace(turn, cause="background")
            if old:
                outcome = await self.events.replace(turn, old, new and completed_from(new, old.event), origin)
            elif new:
                outcome = await self.events.add_from_calendar(turn, None, new, origin)
            else:
                return False
            if not (isinstance(outcome, EventSaved) and (saved := outcome.new or outcome.old)):
                return False
            await self.imports.save(
                EventImport(id=id, person=user.person.id, event=saved.id, digest=meaning_digest(new))
            )
            return not outcome.is_unchanged

        try:
            has_changed = await self.turns.run(user, store)
        except NotFound:  # Its words have been erased.
            return False
        self._count += has_changed and old is None
        return has_changed

    async def within_its_series(self, user: UserContext, imported: ImportedEvent) -> ImportedEvent:
        """A file with one time of a series that was imported before changes only that time. Its reminders follow."""
        id = imported.instead_of and await self.id_of(user, imported.uid)
        stored = await self.events.get(user, id) if id else None
        if not (imported.instead_of and stored and stored.event.repeats):
            return imported
        series = stored.event
        at = as_own_time(series, imported.instead_of if series.all_day else local_time(series, imported.instead_of))
        changed = tuple(each for each in series.changed if each.replaces != at)
        skipped = tuple(each for each in series.skipped if each != at)
        if imported.event:
            changed += (in_zone(imported.event, series.zone).replace(replaces=at),)
        else:
            skipped += (at,)
        return replace(imported, event=series.replace(changed=changed, skipped=skipped), times=())

    async def id_of(self, user: UserContext, uid: str) -> str | None:
        """Returns the id of the event that an import has made of this UID."""
        imported = await self.imports.get(user.person.id, fingerprint(uid))
        return imported.event if imported else None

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
