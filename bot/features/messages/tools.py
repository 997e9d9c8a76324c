"""The model's tool for passing words on."""

from dataclasses import dataclass, replace

from pydantic import Field

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, say, tool
from bot.core.services.people.directory import names_in
from bot.core.services.reaching.models import Unreachable
from bot.core.services.reaching.service import ReachService
from bot.features.messages.service import MessageService


class PassOn(ToolInput):
    """Send the person's words privately to others in their rooms, or answer someone's passed-on message."""

    who: str = Field(description='As they said it: "my wife", "Tom, Mia", "everyone"')
    text: str = Field(min_length=1, description="Shown in their name. Keep their own words if those read well")
    wants_answer: bool = False


@dataclass
class MessageTools:
    service: MessageService
    reach: ReachService

    def all(self) -> list[Tool]:
        return [tool("pass_on", PassOn, self._pass_on, Permission.CHANGE, confirms=True)]

    async def _pass_on(self, call: ToolContext, given: PassOn) -> ToolResult:
        try:
            contacts = await self.reach.resolve(call.turn, given.who)
        except Unreachable as refusal:
            return await self._ask_or_refuse(call, given, refusal)
        call.require_approval_unless_said(given.text, *names_in(given.who))

        async def send() -> ToolResult:
            return ToolResult(
                await self.service.pass_on(call.turn, contacts, given.text, asks=given.wants_answer),
                shown_to_person=True,
            )

        return await call.commit(send)

    async def _ask_or_refuse(self, call: ToolContext, given: PassOn, refusal: Unreachable) -> ToolResult:
        """The question shows the names and the words, so its answer is also the sender's approval."""
        guesses = await self.reach.guesses(call.turn, given.who)
        if readings := [replace(one, text=given.text) for one in guesses if not one.text]:
            return ToolResult(self.service.ask_whom(call.turn, readings, asks=given.wants_answer), shown_to_person=True)
        say(call.turn, refusal.wording)
        return ToolResult(refusal.wording, shown_to_person=True)
