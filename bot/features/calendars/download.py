"""Fetches the iCalendar texts behind an address: an ICS file, or the calendars of a CalDAV account (RFC 4791)."""

import asyncio
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lxml import etree
from yarl import URL

from bot.features.calendars.models import CalendarLogin
from bot.infra.http import FetchFailed, fetch
from bot.infra.settings import Settings

_MAX_CALENDARS = 50
_NAMESPACES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav"}
_DECLARED = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMESPACES.items())
_PROPERTIES = (
    f"<d:propfind {_DECLARED}><d:prop>"
    "<d:resourcetype/><d:current-user-principal/><c:calendar-home-set/></d:prop></d:propfind>"
)
_QUERY = (
    f'<c:calendar-query {_DECLARED}><d:prop><c:calendar-data/></d:prop><c:filter><c:comp-filter name="VCALENDAR">'
    '<c:comp-filter name="VEVENT"><c:time-range start="{:%Y%m%dT000000Z}" end="{:%Y%m%dT000000Z}"/></c:comp-filter>'
    "</c:comp-filter></c:filter></c:calendar-query>"
)


@dataclass
class CalendarDownload:
    login: CalendarLogin
    settings: Settings

    async def texts(self, start: datetime, end: datetime) -> list[str]:
        """Raises `FetchFailed`, whose message holds nothing of the login."""
        try:
            text = (await fetch(self.login.url, self.settings, self._headers)).text
        except FetchFailed as failure:
            if not self.login.user or failure.transient:
                raise
            text = ""
        if "BEGIN:VCALENDAR" in text[:1000].upper():
            return [text]
        if not self.login.user:
            raise FetchFailed("it is not a calendar; a CalDAV account needs a user name and a password after it")
        answers = [
            await self._request("REPORT", url, _QUERY.format(start, end), depth=1) for url in await self._calendars()
        ]
        return [
            str(data) for _, root in answers for data in root.xpath("//c:calendar-data/text()", namespaces=_NAMESPACES)
        ]

    @property
    def _headers(self) -> dict[str, str]:
        token = b64encode(f"{self.login.user}:{self.login.password}".encode()).decode()
        return {"Authorization": f"Basic {token}"} if self.login.user else {}

    async def _calendars(self) -> list[str]:
        """Finds the calendars from any address of an account. Its principal names its home, which holds them."""
        url = self.login.url
        if URL(url).path == "/":
            with suppress(FetchFailed):
                url, _ = await self._request(
                    "PROPFIND", str(URL(url).with_path("/.well-known/caldav")), _PROPERTIES, depth=0
                )
        for _ in range(3):
            url, root = await self._request("PROPFIND", url, _PROPERTIES, depth=1)
            if found := self._links(url, root, "//d:response[.//d:resourcetype/c:calendar]/d:href"):
                if len(found) > _MAX_CALENDARS:
                    raise FetchFailed(f"the account has more than {_MAX_CALENDARS} calendars; give the address of one")
                return found
            homes = self._links(url, root, "//c:calendar-home-set/d:href")
            url = next(iter(homes or self._links(url, root, "//d:current-user-principal/d:href")), url)
        raise FetchFailed("the account has no calendar that I can find")

    def _links(self, base: str, root: Any, path: str) -> list[str]:
        """Returns the links at an XPath that may be sent the password: those on the named host, or one below it."""
        home = URL(self.login.url)
        links = (URL(base).join(URL(href.strip())) for href in root.xpath(f"{path}/text()", namespaces=_NAMESPACES))
        domain = (home.host or "").removeprefix("caldav")
        return [
            str(link)
            for link in links
            if link.scheme == URL(base).scheme
            and (link.host == home.host or (link.host or "").endswith(domain if domain[:1] == "." else f".{domain}"))
        ]

    async def _request(self, method: str, url: str, body: str, *, depth: int) -> tuple[str, Any]:
        headers = self._headers | {"Depth": str(depth), "Content-Type": "application/xml; charset=utf-8"}
        page = await fetch(url, self.settings, headers, method=method, body=body)
        if URL(page.url).host != URL(url).host:
            raise FetchFailed("it redirects to another host; give me that host's address instead")
        try:
            return page.url, await asyncio.to_thread(
                etree.fromstring, page.content, etree.XMLParser(resolve_entities=False)
            )
        except etree.XMLSyntaxError:
            raise FetchFailed("it is neither a calendar nor a CalDAV server") from None
