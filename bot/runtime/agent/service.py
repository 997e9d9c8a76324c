"""A person's stored tasks: cancelling them, and telling them of news."""

from dataclasses import dataclass

from bot.core import Turn, UserContext
from bot.core.events import DocumentChanged
from bot.runtime.agent.confirmations import send_confirmations
from bot.runtime.agent.models import OPEN, Task, TaskState
from bot.runtime.agent.repository import TaskRepository


@dataclass
class TaskService:
    tasks: TaskRepository

    async def cancel(self, turn: Turn, id: str) -> Task | None:
        """Returns None if the task is over. Changes that it has made are still confirmed. Call it in a transaction."""
        task = await self.tasks.get(turn.person.id, id)
        if task is None or task.state not in OPEN:
            return None
        send_confirmations(turn, task)
        await self.tasks.cancel(task)
        return task

    async def note_changed_document(self, change: DocumentChanged) -> None:
        for task in await self.tasks.unfinished_in(change.turn.scope):
            read = change.origin and any(change.origin in step.signature for step in (*task.history, *task.steps))
            if read or change.ids & {*task.recalled} or change.bears_on(task.goal):
                await self.tasks.add_note(task, change.news)

    async def running_in(self, user: UserContext) -> list[Task]:
        """Returns the person's tasks in this conversation that do not wait for an answer."""
        unfinished = await self.tasks.latest(user.person.id, unfinished=True)
        return [
            task
            for task in unfinished
            if task.conversation == user.conversation and task.state is not TaskState.WAITING
        ]
