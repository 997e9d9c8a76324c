"""Fetches what has changed behind an address: an ICS file, or the calendars of a CalDAV account."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from http import HTTPStatus
from importlib import import_module
from typing import TYPE_CHECKING
from urllib.parse import unquote

from bot.features.calendars.models import CalendarLogin, RemoteCalendar
from bot.ical.components import is_calendar, with_whole_characters
from bot.infra.http import FetchFailed, fetch
from bot.infra.owned import fingerprint
from bot.infra.settings import Settings

if TYPE_CHECKING:
    from bot.features.calendars.dav import CalDavAccount

_FILE = ""  # An ICS file has this in place of a `RemoteCalendar`'s key.

_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}

Period = tuple[datetime, datetime]


@dataclass(frozen=True)
class KnownVersions:
    """What need not be downloaded again."""

    versions: Mapping[str, str] = field(default_factory=dict)  # The keys are those of calendars, or `_FILE`.
    conditions: Mapping[str, str] = field(default_factory=dict)  # These headers ask for a file only if it has changed.
    is_file: bool | None = None  # It is None for a new address.


@dataclass
class CalendarDownload:
    texts: list[tuple[str, str]] = field(default_factory=list)  # Each text comes after its calendar's key.
    calendars: list[RemoteCalendar] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    conditions: Mapping[str, str] = field(default_factory=dict)
    refusals: dict[str, FetchFailed] = field(default_factory=dict)  # These calendars could not be read.
    owner: list[str] = field(default_factory=list)  # The calendar's owner may be invited under these names.


async def open_account(login: CalendarLogin, settings: Settings) -> "CalDavAccount":
    """The library is slow to load, and most installations never need it."""
    module = await asyncio.to_thread(import_module, "bot.features.calendars.dav")
    account: CalDavAccount = module.CalDavAccount(login, settings)
    return account


async def download(login: CalendarLogin, settings: Settings, period: Period, known: KnownVersions) -> CalendarDownload:
    """Raises `FetchFailed`, whose message holds nothing of the login."""
    if known.is_file or not login.user:
        return await _file(login, settings, known)
    account = await open_account(login, settings)
    try:  # Some servers also give a CalDAV calendar as a file, so CalDAV is tried first.
        calendars = await account.calendars()
    except FetchFailed as failure:
        if known.is_file is not None:
            raise
        try:
            return await _file(login, settings, known)
        except FetchFailed:
            raise failure from None
    return await _changed_calendars(account, calendars, period, known)


async def _file(login: CalendarLogin, settings: Settings, known: KnownVersions) -> CalendarDownload:
    page = await fetch(login.url, settings, {**login.headers, **known.conditions})
    if page.status == HTTPStatus.NOT_MODIFIED and known.conditions:
        return CalendarDownload(versions=dict(known.versions), conditions=known.conditions)
    text = await asyncio.to_thread(lambda: replace(page, content=with_whole_characters(page.content)).text)
    if not is_calendar(text):
        raise FetchFailed("it is not a calendar; a CalDAV account needs a user name and a password after it")
    version = await asyncio.to_thread(fingerprint, text)
    return CalendarDownload(
        texts=[] if version == known.versions.get(_FILE) else [(_FILE, text)],
        versions={_FILE: version},
        conditions={condition: page.headers[name] for name, condition in _CONDITIONS.items() if name in page.headers},
        # A private address often holds its owner's mail address.
        owner=[login.user, *re.findall(r"[\w.+-]+@[\w.-]+", unquote(login.url[:2000]))],
    )


async def _changed_calendars(
    account: "CalDavAccount", calendars: list[RemoteCalendar], period: Period, known: KnownVersions
) -> CalendarDownload:
    """A calendar that cannot be read fails the account only if all of them do."""
    found = CalendarDownload(calendars=calendars)
    for key in (calendar.key for calendar in calendars):
        try:
            version = await account.version(key, *period)
            if version != known.versions.get(key):
                found.texts += [(key, each.text) for each in await account.objects(key, *period, with_texts=True)]
            found.versions[key] = version
        except FetchFailed as failure:
            found.refusals[key] = failure
    if not found.versions:
        raise next(iter(found.refusals.values()))
    found.owner = await account.owner() if found.texts else []
    return found
