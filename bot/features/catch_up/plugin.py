"""Registers the catch-up feature."""

from bot.core import ChatCommand, Container, Permission, Plugin
from bot.features.catch_up.handlers import CATCH_UP_PHRASES, CatchUpHandlers


def create(container: Container) -> Plugin:
    command = ChatCommand(
        "catchup",
        container[CatchUpHandlers].command,
        atomic=False,
        phrases=CATCH_UP_PHRASES,
        usage="[ROOM] [SINCE, in English]: what they missed in their rooms",
        permission=Permission.READ,
    )
    return Plugin(commands=[command])
