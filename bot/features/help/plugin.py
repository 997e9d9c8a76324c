"""Registers the help feature."""

from bot.core import ChatCommand, Container, Hook, Permission, Plugin, tool_on_request
from bot.features.help.handlers import HELP_PHRASES, HelpHandlers, ShowHelp


def create(container: Container) -> Plugin:
    handlers = container[HelpHandlers]
    tools = [tool_on_request("show_help", ShowHelp, handlers.tool, Permission.READ, confirms=True)]
    return Plugin(
        commands=[ChatCommand("help", handlers.command, private=False, phrases=HELP_PHRASES, reads_with=".*")],
        tools=lambda _: tools,
        reply_filters=[Hook(handlers.mention_starter_once)],
    )
