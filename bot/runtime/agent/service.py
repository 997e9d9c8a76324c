"""A person's stored tasks: listing and cancelling them."""

from dataclasses import dataclass

from bot.core import Question, Reply, Turn, say
from bot.core.events import DocumentChanged, StopRequested
from bot.core.formatting import listing
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.runtime.agent import reports
from bot.runtime.agent.confirmations import send_confirmations
from bot.runtime.agent.models import OPEN, Decision, Task, TaskState
from bot.runtime.agent.repository import TaskRepository

_LISTED_TASKS = 10
_OFFERED_TASKS = 3


@dataclass
class TaskService:
    tasks: TaskRepository

    async def show(self, turn: Turn, _: str) -> None:
        unfinished = await self.tasks.latest(turn.person.id, unfinished=True)
        over = [task for task in await self.tasks.latest(turn.person.id) if task.state not in OPEN]

        def line(task: Task) -> Markup:
            state = "cancelled" if task.failure == "cancelled" else task.state
            return turn.t("agent.task_line", goal=shortened(task.goal, 100), state=turn.t(f"agent.state_{state}"))

        if over or not unfinished:
            listed = listing(turn, [line(task) for task in over], _LISTED_TASKS)
            say(turn, Reply(listed or turn.t("agent.no_tasks"), [task.id for task in over[:_LISTED_TASKS]]))
        if len(unfinished) > _OFFERED_TASKS:
            say(turn, turn.t("agent.more_tasks", count=len(unfinished), shown=_OFFERED_TASKS))
        for task in unfinished[:_OFFERED_TASKS]:
            decisions: list[Decision] = ["go_on", "cancel"] if task.state is TaskState.WAITING else ["cancel"]
            steps = bullets([reports.step_line(step) for step in (*task.history, *task.steps)])
            say(
                turn,
                Question(paragraphs(line(task), steps), [task.id], choices=reports.choices(turn, task, *decisions)),
            )

    async def cancel(self, turn: Turn, id: str) -> None:
        """Call it in a transaction."""
        task = await self.tasks.get(turn.person.id, id)
        if task is None or task.state not in OPEN:
            return say(turn, turn.t("agent.moved_on"))
        send_confirmations(turn, task)
        await self.tasks.cancel(task)
        return say(turn, turn.t("agent.cancelled", goal=shortened(task.goal, 200)))

    async def note_changed_document(self, change: DocumentChanged) -> None:
        for task in await self.tasks.unfinished_in(change.turn.scope):
            read = change.origin and any(change.origin in step.signature for step in (*task.history, *task.steps))
            if read or change.ids & {*task.recalled} or change.bears_on(task.goal):
                await self.tasks.add_note(task, change.news)

    async def stop_running(self, event: StopRequested) -> bool:
        turn = event.turn
        here = [
            task
            for task in await self.tasks.latest(turn.person.id, unfinished=True)
            if task.conversation == turn.conversation and task.state is not TaskState.WAITING
        ]
        for task in here:
            for step in task.steps_that_are("started"):
                say(turn, turn.t("agent.may_have_happened", step=reports.step_line(step)))
            send_confirmations(turn, task)
            await self.tasks.cancel(task)
        return bool(here)
