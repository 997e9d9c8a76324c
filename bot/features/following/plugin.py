"""Registers the following of changes."""

from bot.core import Container, Handler, PersonalData, Plugin, Subscription
from bot.core.events import FactChanged
from bot.core.services.shared.followers import Following
from bot.features.following.delivery import FollowingPort
from bot.features.following.detection import DoubtDetector
from bot.features.following.handlers import FollowingHandlers
from bot.features.following.models import KeepButton, ReviseButton, SettleDoubts
from bot.features.following.repository import DOUBTS
from bot.features.following.settling import DoubtSettler
from bot.features.following.transfer import DoubtTransfer


def create(container: Container) -> Plugin:
    handlers, transfer = container[FollowingHandlers], container[DoubtTransfer]
    container.provide(Following, container[FollowingPort])
    return Plugin(
        actions=[
            Handler(ReviseButton, handlers.revise, consent=True),
            Handler(KeepButton, handlers.keep, consent=True),
        ],
        jobs=[Handler(SettleDoubts, container[DoubtSettler].settle, atomic=False, for_leavers=True)],
        subscriptions=[Subscription(FactChanged, container[DoubtDetector].on_fact_changed)],
        personal_data=[
            PersonalData(
                DOUBTS,
                text_fields=["previous.text"],
                export_as="doubt",
                export=transfer.export,
                restore=transfer.restore,
            )
        ],
    )
