"""A followed calendar, a person's consent to show when they are busy, and the payloads that go with them."""

from datetime import datetime

from pydantic import BaseModel, Field

from bot.core import Payload
from bot.infra.owned import Owned


class FollowedOccurrence(BaseModel):
    id: str  # It stays the same when the event is moved.
    title: str
    start: datetime
    end: datetime
    all_day: bool = False
    busy: bool = True


class CalendarLogin(BaseModel):
    """All of it is secret, since a private address alone opens a calendar. It is never logged, shown or exported."""

    url: str = Field(repr=False)
    user: str = Field("", repr=False)
    password: str = Field("", repr=False)


class FollowedCalendar(Owned):
    name: str
    login: str  # This is a sealed `CalendarLogin`.
    events: list[FollowedOccurrence] = []
    cut_at: datetime | None = None  # If it has too many events, those from this moment on are left out.
    read_at: datetime
    digest: str = ""  # This hashes the content and the day of the last expansion.
    failures: int = 0


class BusyConsent(Owned):
    room: str


class SyncCalendar(Payload):
    stored_as = "calendar.sync"
    id: str


class StopFollowing(Payload):
    stored_as = "calendar.stop"
    id: str


class ShareBusyTimes(Payload):
    stored_as = "calendar.share"
    room: str
