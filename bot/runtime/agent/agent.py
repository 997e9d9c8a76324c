"""How a task starts, and how it is picked up again: by a message, a button, a schedule or a restart."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core import Fault, NotHandled, Turn, log_message, say
from bot.core.events import MessageLogged
from bot.core.identity.repository import RoomRepository
from bot.core.payloads import ScheduledTask
from bot.core.ports import Agenda
from bot.core.registry import PluginRegistry
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.platform_cache import PlatformOutage
from bot.infra.database import Transactions
from bot.infra.i18n import shortened
from bot.infra.jobs import Queue
from bot.infra.models import ChatMessage, Models
from bot.runtime.agent import reports
from bot.runtime.agent.coalescer import MessageCoalescer
from bot.runtime.agent.loop import AgentLoop, LoopServices, ResumeRequested
from bot.runtime.agent.models import NEEDS_PERSON, Task, TaskAnswer, TaskDecision, TaskState
from bot.runtime.agent.prompting import PromptBuilder, note, with_speaker
from bot.runtime.agent.quotations import QuotationReader
from bot.runtime.agent.repository import TaskRepository
from bot.runtime.agent.service import TaskService
from bot.runtime.agent.toolbox import Toolbox
from memory import ModelUnavailable
from memory.memory import Memory

_SCHEDULED = "They scheduled the next message earlier, and it is due now. Carry it out; don't schedule it again."
_ACCEPTED = "The next message is a suggestion of yours that they have just accepted. Carry it out."


@dataclass
class Agent:
    loop_services: LoopServices
    prompts: PromptBuilder
    quotations: QuotationReader
    tasks: TaskRepository
    task_service: TaskService
    toolbox: Toolbox
    registry: PluginRegistry
    models: Models
    memory: Memory
    membership: MembershipService
    rooms: RoomRepository
    agenda: Agenda
    queue: Queue
    transactions: Transactions

    async def converse(self, turn: Turn) -> None:
        self.memory.expect(turn.text)
        entry = await log_message(turn)
        if entry and turn.text and not entry.text:  # The message was erased while this turn waited to be run again.
            return
        if not await self._resume_after_restart(turn):
            turn = await self.quotations.read(turn)
            coalescer = self._coalescer(turn)
            more = await coalescer.take()
            text = "\n".join([turn.text, *(entry.text for entry in more)])
            await self._start(turn, text, [*turn.derived_from, *(entry.id for entry in more)], coalescer)

    async def answer(self, turn: Turn, _: TaskAnswer) -> None:
        """The model judges whether a message answers the task's question, unless a shortcut understands it."""
        if not turn.text.strip() or any(self.registry.shortcuts_matching(turn, turn.text)):
            raise NotHandled
        await self.converse(turn)

    async def run_scheduled(self, turn: Turn, task: ScheduledTask) -> None:
        """Runs a scheduled task with its maker's rights. It sees only what its audience may."""
        if turn.room and not await self.membership.is_member(turn, turn.room):
            return
        turn = replace(turn, is_scheduled=True)
        if not self.models.can.use_tools:
            say(turn, await self.agenda.today(turn))
        elif not await self._resume_after_restart(turn):
            notes = [_ACCEPTED if task.suggested else _SCHEDULED]
            await self._start(
                turn, task.goal, task.derived_from, self._coalescer(turn), notes, suggested=task.suggested
            )

    async def decide(self, turn: Turn, decided: TaskDecision) -> None:
        if decided.decision == "cancel":
            return await turn.work.commit_and_finish(lambda: self._cancel(turn, decided.id))
        task = await self.tasks.get(turn.person.id, decided.id)
        if task and task.room != turn.scope.room:  # The button was pressed in the private list of /tasks.
            room = await self.rooms.get(task.room or "")
            if room is None or not await self.membership.is_member(turn, room):
                return say(turn, turn.t("agent.moved_on"))
            turn = turn.in_room(room)
        if await self._resume_after_restart(turn):
            return None
        waiting = task.steps_that_are(*NEEDS_PERSON) if task else []
        steps = [step for step in waiting if (step.call, step.id) in decided.steps]
        if task is None or task.state is not TaskState.WAITING or len(steps) != len(decided.steps):
            return say(turn, turn.t("agent.moved_on"))
        for step in steps:
            if decided.decision == "decline":
                step.fail(Fault.UNAVAILABLE, "the person declined this. Do not ask for it again")
            elif decided.decision == "happened":
                step.status, step.result = "done", "The person says that this happened. Its result was lost."
            else:
                step.status, step.approved = "pending", True
        return await self._continue(turn, task, self._coalescer(turn))

    async def _cancel(self, turn: Turn, id: str) -> None:
        say(turn, reports.cancelled(turn, await self.task_service.cancel(turn, id)))

    async def _start(
        self,
        turn: Turn,
        text: str,
        entries: list[str],
        coalescer: MessageCoalescer,
        notes: Sequence[str] = (),
        *,
        suggested: bool = False,
    ) -> None:
        context, recent = await asyncio.gather(
            self.prompts.context(turn, text, entries), self.tasks.waiting_or_failed(turn)
        )
        recent = [task for task in recent if task.may_be_shown(context.scope)]
        waiting = [task for task in recent if task.state is TaskState.WAITING and turn.event]
        task = Task(
            person=turn.person.id,
            goal=text,
            asked="",
            room=turn.scope.room,
            conversation=turn.conversation,
            job=turn.work.job.key,
            started_at=turn.now,
            said_at=turn.said_at,
            lines=self.prompts.opening(turn, context, text, [*notes, *_unfinished(waiting), *_failures(recent)]),
            tainted=suggested,
            derived_from=list(entries),
            shown=[other.id for other in recent],
            tags=context.tags,
        )
        task.note_said("" if suggested else task.goal)
        if self.models.can.use_tools:
            await self.toolbox.add_relevant(turn, task, text)
        try:
            await AgentLoop(self.loop_services, turn, task, context, coalescer, waiting).run()
        except ResumeRequested as resume:
            _add_message(turn, resume.task, text, entries)
            await self._continue(turn, resume.task, coalescer)
        except ModelUnavailable as cause:
            await self._without_model(turn, cause)

    async def _without_model(self, turn: Turn, cause: ModelUnavailable) -> None:
        """Tries the shortcuts instead. Messages that had joined this turn stay in the queue, for turns of their own."""
        turn.work.shown, turn.work.recalled = [], []
        if not await self.registry.run_shortcut(turn, model_failed=True):
            await self.loop_services.no_model.report(turn, None, cause)
            await turn.work.commit_and_finish(lambda: self.loop_services.events.publish(MessageLogged(turn)))

    async def _resume_after_restart(self, turn: Turn) -> bool:
        job = turn.work.job
        task = await self.tasks.of_job(turn.person.id, job.key) if job.attempts + job.postponed > 1 else None
        if task:
            await self._continue(turn, task, self._coalescer(turn))
        return task is not None

    async def _continue(self, turn: Turn, task: Task, coalescer: MessageCoalescer) -> None:
        if task.failure == "erased":
            say(turn, reports.failure(turn, task))
            return await turn.work.commit_and_finish(lambda: self.tasks.delete(task))
        if task.state is TaskState.WAITING:
            task.move_to(TaskState.EXECUTING if task.steps else TaskState.PLANNING)
            task.turns, task.turns_ignored = task.turns + 1, 0
        task.job, task.conversation = turn.work.job.key, turn.conversation
        context = await self.prompts.context(turn, task.goal, task.derived_from)
        if not task.may_be_shown(context.scope):
            if turn.work.unanswered_platform:
                raise PlatformOutage(turn.work.unanswered_platform)
            say(turn, turn.t("agent.readers_changed"))
            return await turn.work.commit_and_finish(lambda: self.tasks.delete(task))
        return await AgentLoop(self.loop_services, turn, task, context, coalescer).run()

    def _coalescer(self, turn: Turn) -> MessageCoalescer:
        return MessageCoalescer(turn, self.queue, self.registry, self.transactions)


