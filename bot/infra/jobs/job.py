"""Jobs, as MongoDB holds them.

Jobs of one lane run in order, one at a time; lanes run side by side. A conversation is a lane, and so is one timer.
`due_at` is when a worker should next look at a job: for a running job, that is the end of its lease.
"""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta

from pymongo import IndexModel

from bot.infra.owned import DERIVED_FROM
from bot.infra.repository import PURGE
from memory.storage.store import Collection, Document

LEASE = timedelta(seconds=10)
OPEN: Document = {"seq": {"$exists": True}}  # This matches the jobs that are waiting or running.

# Choosing an index takes MongoDB longer than most of these queries do, so the common ones name theirs.
BY_KEY = [("lane", 1), ("key", 1)]
IN_ORDER = [("lane", 1), ("state", -1), ("seq", 1)]

JOBS = Collection(
    "jobs",
    "lane",
    [
        IndexModel(BY_KEY, unique=True),
        IndexModel(IN_ORDER, partialFilterExpression=OPEN),
        IndexModel("lane", name="one_running", unique=True, partialFilterExpression={"state": "running"}),
        IndexModel([("pool", 1), ("due_at", 1), ("lane", 1)], partialFilterExpression={"due_at": {"$exists": True}}),
        IndexModel([("state", 1), ("person", 1)], partialFilterExpression={"state": "dead"}),
        *(IndexModel(f"payload.{field}", sparse=True) for field in (DERIVED_FROM, "shown")),
        PURGE,
    ],
)


class LeaseLost(Exception):
    """Another worker has the job, or it was stopped. This attempt must change nothing more."""


@dataclass(frozen=True)
class Job:
    lane: str
    key: str
    kind: str
    pool: str
    payload: Document
    created_at: datetime
    not_before: datetime | None = None
    due_at: datetime | None = None
    person: str | None = None
    remembered: bool = False  # Once done, the job is kept without its payload, so that a repeat is dropped.
    attempts: int = 0
    postponed: int = 0
    token: str | None = None
    by: str | None = None  # This names the process that last wrote the job, and changes with each renewal.
    error: str | None = None
    taken_over: bool = False  # The job's last worker stopped renewing its lease.
    needs_replanning: bool = False  # The job is a timer that was set while the clock was ahead.

    @classmethod
    def load(cls, document: Document) -> "Job":
        return cls(**{name: document[name] for name in cls.__dataclass_fields__ if name in document})

    @property
    def fence(self) -> Document:
        """A filter that matches the job only while this claim is its latest."""
        return {"lane": self.lane, "key": self.key, "token": self.token}


@dataclass(frozen=True)
class NewJob:
    """A job to be added to the end of a lane. One with a `key` is dropped if that key has been in the lane before."""

    lane: str
    kind: str
    payload: Document
    pool: str
    key: str | None = None
    person: str | None = None
    created_at: datetime | None = None


def opaque(name: str) -> str:
    """Hash a lane or a key. They outlive their jobs, so they must not name a person or a chat."""
    return hashlib.blake2b(name.encode(errors="replace"), digest_size=12).hexdigest()
