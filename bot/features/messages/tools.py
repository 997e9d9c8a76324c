"""The model's tools for passing words on, and for blocking a sender."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool, tool_on_request
from bot.core.services.people.directory import names_in
from bot.core.services.people.names import people_named
from bot.core.services.reaching.formatting import why_unreachable
from bot.core.services.reaching.models import Unreachable
from bot.core.services.reaching.service import ReachService
from bot.features.messages import formatting
from bot.features.messages.handlers import MessageHandlers
from bot.features.messages.service import MessageService


class PassOn(ToolInput):
    """Send the person's words privately to others in their rooms, or answer someone's passed-on message."""

    who: str = Field(description='As they said it: "my wife", "Tom, Mia", "everyone"')
    text: str = Field(min_length=1, description="Shown in their name. Keep their own words if those read well")
    wants_answer: bool = False


class BlockPerson(ToolInput):
    """Stop someone's messages and reminders from reaching them, or allow them again."""

    action: Literal["block", "unblock"]
    who: str


@dataclass
class MessageTools:
    service: MessageService
    handlers: MessageHandlers
    reach: ReachService

    def all(self) -> list[Tool]:
        return [
            tool(
                "pass_on",
                PassOn,
                self._pass_on,
                Permission.CHANGE,
                confirms=True,
                brief='their own words, to "my wife" or "Tom, Mia"',
            ),
            tool_on_request("block_person", BlockPerson, self._block, Permission.CHANGE, confirms=True),
        ]

    async def _pass_on(self, call: ToolContext, given: PassOn) -> ToolResult:
        try:
            contacts = await self.reach.resolve(call.turn, given.who)
        except Unreachable as refusal:
            return await self._ask_or_refuse(call, given, refusal)
        call.require_approval_unless_said(given.text, *names_in(given.who))

        async def send() -> ToolResult:
            sent = await self.handlers.send(
                call.turn, contacts, given.text, asks=given.wants_answer, sources=call.derived_from
            )
            return call.show(sent)

        return await call.commit(send)

    async def _ask_or_refuse(self, call: ToolContext, given: PassOn, refusal: Unreachable) -> ToolResult:
        """Asks who is meant, if there are guesses. The question shows the words, so its answer also approves them."""
        guesses = await self.reach.guesses(call.turn, given.who)
        if readings := [replace(guess, text=given.text) for guess in guesses if not guess.text]:
            return call.show(formatting.which_receivers(call.turn, readings, asks=given.wants_answer))
        return call.show(why_unreachable(call.turn, refusal))

    async def _block(self, call: ToolContext, given: BlockPerson) -> ToolResult:
        turn, is_blocking = call.turn.in_private_chat(), given.action == "block"
        blocked = list((await self.reach.blocked_by(turn.person)).values())
        try:
            contacts = await self.reach.resolve(turn, given.who) if is_blocking else []
        except Unreachable as refusal:
            return call.show_privately(why_unreachable(call.turn, refusal))
        people = [contact.person for contact in contacts] or people_named(given.who, blocked)
        if not is_blocking and len(people) != 1:
            return call.show_privately(formatting.blocked_people(turn, blocked))

        async def change() -> ToolResult:
            for person in people:
                await self.service.set_blocked(turn, person, blocked=is_blocking)
            names = ", ".join(person.name for person in people)
            return call.show_privately(turn.t("reach.blocked" if is_blocking else "reach.unblocked", name=names))

        return await call.commit(change)
