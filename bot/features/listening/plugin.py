"""Registers the listening feature."""

from bot.core import ChatCommand, Container, Permission, Plugin
from bot.features.listening.handlers import ListeningHandlers
from bot.features.listening.models import ExpireOverheard
from bot.features.listening.service import ListeningService
from bot.infra.jobs import JobHandler


def create(container: Container) -> Plugin:
    return Plugin(
        commands=[
            ChatCommand(
                "listen",
                container[ListeningHandlers].command,
                private=False,
                atomic=False,
                usage="on|off|30 days|me off: overhearing a room",
                permission=Permission.ACT,
                reads_with="",
            )
        ],
        system_jobs={ExpireOverheard.stored_as: JobHandler(container[ListeningService].expire)},
    )
