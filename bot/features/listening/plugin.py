"""Registers the listening feature."""

from bot.core import ChatCommand, Container, Handler, Plugin
from bot.core.services.shared.reverters import FieldReverter, Reverters
from bot.features.listening.handlers import ListeningHandlers
from bot.features.listening.models import ExpireOverheard, SetOverheard
from bot.features.listening.service import ListeningService
from bot.features.listening.tools import ListeningTools
from bot.infra.jobs import JobHandler


def create(container: Container) -> Plugin:
    handlers, tools = container[ListeningHandlers], container[ListeningTools].all()
    service, reverters = container[ListeningService], container[Reverters]
    reverters["listening"] = FieldReverter(service.read, handlers.restore, for_admins=True)
    reverters["being_overheard"] = FieldReverter(service.read_choice, service.write_choice)
    return Plugin(
        commands=[ChatCommand("listen", handlers.command, private=False, atomic=False, reads_with="")],
        actions=[Handler(SetOverheard, handlers.set_overheard, consent=True)],
        tools=lambda user: tools if user.person.rooms else [],
        system_jobs={ExpireOverheard.stored_as: JobHandler(service.expire)},
    )
