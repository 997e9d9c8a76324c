"""Gives the times of one file their zones of the tz database, in which Kith stores events.

icalendar keeps the zones that files define in one cache for the whole process, so it is shown no such name.
"""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from icalendar import Component, Timezone
from icalendar.parser import unescape_backslash
from icalendar.timezone import TZP
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from memory.calendar import rule_fields

# Some programs do not quote a name such as "(UTC+01:00) Berlin".
_ZONE_PARAMETER = re.compile(r';TZID=(?:"([^"]*)"|([^;]*))', re.IGNORECASE)
_LOCAL_TIME = re.compile(r"(\d{8}T\d{6})Z?")
_OUTLOOKS_UTC = "tzone://microsoft/utc"
_WEEKS = 106
_FIRST_YEAR, _YEARS_AHEAD = 1990, 5

warnings.filterwarnings("ignore", module=__name__)  # The library warns of each name whose prefix it leaves out.

_zone_names = cache(available_timezones)


class FileZones:
    """`usual` is preferred among the zones that have the rules of one that the file defines."""

    def __init__(self, usual: ZoneInfo) -> None:
        self._usual = usual
        self._defined: dict[str, tzinfo] = {}
        self._alike: dict[tuple[str, int], ZoneInfo] = {}

    def define(self, lines: Sequence[str]) -> None:
        """Takes the lines between a VTIMEZONE's BEGIN and END. A definition that cannot be read is left out."""
        with suppress(ValueError, LookupError, TypeError, AttributeError, OverflowError):
            [name] = [unescape_backslash(line.partition(":")[2]) for line in lines if line.upper().startswith("TZID")]
            rules = [rule_fields(line) for line in lines if line.upper().startswith("RRULE")]
            is_quick_to_follow = all(rule["FREQ"] == "YEARLY" and "BYSECOND" not in rule for rule in rules)
            if is_quick_to_follow and name.strip("/ ") not in _zone_names():
                # Under its own name, the component would go into the library's cache.
                parsed = Component.from_ical("\n".join(["BEGIN:X-ZONE", *lines, "END:X-ZONE"]))
                definition = Timezone(parsed)
                for observance in parsed.subcomponents:
                    definition.add_component(observance)
                self._defined[name.strip("/ ")] = definition.to_tz(lookup_tzid=False)

    def resolved(self, line: str) -> str:
        """Returns a line of times as the same moments in a zone of the tz database. Raises `ValueError`."""
        head, _, times = line.rpartition(":")
        if (parameter := _ZONE_PARAMETER.search(head)) is None:
            return line
        name = unescape_backslash(parameter[1] or parameter[2] or "").strip()
        if rules := self._defined.get(name.strip("/")):
            zone = self._like(name, rules, int(times.strip()[:4]))
            times = _LOCAL_TIME.sub(lambda local: _converted(local[1], rules, zone), times)
        elif named := named_zone(name):
            zone = named
        else:
            raise ValueError(f"its time zone, {name}, is unknown")
        return f"{head[: parameter.start()]};TZID={zone.key}{head[parameter.end() :]}:{times}"

    def _like(self, name: str, rules: tzinfo, year: int) -> ZoneInfo:
        """Returns the zone with the same offsets in most weeks of two years from then, and two from now."""
        this_year = date.today().year
        year = min(max(year, _FIRST_YEAR), this_year + _YEARS_AHEAD)
        if (name, year) not in self._alike:
            firsts = (datetime(each, 1, 1, 12) for each in {year, this_year})
            noons = [first + timedelta(weeks=week) for first in firsts for week in range(_WEEKS)]
            moments = tuple((noon, noon.replace(tzinfo=rules).astimezone(UTC)) for noon in noons)
            self._alike[name, year] = _closest(moments, named_zone(name) or self._usual)
        return self._alike[name, year]


@lru_cache(maxsize=256)
def named_zone(name: str) -> ZoneInfo | None:
    """Knows the names of the tz database, also behind a prefix such as "/mozilla.org/20050126_1/", and Windows'."""
    if name.strip().casefold() == _OUTLOOKS_UTC:
        return ZoneInfo("UTC")
    with suppress(OSError, ValueError):
        zone = TZP().timezone(name.strip())  # A provider of its own has none of the zones that other files define.
        return zone if isinstance(zone, ZoneInfo) and zone.key in _zone_names() else None
    return None


def _converted(local: str, rules: tzinfo, zone: ZoneInfo) -> str:
    at = datetime.fromisoformat(local).replace(tzinfo=rules)
    is_same = at.utcoffset() == at.replace(tzinfo=zone).utcoffset()
    return local if is_same else f"{at.astimezone(zone):%Y%m%dT%H%M%S}"


@lru_cache(maxsize=64)
def _closest(moments: tuple[tuple[datetime, datetime], ...], preferred: ZoneInfo) -> ZoneInfo:
    def agreement(zone: ZoneInfo) -> int:
        return sum(instant.astimezone(zone).replace(tzinfo=None) == wall for wall, instant in moments)

    if agreement(preferred) == len(moments):
        return preferred
    fixed = sorted(name for name in _zone_names() if name.startswith("Etc/GMT"))
    main_cities = sorted(set(WINDOWS_TO_OLSON.values()) & _zone_names())
    return max([preferred, *map(ZoneInfo, [*_BEST_KNOWN, *main_cities, *fixed])], key=agreement)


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
