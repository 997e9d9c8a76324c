"""Reads the record of routines. It asks the platform, so use no transaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.core import Person, PersonRepository, Turn, UserContext
from bot.core.services.people.directory import PeopleDirectory
from bot.core.services.people.names import people_named
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.care.carers import CarerService
from bot.features.reminders.care.models import RECORD_KEPT, CareRecord, RecordedDose
from bot.features.reminders.care.repository import DoseRepository
from bot.features.reminders.models import Reminder
from memory.text.lookup import LookupResult, look_up

_MOST_DOSES = 500


@dataclass
class CareRecordService:
    audience: ReminderAudience
    carers: CarerService
    doses: DoseRepository
    people: PersonRepository
    directory: PeopleDirectory

    async def routines(self, user: UserContext) -> list[Reminder]:
        """Returns the routines whose record may be seen in this place."""
        visible = [each for each in await self.audience.all_visible(user) if each.keeps_record]
        return [each for each in visible if await self.carers.may_see_record(user, each)]

    async def named(self, turn: Turn, words: str, among: Sequence[Reminder]) -> LookupResult[Reminder]:
        """The words may name the person whom a reminder is for, its text, or both."""
        if not words:
            return LookupResult(among)
        if theirs := await self._for_person(turn, words, among):
            return LookupResult(theirs)
        name, _, rest = words.partition(" ")
        theirs = await self._for_person(turn, name.removesuffix("'s").removesuffix("’s"), among) if rest else []
        found = look_up(words, among, lambda each: [each.text])
        return look_up(rest, theirs, lambda each: [each.text]) if theirs and not found.exact else found

    async def records(
        self, user: UserContext, routines: Sequence[Reminder], start: datetime, end: datetime
    ) -> list[CareRecord]:
        """`routines` must come from the method of that name."""
        start, people = max(start, user.now - RECORD_KEPT), dict[str | None, Person | None]({None: None})
        found = []
        for reminder in routines:
            doses = await self.doses.between(reminder, start, end, _MOST_DOSES)
            total = await self.doses.count_between(reminder, start, end) if len(doses) == _MOST_DOSES else len(doses)
            for id in {id for dose in doses for id in (dose.person, dose.said_by) if id and id not in people}:
                people[id] = await self.people.get(id)
            recorded = [
                RecordedDose(
                    dose.due_at,
                    dose.status(user.now),
                    people[dose.person] if reminder.subjects else None,
                    people[dose.said_by] if dose.outcome else None,
                    dose.said_at if dose.outcome else None,
                )
                for dose in doses
            ]
            subjects, carers = await self.carers.subjects(reminder), await self.carers.in_reach(reminder)
            found.append(CareRecord(reminder, subjects, carers, recorded, total - len(doses)))
        return found

    async def _for_person(self, turn: Turn, name: str, among: Sequence[Reminder]) -> list[Reminder]:
        subjects = {each.id: await self.carers.subjects(each) for each in among}
        people = people_named(name, list({one.id: one for found in subjects.values() for one in found}.values()))
        if among and not people:
            people = await self.directory.find(turn, name, await self.audience.visibility.rooms(turn))
        ids = {person.id for person in people}
        return [each for each in among if any(person.id in ids for person in subjects[each.id])]
