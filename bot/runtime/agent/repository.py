"""Stored tasks, which are also the log of failures that later plans learn from."""

from datetime import timedelta

from bot.core.container import Core
from bot.core.context import Asker
from bot.core.tools import Fault
from bot.infra.i18n import shortened
from bot.infra.models.usage import Usage
from bot.infra.records import Records
from bot.runtime.agent.models import OPEN, TASKS, State, Step, Task
from memory import redact
from memory.storage.store import Document

_KEPT = timedelta(days=90)
_FAILURES_MATTER = timedelta(days=7)
_ON_MIND = 5


class TaskGone(Exception):
    """It was cancelled or erased while it ran."""


class Ledger:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._tasks = Records(core.store, TASKS, Task)

    async def get(self, person: str, id: str) -> Task | None:
        return await self._tasks.get(person, id)

    async def save(self, task: Task, *, first: bool = False) -> None:
        """Call it in a transaction. It picks up the notes that were left for the task."""
        name = {"person": task.person, "id": task.id}
        stored = await self._tasks.collection.find_one(name, {"state": 1, "inbox": 1})
        if not first and (stored is None or stored["state"] not in OPEN):
            raise TaskGone
        task.notes = list(dict.fromkeys([*task.notes, *(stored or {}).get("inbox", [])]))
        await self._tasks.save(task if task.state in OPEN else _summary(task), keep=_KEPT)

    async def steer(self, task: Task, note: str) -> None:
        """Leave a note that joins an unfinished task at its next step. It counts as untrusted text."""
        await self._tasks.collection.update_one({"person": task.person, "id": task.id}, {"$addToSet": {"inbox": note}})

    async def cancel(self, task: Task) -> None:
        task.failure = "cancelled"
        task.move_to(State.FAILED)
        await self._tasks.save(_summary(task), keep=_KEPT)

    async def count(self, task: Task) -> None:
        finished = task.state is State.FINISHED
        usage = Usage(
            tasks_finished=finished, tasks_failed=not finished, task_turns=task.turns, task_seconds=task.seconds
        )
        await self._core.models.meter.add(task.person, usage)

    async def latest(self, person: str, limit: int = 10, *, unfinished: bool = False) -> list[Task]:
        query: Document = {"person": person} | ({"state": {"$in": OPEN}} if unfinished else {})
        return await self._tasks.find(query, sort="-started_at", limit=limit)

    async def of_job(self, person: str, key: str) -> Task | None:
        return next(iter(await self._tasks.find({"person": person, "job": key, "state": {"$in": OPEN}}, limit=1)), None)

    async def on_mind(self, asker: Asker) -> list[Task]:
        """Those of this person, in this audience, that are unfinished or lately met a failure."""
        failed = {"history.fault": Fault.UNAVAILABLE, "started_at": {"$gt": asker.now - _FAILURES_MATTER}}
        query = {"person": asker.person.id, "room": asker.scope.room, "$or": [{"state": State.WAITING}, failed]}
        return await self._tasks.find(query, sort="-started_at", limit=_ON_MIND)


def _summary(task: Task) -> Task:
    """A task that is over keeps its steps, but not the pages and memories that it read."""

    def brief(step: Step) -> Step:
        arguments = {name: shortened(redact(str(value)), 200) for name, value in (step.arguments or {}).items()}
        result = shortened(redact(step.result), 200) if step.status == "failed" else ""
        return step.model_copy(update={"arguments": arguments, "result": result})

    history = [brief(step) for step in (*task.history, *task.steps)]
    return task.model_copy(update={"lines": [], "steps": [], "notes": [], "history": history})
