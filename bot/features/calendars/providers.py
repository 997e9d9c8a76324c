"""What particular calendar services need, beyond what CalDAV says."""

import re
from http import HTTPStatus
from typing import Literal

from yarl import URL

from bot.features.calendars.models import CalendarLogin

# iCloud keeps each account on a numbered host, and those of mainland China under another domain.
_ICLOUD = re.compile(r"(?:p\d+-)?caldav\.icloud\.com(?:\.cn)?")
_GOOGLE = re.compile(r"(?:.+\.)?(?:google|googleusercontent|gmail)\.com")
_OUTLOOK = re.compile(r"outlook\.(?:(?:office|office365|live)\.)?com")


def may_get_password(given: URL, url: URL) -> bool:
    """The password goes to the host that was given, one below it or another of iCloud's, and is no less encrypted."""
    given_host, host = given.host or "", url.host or ""
    is_icloud = bool(_ICLOUD.fullmatch(given_host) and _ICLOUD.fullmatch(host))
    return url.scheme in (given.scheme, "https") and (
        host == given_host or host.endswith(f".{given_host}") or is_icloud
    )


def advice_for(login: CalendarLogin, status: int | None) -> Literal["google", "outlook", "app_password"] | None:
    """Names what to try when an address could not be read. Neither Google nor Outlook takes a password for CalDAV."""
    try:
        host = URL(login.url).host or ""
    except ValueError:
        return None
    if _GOOGLE.fullmatch(host):
        return "google"
    if _OUTLOOK.fullmatch(host):
        return "outlook"
    return "app_password" if status == HTTPStatus.UNAUTHORIZED else None
