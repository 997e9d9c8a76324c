"""Followed and linked calendars, and the rooms that may know when a person is busy."""

from collections.abc import Sequence

from pymongo import IndexModel

from bot.features.calendars.models import BusyConsent, CalendarLink, FollowedCalendar, SyncedEvent
from bot.infra.repository import PURGE, OwnedRepository, owned_collection

CALENDARS = owned_collection("calendars", PURGE)
BUSY_CONSENTS = owned_collection("busy_consents")
CALENDAR_LINKS = owned_collection("calendar_links", IndexModel("room"), IndexModel("calendar"))
SYNCED_EVENTS = owned_collection("synced_events")


class CalendarRepository(OwnedRepository[FollowedCalendar]):
    collection = CALENDARS
    model = FollowedCalendar

    async def get(self, person: str, id: str) -> FollowedCalendar | None:
        return await self._find_one({"person": person, "id": id, "is_stopped": {"$ne": True}})

    async def get_stopped(self, person: str, id: str) -> FollowedCalendar | None:
        return await self._find_one({"person": person, "id": id, "is_stopped": True})

    async def of_person(self, person: str) -> list[FollowedCalendar]:
        return await self._find({"person": person, "is_stopped": {"$ne": True}})


class ConsentRepository(OwnedRepository[BusyConsent]):
    collection = BUSY_CONSENTS
    model = BusyConsent

    async def for_room(self, person: str, room: str) -> list[BusyConsent]:
        return await self._find({"person": person, "room": room})


class CalendarLinkRepository(OwnedRepository[CalendarLink]):
    collection = CALENDAR_LINKS
    model = CalendarLink

    async def all(self) -> list[CalendarLink]:
        return await self._find({})

    async def in_rooms(self, rooms: Sequence[str]) -> list[CalendarLink]:
        return await self._find({"room": {"$in": list(rooms)}})

    async def to_calendar(self, key: str) -> CalendarLink | None:
        return await self._find_one({"calendar": key})


class SyncedEventRepository(OwnedRepository[SyncedEvent]):
    collection = SYNCED_EVENTS
    model = SyncedEvent

    async def of_link(self, link: CalendarLink) -> list[SyncedEvent]:
        return await self._find({"person": link.person, "link": link.id})

    async def in_clash(self, link: CalendarLink, clash: str) -> list[SyncedEvent]:
        return await self._find({"person": link.person, "link": link.id, "clash.id": clash})
