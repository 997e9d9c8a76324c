"""Registers the web access feature."""

from bot.core import ChatCommand, Container, PersonalData, Plugin, Subscription
from bot.core.events import AccessChanged, WebKeysRevoked
from bot.features.web_access.handlers import WebAccessHandlers
from bot.features.web_access.repository import SENT_FORMS, WEB_ADDRESSES, WEB_KEYS
from bot.features.web_access.service import WebAccessService


def create(container: Container) -> Plugin:
    return Plugin(
        commands=[
            ChatCommand(
                "web", container[WebAccessHandlers].command, atomic=False, logged=False, usage=": their web page"
            )
        ],
        subscriptions=[
            Subscription(AccessChanged, container[WebAccessService].revoke_all),
            Subscription(WebKeysRevoked, container[WebAccessService].revoke_again),
        ],
        personal_data=[PersonalData(WEB_KEYS, export_as=None), PersonalData(SENT_FORMS, export_as=None)],
        collections=[WEB_ADDRESSES],
    )
