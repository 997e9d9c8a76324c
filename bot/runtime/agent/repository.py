"""Stored tasks, which are also the log of failures that later plans learn from."""

from datetime import timedelta

from pymongo import IndexModel

from bot.core import Fault, UserContext
from bot.infra.i18n import shortened
from bot.infra.repository import PURGE, OwnedRepository, kept_in, owned_collection
from bot.runtime.agent.models import OPEN, Step, Task, TaskState
from memory import Scope, redact
from memory.storage.store import Document

TASKS = owned_collection("tasks", IndexModel([("person", 1), ("room", 1), ("state", 1)]), PURGE)

_STEP_TEXT = [f"{steps}.{field}" for steps in ("steps", "history") for field in ("goal", "arguments", "result")]
TEXT_FIELDS = ("goal", "lines.text", "notes", "inbox", "confirmations.message.text", *_STEP_TEXT)
_KEPT = timedelta(days=90)
_FAILURES_MATTER = timedelta(days=7)
_MOST_NOTABLE = 5


class TaskGone(Exception):
    """The task was cancelled or erased while it ran."""


class TaskRepository(OwnedRepository[Task]):
    collection = TASKS
    model = Task

    async def checkpoint(self, task: Task, *, first: bool = False) -> None:
        """Save a task, and pick up the notes that were left for it. Call it in a transaction."""
        stored = await self._documents.find_one({"person": task.person, "id": task.id}, {"state": 1, "inbox": 1})
        if not first and (stored is None or stored["state"] not in OPEN):
            raise TaskGone
        task.notes = list(dict.fromkeys([*task.notes, *(stored or {}).get("inbox", [])]))
        await self.save(task if task.state in OPEN else _summary(task), keep=_KEPT)

    async def add_note(self, task: Task, note: str) -> None:
        """Leave a note that joins an unfinished task at its next step. It counts as untrusted text."""
        await self._documents.update_one({"person": task.person, "id": task.id}, {"$addToSet": {"inbox": note}})

    async def cancel(self, task: Task) -> None:
        task.failure = "cancelled"
        task.move_to(TaskState.FAILED)
        await self.save(_summary(task), keep=_KEPT)

    async def latest(self, person: str, limit: int = 0, *, unfinished: bool = False) -> list[Task]:
        query: Document = {"person": person} | ({"state": {"$in": OPEN}} if unfinished else {})
        return await self._find(query, sort="-started_at", limit=limit)

    async def unfinished_in(self, scope: Scope) -> list[Task]:
        return await self._find(kept_in(scope) | {"state": {"$in": OPEN}})

    async def of_job(self, person: str, key: str) -> Task | None:
        return await self._find_one({"person": person, "job": key, "state": {"$in": OPEN}})

    async def waiting_or_failed(self, user: UserContext) -> list[Task]:
        """Returns the person's tasks in this place that wait for them, or in which a call has lately failed."""
        failed = {"history.fault": Fault.UNAVAILABLE, "started_at": {"$gt": user.now - _FAILURES_MATTER}}
        query = {"person": user.person.id, "room": user.scope.room, "$or": [{"state": TaskState.WAITING}, failed]}
        return await self._find(query, sort="-started_at", limit=_MOST_NOTABLE)


def left_by_erasure(stored: Document) -> Task | None:
    """Returns a record with no words for a running task that has done something, so that it is not begun again."""
    task = Task.model_validate(stored)
    if (
        task.state not in OPEN
        or task.state is TaskState.WAITING
        or not (task.tools_done or task.steps_that_are("started"))
    ):
        return None
    kept = task.model_dump(include={"id", "person", "room", "conversation", "job", "started_at", "state"})
    return Task(**kept, goal="", asked="", failure="erased")


def _summary(task: Task) -> Task:
    """A task that is over keeps its steps, but not the pages and memories that it read."""

    def brief(step: Step) -> Step:
        arguments = {name: shortened(redact(str(value)), 200) for name, value in (step.arguments or {}).items()}
        result = shortened(redact(step.result), 200) if step.status == "failed" else ""
        return step.model_copy(update={"arguments": arguments, "result": result})

    history = [brief(step) for step in (*task.history, *task.steps)]
    return task.model_copy(update={"lines": [], "steps": [], "notes": [], "confirmations": [], "history": history})
