"""The model's tools for a room's repeated questions."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool_on_request
from bot.core.services.reading.service import ReadingService
from bot.features.answers.handlers import AnswerHandlers


class AnswerUnasked(ToolInput):
    """For a room's admins: whether Kith answers its repeated questions unasked, as from an FAQ."""

    action: Literal["on", "off"]


class DecideRoomAnswer(ToolInput):
    """For a room's admins: accept an answer for Kith to give unasked, or remove one."""

    action: Literal["accept", "remove"]
    number: int | None = Field(
        None, ge=1, description="From the list. Leave it out for the message that they reply to."
    )


class ShowRoomQuestions(ToolInput):
    """Show the unanswered and recurring questions, the accepted answers, or whether Kith answers unasked here."""

    what: Literal["unanswered", "list", "status"]
    page: int = Field(1, ge=1, le=10_000)


@dataclass
class AnswerTools:
    handlers: AnswerHandlers
    reading: ReadingService

    def all(self) -> list[Tool]:
        return [
            tool_on_request("answer_unasked", AnswerUnasked, self._switch, Permission.ACT, confirms=True),
            tool_on_request(
                "accept_or_remove_answer", DecideRoomAnswer, self._decide, Permission.CHANGE, confirms=True, seconds=120
            ),
            tool_on_request(
                "unanswered_or_faq", ShowRoomQuestions, self._show, Permission.READ, confirms=True, seconds=120
            ),
        ]

    async def _switch(self, call: ToolContext, given: AnswerUnasked) -> ToolResult:
        return await self._run(call, given.action, "")

    async def _decide(self, call: ToolContext, given: DecideRoomAnswer) -> ToolResult:
        return await self._run(call, given.action, str(given.number or ""))

    async def _show(self, call: ToolContext, given: ShowRoomQuestions) -> ToolResult:
        if given.what != "unanswered":
            return await self._run(call, given.what, str(given.page))
        if warning := await self.reading.catch_up(call.turn):
            call.show(warning)
        return call.show_all(await self.handlers.waiting_questions(call.turn, given.page))

    async def _run(self, call: ToolContext, action: str, words: str) -> ToolResult:
        outcome = await self.handlers.prepare(call.turn, action, words)

        async def work() -> ToolResult:
            return call.show(await outcome())

        return await call.commit(work)
