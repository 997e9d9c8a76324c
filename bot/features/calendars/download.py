"""Fetches the iCalendar texts behind an address: an ICS file, or the calendars of a CalDAV account."""

import asyncio
import re
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING
from urllib.parse import unquote

from bot.features.calendars.models import CalendarLogin, RemoteCalendar
from bot.infra.http import FetchFailed, fetch
from bot.infra.settings import Settings

if TYPE_CHECKING:
    from bot.features.calendars.dav import CalDavAccount


@dataclass(frozen=True)
class CalendarDownload:
    texts: list[tuple[str, str]]  # Each text comes after its `RemoteCalendar`'s key, which is empty for an ICS file.
    calendars: list[RemoteCalendar]
    owner: list[str]  # The calendar's owner may be invited under these names.


async def open_account(login: CalendarLogin, settings: Settings) -> "CalDavAccount":
    """The library is slow to load, and most installations never need it."""
    module = await asyncio.to_thread(import_module, "bot.features.calendars.dav")
    account: CalDavAccount = module.CalDavAccount(login, settings)
    return account


async def download(login: CalendarLogin, settings: Settings, start: datetime, end: datetime) -> CalendarDownload:
    """Raises `FetchFailed`, whose message holds nothing of the login."""
    try:
        text = (await fetch(login.url, settings, login.headers)).text
    except FetchFailed as failure:
        if not login.user or failure.transient or not failure.status:
            raise
        text = ""
    is_file = "BEGIN:VCALENDAR" in text[:1000].upper()
    if login.user:
        account = await open_account(login, settings)
        try:
            calendars = await account.calendars()
        except FetchFailed:  # Some servers also give a CalDAV calendar as a file, so CalDAV is tried first.
            if not is_file:
                raise
        else:
            texts = [(one.key, each.text) for one in calendars for each in await account.objects(one.key, start, end)]
            return CalendarDownload(texts, calendars, await account.owner())
    if not is_file:
        raise FetchFailed("it is not a calendar; a CalDAV account needs a user name and a password after it")
    # A private address often holds its owner's mail address.
    return CalendarDownload([("", text)], [], [login.user, *re.findall(r"[\w.+-]+@[\w.-]+", unquote(login.url[:2000]))])
