"""Followed calendars, and the rooms that may know when a person is busy."""

from bot.features.calendars.models import BusyConsent, FollowedCalendar
from bot.infra.repository import OwnedRepository, owned_collection

CALENDARS = owned_collection("calendars")
BUSY_CONSENTS = owned_collection("busy_consents")


class CalendarRepository(OwnedRepository[FollowedCalendar]):
    collection = CALENDARS
    model = FollowedCalendar


class ConsentRepository(OwnedRepository[BusyConsent]):
    collection = BUSY_CONSENTS
    model = BusyConsent

    async def for_room(self, person: str, room: str) -> list[BusyConsent]:
        return await self._find({"person": person, "room": room})
