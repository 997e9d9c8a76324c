"""/tasks, the model's way to see the same list, and stopping tasks."""

from dataclasses import dataclass

from bot.core import Permission, Question, Reply, Tool, ToolContext, ToolInput, Turn, UserContext, say, tool_on_request
from bot.core.events import StopRequested
from bot.core.formatting import listing
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.runtime.agent import reports
from bot.runtime.agent.models import OPEN, Decision, Task, TaskState
from bot.runtime.agent.repository import TaskRepository
from bot.runtime.agent.service import TaskService

_LISTED_TASKS = 10
_OFFERED_TASKS = 3


class ShowTasks(ToolInput):
    """Show the person the tasks that you have worked on for them, with buttons to go on or cancel."""


@dataclass
class TaskHandlers:
    tasks: TaskRepository
    service: TaskService

    def tool(self) -> Tool:
        return tool_on_request("show_tasks", ShowTasks, self._show, Permission.READ, confirms=True)

    async def command(self, turn: Turn, _: str) -> None:
        for reply in await self._overview(turn):
            say(turn, reply)

    async def stop_running(self, event: StopRequested) -> bool:
        turn = event.turn
        running = await self.service.running_in(turn)
        for task in running:
            for step in task.steps_that_are("started"):
                say(turn, turn.t("agent.may_have_happened", step=reports.step_line(step)))
            await self.service.cancel(turn, task.id)
        return bool(running)

    async def _show(self, call: ToolContext, _: ShowTasks) -> object:
        replies = await self._overview(call.turn.in_private_chat(), except_in_job=call.turn.work.id)
        return [call.show_privately(reply) for reply in replies][-1]

    async def _overview(self, user: UserContext, except_in_job: str = "") -> list[Reply]:
        unfinished = await self.tasks.latest(user.person.id, unfinished=True)
        unfinished = [task for task in unfinished if task.job != except_in_job]
        over = [task for task in await self.tasks.latest(user.person.id) if task.state not in OPEN]
        replies = []
        if over or not unfinished:
            lines = listing(user, [_line(user, task) for task in over], _LISTED_TASKS)
            replies.append(Reply(lines or user.t("agent.no_tasks"), [task.id for task in over[:_LISTED_TASKS]]))
        if len(unfinished) > _OFFERED_TASKS:
            replies.append(Reply(user.t("agent.more_tasks", count=len(unfinished), shown=_OFFERED_TASKS)))
        return [*replies, *(_with_buttons(user, task) for task in unfinished[:_OFFERED_TASKS])]


def _line(user: UserContext, task: Task) -> Markup:
    state = "cancelled" if task.failure == "cancelled" else task.state
    return user.t("agent.task_line", goal=shortened(task.goal, 100), state=user.t(f"agent.state_{state}"))


def _with_buttons(user: UserContext, task: Task) -> Question:
    decisions: list[Decision] = ["go_on", "cancel"] if task.state is TaskState.WAITING else ["cancel"]
    steps = bullets([reports.step_line(step) for step in (*task.history, *task.steps)])
    return Question(paragraphs(_line(user, task), steps), [task.id], choices=reports.choices(user, task, *decisions))
