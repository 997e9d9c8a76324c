"""A CalDAV account (RFC 4791). The caldav library speaks the protocol, and `fetch` carries each of its requests."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from caldav.async_davclient import AsyncDAVClient
from caldav.elements import cdav, dav
from caldav.lib.error import DAVError
from caldav.response import DAVResponse
from lxml import etree
from yarl import URL

from bot.features.calendars.models import CalendarLogin, RemoteCalendar
from bot.infra.http import FetchFailed, HttpResponse, fetch
from bot.infra.i18n import shortened
from bot.infra.owned import fingerprint
from bot.infra.settings import Settings

_MAX_CALENDARS = 50
_GONE = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
_NOT_CALDAV = "it is neither a calendar nor a CalDAV server"


@dataclass(frozen=True)
class RemoteObject:
    """The file of one event or series on the server."""

    path: str
    etag: str
    text: str


class _GuardedClient(AsyncDAVClient):
    """It has no HTTP session, so the limits on addresses, size and time hold for all that the library asks."""

    def __init__(self, url: str, login: CalendarLogin, settings: Settings) -> None:
        super().__init__(url, enable_rfc6764=False)
        self._login, self._settings = login, settings

    def _create_session(self) -> None:
        pass

    async def send(
        self, url: str, method: str, body: str = "", headers: Mapping[str, str] | None = None
    ) -> HttpResponse:
        if not _may_get_password(URL(self._login.url), URL(url)):
            raise FetchFailed("it names another host; give me that host's address instead")
        # A server that compresses an answer may change its ETag.
        headers = {**(headers or {}), **self._login.headers, **({"Accept-Encoding": "identity"} if not body else {})}
        return await fetch(url, self._settings, headers, method=method, body=body or None, stays_on_host=True)

    async def request(
        self,
        url: str,
        method: str = "GET",
        body: str = "",
        headers: Mapping[str, str] | None = None,
        rate_limit_time_slept: float = 0,
    ) -> DAVResponse:
        page = await self.send(str(url), method, body, headers)
        # The library would log an answer that is no XML, which may hold anything.
        if page.status != HTTPStatus.MULTI_STATUS:
            raise FetchFailed(_NOT_CALDAV)
        response = await asyncio.to_thread(_parsed, page)
        response.redirected_to = page.url
        return response


class CalDavAccount:
    """Every method may raise `FetchFailed`, whose message holds nothing of the login."""

    def __init__(self, login: CalendarLogin, settings: Settings) -> None:
        self._login, self._settings = login, settings
        self._client = _GuardedClient(login.url, login, settings)
        self._urls: dict[str, URL] = {}

    async def calendars(self) -> list[RemoteCalendar]:
        """Finds the calendars that take events, from any address of an account. Call it before the other methods."""
        url = self._login.url
        with _understood():
            if URL(url).path == "/":
                with suppress(FetchFailed):
                    url = (await self._list(str(URL(url).with_path("/.well-known/caldav")), depth=0)).redirected_to
            listing = await self._list(url, depth=1)
            self._client = _GuardedClient(listing.redirected_to, self._login, self._settings)
            # The address of one calendar stands for that one alone.
            if not self._calendars_in(listing) and (homes := await self._client.get_calendars()):
                listing = await self._list(str(URL(str(homes[0].url).rstrip("/")).parent).rstrip("/") + "/", depth=1)
            found = self._calendars_in(listing)
        if len(found) > _MAX_CALENDARS:
            raise FetchFailed(f"the account has more than {_MAX_CALENDARS} calendars; give the address of one")
        if not found:
            raise FetchFailed("the account has no calendar that I can find")
        return found

    async def owner(self) -> list[str]:
        """Returns the names under which the account's owner may be invited. Not every server lists them."""
        with suppress(FetchFailed), _understood():
            principal, name = await self._client.get_principal(), cdav.CalendarUserAddressSet.tag
            results = (await self._client.propfind(str(principal.url), props=[name])).parse_propfind()
            return [self._login.user, *(address for each in results for address in each.properties.get(name) or ())]
        return [self._login.user]

    async def objects(self, calendar: str, start: datetime, end: datetime | None = None) -> list[RemoteObject]:
        """Returns those with an event in a period. `calendar` is a `RemoteCalendar`'s key."""
        events = cdav.CompFilter("VEVENT") + cdav.TimeRange(start, end)
        wanted = [
            dav.Prop() + dav.GetEtag() + cdav.CalendarData(),
            cdav.Filter() + (cdav.CompFilter("VCALENDAR") + events),
        ]
        query = etree.tostring((cdav.CalendarQuery() + wanted).xmlelement(), encoding="unicode")
        with _understood():
            response = await self._client.report(str(self._urls[calendar]), query, depth=1)
            results = await asyncio.to_thread(response.parse_calendar_query)
        return [RemoteObject(each.href, each.etag or "", each.calendar_data) for each in results if each.calendar_data]

    def path_for(self, calendar: str, uid: str) -> str:
        return f"{self._urls[calendar].path}{uid}.ics"

    async def get(self, calendar: str, path: str) -> RemoteObject | None:
        try:
            page = await self._client.send(self._url(calendar, path), "GET")
        except FetchFailed as failure:
            if failure.status in _GONE:
                return None
            raise
        return RemoteObject(path, page.headers.get("ETag", ""), page.text)

    async def put(self, calendar: str, path: str, text: str, over: RemoteObject | None) -> str:
        """Fails with 412 unless the server still holds `over`. Returns the new ETag, if the server gives one."""
        condition = {"If-Match": over.etag} if over else {"If-None-Match": "*"}
        headers = {"Content-Type": "text/calendar; charset=utf-8", **condition}
        return (await self._client.send(self._url(calendar, path), "PUT", text, headers)).headers.get("ETag", "")

    async def delete(self, calendar: str, known: RemoteObject) -> None:
        """Fails with 412 if the object has changed."""
        try:
            await self._client.send(self._url(calendar, known.path), "DELETE", headers={"If-Match": known.etag})
        except FetchFailed as failure:
            if failure.status not in _GONE:
                raise

    def _url(self, calendar: str, path: str) -> str:
        return str(self._urls[calendar].with_path(quote(path), encoded=True))

    async def _list(self, url: str, depth: int) -> DAVResponse:
        return await self._client.propfind(url, depth=depth, props=self._client.CALENDAR_LIST_PROPS)

    def _calendars_in(self, listing: DAVResponse) -> list[RemoteCalendar]:
        found, home = [], URL(self._login.url)
        results: Any = listing.results or ()
        for each in results:
            is_calendar = cdav.Calendar.tag in (each.properties.get(dav.ResourceType.tag) or ())
            if is_calendar and "VEVENT" in (each.properties.get(cdav.SupportedCalendarComponentSet.tag) or ["VEVENT"]):
                url = URL(listing.redirected_to).with_path(quote(each.href.rstrip("/") + "/"), encoded=True)
                self._urls[key := fingerprint(home.host, home.port, url.path)] = url
                name = each.properties.get(dav.DisplayName.tag) or url.parts[-2]
                found.append(RemoteCalendar(key=key, name=shortened(str(name), 40)))
        return found


def _may_get_password(home: URL, url: URL) -> bool:
    """The password goes only to the named host, or one below it, and never with less encryption."""
    domain = (home.host or "").removeprefix("caldav")
    is_below = (url.host or "").endswith(domain if domain[:1] == "." else f".{domain}")
    return url.scheme in (home.scheme, "https") and (url.host == home.host or is_below)


def _parsed(page: HttpResponse) -> DAVResponse:
    etree.fromstring(page.content, etree.XMLParser(resolve_entities=False))
    return DAVResponse.from_bytes(page.content)


@contextmanager
def _understood() -> Iterator[None]:
    """The library's errors quote addresses and answers, so none is passed on."""
    try:
        yield
    except (DAVError, etree.XMLSyntaxError, ValueError, TypeError, AttributeError):
        raise FetchFailed(_NOT_CALDAV) from None
