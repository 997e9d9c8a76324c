"""The inbox, the outbox and timed work: one MongoDB collection, with leases and fencing tokens."""

from bot.infra.jobs.attempt import JobAttempt, JobHandler, LeaseLost, PermanentError, Postpone
from bot.infra.jobs.queue import JOBS, Job, Queue

__all__ = ["JOBS", "Job", "JobAttempt", "JobHandler", "LeaseLost", "PermanentError", "Postpone", "Queue"]
