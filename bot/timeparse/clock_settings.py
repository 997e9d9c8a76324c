"""Reads the times of day that a person gives as a setting, such as quiet hours or the time of the digest."""

import re
import unicodedata
from datetime import time

from memory.text.time import chinese, english
from memory.text.time.merge import merge_matches
from memory.text.time.normalization import NormalizedText
from memory.text.time.rules import find_matches
from memory.text.time.time_of_day import since_midnight


def read_clock(text: str) -> time | None:
    """Returns None unless the whole text is one time of day. A bare hour is on the 24-hour clock: "5" is 05:00."""
    plain = NormalizedText("".join(str(unicodedata.decimal(char, char)) for char in text)).plain
    # The grammar refuses "15 am", but a setting accepts it, so "am" and "pm" are applied afterwards.
    am_pm = plain[-3:] if plain.endswith((" am", " pm")) else ""
    plain = re.sub("^(?:on |at )+", "", plain.removesuffix(am_pm))
    matches = list(find_matches(plain, [*english.RULES, *chinese.RULES], 0, len(plain)))
    matched = "".join(plain[match.start : match.end] for match in matches)
    if not matches or matched.replace(" ", "") != plain.replace(" ", ""):
        return None
    parts = merge_matches(plain, matches, beside_request=False)
    if len(parts.clocks) != 1 or parts.stated_fields().keys() - {"clocks", "dayparts"}:
        return None
    clock = parts.clocks[0]
    if clock.hour > 24 or clock.minute > 59:
        return None
    hour = since_midnight(clock, parts.dayparts[0]).seconds // 3600 if parts.dayparts else clock.hour
    return time(hour % 12 + 12 * (am_pm == " pm") if am_pm else hour % 24, clock.minute)


def read_clock_range(text: str) -> tuple[time, time] | None:
    """Reads "22:00-7:00" or "10pm to 7am". Each end is read by itself, so "7-9pm" starts at 07:00."""
    ends = re.split("(?i)-|–|to|到", text)
    start, end = map(read_clock, ends) if len(ends) == 2 else (None, None)
    return (start, end) if start and end else None
