"""The record of routines in an import."""

from dataclasses import dataclass

from bot.core import UserContext
from bot.core.personal_data import ExportRecord
from bot.core.services.shared.followers import imported_id
from bot.features.reminders.care.models import RECORD_KEPT, Dose
from bot.features.reminders.care.repository import DoseRepository
from bot.features.reminders.repository import ReminderRepository


@dataclass
class DoseTransfer:
    reminders: ReminderRepository
    doses: DoseRepository

    async def restore(self, user: UserContext, record: ExportRecord) -> bool:
        """A dose joins the imported copy of its reminder. A file cannot prove who else answered, and alerts nobody."""
        old, person = Dose.model_validate(record), user.person.id
        reminder = await self.reminders.get(person, imported_id(person, old.reminder))
        if reminder is None or user.now - old.due_at > RECORD_KEPT or await self.doses.due_at(reminder, old.due_at):
            return False
        kept = old.model_dump(include={"deadline", "was_sent", "outcome", "said_at", "is_in_doubt"})
        kept["said_by"] = person if old.said_by == old.person else None
        await self.doses.save_all([Dose.of(reminder, person, old.due_at).model_copy(update=kept)], user.now)
        return True
