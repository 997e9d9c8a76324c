"""Registers the help feature."""

from bot.core import ChatCommand, Container, Hook, Offered, Permission, Plugin, tool
from bot.features.help.handlers import HELP_PHRASES, HelpHandlers, ShowHelp


def create(container: Container) -> Plugin:
    handlers = container[HelpHandlers]
    tools = [tool("show_help", ShowHelp, handlers.tool, Permission.READ, confirms=True, offered=Offered.ON_REQUEST)]
    return Plugin(
        commands=[ChatCommand("help", handlers.command, private=False, phrases=HELP_PHRASES, reads_with=".*")],
        tools=lambda _: tools,
        reply_filters=[Hook(handlers.mention_starter_once)],
    )
