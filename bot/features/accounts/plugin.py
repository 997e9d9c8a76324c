"""Registers the accounts feature."""

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Priority, Subscription
from bot.core.events import PersonErasureStarted, StrangerArrived, TimezoneChanged
from bot.core.ports import Access
from bot.core.services.shared.reverters import FieldReverter, Reverters
from bot.features.accounts.access_handlers import AccessHandlers
from bot.features.accounts.handlers import TIMEZONE_PHRASES, ProfileHandlers
from bot.features.accounts.models import LinkAnswer
from bot.features.accounts.profile import ProfileService
from bot.features.accounts.repository import CODES, LINKS
from bot.features.accounts.service import AccountService
from bot.features.accounts.tools import AccountTools


def create(container: Container) -> Plugin:
    access, profile, accounts = container[AccessHandlers], container[ProfileHandlers], container[AccountService]
    container.provide(Access, accounts)
    tools = container[AccountTools].all()
    profiles, reverters = container[ProfileService], container[Reverters]
    reverters |= dict.fromkeys(("name", "language", "time_zone"), FieldReverter(profiles.read, profiles.write))
    for kind in ("room_access", "workspace_access", "person_access"):
        reverters[kind] = FieldReverter(accounts.read_access, accounts.write_access)
    return Plugin(
        commands=[
            ChatCommand(
                "timezone",
                profile.timezone,
                private=False,
                phrases=TIMEZONE_PHRASES,
                priority=Priority.FIRST,
                reads_with="",
            ),
            ChatCommand("language", profile.language, reads_with=""),
            ChatCommand("name", profile.name, reads_with=""),
            ChatCommand("start", access.start, logged=False, takes_secrets=True, for_leavers=True),
            ChatCommand("link", access.link, logged=False, takes_secrets=True, for_leavers=True),
            ChatCommand("invite", access.invite, private=False, logged=False),
        ],
        actions=[Handler(LinkAnswer, access.answer_link, logged=False, consent=True)],
        subscriptions=[
            Subscription(TimezoneChanged, profiles.record_zone),
            Subscription(StrangerArrived, access.greet_stranger),
            Subscription(PersonErasureStarted, accounts.revoke_codes),
        ],
        tools=lambda _: tools,
        code_readers=[access.bare_code],
        personal_data=[PersonalData(LINKS, export_as=None)],
        collections=[CODES],
    )
