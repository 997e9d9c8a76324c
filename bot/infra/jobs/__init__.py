"""The inbox, the outbox and timed work: one MongoDB collection, with leases and fencing tokens."""

from bot.infra.jobs.attempt import JobAttempt, JobHandler, PermanentError, Postpone
from bot.infra.jobs.job import JOBS, Job, LeaseLost
from bot.infra.jobs.queue import Queue

__all__ = ["JOBS", "Job", "JobAttempt", "JobHandler", "LeaseLost", "PermanentError", "Postpone", "Queue"]
