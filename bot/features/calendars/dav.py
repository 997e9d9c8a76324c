"""A CalDAV account (RFC 4791). The caldav library speaks the protocol, and `fetch` carries each of its requests."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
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
from bot.features.calendars.providers import may_get_password
from bot.infra.http import FetchFailed, HttpResponse, fetch
from bot.infra.i18n import shortened
from bot.infra.owned import fingerprint, new_id
from bot.infra.settings import Settings

_MAX_CALENDARS = 50
_GONE = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
_NOT_CALDAV = "it is neither a calendar nor a CalDAV server"
_VERSION_TAGS = ("{http://calendarserver.org/ns/}getctag", dav.SyncToken.tag)
_KIND, _PRINCIPAL, _HOMES = dav.ResourceType.tag, dav.CurrentUserPrincipal.tag, cdav.CalendarHomeSet.tag
_LISTED = [_KIND, _PRINCIPAL, dav.DisplayName.tag, cdav.SupportedCalendarComponentSet.tag, *_VERSION_TAGS]


@dataclass(frozen=True)
class RemoteObject:
    """The file of one event or series on the server."""

    path: str
    etag: str
    text: str = ""  # It is empty if it was not asked for, or was withheld.


class _GuardedClient(AsyncDAVClient):
    """It has no HTTP session, so the limits on addresses, size and time hold for all that the library asks."""

    def __init__(self, login: CalendarLogin, settings: Settings) -> None:
        super().__init__(login.url, enable_rfc6764=False)
        self._login, self._settings = login, settings

    def _create_session(self) -> None:
        pass

    async def send(
        self, url: str, method: str, body: str = "", headers: Mapping[str, str] | None = None
    ) -> HttpResponse:
        trusts = partial(may_get_password, URL(self._login.url))
        if not trusts(URL(url)):
            raise FetchFailed("it names another host; give me that host's address instead")
        # A server that compresses an answer may change its ETag.
        headers = {**(headers or {}), **self._login.headers, **({"Accept-Encoding": "identity"} if not body else {})}
        return await fetch(url, self._settings, headers, method=method, body=body or None, trusts=trusts)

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
        self._login = login
        with _understood():
            self._client = _GuardedClient(login, settings)
        self._urls: dict[str, URL] = {}
        self._versions: dict[str, str] = {}
        self._principal = login.url

    async def calendars(self) -> list[RemoteCalendar]:
        """Finds the calendars that take events, from any address of an account. Call it before the other methods."""
        with _understood():
            found = await self._discover(URL(self._login.url))
        if len(found) > _MAX_CALENDARS:
            raise FetchFailed(f"the account has more than {_MAX_CALENDARS} calendars; give the address of one")
        if not found:
            raise FetchFailed("the account has no calendar that I can find")
        return found

    async def owner(self) -> list[str]:
        """Returns the names under which the account's owner may be invited. Not every server lists them."""
        with suppress(FetchFailed), _understood():
            name = cdav.CalendarUserAddressSet.tag
            return [self._login.user, *_values(await self._client.propfind(self._principal, props=[name]), name)]
        return [self._login.user]

    async def version(self, calendar: str, start: datetime, end: datetime) -> str:
        """Returns a hash that changes with the events of a period. `calendar` is a `RemoteCalendar`'s key."""
        if calendar in self._versions:
            return self._versions[calendar]
        listed = await self.objects(calendar, start, end)
        return fingerprint(sorted((each.path, each.etag or new_id()) for each in listed))

    async def objects(
        self, calendar: str, start: datetime, end: datetime | None = None, *, with_texts: bool = False
    ) -> list[RemoteObject]:
        """Returns those with an event in a period."""
        events = cdav.CompFilter("VCALENDAR") + (cdav.CompFilter("VEVENT") + cdav.TimeRange(start, end))
        wanted = dav.Prop() + dav.GetEtag()
        wanted = wanted + cdav.CalendarData() if with_texts else wanted
        return await self._report(calendar, cdav.CalendarQuery() + wanted + (cdav.Filter() + events))

    async def with_texts(self, calendar: str, objects: Sequence[RemoteObject]) -> list[RemoteObject]:
        """Returns the objects as they are now. Only those without a text are fetched."""
        paths = [dav.Href(value=quote(each.path)) for each in objects if not each.text]
        query = sum(paths, start=cdav.CalendarMultiGet() + (dav.Prop() + dav.GetEtag() + cdav.CalendarData()))
        found = {each.path: each for each in await self._report(calendar, query)} if paths else {}
        return [found.get(each.path, each) for each in objects]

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

    async def _report(self, calendar: str, query: Any) -> list[RemoteObject]:
        body, url = etree.tostring(query.xmlelement(), encoding="unicode"), self._urls[calendar]
        with _understood():
            response = await self._client.report(str(url), body, depth=1)
            results = await asyncio.to_thread(response.parse_calendar_query)
        # iCloud lists the calendar itself among its objects.
        members = [
            each for each in results if each.status not in _GONE and each.href.rstrip("/") != url.path.rstrip("/")
        ]
        return [RemoteObject(each.href, each.etag or "", each.calendar_data or "") for each in members]

    async def _discover(self, given: URL) -> list[RemoteCalendar]:
        """The address of one calendar, or of a folder of them, stands for those alone."""
        entry = await self._list(str(given), depth=0) if given.path != "/" else await self._entry_of_host(given)
        self._principal = next(iter(_addresses(entry, _PRINCIPAL)), entry.redirected_to)
        if found := self._calendars_in(entry):
            return found
        if given.path != "/":
            with suppress(FetchFailed):  # iCloud refuses to list a principal's members.
                if found := self._calendars_in(await self._list(entry.redirected_to, depth=1)):
                    return found
        homes = _addresses(await self._client.propfind(self._principal, props=[_HOMES]), _HOMES)
        listings = [await self._list(home, depth=1) for home in homes[:_MAX_CALENDARS] or [self._principal]]
        return list({each.key: each for listing in listings for each in self._calendars_in(listing)}.values())

    async def _entry_of_host(self, root: URL) -> DAVResponse:
        """Fastmail answers only through the well-known address (RFC 6764), and some servers only at their root."""
        try:
            return await self._list(str(root.with_path("/.well-known/caldav")), depth=0)
        except FetchFailed as failure:
            try:
                return await self._list(str(root), depth=0)
            except FetchFailed as at_root:
                raise (at_root if failure.status in _GONE else failure) from None

    async def _list(self, url: str, depth: int) -> DAVResponse:
        return await self._client.propfind(url, depth=depth, props=_LISTED)

    def _calendars_in(self, listing: DAVResponse) -> list[RemoteCalendar]:
        found, given, listed = [], URL(self._login.url), URL(listing.redirected_to)
        results: Any = listing.results or ()
        for each in results:
            url = listed.with_path(quote(each.href.rstrip("/") + "/"), encoded=True)
            # A folder whose kind is withheld may be a calendar, so its refusal must come to light.
            is_folder_within = each.href.endswith("/") and url.path.rstrip("/") != listed.path.rstrip("/")
            is_withheld = is_folder_within and not each.properties and each.status not in _GONE
            is_calendar = is_withheld or cdav.Calendar.tag in (each.properties.get(_KIND) or ())
            if is_calendar and "VEVENT" in (each.properties.get(cdav.SupportedCalendarComponentSet.tag) or ["VEVENT"]):
                self._urls[key := fingerprint(given.host, given.port, url.path)] = url
                if any(tags := [each.properties.get(tag) for tag in _VERSION_TAGS]):
                    self._versions[key] = fingerprint(tags)
                name = each.properties.get(dav.DisplayName.tag) or url.parts[-2]
                found.append(RemoteCalendar(key=key, name=shortened(str(name), 40)))
        return found


def _values(response: DAVResponse, name: str) -> list[str]:
    results: Any = response.results or ()
    values = [each.properties.get(name) or [] for each in results]
    return [one.strip() for value in values for one in ([value] if isinstance(value, str) else value) if one.strip()]


def _addresses(response: DAVResponse, name: str) -> list[str]:
    return [str(URL(response.redirected_to).join(URL(href))) for href in _values(response, name)]


def _parsed(page: HttpResponse) -> DAVResponse:
    """The library gives up on a whole answer if one part of it is forbidden, so such a part counts as empty."""
    tree = etree.fromstring(page.content, etree.XMLParser(resolve_entities=False))
    for status in list(tree.iter(dav.Status.tag)):
        if (status.text or "").split()[1:2] in (["401"], ["403"]):
            status.text = "HTTP/1.1 200 OK"
            etree.strip_elements(status.getparent(), dav.Prop.tag)
    return DAVResponse.from_bytes(etree.tostring(tree))


@contextmanager
def _understood() -> Iterator[None]:
    """The library's errors quote addresses and answers, so none is passed on."""
    try:
        yield
    except (DAVError, etree.XMLSyntaxError, ValueError, TypeError, AttributeError):
        raise FetchFailed(_NOT_CALDAV) from None
