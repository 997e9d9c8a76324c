"""The tool by which the model says that a message answers one of Kith's questions, so that its button is pressed.

The press gets a turn of its own after this one, since a button's handler finishes its turn.
"""

from dataclasses import dataclass

from adapters.events import Place, Press
from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool
from bot.core.services.questions import AnswerRouter
from bot.infra.jobs import Queue, pools
from bot.infra.jobs.inbox import Arrival, turn_lane
from bot.infra.owned import new_id
from memory.memory import Memory
from memory.text.normalization import plain


class AnswerQuestion(ToolInput):
    """The message answers one of the open questions in the context. Kith then acts as if they pressed that button."""

    question: str
    button: str


@dataclass
class AnswerTool:
    questions: AnswerRouter
    memory: Memory
    queue: Queue

    def tool(self) -> Tool:
        return tool(
            "answer_question",
            AnswerQuestion,
            self._answer,
            Permission.CHANGE,
            confirms=True,
            brief="an open one, by its id",
        )

    async def _answer(self, call: ToolContext, given: AnswerQuestion) -> ToolResult:
        turn = call.turn
        window = await self.memory.log.window(turn.scope, turn.conversation, with_hidden=True)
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
        if turn.event is None or not isinstance(turn.to, Place):
            raise ToolFailed(Fault.UNAVAILABLE, "this works only in answer to a message")
        press = Press(
            id=new_id(),
            place=turn.to,
            at=turn.said_at,
            sender=turn.account,
            message_id=turn.event.message_id,
            data=buttons[0].data,
        )
        arrival = Arrival(event=press, source_entry=next(iter(turn.derived_from), None))

        async def push() -> ToolResult:
            pool = pools.turns(press.place.platform)
            await self.queue.push(turn_lane(press.place), "turn", arrival.model_dump(), pool=pool, key=press.id)
            return ToolResult("The outcome follows your reply.", shown_to_person=True)

        return await call.commit(push)
