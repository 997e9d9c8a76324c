"""The `Reminders` port, through which other features read and set reminders."""

from dataclasses import dataclass
from datetime import datetime

from bot.core import Reply, Turn, UserContext
from bot.features.reminders import formatting
from bot.features.reminders.models import Reminder, ReminderDraft
from bot.features.reminders.repository import ReminderRepository
from bot.features.reminders.service import ReminderService
from bot.timeparse import ReminderRequest


@dataclass
class RemindersPort:
    service: ReminderService
    reminders: ReminderRepository

    async def create(
        self, turn: Turn, request: ReminderRequest, derived_from: list[str], said_at: datetime, said_time: str = ""
    ) -> list[Reply]:
        draft = ReminderDraft(request=request, derived_from=derived_from, said_at=said_at, said_time=said_time)
        return [formatting.created(turn, outcome) for outcome in await self.service.create(turn, draft)]

    async def visible_to(self, user: UserContext) -> list[Reminder]:
        return await self.reminders.visible_to(user)
