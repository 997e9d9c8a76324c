"""A person's quiet hours, and whether Kith may speak first at all."""

from dataclasses import dataclass
from datetime import time

from bot.core import Turn
from bot.core.services.people.notifications import NotificationPreferences
from bot.core.services.shared.preferences import NotificationSettings


@dataclass
class QuietService:
    settings: NotificationSettings

    async def change(
        self, turn: Turn, *, silent: bool | None = None, start: time | None = None, end: time | None = None
    ) -> NotificationPreferences:
        """Changes the given preferences, and keeps those that are passed as None."""
        changes = {"silent": silent, "quiet_from": start, "quiet_until": end}
        given = {name: value for name, value in changes.items() if value is not None}
        preferences = NotificationPreferences.of(turn).model_copy(update=given)
        await self.settings.change(turn, "quiet_times", preferences)
        return preferences
