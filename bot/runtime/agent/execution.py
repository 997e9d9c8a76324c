"""Running a task's steps. Each is recorded before the next, so a restart repeats nothing that was finished."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pydantic import ValidationError

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolResult, Turn
from bot.core.services.shared.service import SharedThingService
from bot.core.tools import MORE, NeedsAnswer, NeedsApproval, OutcomeUnknown
from bot.core.turn_factory import TurnFactory
from bot.infra.errors import first_problem
from bot.infra.i18n import shortened
from bot.infra.jobs.outbox import OutboxMessage
from bot.infra.models import ChatMessage, ToolCall
from bot.infra.owned import fingerprint
from bot.runtime.agent.approval import ApprovalPolicy
from bot.runtime.agent.confirmations import can_join, send_confirmations
from bot.runtime.agent.guards import run_guarded
from bot.runtime.agent.models import USE_TOOL, Step, Task
from bot.runtime.agent.plans import InvalidPlan, TaskPlan, steps_of, with_results

_MOST_REPEATS = 3
_MOST_CALLS = 12
_SEEN_ALREADY = "(Kith has shown the person this outcome, ahead of your reply, so do not repeat it.)"
_NOT_SENT = "(What you wrote beside the call has not been sent. Put what they need of it in your reply.)"
_ADVICE = {
    Fault.UNAVAILABLE: "Use another tool or route, or say plainly what could not be done.",
    Fault.LOGIC: "This was your mistake. Work out what went wrong, then correct it: you get one more try.",
}


def steps_for(calls: tuple[ToolCall, ...], tools: Mapping[str, Tool]) -> list[Step]:
    """Returns a step for each call, and several for a plan. A malformed call becomes a step that has failed."""
    steps: list[Step] = []
    for index, call in enumerate(_joined([_unwrapped(each, tools) for each in calls], tools)):
        step = Step(id=call.id, call=call.id, tool=call.name, arguments=call.arguments)
        try:
            if index >= _MOST_CALLS:
                step.fail(Fault.UNAVAILABLE, f"at most {_MOST_CALLS} calls run at a time")
            elif call.arguments is None:
                step.fail(Fault.LOGIC, "the arguments are not a JSON object")
            elif call.name == "plan":
                steps += steps_of(TaskPlan.model_validate(call.arguments), call.id, tools)
                continue
            elif call.name not in tools:
                step.fail(Fault.LOGIC, f"there is no tool called {call.name} here")
        except ValidationError as error:
            step.fail(Fault.LOGIC, first_problem(error))
        except InvalidPlan as error:
            step.fail(Fault.LOGIC, f"nothing was run, because {error}")
        steps.append(step)
    return steps


def _unwrapped(call: ToolCall, tools: Mapping[str, Tool]) -> ToolCall:
    """Returns the call that a call of `use_tool` stands for, so that it is checked and approved as any other."""
    if call.name != USE_TOOL or call.arguments is None:
        return call
    beside = dict(call.arguments)
    name, arguments = str(beside.pop("name", "")), beside.pop("arguments", None) or {}
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = json.loads(arguments)
    if not (name in tools and tools[name].confirms):
        beside.pop(MORE, None)
    return ToolCall(id=call.id, name=name, arguments=beside | arguments if isinstance(arguments, dict) else None)


def _joined(calls: list[ToolCall], tools: Mapping[str, Tool]) -> list[ToolCall]:
    """Returns the calls with those of a tool that `joins` made into one, in the place of the last."""
    for name in {call.name for call in calls if call.name in tools}:
        if key := tools[name].joins:
            alike = [call for call in calls if call.name == name and isinstance((call.arguments or {}).get(key), str)]
            text = "\n".join((call.arguments or {})[key] for call in alike)
            calls = [
                call.model_copy(update={"arguments": (call.arguments or {}) | {key: text}}) if call in alike else call
                for call in calls
                if call not in alike[:-1]
            ]
    return calls


def results(task: Task, *, is_text_unsent: bool = False) -> list[ChatMessage]:
    """Returns the answer to each of the model's latest calls."""

    def outcome(step: Step) -> str:
        if step.status == "failed":
            return f"FAILED: {step.result}. {_ADVICE.get(step.fault or Fault.FATAL, '')}"
        if step.status == "handed_back":
            return f"YOUR TURN: {step.result}"
        return f"{step.result}\n{_SEEN_ALREADY}" if step.shown_to_person else step.result

    def answer(call: ToolCall) -> str:
        if not (steps := [step for step in task.steps if step.call == call.id]):
            return "This was made part of the last call of the same tool, which has the outcome."
        return "\n\n".join(
            f"[{step.id}: {step.goal}] {outcome(step)}" if step.is_in_plan else outcome(step) for step in steps
        )

    calls = task.lines[-1].calls
    last_words = {calls[-1].id: f"\n{_NOT_SENT}"} if is_text_unsent else {}
    return [ChatMessage(role="tool", calls=(call,), text=answer(call) + last_words.get(call.id, "")) for call in calls]


