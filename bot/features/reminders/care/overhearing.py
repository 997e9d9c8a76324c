"""Asks each reading of talk whether someone has said that a dose is done or skipped, while one is open."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from pydantic import BaseModel

from adapters.common.inbound import own_words
from bot.core import Person, PersonRepository, Turn, say
from bot.core.turn_factory import TurnFactory
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.care import formatting, notifications
from bot.features.reminders.care.carers import CarerService
from bot.features.reminders.care.choosing import awaits_answer
from bot.features.reminders.care.doses import DoseService
from bot.features.reminders.care.models import IN_A_ROUTINE, DoseSettled
from bot.features.reminders.models import DoseOutcome, Reminder, Settle
from bot.features.reminders.repository import ReminderRepository
from bot.features.reminders.update import ReminderUpdateService
from bot.infra.i18n import shortened
from bot.infra.models import Models
from bot.infra.models.reader.formatting import as_sections, quoted, talk_sections
from bot.infra.models.reader.topics import ReadingTopic
from bot.infra.prompts import prompt
from memory import Entry, Passage


class DoseReport(BaseModel):
    line: int
    routines: list[int]
    outcome: DoseOutcome
    when: str = ""
    sure: bool = True


class DoseReports(BaseModel):
    doses: list[DoseReport] = []


@dataclass(frozen=True)
class _OpenRoutine:
    reminder: Reminder
    speakers: set[str]  # These people have spoken, and may settle it.
    description: str


@dataclass
class DoseOverhearing:
    audience: ReminderAudience
    reminders: ReminderRepository
    updates: ReminderUpdateService
    doses: DoseService
    carers: CarerService
    people: PersonRepository
    models: Models
    turns: TurnFactory

    async def topic(self, turn: Turn, passage: Passage) -> ReadingTopic | None:
        """A room's reading writes its facts and its summary, so it is shown only the room's own routines."""
        routines = [] if passage.lines_only else await self._open_routines(turn, passage)
        here = [each for each in routines if turn.room is None or each.reminder.room == turn.room.id]
        if elsewhere := [each for each in routines if each not in here]:
            await self._read_apart(turn, passage, elsewhere)
        if not here:
            return None

        async def apply(reports: DoseReports) -> None:
            reading = replace(turn, work=await turn.work.for_open_transaction())
            await self._apply(reading, passage, here, reports)
            await reading.work.flush()

        shown = [id for each in here for id in each.reminder.sources]
        return ReadingTopic(
            prompt(__package__, "overhear"), DoseReports, _sections(here), shown, lambda _: False, apply
        )

    async def _read_apart(self, turn: Turn, passage: Passage, routines: Sequence[_OpenRoutine]) -> None:
        """Asks about routines that the room may not see in a call of their own, from which no text is stored."""
        lines = {
            field: tuple(entry.model_copy(update={"text": own_words(entry.text)}) for entry in getattr(passage, field))
            for field in ("messages", "earlier")
        }
        talk = talk_sections(passage.model_copy(update={**lines, "known": (), "to_summarise": ()}))
        reports = await self.models.ask(
            f"{prompt(__package__, 'read_apart')}\n\n{prompt(__package__, 'overhear')}",
            as_sections({**_sections(routines), **talk}),
            DoseReports,
            purpose="doses",
            person="",
            room=turn.scope.room,
        )
        if reports and reports.doses:
            await turn.work.commit(partial(self._apply, turn, passage, routines, reports))

    async def _open_routines(self, turn: Turn, passage: Passage) -> list[_OpenRoutine]:
        found: dict[str, _OpenRoutine] = {}
        for id in dict.fromkeys(entry.person for entry in passage.messages if not entry.imported):
            speaker = turn.person if id == turn.person.id else await self.people.get(id)
            if speaker is None or IN_A_ROUTINE not in speaker.preferences:
                continue
            said, user = [entry for entry in passage.messages if entry.person == id], self.turns.user(speaker)
            for reminder in await self.audience.concerning(user):
                is_routine = reminder.keeps_record and reminder.subjects
                description = await self._describe_if_open(speaker, reminder, said) if is_routine else None
                if description and await self.carers.may_see_record(user, reminder):
                    found.setdefault(reminder.id, _OpenRoutine(reminder, set(), description)).speakers.add(id)
        return list(found.values())

    async def _describe_if_open(self, speaker: Person, reminder: Reminder, said: Sequence[Entry]) -> str | None:
        unsettled = {
            each.dose.due_at
            for at in {said[0].at, said[-1].at}
            for each in await self.doses.current(reminder, at)
            if awaits_answer(each, at)
        }
        if not unsettled:
            return None
        zone, names = self.turns.user(speaker).now.tzinfo, formatting.names_of(await self.carers.subjects(reminder))
        times = ", ".join(f"{at.astimezone(zone):%A %Y-%m-%d %H:%M}" for at in sorted(unsettled))
        return f"{quoted(shortened(reminder.text, 200))} for {quoted(shortened(names, 100))}, due {times}"

    async def _apply(self, turn: Turn, passage: Passage, shown: Sequence[_OpenRoutine], reports: DoseReports) -> None:
        lines, settled_by_reading = passage.lines, set[str]()
        for report in sorted(reports.doses, key=lambda report: report.line):
            line = lines[report.line - 1] if 0 < report.line <= len(lines) else None
            if line is None or line not in passage.messages or not own_words(line.text).strip():
                continue
            named = [shown[number - 1] for number in set(report.routines) if 0 < number <= len(shown)]
            routines = [
                current
                for each in named
                if line.person in each.speakers
                and (current := await self.reminders.get(each.reminder.person, each.reminder.id))
            ]
            if routines and (speaker := await self.people.get(line.person)):
                await self._settle(turn.for_person(speaker), line, routines, report, settled_by_reading)

    async def _settle(
        self, turn: Turn, line: Entry, routines: Sequence[Reminder], report: DoseReport, settled_by_reading: set[str]
    ) -> None:
        """Whatever was recorded since the line stands: Kith may have answered it, or someone has corrected it."""
        current = [each.dose for reminder in routines for each in await self.doses.current(reminder, line.at)]
        if any(dose.said_at and dose.said_at >= line.at for dose in current if dose.id not in settled_by_reading):
            return
        private, change = turn.in_private_chat(), Settle(outcome=report.outcome, words=report.when, said_at=line.at)
        found = await self.doses.meant(private, routines, change)
        candidates = found.candidates if found else ()
        options = [each for each in candidates if not (each.dose.said_at and each.dose.said_at >= line.at)]
        if not (options := [each for each in options if each.dose.outcome != report.outcome]):
            return
        if not (found and found.only and report.sure) or options[0].dose.outcome:
            say(private, formatting.which_dose(private, await self.doses.choice(private, options, change)))
            return
        result = await self.updates.settle(private, options[0], change)
        if isinstance(result, DoseSettled):
            settled_by_reading.add(result.dose.id)
            notifications.acknowledge_overheard(private, result, await self.people.get(result.dose.person))


def _sections(routines: Sequence[_OpenRoutine]) -> dict[str, list[str]]:
    return {"OPEN ROUTINES": [f"{number}. {each.description}" for number, each in enumerate(routines, 1)]}
