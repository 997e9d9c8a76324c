"""Putting what was found into a person's private memory. No model is called, and a second time adds nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from pydantic import BaseModel

from bot.core.context import Asker
from bot.features.lists.service import LIST_ITEMS, ListItem
from bot.features.reminders.repository import Book, Reminder
from bot.features.transfer.learner import Studies
from bot.features.transfer.readers.calendars import OWN_DOMAIN
from bot.features.transfer.readers.kith import VERSION, Profile
from bot.features.transfer.readers.records import (
    MALFORMED,
    Bad,
    Exported,
    Found,
    Noted,
    Planned,
    Said,
    cause_of,
    fingerprint,
)
from bot.infra.i18n import Markup, Translator, bullets, paragraphs
from bot.infra.records import Owned, Records
from memory import Message, redact
from memory.types import Role

BATCH = 200
_NAMED_FAULTS = 20
_NOTE_CHARACTERS = 4000
_RAREST_NAG = timedelta(days=366)


class Tally(BaseModel):
    messages: int = 0
    notes: int = 0
    reminders: int = 0
    records: int = 0
    known: int = 0
    bad: int = 0
    faults: list[tuple[str, str]] = []

    def fault(self, position: str, cause: str) -> None:
        self.bad += 1
        self.faults += [(position, redact(cause))] if len(self.faults) < _NAMED_FAULTS else []

    def report(self, t: Translator, formats: str) -> Markup:
        counts = self.model_dump(exclude={"faults"})
        lines = [t(f"moving.{name}", count=f"{count:,}") for name, count in counts.items() if count]
        faults = [t("moving.fault", position=position, cause=cause) for position, cause in self.faults]
        added = self.messages + self.notes + self.reminders + self.records
        title = t("moving.imported" if added else "moving.nothing_new", formats=formats)
        return paragraphs(title, bullets([*lines, *faults]))


@dataclass
class Importer:
    asker: Asker
    me: str  # the id of the speaker who is the person
    tally: Tally

    async def take(self, batch: Sequence[Found]) -> None:
        """At most `BATCH`, outside a transaction."""
        said = [self._said(each) for each in batch if isinstance(each, Said) and each.text]
        noted = [self._noted(each) for each in batch if isinstance(each, Noted) and self._is_mine(each)]
        new_notes = await self._missing(noted)
        await Studies(self.asker).put_aside(new_notes)
        self.tally.notes += len(new_notes)
        await self._log(await self._missing(said))
        await self._restore([each for each in batch if isinstance(each, Exported)])
        for each in batch:
            if isinstance(each, Bad):
                self.tally.fault(each.position, each.cause)
            elif isinstance(each, Planned):
                try:
                    await self._plan(each)
                except MALFORMED as error:
                    self.tally.fault(each.position, cause_of(error))

    def _is_mine(self, note: Noted) -> bool:
        return bool(note.text) and (note.about is None or note.about.id == self.me)

    def _said(self, said: Said) -> Message:
        """Only the role `person` is learned from, so nobody else's words can become this person's facts."""
        if said.speaker is None or (said.speaker.id == self.me and not said.relayed):
            return self._message(said.conversation, said.id, said.text, said.at, "person")
        return self._message(said.conversation, said.id, said.text, said.at, "assistant", said.speaker.name)

    def _noted(self, note: Noted) -> Message:
        return self._message("notes", fingerprint(note.text), note.text[:_NOTE_CHARACTERS], note.at, "command")

    def _message(
        self, conversation: str, id: str, text: str, at: datetime | None, role: Role, speaker: str = ""
    ) -> Message:
        asker = self.asker
        return Message(
            conversation=f"import:{conversation[:200]}",
            message_id=id[:200],
            text=text[: asker.core.settings.max_message_characters],
            speaker=speaker[:100] or asker.person.name,
            role=role,
            at=min(at or asker.now, asker.now),
            zone=asker.zone,
            addressed=False,  # "shorter, please" was meant for someone else
            imported=True,
        )

    async def _missing(self, messages: list[Message]) -> list[Message]:
        missing = await self.asker.core.memory.log.missing(self.asker.scope, messages) if messages else []
        self.tally.known += len(messages) - len(missing)
        return missing

    async def _log(self, messages: list[Message]) -> None:
        await self.asker.core.memory.log.observe(self.asker.scope, *messages)
        self.tally.messages += len(messages)

    async def _plan(self, planned: Planned) -> None:
        """Every event can be recalled, and one still to come is also a reminder. A changed one replaces its own."""
        asker, schedule, book = self.asker, planned.schedule, Book(self.asker.core)
        if planned.id.endswith(OWN_DOMAIN) and await book.get(asker.person.id, planned.id.removesuffix(OWN_DOMAIN)):
            self.tally.known += 1
            return
        text, id = (
            f"{planned.text}, {schedule.first:%A %Y-%m-%d %H:%M}",
            fingerprint(planned.id, planned.text, schedule),
        )
        event = self._message("calendar", id, text, schedule.first, "assistant", asker.t("moving.calendar"))
        if not await self._missing([event]):
            return
        reminder = Reminder(
            id=fingerprint(asker.person.id, planned.id),
            person=asker.person.id,
            text=redact(planned.text[:_NOTE_CHARACTERS]),
            schedule=schedule,
            to=asker.to,
            touched_at=asker.now - timedelta(days=1),  # "cancel that" must not mean one of hundreds
        )
        reminder.reschedule(schedule, asker.now)

        async def keep() -> None:
            [entry] = await asker.core.memory.log.observe(asker.scope, event)
            if reminder.due_at:
                await self._set(reminder.model_copy(update={"rests_on": [entry.id]}))

        await asker.core.store.transaction(keep)
        self.tally.reminders += bool(reminder.due_at)
        self.tally.messages += not reminder.due_at

    async def _set(self, reminder: Reminder) -> None:
        book, settings, gap = Book(self.asker.core), self.asker.core.settings, reminder.schedule.shortest_gap
        gaps = (gap and gap.total_seconds(), reminder.nag_seconds)
        if any(seconds and seconds < settings.min_repeat_seconds for seconds in gaps):
            raise ValueError(f"it repeats more often than every {settings.min_repeat_seconds} seconds")
        if (reminder.nag_seconds or 0) > _RAREST_NAG.total_seconds():
            raise ValueError("it nags less than once a year")
        if await book.is_full(reminder.person):
            raise ValueError(f"it is past the limit of {settings.max_reminders:,} reminders")
        await book.save(reminder)

    async def _restore(self, exported: list[Exported]) -> None:
        own = {"kith": self._profile, "reminder": self._reminder, "list_item": self._list_item}
        remembered = []
        for each in exported:
            kind = each.record["type"]
            if isinstance(kind, str) and kind in own:
                try:
                    await self.asker.core.store.transaction(partial(own[kind], each))
                except MALFORMED as error:
                    self.tally.fault(each.position, cause_of(error))
            elif kind not in ("history", "memory"):
                remembered.append(each)
        await self._remember(remembered)

    async def _remember(self, exported: list[Exported]) -> None:
        asker, bad_before = self.asker, self.tally.bad

        def refused(number: int, error: Exception) -> None:
            self.tally.fault(exported[number - 1].position, cause_of(error))

        if exported:
            added = await asker.core.memory.people.restore(asker.person.id, [e.record for e in exported], refused)
            self._count(added, len(exported) - (self.tally.bad - bad_before))

    def _count(self, added: int, offered: int) -> None:
        self.tally.records += added
        self.tally.known += max(0, offered - added)

    async def _profile(self, exported: Exported) -> None:
        """Only what the person has not already chosen here."""
        if exported.record["kith_export"] != VERSION:
            raise ValueError("it was written by a newer Kith")
        person, people, profile = self.asker.person, self.asker.core.people, Profile.model_validate(exported.record)
        if profile.zone and not person.zone:
            await people.update(person, zone=profile.zone.key)

    async def _reminder(self, exported: Exported) -> None:
        """It becomes private. Timers go by a reminder's id, so the same id must not serve two people."""
        asker, book = self.asker, Book(self.asker.core)
        private = {"person": asker.person.id, "to": asker.to, "room": None, "target": "me", "named": None}
        reminder = Reminder.model_validate(exported.record | private)
        ids = reminder.id, fingerprint(asker.person.id, reminder.id)
        if any([await book.get(asker.person.id, id) for id in ids]) or await self._was_erased(reminder):
            return self._count(0, 1)
        reminder.id = ids[1]
        if reminder.due_at and reminder.due_at < asker.now and reminder.schedule.repeats:
            reminder.reschedule(reminder.schedule, asker.now)
        await self._set(reminder)
        self.tally.reminders += 1
        return None

    async def _list_item(self, exported: Exported) -> None:
        items = Records(self.asker.core.store, LIST_ITEMS, ListItem)
        item = ListItem.model_validate(exported.record | {"person": self.asker.person.id, "room": None})
        is_new = await items.get(item.person, item.id) is None and not await self._was_erased(item)
        if is_new:
            await items.save(item)
        self._count(is_new, 1)

    async def _was_erased(self, record: Owned) -> bool:
        return await self.asker.core.memory.log.any_erased(self.asker.scope, record.rests_on)
