"""Shows the model which doses are open, since a person's own words seldom match a reminder's text."""

from dataclasses import dataclass

from bot.core.prompts import PromptRequest, PromptSection
from bot.features.reminders.care import formatting
from bot.features.reminders.care.carers import CarerService
from bot.features.reminders.care.choosing import is_recent
from bot.features.reminders.care.doses import DoseService
from bot.features.reminders.care.models import IN_A_ROUTINE
from bot.features.reminders.care.records import CareRecordService
from bot.infra.i18n import shortened
from bot.infra.models import Models
from bot.infra.models.reader.formatting import quoted
from bot.infra.prompts import prompt

_LISTED = 12


@dataclass
class OpenDosesPrompt:
    records: CareRecordService
    doses: DoseService
    carers: CarerService
    models: Models

    async def sections(self, request: PromptRequest) -> list[PromptSection]:
        user, now = request.user, request.user.now
        if not (request.text and IN_A_ROUTINE in user.person.preferences and self.models.can.use_tools):
            return []
        current = [
            each
            for reminder in await self.records.routines(user)
            for each in await self.doses.current(reminder, now)
            if is_recent(each, now) or (reminder.carers and not each.dose.outcome)
        ]
        current.sort(key=lambda each: (bool(each.dose.outcome), abs(now - each.dose.due_at)))
        lines = []
        for each in current[:_LISTED]:
            names = formatting.names_of(await self.carers.subjects(each.reminder)) or "everyone"
            due = f"{each.dose.due_at.astimezone(now.tzinfo):%Y-%m-%d %H:%M}"
            text = quoted(shortened(each.reminder.text, 200))
            lines.append(f"- {text} for {shortened(names, 100)}, due {due}: {each.dose.status(now)}")
        if not lines:
            return []
        lines += [f"- and {len(current) - _LISTED} more"] if len(current) > _LISTED else []
        return [
            PromptSection(
                "\n".join([prompt(__package__, "open_doses"), *lines]),
                shown=tuple(id for each in current[:_LISTED] for id in each.reminder.sources),
                untrusted=any(each.reminder.is_outside_text_for(user.person.id) for each in current[:_LISTED]),
            )
        ]
