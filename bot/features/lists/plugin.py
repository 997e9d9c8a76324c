"""Registers the lists feature."""

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Priority, Subscription
from bot.core.events import DataRemoved
from bot.core.ports import Handover, ThingSource
from bot.core.services.offers.models import OfferChecks
from bot.core.services.shared.followers import FollowerSources
from bot.core.services.shared.reverters import Reverters
from bot.features.lists.followers import ListFollowers
from bot.features.lists.handlers import LIST_PHRASES, ONLY_A_NAME, ListHandlers
from bot.features.lists.models import ChangeOneList, ClearItems, TickItem, TickItems
from bot.features.lists.overhearing import ListOverhearing
from bot.features.lists.repository import LIST_ITEMS
from bot.features.lists.service import ListReverter, ListService
from bot.features.lists.things import ListThings
from bot.features.lists.tools import ListTools


def create(container: Container) -> Plugin:
    service, handlers, tools = container[ListService], container[ListHandlers], container[ListTools].all()
    things, overhearing = container[ListThings], container[ListOverhearing]
    container[FollowerSources].by_kind["list_item"] = container[ListFollowers]
    container[Reverters]["list_item"] = container[ListReverter]
    container[OfferChecks][ChangeOneList] = overhearing.has_something_to_add
    container[OfferChecks][TickItems] = overhearing.has_something_to_tick
    return Plugin(
        commands=[
            ChatCommand(
                "list",
                handlers.command,
                private=False,
                atomic=False,
                phrases=LIST_PHRASES,
                priority=Priority.LAST,
                reads_with=ONLY_A_NAME,
            )
        ],
        actions=[
            Handler(kind, handlers.press, atomic=False) for kind in (ChangeOneList, ClearItems, TickItem, TickItems)
        ],
        tools=lambda _: tools,
        prompt=service.names.sections,
        reading_topics=[overhearing.topic],
        subscriptions=[Subscription(DataRemoved, service.names.forget)],
        shared_things=ThingSource(things.find, Handover(things.items_in, things.give)),
        personal_data=[
            PersonalData(
                LIST_ITEMS,
                text_fields=["text"],
                title_field="name",
                requested=True,
                export_as="list_item",
                describe=service.describe,
                restore=service.restore,
            )
        ],
    )
