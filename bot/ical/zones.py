"""The real time zone behind one that a calendar names, or defines for itself as Outlook's "Eastern Standard Time 1"."""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

_WEEKS = 106

_zone_names = cache(available_timezones)


def named_zone(name: str) -> ZoneInfo | None:
    """Knows the names of the tz database, also behind a prefix such as "/mozilla.org/20050126_1/", and Windows'."""
    parts = name.strip().split("/")
    names = [WINDOWS_TO_OLSON.get(name.strip(), ""), *("/".join(parts[start:]) for start in range(len(parts))[-3:])]
    return next((ZoneInfo(each) for each in names if each in _zone_names()), None)


def zone_like(rules: tzinfo, year: int, usual: ZoneInfo) -> ZoneInfo:
    """Returns the zone with the same offsets in most weeks of that year and the next. `usual` wins a tie."""
    weeks = [datetime(year, 1, 1, 12) + timedelta(weeks=week) for week in range(_WEEKS)]
    return _closest(tuple((noon, noon.replace(tzinfo=rules).astimezone(UTC)) for noon in weeks), usual)


@lru_cache(maxsize=64)
def _closest(moments: tuple[tuple[datetime, datetime], ...], usual: ZoneInfo) -> ZoneInfo:
    def agreement(zone: ZoneInfo) -> int:
        return sum(instant.astimezone(zone).replace(tzinfo=None) == wall for wall, instant in moments)

    main_cities = sorted(set(WINDOWS_TO_OLSON.values()) & _zone_names(), key=lambda name: name not in _BEST_KNOWN)
    return max([usual, *map(ZoneInfo, main_cities)], key=agreement)


_BEST_KNOWN = (
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "Europe/London",
    "Europe/Berlin",
    "Asia/Shanghai",
    "Asia/Tokyo",
    "Australia/Sydney",
)
