"""Registers the members feature."""

from bot.core import Container, Handler, Plugin, Subscription
from bot.core.events import MembersChanged
from bot.features.members.arrivals import Arrivals
from bot.features.members.models import GreetNewcomer, ReviewAccess


def create(container: Container) -> Plugin:
    arrivals = container[Arrivals]
    return Plugin(
        jobs=[Handler(GreetNewcomer, arrivals.greet), Handler(ReviewAccess, arrivals.review, for_leavers=True)],
        subscriptions=[Subscription(MembersChanged, arrivals.plan)],
    )
