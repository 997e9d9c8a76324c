"""Registers the web access feature."""

from bot.core import ChatCommand, Container, Permission, PersonalData, Plugin, Subscription, tool_on_request
from bot.core.events import AccessChanged, WebKeysRevoked
from bot.features.web_access.handlers import WebAccessHandlers, WebPageAccess
from bot.features.web_access.repository import SENT_FORMS, WEB_ADDRESSES, WEB_KEYS
from bot.features.web_access.service import WebAccessService


def create(container: Container) -> Plugin:
    handlers = container[WebAccessHandlers]
    tools = [tool_on_request("web_page", WebPageAccess, handlers.tool, Permission.CHANGE, confirms=True)]
    return Plugin(
        commands=[ChatCommand("web", handlers.command, atomic=False, logged=False)],
        tools=lambda _: tools,
        subscriptions=[
            Subscription(AccessChanged, container[WebAccessService].revoke_all),
            Subscription(WebKeysRevoked, container[WebAccessService].revoke_again),
        ],
        personal_data=[PersonalData(WEB_KEYS, export_as=None), PersonalData(SENT_FORMS, export_as=None)],
        collections=[WEB_ADDRESSES],
    )
