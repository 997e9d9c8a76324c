"""Registers the persona feature."""

from bot.core import ChatCommand, Container, Handler, Plugin, Subscription
from bot.core.events import SpaceIdle
from bot.core.ports import ThingSource
from bot.core.services.shared.reverters import FieldReverter, Reverters
from bot.features.persona.handlers import PERSONA_PHRASES, PersonaHandlers
from bot.features.persona.models import AcceptTrait
from bot.features.persona.reflection import PersonaReflector
from bot.features.persona.service import PersonaService
from bot.features.persona.tools import PersonaTools


def create(container: Container) -> Plugin:
    handlers, tools = container[PersonaHandlers], container[PersonaTools].all()
    container[Reverters]["default_persona"] = FieldReverter(
        handlers.service.read_default, handlers.service.write_default
    )
    return Plugin(
        commands=[
            ChatCommand(
                "persona", handlers.command, private=False, phrases=PERSONA_PHRASES, logged=False, reads_with=""
            )
        ],
        actions=[Handler(AcceptTrait, handlers.accept, logged=False)],
        subscriptions=[Subscription(SpaceIdle, container[PersonaReflector].reflect)],
        tools=lambda _: tools,
        shared_things=ThingSource(container[PersonaService].things),
        prompt=container[PersonaService].prompt_sections,
    )
