"""The time zone of the machine that Kith runs on."""

from contextlib import suppress
from functools import cache
from zoneinfo import ZoneInfo

from tzlocal import get_localzone_name


@cache
def server_zone() -> str | None:
    """Returns the zone's name, or None for a machine on UTC, which has usually just not been told where it is."""
    with suppress(LookupError, ValueError, OSError):
        name = get_localzone_name() or ""
        return ZoneInfo(name).key if "/" in name and not name.startswith("Etc/") else None
    return None
