"""A person's quiet hours, and whether Kith may speak first at all."""

from dataclasses import dataclass
from datetime import time

from bot.core import PersonRepository, UserContext
from bot.core.identity.models import NOTIFICATIONS
from bot.core.services.people.notifications import NotificationPreferences


@dataclass
class QuietService:
    people: PersonRepository

    async def change(
        self, user: UserContext, *, silent: bool | None = None, start: time | None = None, end: time | None = None
    ) -> NotificationPreferences:
        """Changes the given preferences, and keeps those that are passed as None."""
        changes = {"silent": silent, "quiet_from": start, "quiet_until": end}
        given = {name: value for name, value in changes.items() if value is not None}
        preferences = NotificationPreferences.of(user).model_copy(update=given)
        await self.people.prefer(user.person, NOTIFICATIONS, preferences.model_dump(mode="json"))
        return preferences
