"""The state machine. Each state is one method, which does its work and moves the task on."""

import asyncio
import re
import time
from collections.abc import Sequence
from dataclasses import replace

from bot.core.tools import SHOWN, Fault, Permission
from bot.core.turn import Turn
from bot.features.memory.learning import learn_soon
from bot.infra.i18n import Markup, shortened
from bot.infra.models import ChatMessage, CompletionRequest, Declined, Reply, Tier, TooLong
from bot.runtime.agent import reports
from bot.runtime.agent.coalescer import Followers
from bot.runtime.agent.execution import Executor, results, steps_for
from bot.runtime.agent.models import NEEDS_PERSON, OPEN, State, Step, Task
from bot.runtime.agent.prompting import Scene, item_note, note, spoken
from bot.runtime.agent.repository import Ledger, TaskGone
from bot.runtime.agent.toolbox import RESUME_TASK, Toolbox
from memory import Item, ModelUnavailable
from memory.storage.store import detached

_NOTHING_TO_ADD = "✓"  # as the prompt has it; some providers fail on an empty reply
_STARTER_TOKENS = 100
_IGNORED_TURNS = 3
_SQUEEZED_CHARACTERS = 2000
_LINK = re.compile(r"https?://[^\s<>()\[\]\"'*`]+[\w/]")


class Resume(Exception):
    """The model says that the message belongs to an unfinished task."""

    def __init__(self, task: Task) -> None:
        self.task = task


