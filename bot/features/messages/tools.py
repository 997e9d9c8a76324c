"""The model's tool for passing words on."""

from dataclasses import dataclass

from pydantic import Field

from bot.core import SHOWN, Permission, ReachService, Tool, ToolContext, ToolInput, Unreachable, names_in, tool
from bot.features.messages.service import MessageService


class PassOn(ToolInput):
    """Send the person's words privately to others in their rooms, or answer someone's passed-on message."""

    who: str = Field(description='As they said it: "my wife", "Tom and Mia", "everyone"')
    text: str = Field(min_length=1, description="Shown in their name. Keep their own words if those read well")
    wants_answer: bool = False


@dataclass
class MessageTools:
    service: MessageService
    reach: ReachService

    def all(self) -> list[Tool]:
        return [tool("pass_on", PassOn, self._pass_on, Permission.CHANGE, confirms=True)]

    async def _pass_on(self, call: ToolContext, given: PassOn) -> str:
        try:
            contacts = await self.reach.resolve(call.turn, given.who)
        except Unreachable as refusal:
            call.turn.say(refusal.wording)
            return SHOWN + refusal.wording
        call.require_approval_unless_said(given.text, *names_in(given.who))

        async def send() -> str:
            return SHOWN + await self.service.pass_on(call.turn, contacts, given.text, asks=given.wants_answer)

        return await call.once(send)
