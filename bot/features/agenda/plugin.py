"""Registers the agenda feature."""

from functools import partial

from bot.core import ChatCommand, Container, Handler, Hook, PersonalData, Plugin, Subscription
from bot.core.events import FactChanged, SpaceIdle, TimezoneChanged
from bot.core.ports import Agenda, ThingSource
from bot.core.services.shared.reverters import FieldReverter, RecordReverter, Reverters
from bot.features.agenda.digests import DigestService
from bot.features.agenda.handlers import AGENDA_PHRASES, AgendaHandlers, shortcut
from bot.features.agenda.models import RaiseOccasion, SendDigest
from bot.features.agenda.occasions import OccasionService
from bot.features.agenda.repository import ROOM_DIGESTS
from bot.features.agenda.tools import AgendaTools


def create(container: Container) -> Plugin:
    digests, occasions = container[DigestService], container[OccasionService]
    handlers = container[AgendaHandlers]
    tools = container[AgendaTools].all()
    container.provide(Agenda, handlers)
    command = ChatCommand(
        "agenda", handlers.command, private=False, atomic=False, phrases=AGENDA_PHRASES, reads_with=".*"
    )
    container[Reverters]["digest"] = RecordReverter(digests.room_digests, then=digests.resume)
    container[Reverters]["own_digest"] = FieldReverter(digests.settings.read, digests.restore_own)
    return Plugin(
        shortcuts=[Hook(partial(shortcut, command))],
        commands=[
            command,
            ChatCommand("digest", handlers.digest, private=False, atomic=False),
        ],
        jobs=[
            Handler(
                SendDigest,
                handlers.send_digest,
                atomic=False,
                skip=lambda turn, _: digests.schedule(turn),
                repeats=True,
            ),
            Handler(
                RaiseOccasion,
                handlers.raise_occasion,
                atomic=False,
                skip=lambda turn, job: occasions.replan(turn, job.fact),
                repeats=True,
            ),
        ],
        subscriptions=[
            Subscription(FactChanged, occasions.on_fact_changed),
            Subscription(SpaceIdle, occasions.on_idle),
            Subscription(TimezoneChanged, lambda changed: digests.schedule(changed.turn.in_private_chat())),
        ],
        tools=lambda _: tools,
        agenda=occasions.agenda,
        shared_things=ThingSource(digests.things),
        personal_data=[PersonalData(ROOM_DIGESTS)],
    )
