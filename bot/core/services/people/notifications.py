"""A person's wishes about the messages that Kith sends unasked."""

from datetime import datetime, time, timedelta
from typing import Self

from pydantic import BaseModel

from bot.core.context import UserContext
from bot.core.identity.models import NOTIFICATIONS


class NotificationPreferences(BaseModel):
    silent: bool = False
    quiet_from: time
    quiet_until: time
    digest_at: time | None = None

    @classmethod
    def of(cls, user: UserContext) -> Self:
        usual = user.settings.model_dump(include={"quiet_from", "quiet_until"})
        return cls.model_validate(usual | user.person.preferences.get(NOTIFICATIONS, {}))

    def after_quiet_hours(self, at: datetime) -> datetime:
        start, end, clock = self.quiet_from, self.quiet_until, at.time()
        quiet = start <= clock < end if start <= end else clock >= start or clock < end
        return next_time(end, at) if quiet else at


def next_time(clock: time, after: datetime) -> datetime:
    today = datetime.combine(after.date(), clock, after.tzinfo)
    return today if today > after else today + timedelta(days=1)
