"""Asks whether an open dose is done, when its person writes something in private that Kith cannot understand."""

from dataclasses import dataclass

from adapters.events import Message
from bot.core import say
from bot.core.events import MessageLogged
from bot.features.reminders.care import formatting
from bot.features.reminders.care.choosing import awaits_answer
from bot.features.reminders.care.doses import DoseService
from bot.features.reminders.care.models import IN_A_ROUTINE
from bot.features.reminders.care.records import CareRecordService
from bot.features.reminders.care.repository import DoseRepository
from bot.infra.models import Models

_ASKED_AT_ONCE = 5  # Any others are asked about after the next message.


@dataclass
class OpenDoseQuestions:
    records: CareRecordService
    doses: DoseService
    repository: DoseRepository
    models: Models

    async def on_message_logged(self, logged: MessageLogged) -> None:
        turn = logged.turn
        if turn.room or IN_A_ROUTINE not in turn.person.preferences or not isinstance(turn.event, Message):
            return
        # A full model is shown the open doses, and settles one itself.
        if turn.request or logged.used_tool or (logged.answered and self.models.can.use_tools_now):
            return
        unasked = [
            each
            for reminder in await self.records.routines(turn)
            if reminder.subjects
            for each in await self.doses.current(reminder, turn.said_at)
            if each.dose.person == turn.person.id and each.dose.was_sent and not each.dose.wrote_at
            if each.dose.due_at <= turn.said_at and awaits_answer(each, turn.said_at)
        ]
        for each in sorted(unasked, key=lambda each: not each.reminder.carers)[:_ASKED_AT_ONCE]:
            await self.repository.save_all([each.dose.model_copy(update={"wrote_at": turn.said_at})], turn.now)
            say(turn, formatting.is_it_done(turn, each))
