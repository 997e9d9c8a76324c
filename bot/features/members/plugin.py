"""Registers the members feature."""

from functools import partial

from bot.core import ChatCommand, Container, Handler, Plugin, Subscription
from bot.core.events import MembersChanged
from bot.core.services.shared.reverters import FieldReverter, Reverters
from bot.features.members.arrivals import Arrivals
from bot.features.members.handlers import MemberHandlers
from bot.features.members.models import GreetNewcomer, ReviewAccess, SetRole
from bot.features.members.service import MemberService
from bot.features.members.tools import MemberTools


def create(container: Container) -> Plugin:
    arrivals, handlers, tools = container[Arrivals], container[MemberHandlers], container[MemberTools].all()
    command = partial(ChatCommand, private=False, reads_with="")
    service = container[MemberService]
    for kind in ("admin", "ban", "history"):
        container[Reverters][kind] = FieldReverter(service.read, service.write, for_admins=True)
    return Plugin(
        commands=[
            command("admin", handlers.admin),
            command("ban", handlers.ban),
            command("newcomers", handlers.newcomers),
        ],
        actions=[Handler(SetRole, handlers.chosen, consent=True)],
        jobs=[Handler(GreetNewcomer, arrivals.greet), Handler(ReviewAccess, arrivals.review, for_leavers=True)],
        subscriptions=[Subscription(MembersChanged, arrivals.plan)],
        tools=lambda user: tools if user.room else [],
    )