class Executor:
    def __init__(
        self,
        turn: Turn,
        task: Task,
        tools: Mapping[str, Tool],
        approval: ApprovalPolicy,
        turns: TurnFactory,
        shared: SharedThingService,
        save: Callable[[], Awaitable[None]],
    ) -> None:
        self._turn = turn
        self._turns = turns
        self._shared = shared
        self._task = task
        self._tools = tools
        self._approval = approval
        self._save = save

    async def run(self, show: Callable[[list[Step]], None]) -> Turn:
        """Runs until no step can go on without the model or the person. Returns the turn as the steps have left it."""
        for step in self._task.steps_that_are("started"):
            step.status = "in_doubt"
        await self._run_ready(show)
        if self._task.confirmations and not self._expects_more_calls():
            send_confirmations(self._turn, self._task)
            await self._turn.work.commit(self._save)
        return self._turn

    async def _run_ready(self, show: Callable[[list[Step]], None]) -> None:
        """Runs the reads that the model called first, then the changes to Kith's data one by one, then the rest."""
        # The confirmations of several changes are held back, and sent as one message.
        joins_confirmations = self._has_several_changes() or bool(self._task.confirmations) or self._says_more()
        while ready := self._ready():
            for step in await self._approval.to_approve(self._turn, self._task, ready, self._tools):
                step.status = "to_approve"
            ready = [step for step in ready if step.status == "pending"]
            show(ready)
            changes = [step for step in ready if self._tool(step).permission is Permission.CHANGE]
            before_changes = ready[: ready.index(changes[0])] if changes else []
            first_reads = [step for step in before_changes if self._tool(step).permission is Permission.READ]
            others = [step for step in ready if step not in (*changes, *first_reads)]
            await self._run_together(first_reads)
            for step in changes:
                with self._turn.work.diverting(partial(self._hold, step, joins_confirmations)):
                    await self._run_alone(step)
            for step in others:
                if self._tool(step).permission is Permission.ACT and step.approved:
                    step.status = "started"
            if any(self._tool(step).permission is not Permission.READ for step in others):
                await self._turn.work.commit(self._save)
            await self._run_together(others)
            await self._turn.work.commit(partial(self._save_outcomes, others))
            if any(step.fault is Fault.FATAL for step in ready):
                return

    async def _save_outcomes(self, steps: list[Step]) -> None:
        """Kith's own tools record what they do. Any other's action is recorded here, so that /undo names it."""
        tools = [self._tool(step) for step in steps if step.status in ("done", "in_doubt")]
        if any(tool.permission is Permission.ACT and not tool.confirms for tool in tools):
            await self._shared.record_irreversible(self._turn, "outside_action")
        await self._save()

    def _has_several_changes(self) -> bool:
        steps = self._task.steps
        return len(steps) > 1 or any(step.tool in self._tools and self._tool(step).joins for step in steps)

    def _says_more(self) -> bool:
        """Whether the model set `more` in its last call, to say that part of the request is left."""
        return bool(self._task.steps) and (self._task.steps[-1].arguments or {}).get(MORE) is True

    def _expects_more_calls(self) -> bool:
        """Whether the model has more to do. Its confirmations then wait, to be sent together with the later ones."""
        steps = self._task.steps
        if not all(step.status == "done" for step in steps):
            return False
        # After a tool that cannot end the turn, the model may still add to an offer or a request.
        has_offer = any(each.version_of for each in self._task.confirmations)
        return self._says_more() or (has_offer and not all(self._tool(step).confirms for step in steps))

    async def _hold(self, step: Step, joins_confirmations: bool, outgoing: OutboxMessage) -> bool:
        """Stores a confirmation on the task, in its change's transaction. That may run again after a conflict."""
        if not (outgoing.version_of or (joins_confirmations and can_join(self._turn, self._tool(step), outgoing))):
            return False
        key = fingerprint(self._task.id, step.call, step.id, outgoing.person or "", outgoing.message.text)
        keyed = outgoing.model_copy(update={"message": outgoing.message.model_copy(update={"key": key})})
        kept = [each for each in self._task.confirmations if each.message.key != key and not keyed.supersedes(each)]
        self._task.confirmations = [*kept, keyed]
        await self._save()
        return True

    def _ready(self) -> list[Step]:
        """Returns the steps that can run now, after closing those that never can."""
        has_closed_one = True
        while has_closed_one:  # Closing a step may decide the steps that wait for it.
            has_closed_one = any(self._prepare(step) for step in self._task.steps_that_are("pending"))
        return [step for step in self._task.steps_that_are("pending") if self._has_inputs(step)]

    def _before(self, step: Step) -> list[Step]:
        return [other for other in self._task.steps if other.call == step.call and other.id in step.after]

    def _has_inputs(self, step: Step) -> bool:
        return all(other.status == "done" for other in self._before(step))

    def _prepare(self, step: Step) -> bool:
        """Fills in a step's arguments, or closes it without running it. Returns True if it closed the step."""
        before = self._before(step)
        if stuck := [other.id for other in before if other.status in ("failed", "handed_back")]:
            step.status, step.result = "handed_back", f"not run, as it waits for {', '.join(stuck)}"
        elif not self._has_inputs(step):
            return False
        elif step.condition:
            step.status, step.result = "handed_back", f"decide whether to do it, and how. Condition: {step.condition}"
        elif step.tool is None or (step.arguments is None and self._tool(step).takes.get("required")):
            step.status, step.result = "handed_back", "do it now, with the results above"
        elif step.tool not in self._tools:
            step.fail(Fault.UNAVAILABLE, f"{step.tool} is no longer available")
        else:
            self._fill(step, before)
        return step.status != "pending"

    def _fill(self, step: Step, before: list[Step]) -> None:
        try:
            if step.is_in_plan and not step.approved:
                step.arguments = with_results(step.arguments or {}, {other.id: other.result for other in before})
        except LookupError as error:
            return step.fail(Fault.LOGIC, str(error))
        earlier = [*self._task.history, *self._task.steps[: self._task.steps.index(step)]]
        if sum(other.signature == step.signature for other in earlier) >= _MOST_REPEATS:
            step.fail(Fault.UNAVAILABLE, _dead_end(step, earlier))
        return None

    def _tool(self, step: Step) -> Tool:
        return self._tools[step.tool or ""]

    async def _run_together(self, steps: list[Step]) -> None:
        """Runs the steps side by side, except those that may commit, which would disturb the others."""
        alone = [step for step in steps if self._tool(step).confirms or self._tool(step).runs_alone]
        for step in alone:
            await self._run_alone(step)
        await asyncio.gather(*(self._run(step) for step in steps if step not in alone))

    async def _run_alone(self, step: Step) -> None:
        await self._run(step)
        if self._tool(step).permission is not Permission.READ:  # It may have changed their zone, say, or the room.
            self._turn = await self._turns.refreshed(self._turn)

    async def _run(self, step: Step) -> None:
        task, tool = self._task, self._tool(step)

        async def commit(change: Callable[[], Awaitable[ToolResult]]) -> ToolResult:
            async def change_and_record() -> ToolResult:
                step.finish(result := await change())
                await self._save()
                return result

            return await self._turn.work.commit(change_and_record)

        self._turn.work.read_outside_text, self._turn.work.task_id = task.read_outside_text, task.id
        tool_call = fingerprint(len(task.history), step.call, step.id)
        turn = replace(self._turn, asked_at=task.said_at or task.started_at, tool_call=tool_call)
        call = ToolContext(
            turn, step.arguments or {}, commit, task.note_outside_text, task.asked, step.approved, task.derived_from
        )
        try:
            step.finish(await run_guarded(tool, call))
        except ToolFailed as failure:
            step.fail(failure.fault, str(failure))
            if failure.fault is Fault.LOGIC and tool.name not in task.tools:  # It may not have seen the schema.
                task.tools.append(tool.name)
        except NeedsApproval:
            step.status = "to_approve"
        except NeedsAnswer as question:
            step.result, step.status = str(question), "to_answer"
        except OutcomeUnknown:
            step.status = "in_doubt"
        # An MCP server words its own errors, so they are outside text too. Kith words those of a fetched address.
        if tool.untrusted and (step.status == "done" or (step.status == "failed" and tool.address is None)):
            task.note_outside_text()


def _dead_end(step: Step, earlier: list[Step]) -> str:
    tried = dict.fromkeys(f"{shortened(other.signature, 120)} ({other.status})" for other in earlier)
    choice = next((other for other in reversed(earlier) if other.status == "done" and other.tool != step.tool), None)
    back = f"the result of {shortened(choice.signature, 120)}" if choice else "the person's request"
    return (
        f"you have run this very step {_MOST_REPEATS} times, so this route is closed. "
        f"Tried so far: {'; '.join(tried)}. Go back to {back} and choose differently"
    )
