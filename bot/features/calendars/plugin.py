"""Registers the calendars feature."""

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Subscription
from bot.core.events import DataRemoved, FactChanged, MembersChanged
from bot.core.ports import FreeTimes
from bot.core.services.events.followed import FollowedEvents
from bot.core.services.shared.reverters import RecordReverter, Reverters
from bot.features.calendars.free_time import FreeTimeService
from bot.features.calendars.handlers import FREE_PHRASES, CalendarHandlers
from bot.features.calendars.link_handlers import CalendarLinkHandlers
from bot.features.calendars.links import CalendarLinkService, LinkReverter
from bot.features.calendars.models import (
    LinkCalendar,
    SettleEditClash,
    ShareBusyTimes,
    StopFollowing,
    SyncCalendar,
    SyncLinkedCalendar,
)
from bot.features.calendars.repository import BUSY_CONSENTS, CALENDAR_LINKS, CALENDARS, SYNCED_EVENTS, ConsentRepository
from bot.features.calendars.service import FollowingReverter
from bot.features.calendars.tools import CalendarTools


def create(container: Container) -> Plugin:
    handlers, tools = container[CalendarHandlers], container[CalendarTools].all()
    links, linking = container[CalendarLinkHandlers], container[CalendarLinkService]
    container.provide(FreeTimes, container[FreeTimeService])
    container[FollowedEvents].sources.append(handlers.coming_events)
    container[Reverters].update(
        followed_calendar=container[FollowingReverter],
        calendar_link=container[LinkReverter],
        busy_consent=RecordReverter(container[ConsentRepository]),
    )
    return Plugin(
        commands=[
            ChatCommand("calendar", handlers.calendar, atomic=False, logged=False, takes_secrets=True, reads_with=""),
            ChatCommand("free", handlers.free, private=False, atomic=False, phrases=FREE_PHRASES, reads_with=".*"),
        ],
        actions=[
            Handler(ShareBusyTimes, handlers.share_button, atomic=False, consent=True),
            Handler(StopFollowing, handlers.stop, logged=False, consent=True),
            Handler(LinkCalendar, links.link, logged=False, consent=True),
            Handler(SettleEditClash, links.settle, consent=True),
        ],
        jobs=[
            Handler(SyncCalendar, handlers.sync, atomic=False),
            Handler(SyncLinkedCalendar, links.sync, atomic=False),
        ],
        subscriptions=[
            Subscription(FactChanged, linking.on_fact_changed),
            Subscription(DataRemoved, linking.on_data_removed),
            Subscription(MembersChanged, linking.on_members_changed),
        ],
        tools=lambda _: tools,
        code_readers=[handlers.address_reader],
        agenda=handlers.agenda,
        personal_data=[
            PersonalData(CALENDARS, withheld=["login"], describe=handlers.describe),
            PersonalData(BUSY_CONSENTS),
            PersonalData(CALENDAR_LINKS),
            PersonalData(SYNCED_EVENTS, export_as=None),
        ],
    )
