"""Followed and linked calendars, a person's consent to show when they are busy, and the payloads that go with them."""

from base64 import b64encode
from datetime import datetime

from pydantic import BaseModel, Field

from bot.core import Payload
from bot.infra.owned import Owned
from memory.calendar import CalendarEvent

UNSENT = "unsent"  # No event has this digest, so Kith's version counts as changed.
NAMED_FAULTS = 5


class RemoteCalendar(BaseModel):
    """One calendar of a CalDAV account."""

    key: str  # This hashes its address.
    name: str
    refusal: str = ""  # This says why it could not be read, while the account's others could.
    failures: int = 0


class FollowedOccurrence(BaseModel):
    """One time of an event, as it was last expanded. One of a linked calendar has only its times."""

    id: str  # It stays the same when the event is moved.
    title: str
    start: datetime
    end: datetime
    all_day: bool = False
    busy: bool = True
    place: str = ""
    goes: tuple[str, ...] = ()
    takes: str = ""
    calendar: str = ""  # This is a `RemoteCalendar`'s key.


class CalendarLogin(BaseModel):
    """All of it is secret, since a private address alone opens a calendar. It is never logged, shown or exported."""

    url: str = Field(repr=False)
    user: str = Field("", repr=False)
    password: str = Field("", repr=False)

    @property
    def headers(self) -> dict[str, str]:
        token = b64encode(f"{self.user}:{self.password}".encode()).decode()
        return {"Authorization": f"Basic {token}"} if self.user else {}


class ReadSource(BaseModel):
    """An ICS file or one calendar of an account, as it was last read."""

    key: str
    version: str  # This hash changes when its events do.
    unreadable: int = 0  # This many of its events could not be read.
    faults: list[tuple[str, str]] = []  # The first few of those have their titles and causes here.


class FollowedCalendar(Owned):
    name: str
    login: str  # This is a sealed `CalendarLogin`.
    events: list[FollowedOccurrence] = []
    cut_at: datetime | None = None  # If it has too many events, those from this moment on are left out.
    read_at: datetime
    expanded_for: str = ""  # This hashes the day, the zone and the links with which its events were worked out.
    sources: list[ReadSource] = []
    conditions: dict[str, str] = {}  # These headers ask for an ICS file only if it has changed.
    failures: int = 0
    calendars: list[RemoteCalendar] = []  # An ICS file has none.
    is_stopped: bool = False  # It is kept without its events, for as long as stopping can be undone.

    @property
    def unreadable(self) -> int:
        return sum(source.unreadable for source in self.sources)

    @property
    def faults(self) -> list[tuple[str, str]]:
        return [fault for source in self.sources for fault in source.faults][:NAMED_FAULTS]


class FollowedId(BaseModel):
    """What the journal keeps of a followed calendar, since the journal is exported."""

    id: str


class CalendarLink(Owned):
    """A place's events are kept the same as those of one of `person`'s calendars."""

    room: str | None
    account: str  # This is a `FollowedCalendar`'s id.
    calendar: str  # This is a `RemoteCalendar`'s key.
    name: str
    read_at: datetime | None = None
    failures: int = 0
    is_full: bool = False  # The person has been told that the place has no room for more events.


class EditClash(BaseModel):
    """The two versions about which the place has been asked. The question holds their words."""

    id: str
    etag: str
    ours: str
    theirs: str
    asked_at: datetime
    is_wipe: bool = False  # The event is one of many that went from the calendar at once.


class SyncedEvent(Owned):
    """What Kith and a linked calendar last agreed on for one event. It holds hashes and none of the event's words."""

    link: str
    event: str = ""
    uid: str = ""  # This hashes the UID.
    path: str = ""
    etag: str = ""
    ours: str = ""  # This digest and the next are empty if that side had no event.
    theirs: str = ""
    sending: list[str] = []  # Writes of these digests were begun, and may have arrived.
    clash: EditClash | None = None
    may_cancel: bool = False  # Someone has confirmed that it was deleted there on purpose.
    unreadable: str = ""  # The object could not be read when it had this ETag.
    refused: str | None = None  # The server refused to store this digest.
    retry_at: datetime | None = None
    is_erased: bool = False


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


class LinkCalendar(Payload):
    stored_as = "calendar.link"
    account: str
    calendar: str
    room: str | None


class SyncLinkedCalendar(Payload):
    stored_as = "calendar.sync_link"
    id: str


class SettleEditClash(Payload):
    stored_as = "calendar.settle"
    link: str
    clash: str
    keeps_ours: bool
    theirs: CalendarEvent | None = None
