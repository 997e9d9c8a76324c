"""The kinds of trouble, and the record of one."""

from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import BaseModel

_LEARNING_ENDS_AFTER = timedelta(hours=6)


class Trouble(StrEnum):
    NO_CREDIT = "no_credit"
    KEY_REFUSED = "key_refused"
    MODEL = "model"
    PLATFORM = "platform"
    LEARNING = "learning"
    BACKUP = "backup"
    DISK = "disk"


class Alert(BaseModel):
    """It holds nothing that a person said, and names nobody."""

    trouble: Trouble
    subject: str = ""  # which model or platform
    detail: str = ""
    since: datetime | None = None  # None once the trouble is over
    reported_at: datetime | None = None
    is_told: bool = False
    told_at: datetime | None = None  # it outlives the trouble, to keep the next alert from following too soon

    def is_open(self, now: datetime) -> bool:
        """Learning is stuck in no one place that could report its end, so that trouble ends when reports stop."""
        is_quiet = self.reported_at is None or abs(now - self.reported_at) > _LEARNING_ENDS_AFTER
        return self.since is not None and not (self.trouble is Trouble.LEARNING and is_quiet)
