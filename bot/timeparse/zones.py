"""Finds a time zone from the way a person names it."""

import re
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from zoneinfo import available_timezones

from babel import Locale
from babel.core import get_global
from rapidfuzz import process
from rapidfuzz.distance import OSA

from memory.text.time.english.vocabulary import word
from memory.text.time.normalization import is_chinese, read_table, words
from memory.text.time.parts import Parts
from memory.text.time.rules import MatchKind, rule

_ALIASES = {
    alias.strip(): zone for zone, aliases in read_table(__package__, "zones.txt") for alias in aliases.split(",")
}
_ABBREVIATIONS = [alias.lower() for alias in _ALIASES if alias.isupper()]
_CHINESE_NAMES = sorted((alias for alias in _ALIASES if not alias.isascii()), key=len, reverse=True)

_OFFSET = re.compile(r"(?:\b(?:utc|gmt)|^) ?([+-]) ?(\d\d?)(?:[:.]?(\d\d))?(?!\d)", re.ASCII)
_PART_HOURS = {"+3:30": "Asia/Tehran", "+4:30": "Asia/Kabul", "+5:30": "Asia/Kolkata", "+5:45": "Asia/Kathmandu"}
_PART_HOURS |= {"+6:30": "Asia/Yangon", "+9:30": "Australia/Darwin"}
_FILLER = words(
    "i i'm im am we we're are live living based now currently moved just have to in at on my the is it it's its",
    "time zone timezone standard daylight summer here please use set from near city of thanks ok",
)
_MAX_CHARACTERS = 200


def _zone_parts(found: re.Match[str]) -> Parts | None:
    zone = _exact_zone(found[1])
    return Parts(zone=zone) if zone else None


# These extend the time grammar with the zone that may follow a time: "9am EST", "9am New York time".
ZONE_RULES = [
    word(rf"((?:utc|gmt) [+-] \d\d?(?::\d\d)?|{'|'.join(_ABBREVIATIONS)})(?: time)?", _zone_parts, MatchKind.WEAK),
    word(r"((?:[a-z]+ ){1,3}?)(?:standard |daylight )?time", _zone_parts, MatchKind.WEAK),
    word(r"([a-z]+ / [a-z]+(?: _ [a-z]+){0,2})", _zone_parts, MatchKind.WEAK),
    rule(rf"({'|'.join(_CHINESE_NAMES)})时间", _zone_parts, MatchKind.WEAK),
]


def find_zone(answer: str) -> str | None:
    """Returns the IANA zone in an answer to "where are you?", or None if the answer is about something else."""
    answer = _fold(answer)
    if _OFFSET.search(answer):
        return _exact_zone(answer)
    if is_chinese(answer):
        chinese = "".join(filter(is_chinese, answer))
        place = re.sub(
            "^(?:我们?|现在|目前|人|住|在|搬到了?|的|时区|是|用)+|(?:市|时间|时区|这边|了|呢|啊)+$", "", chinese
        )
        return _names().get(place) or _names().get(re.sub("^(?:.{1,4}?[国省州]|广东|浙江|江苏|四川|日本)", "", place))
    if zone := _exact_zone(answer.strip(" .!")):
        return zone
    places = [
        " ".join(name for name in re.findall(r"[\w/'+-]+", part) if name not in _FILLER) for part in answer.split(",")
    ]
    zones = [zone for place in places if (zone := _exact_zone(place) or _closest_spelling(place))]
    if len(zones) > 1 and region_of(zones[0]) != region_of(zones[1]):
        return zones[1]  # "Paris, Texas"
    return next(iter(zones), None)


def _exact_zone(name: str) -> str | None:
    """Returns the zone with exactly this name, city, country, abbreviation or offset."""
    name = _fold(name).strip()
    if not (offset := _OFFSET.search(name)):
        return _names().get(_key(name))
    sign, hours, minutes = offset[1], int(offset[2]), int(offset[3] or 0)
    if minutes:
        return _PART_HOURS.get(f"{sign}{hours}:{minutes}")
    # POSIX writes these with the opposite sign.
    return _names().get(f"etc/gmt{'-' if sign == '+' else '+'}{hours}") if hours else "UTC"


@lru_cache(maxsize=1024)
def region_of(zone: str) -> str | None:
    territories = get_global("zone_territories")
    old_names = (old for old, new in get_global("zone_aliases").items() if new == zone)
    found = territories.get(zone) or territories.get(get_global("zone_aliases").get(zone, zone))
    return str(found) if found else next((territories[old] for old in old_names if old in territories), None)


def _closest_spelling(place: str) -> str | None:
    if len(place) < 6:
        return None
    found = process.extractOne(_key(place), list(_names()), scorer=OSA.distance, score_cutoff=1)
    return _names()[found[0]] if found else None


def _fold(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text[:_MAX_CHARACTERS].lower())
    return "".join(char for char in decomposed if not unicodedata.combining(char)).replace("’", "'")


def _key(name: str) -> str:
    return re.sub(r"[\s_.]", "", _fold(name))


@cache
def _names() -> dict[str, str]:
    zones = sorted(zone for zone in available_timezones() if "/" in zone)
    names = {zone: zone for zone in zones}
    cities = [zone for zone in zones if not zone.startswith(("Etc", "US", "Canada", "Brazil", "Mexico", "Chile"))]
    names |= {zone.rpartition("/")[2]: zone for zone in cities if not zone.endswith(("North", "South", "West"))}
    lines = files("tzdata.zoneinfo").joinpath("zone.tab").read_text(encoding="utf-8").splitlines()
    by_country: dict[str, list[str]] = {}
    for country, _, zone, *_ in (line.split("\t") for line in lines if not line.startswith("#")):
        by_country.setdefault(country, []).append(zone)
    for locale in (Locale("en"), Locale("zh")):
        names |= {locale.territories.get(code, code): only[0] for code, only in by_country.items() if len(only) == 1}
    names.pop("Georgia", None)  # The name means the American state as often as the country.
    return {_key(name): zone for name, zone in (names | _ALIASES).items()}
