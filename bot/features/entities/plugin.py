"""Registers the entities feature."""

from bot.core import ChatCommand, Container, Handler, Plugin, Subscription
from bot.core.events import FactChanged
from bot.features.entities.handlers import EntityHandlers
from bot.features.entities.models import FindLookalikes, LinkEntities
from bot.features.entities.tools import create_tool


def create(container: Container) -> Plugin:
    handlers = container[EntityHandlers]
    tools = [create_tool(handlers)]
    return Plugin(
        commands=[
            ChatCommand("who", handlers.who, private=False, atomic=False, uses_facts=True, reads_with="[^=≠＝]*"),
            ChatCommand("profile", handlers.profile, private=False, atomic=False, uses_facts=True, reads_with=".*"),
        ],
        actions=[Handler(LinkEntities, handlers.link_chosen, atomic=False)],
        jobs=[Handler(FindLookalikes, handlers.ask_about_lookalikes, atomic=False)],
        subscriptions=[Subscription(FactChanged, handlers.look_for_lookalikes)],
        tools=lambda _: tools,
    )
