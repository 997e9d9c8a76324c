"""Registers the accounts feature."""

from bot.core import ChatCommand, Container, Handler, Permission, PersonalData, Plugin, Priority, Subscription
from bot.core.events import PersonErasureStarted, StrangerArrived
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
            ChatCommand(
                "timezone",
                profile.timezone,
                private=False,
                phrases=TIMEZONE_PHRASES,
                priority=Priority.FIRST,
                usage="CITY",
                reads_with="",
            ),
            ChatCommand("language", profile.language, usage="en|zh|auto", reads_with=""),
            ChatCommand("name", profile.name, usage="NAME: what to call them", reads_with=""),
            ChatCommand("start", access.start, logged=False, takes_secrets=True),
            ChatCommand(
                "link",
                access.link,
                logged=False,
                takes_secrets=True,
                usage="[off]: their other accounts",
                permission=Permission.ACT,
            ),
            ChatCommand("invite", access.invite, private=False, logged=False, usage="[off]", permission=Permission.ACT),
            ChatCommand("usage", profile.usage, usage="", permission=Permission.READ),
        ],
        actions=[Handler(LinkAnswer, container[LinkService].answer, logged=False, consent=True)],
        subscriptions=[
            Subscription(StrangerArrived, accounts.greet_stranger),
            Subscription(PersonErasureStarted, accounts.revoke_codes),
        ],
        tools=container[AccountTools].available,
        code_readers=[access.bare_code],
        personal_data=[PersonalData(LINKS, export_as=None)],
        collections=[CODES],
    )
