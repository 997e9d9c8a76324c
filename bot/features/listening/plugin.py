"""Registers the listening feature."""

from bot.core import ChatCommand, Container, Handler, Plugin
from bot.features.listening.handlers import ListeningHandlers
from bot.features.listening.models import ExpireOverheard, SetOverheard
from bot.features.listening.service import ListeningService
from bot.features.listening.tools import ListeningTools
from bot.infra.jobs import JobHandler


def create(container: Container) -> Plugin:
    handlers, tools = container[ListeningHandlers], container[ListeningTools].all()
    return Plugin(
        commands=[ChatCommand("listen", handlers.command, private=False, atomic=False, reads_with="")],
        actions=[Handler(SetOverheard, handlers.set_overheard, consent=True)],
        tools=lambda user: tools if user.person.rooms else [],
        system_jobs={ExpireOverheard.stored_as: JobHandler(container[ListeningService].expire)},
    )