def _add_message(turn: Turn, task: Task, text: str, entries: list[str]) -> None:
    """Adds a message to a waiting task. It can answer the task's question, but it never approves a step."""
    task.note_said(text)
    task.said_at = turn.said_at
    task.derived_from += entries
    questions = task.steps_that_are("to_answer")
    for step in questions:
        step.status, step.result = "done", f"At {turn.said_at:%A %Y-%m-%d %H:%M} they answered: {text}"
    for step in task.steps_that_are("to_approve"):
        step.fail(
            Fault.UNAVAILABLE,
            f"not run. Instead of pressing a button they wrote: {text}. Call again as they wish",
        )
    if not task.steps:
        task.lines += [
            note(f"Now: {turn.now:%A %Y-%m-%d %H:%M}"),
            ChatMessage(role="user", text=with_speaker(turn, text)),
        ]


def _unfinished(tasks: Sequence[Task]) -> list[str]:
    def asked(task: Task) -> str:
        if task.steps_that_are("to_approve"):
            return "(Not done: they have not approved it.)"
        return " ".join(f"You asked: {shortened(step.result, 200)}" for step in task.steps_that_are("to_answer"))

    lines = [f"- id {task.id}: [{task.started_at:%F}] {shortened(task.goal, 200)} {asked(task)}" for task in tasks]
    return ["Unfinished tasks (if the message is for one, call only resume_task):", *lines] if lines else []


def _failures(tasks: Sequence[Task]) -> list[str]:
    """Returns notes on calls that failed lately. They leave out the error, which may be untrusted text."""
    steps = [step for task in tasks for step in task.history if step.fault is Fault.UNAVAILABLE]
    lines = list(dict.fromkeys(f"- {shortened(step.signature, 120)}" for step in steps))[:5]
    return ["These calls failed or were declined lately, so prefer another route:", *lines] if lines else []
