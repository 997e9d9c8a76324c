"""Registers the help feature."""

from bot.core import ChatCommand, Container, Hook, Permission, Plugin
from bot.features.help.handlers import HELP_PHRASES, HelpHandlers


def create(container: Container) -> Plugin:
    handlers = container[HelpHandlers]
    return Plugin(
        commands=[
            ChatCommand(
                "help", handlers.help, private=False, phrases=HELP_PHRASES, usage="", permission=Permission.READ
            )
        ],
        reply_filters=[Hook(handlers.mention_starter_once)],
    )
