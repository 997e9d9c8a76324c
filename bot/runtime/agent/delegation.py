"""Tools by which the model says that a message means a command, or one of a question's buttons.

Either then gets a turn of its own, with all its usual checks. An erasure could not start inside the agent's turn,
whose prompt may hold what is to be erased.
"""

from dataclasses import dataclass, replace
from typing import Any

from adapters.common.inbound import first_word
from adapters.events import Command, Place, Press
from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool
from bot.core.registry import PluginRegistry
from bot.core.services.questions import AnswerRouter
from bot.infra.jobs import Queue, pools
from bot.infra.jobs.inbox import Arrival, turn_lane
from bot.infra.owned import new_id
from memory.memory import Memory
from memory.text.normalization import plain

_FOLLOWS = ToolResult("The outcome follows your reply.", shown_to_person=True)


class RunCommand(ToolInput):
    command: str


class AnswerQuestion(ToolInput):
    """The message answers one of the open questions in the context. Kith then acts as if they pressed that button."""

    question: str
    button: str


@dataclass
class DelegationTools:
    registry: PluginRegistry
    questions: AnswerRouter
    memory: Memory
    queue: Queue

    def run_command(self) -> Tool:
        usages = (f"/{each.name} {each.usage}" for each in self.registry.commands.values() if each.usage is not None)
        described = "Run one of Kith's commands for the person, who gets its answer:\n" + "\n".join(usages)
        run = tool("run_command", RunCommand, self._run, Permission.CHANGE, confirms=True)
        return replace(run, description=described, permission_of=self._permission_of)

    def answer_question(self) -> Tool:
        return tool("answer_question", AnswerQuestion, self._answer, Permission.CHANGE, confirms=True)

    def _permission_of(self, given: dict[str, Any]) -> Permission:
        name, arguments = first_word(given["command"])
        command = self.registry.commands.get(name)
        # A command that the model may not run is refused, so nobody is asked about it.
        if command is None or command.usage is None or command.only_reads(arguments):
            return Permission.READ
        return command.permission

    async def _run(self, call: ToolContext, given: RunCommand) -> ToolResult:
        name, arguments = first_word(given.command)
        command = self.registry.commands.get(name)
        if command is None or command.usage is None:
            raise ToolFailed(Fault.LOGIC, f"/{name} is not among the commands that you can run")
        return await self._queue(call, Command(**_event_fields(call), name=name, arguments=arguments))

    async def _answer(self, call: ToolContext, given: AnswerQuestion) -> ToolResult:
        turn = call.turn
        window = await self.memory.log.window(turn.scope, turn.conversation)
        asked = [
            each for each in await self.questions.with_buttons(turn, window) if not self.questions.needs_consent(each)
        ]
        question = next((each for each in asked if each.id == given.question), None)
        if question is None:
            raise ToolFailed(Fault.UNAVAILABLE, "that question is not open")
        buttons = [each for each in question.buttons if plain(each.label) == plain(given.button)]
        if not buttons:
            raise ToolFailed(Fault.LOGIC, "the question has no such button")
        if len(buttons) > 1:
            raise ToolFailed(Fault.UNAVAILABLE, "several buttons have that label, so they must press one themselves")
        return await self._queue(call, Press(**_event_fields(call), data=buttons[0].data))

    async def _queue(self, call: ToolContext, event: Command | Press) -> ToolResult:
        arrival = Arrival(event=event, meant_by=next(iter(call.turn.derived_from), None))

        async def push() -> ToolResult:
            pool = pools.turns(event.place.platform)
            await self.queue.push(turn_lane(event.place), "turn", arrival.model_dump(), pool=pool, key=event.id)
            return _FOLLOWS

        return await call.commit(push)


def _event_fields(call: ToolContext) -> dict[str, Any]:
    turn = call.turn
    if turn.event is None or not isinstance(turn.to, Place):
        raise ToolFailed(Fault.UNAVAILABLE, "this works only in answer to a message")
    return {
        "id": new_id(),
        "place": turn.to,
        "at": turn.said_at,
        "sender": turn.account,
        "message_id": turn.event.message_id,
    }
