"""The kinds of trouble, and the record of one."""

from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import BaseModel

_ENDS_AFTER = timedelta(hours=6)


class Trouble(StrEnum):
    NO_CREDIT = "no_credit"
    KEY_REFUSED = "key_refused"
    MODEL = "model"
    PLATFORM = "platform"
    LEARNING = "learning"
    JOB = "job"
    BACKUP = "backup"
    DISK = "disk"


class Alert(BaseModel):
    """An alert holds nothing that a person said and names nobody, so erasure leaves it alone."""

    trouble: Trouble
    subject: str = ""  # This names the model, the platform or the kind of job.
    detail: str = ""
    since: datetime | None = None  # This is None once the trouble is over.
    reported_at: datetime | None = None
    is_told: bool = False
    told_at: datetime | None = None  # This outlives the trouble, so that the next alert does not follow too soon.

    def is_open(self, now: datetime) -> bool:
        """Nothing can report that learning and jobs are well again, so their trouble ends when reports stop."""
        is_quiet = self.reported_at is None or abs(now - self.reported_at) > _ENDS_AFTER
        return self.since is not None and not (self.trouble in (Trouble.LEARNING, Trouble.JOB) and is_quiet)
