"""Registers the calendars feature."""

from bot.core import ChatCommand, Container, Handler, Permission, PersonalData, Plugin
from bot.features.calendars.handlers import FREE_PHRASES, CalendarHandlers
from bot.features.calendars.models import ShareBusyTimes, StopFollowing, SyncCalendar
from bot.features.calendars.repository import BUSY_CONSENTS, CALENDARS
from bot.features.calendars.service import CalendarService


def create(container: Container) -> Plugin:
    service, handlers = container[CalendarService], container[CalendarHandlers]
    return Plugin(
        commands=[
            ChatCommand(
                "calendar",
                handlers.calendar,
                atomic=False,
                logged=False,
                takes_secrets=True,
                usage="[share|unshare [ROOM]|off]: their calendars; a room sees only busy or free",
                permission=Permission.ACT,
                reads_with="",
            ),
            ChatCommand(
                "free",
                handlers.free,
                private=False,
                atomic=False,
                phrases=FREE_PHRASES,
                usage="[WHO] DAYS: when they are all free",
                permission=Permission.READ,
            ),
        ],
        actions=[
            Handler(ShareBusyTimes, handlers.share_button, atomic=False, consent=True),
            Handler(StopFollowing, handlers.stop, logged=False, consent=True),
        ],
        jobs=[Handler(SyncCalendar, service.sync, atomic=False)],
        code_readers=[handlers.address_reader],
        agenda=service.agenda,
        personal_data=[
            PersonalData(CALENDARS, withheld=["login"], describe=service.describe),
            PersonalData(BUSY_CONSENTS),
        ],
    )
