"""Registers the catch-up feature."""

from bot.core import ChatCommand, Container, Plugin
from bot.features.catch_up.handlers import CATCH_UP_PHRASES, CatchUpHandlers
from bot.features.catch_up.tools import CatchUpTool


def create(container: Container) -> Plugin:
    handlers, tools = container[CatchUpHandlers], [container[CatchUpTool].tool()]
    return Plugin(
        commands=[ChatCommand("catchup", handlers.command, atomic=False, phrases=CATCH_UP_PHRASES, reads_with=".*")],
        tools=lambda user: tools if user.person.rooms else [],
    )
