"""The model's tools for letters."""

from dataclasses import dataclass

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool_on_request
from bot.features.letters.handlers import LetterHandlers
from bot.features.letters.models import Letter
from bot.features.letters.service import LetterCardService


class PlanLetter(ToolInput):
    """Show a card of a letter's dates, payments and things to return, which the person adds with one press.

    Give a saved document's title, or in_message if the letter is in this message. With neither, it is the letter
    that they reply to, or else the latest file, photo or forward.
    """

    document: str = ""
    in_message: bool = False


class ChangePlan(ToolInput):
    """Drop lines of the latest letter's card by their numbers, or keep dropped ones after all.

    With add, the rest then goes into this chat's calendar. For a room's from private, they press the card's button.
    """

    drop: list[int] = []
    keep: list[int] = []
    add: bool = False


@dataclass
class LetterTools:
    handlers: LetterHandlers
    service: LetterCardService

    def all(self) -> list[Tool]:
        return [
            tool_on_request("plan_letter", PlanLetter, self._plan, Permission.READ, seconds=300, confirms=True),
            tool_on_request("change_plan", ChangePlan, self._change, Permission.CHANGE, seconds=120, confirms=True),
        ]

    async def _plan(self, call: ToolContext, given: PlanLetter) -> ToolResult:
        turn = call.turn
        own = Letter(turn.text, turn.person.id, turn.said_at, call.derived_from)
        found = own if given.in_message else await self.handlers.find(turn, given.document)
        if found is None:
            raise ToolFailed(Fault.UNAVAILABLE, "there is no such letter here; ask them to send it")
        return call.show(await self.handlers.asked_for(turn, found) if isinstance(found, Letter) else found)

    async def _change(self, call: ToolContext, given: ChangePlan) -> ToolResult:
        turn = call.turn

        async def change() -> ToolResult:
            if (card := await self.service.to_change(turn, None)) is None:
                raise ToolFailed(Fault.UNAVAILABLE, "no card is open here; plan_letter makes one")
            calendar = "" if given.add else None
            return call.show_all(await self.handlers.change(turn, card, given.drop, given.keep, calendar))

        return await call.commit(change)
