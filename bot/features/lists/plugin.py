"""Registers the lists feature."""

from bot.core import ChatCommand, Container, PersonalData, Plugin, Priority
from bot.features.lists.handlers import LIST_PHRASES, ListHandlers
from bot.features.lists.repository import LIST_ITEMS
from bot.features.lists.service import ListService
from bot.features.lists.tools import ListTools


def create(container: Container) -> Plugin:
    service, command, tools = container[ListService], container[ListHandlers].command, container[ListTools].all()
    return Plugin(
        commands=[ChatCommand("list", command, private=False, phrases=LIST_PHRASES, priority=Priority.LAST)],
        tools=lambda _: tools,
        personal_data=[
            PersonalData(
                LIST_ITEMS,
                text_fields=["text"],
                requested=True,
                export_as="list_item",
                describe=service.describe,
                restore=service.restore,
            )
        ],
    )