class Loop:
    def __init__(
        self,
        turn: Turn,
        task: Task,
        scene: Scene,
        ledger: Ledger,
        toolbox: Toolbox,
        followers: Followers,
        waiting: Sequence[Task] = (),
    ) -> None:
        """`waiting` are the person's unfinished tasks, any of which the message may turn out to belong to."""
        self._waiting = waiting
        self._turn = turn
        self._task = task
        self._scene = scene
        self._ledger = ledger
        self._toolbox = toolbox
        self._followers = followers
        self._stored = task.state is not State.IDLE
        self._started = time.monotonic() - task.seconds
        self._reply = ""
        self._search: asyncio.Task[list[Item]] | None = None

    async def run(self) -> None:
        """Until the task is over or needs the person. Finishes the turn."""
        task, turn = self._task, self._turn
        states = {
            State.IDLE: self._begin,
            State.PLANNING: self._plan,
            State.EXECUTING: self._execute,
            State.REVIEWING: self._review,
        }
        try:
            try:
                async with asyncio.timeout(turn.core.settings.task_seconds):
                    while task.state in states:
                        await states[task.state]()
            except TimeoutError:
                self._fail("time")
            await turn.finish(self._close)
        except TaskGone:
            await turn.run.finish()
        finally:
            if self._search:
                self._search.cancel()

    async def _begin(self) -> None:
        self._task.move_to(State.PLANNING)

    async def _plan(self) -> None:
        task, settings = self._task, self._turn.core.settings
        if task.model_calls >= settings.max_steps or task.tokens >= settings.max_task_tokens:
            return self._fail("steps" if task.model_calls >= settings.max_steps else "tokens")
        try:
            line = (await self._ask_model()).line
        except ModelUnavailable as cause:
            await reports.without_model(self._turn, task if self._stored else None, cause)
            return task.move_to(State.WAITING if self._stored else State.FAILED)
        except Declined as cause:
            return self._fail("too_long" if isinstance(cause, TooLong) else "declined")
        if not line.calls or self._turn.core.models.tier is not Tier.FULL:
            return await self._answer(line)
        for other in self._waiting:
            if any(call.name == RESUME_TASK.name and call.arguments == {"id": other.id} for call in line.calls):
                raise Resume(other)
        task.lines.append(line)
        task.steps = steps_for(line.calls, self._toolbox.tools(self._turn, task))
        task.move_to(State.EXECUTING)
        return await self._turn.step(self._save)

    async def _execute(self) -> None:
        task = self._task
        await Executor(self._turn, task, self._toolbox.tools(self._turn, task), self._save).run(self._starting)
        if task.shows_progress:
            reports.show_progress(self._turn, task, [])
        faults = {step.fault for step in task.steps}
        if Fault.FATAL in faults or (Fault.LOGIC in faults and task.reflecting):
            self._fail("broken" if Fault.FATAL in faults else "confused")
        elif task.steps_that_are(*NEEDS_PERSON):
            reports.ask_person(self._turn, task)
            task.move_to(State.WAITING)
        else:
            task.lines += results(task)
            task.history, task.steps, task.reflecting = [*task.history, *task.steps], [], Fault.LOGIC in faults
            task.move_to(State.REVIEWING)

    async def _review(self) -> None:
        """What has come up meanwhile joins the task: memories, notes, and the person's new messages."""
        task, turn = self._task, self._turn
        notes, task.notes = task.notes, []
        task.tainted |= bool(notes)
        if self._search and self._search.done() and not self._search.exception():
            found = [item for item in self._search.result() if item.relevant and item.id not in task.rests_on]
            task.rests_on += [item.id for item in found]
            task.tainted |= any(item.kind == "passage" or item.person != task.person for item in found)
            notes += ["Also remembered:", *(item_note(turn, item) for item in found)] if found else []
        task.lines += [note(*notes)] if notes else []
        for entry in await self._followers.take():
            task.lines.append(ChatMessage(role="user", text=spoken(turn, entry.text)))
            task.asked += f"\n{entry.text}"
            task.rests_on.append(entry.id)
        task.move_to(State.PLANNING)

    async def _answer(self, line: ChatMessage) -> None:
        task, turn = self._task, self._turn
        if mistake := self._mistake_in(line.text):
            if task.reflecting:
                return self._fail("confused" if line.text else "empty")
            task.lines += [*([line] if line.text else []), note(mistake)]
            task.reflecting = True
            return task.move_to(State.REVIEWING)
        text = "" if line.text == _NOTHING_TO_ADD and _has_shown(task) else line.text
        turn.tools_done = task.tools_done
        for review in turn.core.features.each(lambda feature: feature.review):
            text = text and await review(turn, text)
        if text:
            self._reply = text
            tools = ", ".join(dict.fromkeys(task.tools_done))
            turn.say(Markup(text), rests_on=task.rests_on, details={"tools": tools} if tools else None)
        return task.move_to(State.FINISHED)

    def _mistake_in(self, answer: str) -> str | None:
        task = self._task
        if not answer and not _has_shown(task):
            return "Your reply was empty. Answer the person."
        shown = "\n".join(line.text for line in (*self._scene.window, *task.lines))
        if task.history and (invented := [link for link in _LINK.findall(answer) if link not in shown]):
            return f"No tool or message gave {invented[0]}. Answer again, with only what the results show."
        return None

    async def _ask_model(self) -> Reply:
        task, turn, models = self._task, self._turn, self._turn.core.models
        request = CompletionRequest(self._scene.instructions, [*self._scene.window, *task.lines], task.person, "chat")
        if models.tier is Tier.FULL:
            tools = [*self._toolbox.tools(turn, task).values(), *([RESUME_TASK] if self._waiting else [])]
            request = replace(request, tools=[tool.spec for tool in tools])
        else:
            request = replace(request, max_tokens=_STARTER_TOKENS)
        try:
            reply = await models.reply(request)
        except TooLong:
            squeezed = [line.model_copy(update={"text": line.text[:_SQUEEZED_CHARACTERS]}) for line in task.lines]
            reply = await models.reply(replace(request, lines=squeezed))
        task.model_calls += 1
        task.tokens += reply.spend.tokens
        turn.record("model", "", (), vars(reply.spend))
        return reply

    def _starting(self, steps: list[Step]) -> None:
        """Slow work gets a progress message, and a deeper search of memory runs beside it."""
        turn, tools = self._turn, self._toolbox.tools(self._turn, self._task)
        if any(step.goal or tools[step.tool or ""].permission is Permission.FETCH or step.approved for step in steps):
            reports.show_progress(turn, self._task, steps)
            query = " ".join([self._task.goal[:500], *(step.goal for step in self._task.steps)])
            self._search = self._search or detached(
                turn.core.memory.recall(turn.scope, query, "deep", 5, zone=turn.zone)
            )

    def _fail(self, reason: str) -> None:
        self._task.failure = reason
        self._task.move_to(State.FAILED)
        reports.failure(self._turn, self._task)

    async def _save(self) -> None:
        self._task.seconds = time.monotonic() - self._started
        await self._followers.close()
        await self._ledger.save(self._task, first=not self._stored)
        self._turn.core.store.after_commit(lambda: setattr(self, "_stored", True))

    async def _close(self) -> None:
        if self._stored:
            await self._save()
            if self._task.state not in OPEN:
                await self._ledger.count(self._task)
        else:
            await self._followers.close()
        for on_answer in self._turn.core.features.each(lambda feature: feature.on_answer):
            await on_answer(self._turn, self._task, self._reply)
        await self._count_as_ignored()
        if self._turn.entry:
            await learn_soon(self._turn)

    async def _count_as_ignored(self) -> None:
        turn = self._turn
        for seen in self._waiting:
            task = await self._ledger.get(seen.person, seen.id)
            if task and task.state is State.WAITING and task.turns_ignored < _IGNORED_TURNS:
                task.turns_ignored += 1
                await self._ledger.save(task)
                if task.turns_ignored == _IGNORED_TURNS:
                    choices = reports.choice(turn, task, "go_on"), reports.choice(turn, task, "cancel")
                    turn.say(turn.t("agent.still_open", goal=shortened(task.goal, 200)), *choices)


def _has_shown(task: Task) -> bool:
    return any(step.result.startswith(SHOWN) for step in task.history)
