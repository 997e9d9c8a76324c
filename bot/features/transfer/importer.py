"""Stores imported items for a person or a room. It calls no model, and importing a file again adds nothing."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import compress

from babel.dates import format_timedelta

from adapters.common.markdown import plain
from bot.core import PersonalData, PersonRepository, UserContext
from bot.core.ports import CalendarImport
from bot.core.services.events.models import EventSaved
from bot.features.transfer import formatting
from bot.features.transfer.events import EventImporter
from bot.features.transfer.learner import ImportLearner
from bot.features.transfer.merging import MergedEvent, merged
from bot.features.transfer.models import ImportTally
from bot.features.transfer.readers.kith import VERSION, ExportedProfile
from bot.features.transfer.readers.records import (
    MALFORMED,
    ExportedRecord,
    ImportedEvent,
    ImportedMessage,
    ImportedNote,
    ImportedTime,
    ImportFault,
    ImportItem,
    cause_of,
)
from bot.infra.database import Transactions
from bot.infra.i18n import Translator
from bot.infra.owned import fingerprint
from bot.infra.settings.fields import PLATFORMS
from memory import LogMessage, redact
from memory.calendar import day_of
from memory.memory import Memory
from memory.messages.imported import ACCOUNT
from memory.messages.log import BY_A_PERSON
from memory.types import Role

BATCH = 200
_NOTE_CHARACTERS = 4000


@dataclass
class Importer:
    user: UserContext
    me: str  # This is the id of the speaker who is the person.
    tally: ImportTally
    t: Translator  # It has the language of the report.
    memory: Memory
    people: PersonRepository
    calendar: CalendarImport
    learner: ImportLearner
    personal_data: Sequence[PersonalData]
    transactions: Transactions
    events: EventImporter

    async def take(self, batch: Sequence[ImportItem]) -> None:
        """Stores at most `BATCH` items. Call it outside a transaction."""
        talk = [self._from_message(item) for item in batch if isinstance(item, ImportedMessage) and item.text]
        notes = [self._from_note(item) for item in batch if isinstance(item, ImportedNote) and self._is_mine(item)]
        message_pieces = _in_pieces(talk, self.user.settings.max_message_characters)
        note_pieces = _in_pieces(notes, min(_NOTE_CHARACTERS, self.user.settings.max_message_characters))
        new_notes = await self._missing(note_pieces)
        await self.learner.store_notes(self.user, new_notes)
        self.tally.notes += len(new_notes)
        await self._log(await self._missing(message_pieces))
        await self._restore([item for item in batch if isinstance(item, ExportedRecord)])
        for item in batch:
            if isinstance(item, ImportFault):
                self.tally.note_fault(item.position, item.cause)
            elif isinstance(item, ImportedEvent):
                try:
                    await self._store_event(item)
                except MALFORMED as error:
                    self.tally.note_fault(item.position, cause_of(error))

    def _is_mine(self, note: ImportedNote) -> bool:
        return bool(note.text) and (note.about is None or note.about.id == self.me)

    def _from_message(self, item: ImportedMessage) -> LogMessage:
        """Gives the role `person` only to the person's own words, since facts are learned from that role alone."""
        if item.speaker is None or (item.speaker.id == self.me and not item.relayed):
            return self._message(item.conversation, item.id, item.text, item.at, "person")
        message = self._message(item.conversation, item.id, item.text, item.at, "assistant", item.speaker.name)
        details: dict[str, str | int] = {} if item.relayed else {BY_A_PERSON: 1}
        if details and (platform := item.conversation.partition(":")[0]) in PLATFORMS:
            details[ACCOUNT] = f"{platform}:{item.speaker.id}"
        return message.model_copy(update={"untrusted": True, "details": details})

    def _from_note(self, note: ImportedNote) -> LogMessage:
        return self._message("notes", fingerprint(note.text), note.text, note.at, "command")

    def _message(
        self, conversation: str, id: str, text: str, at: datetime | None, role: Role, speaker: str = ""
    ) -> LogMessage:
        user = self.user
        return LogMessage(
            conversation=f"import:{conversation[:200]}",
            message_id=id[:200],
            text=text,
            speaker=speaker[:100] or user.person.name,
            role=role,
            at=min(at or user.now, user.now),
            zone=user.zone,
            addressed=False,  # A request such as "shorter, please" was not meant for Kith.
            imported=True,
        )

    async def _missing(self, messages: list[LogMessage]) -> list[LogMessage]:
        missing = await self.memory.log.missing(self.user.scope, messages) if messages else []
        if missing and self.user.room:  # Another admin may have imported the same lines, with the roles swapped.
            swapped = [
                line.model_copy(update={"role": "person" if line.untrusted else "assistant"}) for line in missing
            ]
            new = {line.message_id for line in await self.memory.log.missing(self.user.scope, swapped)}
            missing = [line for line in missing if line.message_id in new]
        self.tally.known += len(messages) - len(missing)
        return missing

    async def _log(self, messages: list[LogMessage]) -> None:
        await self.memory.log.observe(self.user.scope, *messages)
        self.tally.messages += len(messages)

    async def _store_event(self, imported: ImportedEvent) -> None:
        """A changed event replaces its earlier one. An event and its reminders each have their own limit."""
        if await self.calendar.is_own_event(self.user, imported.uid):
            self.tally.known += 1
            return
        user, uid = self.user, imported.uid
        earlier = await self.events.earlier(user, uid)
        if (found := await asyncio.to_thread(merged, self._with_entries(imported), earlier)) is None:
            title = earlier.stored.event.title if earlier.stored else imported.title
            self.tally.note_event("older", plain(self.t("transfer.event_at", title=title, position=imported.position)))
            return
        logged = [self._from_time(each) for each in found.times]
        source = self.memory.log.id_of(user.scope, logged[0][0]) if logged else None
        is_new = [bool(await self._missing(pieces[:1])) for pieces in logged]
        try:
            change = await self.events.take(user, earlier, found, source)
            self._note_change(imported, found, change)
            if source and not is_new[0] and _is_reworded_or_moved(change):  # It is back at what an earlier file said.
                is_new[0] = not await self.memory.log.any_erased(user.scope, [source])
                self.tally.known -= 1
        finally:
            event = (await self.events.earlier(user, uid)).mark.event if any(is_new) else ""
            for each, pieces in compress(zip(found.times, logged, strict=True), is_new):
                await self._store_time(each, pieces, event if each.id == uid else "")
                if each.id == uid and found.covered:
                    await self.events.cancel_reminders(user, found.covered)

    def _with_entries(self, imported: ImportedEvent) -> ImportedEvent:
        entries = {
            each.id: self.memory.log.id_of(self.user.scope, self._from_time(each)[0])
            for each in imported.times
            if each.replaces
        }
        occurrences = (
            replace(each, entry=entries.get(f"{imported.uid}/{each.replaces}", "")) for each in imported.occurrences
        )
        return replace(imported, occurrences=tuple(occurrences))

    def _note_change(self, imported: ImportedEvent, found: MergedEvent, change: EventSaved | None) -> None:
        t, now, tally = self.t, self.user.now, self.tally
        if change is None:
            if imported.is_invitation and found.is_news and not (imported.event or imported.times):
                tally.note_event("cancelled", plain(t("transfer.not_here", title=imported.title)))
            elif not found.times:
                tally.known += imported.is_invitation or imported.event is not None
        elif change.old is None:
            tally.events += 1
        else:
            old, new = change.old.event, change.new.event if change.new else None
            is_cancellation = new is None or imported.event is None
            tally.note_event("cancelled" if is_cancellation else "changed", formatting.event_change(t, old, new, now))
            for at, occurrence in found.dropped:
                if day_of(occurrence.start if occurrence else at) >= now.date():
                    tally.note_event("dropped", formatting.dropped_change(t, old.title, at, occurrence, now))

    def _from_time(self, imported: ImportedTime) -> list[LogMessage]:
        user, schedule = self.user, imported.schedule
        start, id = schedule.first.astimezone(user.now.tzinfo), fingerprint(imported.id, imported.text, schedule)
        text = f"{imported.text}, {start:%A %Y-%m-%d %H:%M} ({user.zone})\n{imported.description}".strip()
        event = self._message("calendar", id, text, schedule.first, "assistant", user.t("transfer.calendar"))
        return _in_pieces([event], user.settings.max_message_characters)

    async def _store_time(self, imported: ImportedTime, pieces: list[LogMessage], event: str) -> None:
        """Logs it, and if it is still to come, sets a reminder that moves with the `event`."""
        user, schedule = self.user, imported.schedule_with_moves

        async def keep() -> int:
            entry, *_ = await self.memory.log.observe(user.scope, *pieces)
            what, count = redact(imported.text[:_NOTE_CHARACTERS]), 0
            for number, lead in enumerate(imported.alarms):
                gap = format_timedelta(lead, add_direction=True, threshold=2, locale=user.t.language)
                early = schedule.model_copy(update={"lead_seconds": schedule.lead_seconds + lead.total_seconds()})
                id, anchor = f"{imported.id}/alarm {number}", (event, -lead) if event else None
                count += await self.calendar.add_event(user, id, f"{what} ({gap})", early, entry.id, anchor)
            anchor = (event, timedelta()) if event else None
            return count + await self.calendar.add_event(user, imported.id, what, schedule, entry.id, anchor)

        reminders = await self.transactions.transaction(keep)
        self.tally.reminders += reminders
        self.tally.messages += not reminders

    async def _restore(self, exported: list[ExportedRecord]) -> None:
        restorers = {data.export_as: data.restore for data in self.personal_data if data.restore}
        remembered = []
        for item in exported:
            kind = item.record["type"]
            try:
                if kind == "kith":
                    await self._restore_profile(item)
                elif isinstance(kind, str) and kind in restorers:
                    is_new = await self.transactions.transaction(partial(restorers[kind], self.user, item.record))
                    self.tally.note_restored(kind, is_new)
                elif kind not in ("history", "memory"):
                    remembered.append(item)
            except MALFORMED as error:
                self.tally.note_fault(item.position, cause_of(error))
        await self._restore_memory(remembered)

    async def _restore_memory(self, exported: list[ExportedRecord]) -> None:
        user, bad_before = self.user, self.tally.bad

        def refused(number: int, error: Exception) -> None:
            self.tally.note_fault(exported[number - 1].position, cause_of(error))

        if exported:
            records = [item.record for item in exported]
            added = await self.memory.people.restore(user.person.id, records, refused, self.tally.note_renamed)
            readable = len(exported) - (self.tally.bad - bad_before)
            self.tally.records += added
            self.tally.known += max(0, readable - added)

    async def _restore_profile(self, exported: ExportedRecord) -> None:
        """Takes the time zone from the export, unless the person has already chosen one here."""
        if exported.record["kith_export"] != VERSION:
            raise ValueError("it was written by a newer Kith")
        person, people, profile = self.user.person, self.people, ExportedProfile.model_validate(exported.record)
        if profile.zone and not person.zone:
            self.user = replace(self.user, person=await people.update(person, zone=profile.zone.key))


def _is_reworded_or_moved(change: EventSaved | None) -> bool:
    if not (change and change.old and change.new):
        return False
    old, new = change.old.event, change.new.event
    return (old.title, old.place, old.start) != (new.title, new.place, new.start)


def _in_pieces(messages: Sequence[LogMessage], size: int) -> list[LogMessage]:
    """Splits each long message, at a space where there is one. The first piece keeps the id."""
    piece = re.compile(rf".{{1,{size}}}\Z|.{{1,{size}}}(?<=\s)|.{{{size}}}", re.DOTALL)
    return [
        message.model_copy(update={"text": text, "message_id": message.message_id + (f"/{number}" if number else "")})
        for message in messages
        for number, text in enumerate(piece.findall(message.text))
    ]
