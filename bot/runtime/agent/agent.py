"""How a task starts, and how it is picked up again: by a message, a button, a schedule or a restart."""

import asyncio
from collections.abc import Sequence

from adapters.channel import Membership
from bot.core.container import Core
from bot.core.plugin import Action, Arguments, ChatCommand, Feature
from bot.core.tools import Fault
from bot.core.turn import Turn, errand
from bot.features.proactive.digest import agenda
from bot.infra.i18n import bullets, paragraphs, shortened
from bot.infra.jobs import Postpone
from bot.infra.models import ChatMessage, Tier
from bot.runtime.agent import reports
from bot.runtime.agent.coalescer import Followers
from bot.runtime.agent.loop import Loop, Resume
from bot.runtime.agent.models import NEEDS_PERSON, OPEN, TASKS, State, Task
from bot.runtime.agent.prompting import note, opening, set_scene, spoken
from bot.runtime.agent.repository import Ledger
from bot.runtime.agent.toolbox import Toolbox
from memory import redact

_OFFERED_TASKS = 3
_DOUBTS_OF_ABSENCE = 20
_SCHEDULED = "They scheduled the next message earlier, and it is due now. Carry it out; don't schedule it again."
_ACCEPTED = "The next message is a suggestion of yours that they have just accepted. Carry it out."


class Agent:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._ledger = Ledger(core)
        self._toolbox = Toolbox(core)

    def feature(self) -> Feature:
        return Feature(
            commands={"tasks": ChatCommand(self._list)},
            actions={"task.decide": Action(self._decide, atomic=False)},
            jobs={"scheduled_task": errand(self._core, self._scheduled, atomic=False)},
            owned=[TASKS],
            on_stop=self._stop,
        )

    async def converse(self, turn: Turn) -> None:
        await turn.log()
        if not await self._after_restart(turn):
            followers = Followers(turn)
            more = await followers.take()
            text = "\n".join([turn.text, *(entry.text for entry in more)])
            await self._start(turn, text, [*turn.rests_on, *(entry.id for entry in more)], followers)

    async def _scheduled(self, turn: Turn, payload: Arguments) -> None:
        """It has its maker's rights, and sees only what its audience may."""
        if turn.room and await turn.standing(turn.room) is Membership.ABSENT:
            if turn.run.job.postponed < _DOUBTS_OF_ABSENCE:  # the platform may only be away, or not yet signed in
                raise Postpone
            return
        if self._core.models.tier is not Tier.FULL:
            turn.say(await agenda(turn) or turn.t("proactive.empty_day"))
        elif not await self._after_restart(turn):
            suggested = payload.get("suggested", False)
            notes = [_ACCEPTED if suggested else _SCHEDULED]
            await self._start(turn, payload["goal"], payload["rests_on"], Followers(turn), notes, suggested=suggested)

    async def _start(
        self,
        turn: Turn,
        text: str,
        entries: list[str],
        followers: Followers,
        notes: Sequence[str] = (),
        *,
        suggested: bool = False,
    ) -> None:
        """What was `suggested` is a model's wording, so it carries none of the person's authority."""
        full = self._core.models.tier is Tier.FULL
        scene, on_mind = await asyncio.gather(set_scene(turn, text, entries), self._ledger.on_mind(turn))
        waiting = [task for task in on_mind if task.state is State.WAITING and turn.event]
        task = Task(
            person=turn.person.id,
            goal=redact(text),
            asked="" if suggested else redact(text),
            room=turn.scope.room,
            conversation=turn.conversation,
            job=turn.run.job.key,
            started_at=turn.now,
            lines=opening(turn, scene, text, [*notes, *_unfinished(waiting), *_failures(on_mind)]),
            tainted=scene.tainted or suggested,
            rests_on=list(dict.fromkeys([*entries, *scene.rests_on])),
        )
        if full:
            await self._toolbox.equip(turn, task, text)
        try:
            await Loop(turn, task, scene, self._ledger, self._toolbox, followers, waiting).run()
        except Resume as resume:
            _hear(turn, resume.task, text, entries)
            await self._continue(turn, resume.task, followers)

    async def _after_restart(self, turn: Turn) -> bool:
        job = turn.run.job
        task = await self._ledger.of_job(turn.person.id, job.key) if job.attempts + job.postponed > 1 else None
        if task:
            await self._continue(turn, task, Followers(turn))
        return task is not None

    async def _continue(self, turn: Turn, task: Task, followers: Followers) -> None:
        if task.state is State.WAITING:
            task.move_to(State.EXECUTING if task.steps else State.PLANNING)
            task.turns, task.turns_ignored = task.turns + 1, 0
        task.job, task.conversation = turn.run.job.key, turn.conversation
        await Loop(
            turn, task, await set_scene(turn, task.goal, task.rests_on), self._ledger, self._toolbox, followers
        ).run()

    async def _decide(self, turn: Turn, arguments: Arguments) -> None:
        task, decision = await self._ledger.get(turn.person.id, arguments["id"]), arguments["decision"]
        if task and decision == "cancel" and task.state in OPEN:
            turn.say(turn.t("agent.cancelled", goal=shortened(task.goal, 200)))
            return await turn.finish(lambda: self._ledger.cancel(task))
        if task and task.room != turn.scope.room:  # pressed in the private list of /tasks
            room = await self._core.rooms.get(task.room or "")
            if room is None or await turn.standing(room) is Membership.ABSENT:
                return turn.say(turn.t("agent.moved_on"))
            turn.to, turn.room = room.place, room
        if await self._after_restart(turn):
            return None
        steps = (
            [step for step in task.steps_that_are(*NEEDS_PERSON) if [step.call, step.id] in arguments["steps"]]
            if task
            else []
        )
        if task is None or task.state is not State.WAITING or len(steps) != len(arguments["steps"]):
            return turn.say(turn.t("agent.moved_on"))
        for step in steps:
            if decision == "decline":
                step.fail(Fault.UNAVAILABLE, "the person declined this. Do not ask for it again")
            elif decision == "happened":
                step.status, step.result = "done", "The person says that this happened. Its result was lost."
            else:
                step.status, step.approved = "pending", True
        return await self._continue(turn, task, Followers(turn))

    async def _stop(self, turn: Turn) -> bool:
        tasks = await self._ledger.latest(turn.person.id, unfinished=True)
        running = [task for task in tasks if task.conversation == turn.conversation and task.state is not State.WAITING]
        for task in running:
            for step in task.steps_that_are("started"):
                turn.say(turn.t("agent.may_have_happened", step=reports.step_line(step)))
            await self._ledger.cancel(task)
        return bool(running)

    async def _list(self, turn: Turn, _: str) -> None:
        unfinished = await self._ledger.latest(turn.person.id, _OFFERED_TASKS, unfinished=True)
        over = [task for task in await self._ledger.latest(turn.person.id) if task.state not in OPEN]

        def line(task: Task) -> str:
            state = "cancelled" if task.failure == "cancelled" else task.state
            return turn.t("agent.task_line", goal=shortened(task.goal, 100), state=turn.t(f"agent.state_{state}"))

        if over or not unfinished:
            turn.say(bullets([line(task) for task in over]) or turn.t("agent.no_tasks"))
        for task in unfinished:
            decisions = ("go_on", "cancel") if task.state is State.WAITING else ("cancel",)
            steps = bullets([reports.step_line(step) for step in (*task.history, *task.steps)])
            turn.say(paragraphs(line(task), steps), *(reports.choice(turn, task, each) for each in decisions))


