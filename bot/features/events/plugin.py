"""Registers the events feature."""

from bot.core import ChatCommand, Container, Handler, Plugin, Subscription
from bot.core.events import FactChanged, TimezoneChanged
from bot.core.services.events.models import AddEvent, EditEvent
from bot.core.services.offers.models import OfferChecks
from bot.core.services.shared.followers import FollowerSources
from bot.features.events.followers import EventFollowers
from bot.features.events.handlers import EventHandlers
from bot.features.events.models import ChooseEvent
from bot.features.events.offers import EventOffers
from bot.features.events.requests import EventRequests
from bot.features.events.talk import EventTalk
from bot.features.events.tools import EventTools


def create(container: Container) -> Plugin:
    handlers, requests, tools = container[EventHandlers], container[EventRequests], container[EventTools].all()
    container[FollowerSources].by_kind["event"] = container[EventFollowers]
    container[OfferChecks][EditEvent] = container[EventOffers].is_unconfirmed
    return Plugin(
        commands=[ChatCommand("event", handlers.command, private=False, atomic=False, reads_with="")],
        actions=[
            Handler(ChooseEvent, handlers.choose),
            Handler(AddEvent, handlers.add_requested),
            Handler(EditEvent, handlers.edit_requested),
        ],
        subscriptions=[
            Subscription(FactChanged, container[EventOffers].on_fact_changed),
            Subscription(TimezoneChanged, lambda changed: requests.keep_wall_times(changed.turn)),
        ],
        tools=lambda _: tools,
        reading_topics=[container[EventTalk].topic],
    )
