"""Registers the calendars feature."""

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin
from bot.features.calendars.handlers import FREE_PHRASES, CalendarHandlers
from bot.features.calendars.models import ShareBusyTimes, StopFollowing, SyncCalendar
from bot.features.calendars.repository import BUSY_CONSENTS, CALENDARS
from bot.features.calendars.tools import CalendarTools


def create(container: Container) -> Plugin:
    handlers, tools = container[CalendarHandlers], container[CalendarTools].all()
    return Plugin(
        commands=[
            ChatCommand("calendar", handlers.calendar, atomic=False, logged=False, takes_secrets=True, reads_with=""),
            ChatCommand("free", handlers.free, private=False, atomic=False, phrases=FREE_PHRASES, reads_with=".*"),
        ],
        actions=[
            Handler(ShareBusyTimes, handlers.share_button, atomic=False, consent=True),
            Handler(StopFollowing, handlers.stop, logged=False, consent=True),
        ],
        jobs=[Handler(SyncCalendar, handlers.sync, atomic=False)],
        tools=lambda _: tools,
        code_readers=[handlers.address_reader],
        agenda=handlers.agenda,
        personal_data=[
            PersonalData(CALENDARS, withheld=["login"], describe=handlers.describe),
            PersonalData(BUSY_CONSENTS),
        ],
    )