def _hear(turn: Turn, task: Task, text: str, entries: list[str]) -> None:
    """Only a button approves. Words answer a question, or else join the task at its next step."""
    task.asked += f"\n{redact(text)}"
    task.rests_on += entries
    questions = task.steps_that_are("to_answer")
    for step in questions:
        step.status, step.result = "done", f"At {turn.now:%A %Y-%m-%d %H:%M} they answered: {redact(text)}"
    for step in task.steps_that_are("to_approve"):
        step.fail(
            Fault.UNAVAILABLE,
            f"not run. Instead of pressing a button they wrote: {redact(text)}. Call again as they wish",
        )
    if not task.steps:
        task.lines += [note(f"Now: {turn.now:%A %Y-%m-%d %H:%M}"), ChatMessage(role="user", text=spoken(turn, text))]


def _unfinished(tasks: Sequence[Task]) -> list[str]:
    def asked(task: Task) -> str:
        if task.steps_that_are("to_approve"):
            return "(Not done: they have not approved it.)"
        return " ".join(f"You asked: {shortened(step.result, 200)}" for step in task.steps_that_are("to_answer"))

    lines = [f"- id {task.id}: [{task.started_at:%F}] {shortened(task.goal, 200)} {asked(task)}" for task in tasks]
    return ["Unfinished tasks (if the message is for one, call only resume_task):", *lines] if lines else []


def _failures(tasks: Sequence[Task]) -> list[str]:
    """Only the call is repeated here: what a server said about it is untrusted text."""
    steps = [step for task in tasks for step in task.history if step.fault is Fault.UNAVAILABLE]
    lines = list(dict.fromkeys(f"- {shortened(step.signature, 120)}" for step in steps))[:5]
    return ["These calls failed or were declined lately, so prefer another route:", *lines] if lines else []
