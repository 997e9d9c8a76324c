"""Registers the accounts feature."""

from bot.core import (
    ChatCommand,
    Container,
    Handler,
    Hook,
    PersonalData,
    PersonErasureStarted,
    Plugin,
    Priority,
    StrangerArrived,
    Subscription,
)
from bot.features.accounts.handlers import TIMEZONE_PHRASES, AccessHandlers, ProfileHandlers
from bot.features.accounts.linking import LinkService
from bot.features.accounts.models import LinkAnswer
from bot.features.accounts.repository import CODES, LINKS
from bot.features.accounts.service import AccountService
from bot.features.accounts.tools import AccountTools


def create(container: Container) -> Plugin:
    access, profile, accounts = container[AccessHandlers], container[ProfileHandlers], container[AccountService]
    return Plugin(
        commands=[
            ChatCommand("timezone", profile.timezone, private=False, phrases=TIMEZONE_PHRASES, priority=Priority.FIRST),
            ChatCommand("language", profile.language),
            ChatCommand("name", profile.name),
            ChatCommand("start", access.start),
            ChatCommand("link", access.link),
            ChatCommand("invite", access.invite, private=False),
            ChatCommand("usage", profile.usage),
        ],
        actions=[Handler(LinkAnswer, container[LinkService].answer)],
        subscriptions=[
            Subscription(StrangerArrived, accounts.greet_stranger),
            Subscription(PersonErasureStarted, accounts.revoke_codes),
        ],
        tools=container[AccountTools].available,
        shortcuts=[Hook(access.bare_code, Priority.FIRST)],
        personal_data=[PersonalData(LINKS, export_as=None)],
        collections=[CODES],
    )
