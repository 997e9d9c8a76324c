"""Read the times of day that a person gives as a setting, such as quiet hours or the time of the digest."""

import re
import unicodedata
from datetime import time

from memory.text.time import chinese, english
from memory.text.time.merge import merge_matches
from memory.text.time.normalization import NormalizedText
from memory.text.time.rules import find_matches
from memory.text.time.time_of_day import since_midnight


def read_clock(text: str) -> time | None:
    """None unless the whole text is one time of day. A bare hour is on the 24-hour clock, so "5" is 05:00."""
    plain = NormalizedText("".join(str(unicodedata.decimal(each, each)) for each in text)).plain
    # The grammar refuses "15 am", but a setting accepts it, so "am" and "pm" are applied afterwards.
    half = plain[-3:] if plain.endswith((" am", " pm")) else ""
    plain = re.sub("^(?:on |at )+", "", plain.removesuffix(half))
    matches = list(find_matches(plain, [*english.RULES, *chinese.RULES], 0, len(plain)))
    matched = "".join(plain[each.start : each.end] for each in matches)
    if not matches or matched.replace(" ", "") != plain.replace(" ", ""):
        return None
    parts = merge_matches(plain, matches, beside_request=False)
    if len(parts.clocks) != 1 or parts.said().keys() - {"clocks", "dayparts"}:
        return None
    clock = parts.clocks[0]
    if clock.hour > 24 or clock.minute > 59:
        return None
    hour = since_midnight(clock, parts.dayparts[0]).seconds // 3600 if parts.dayparts else clock.hour
    return time(hour % 12 + 12 * (half == " pm") if half else hour % 24, clock.minute)


def read_clock_range(text: str) -> tuple[time, time] | None:
    """Read "22:00-7:00" or "10pm to 7am". Each end is read by itself, so "7-9pm" starts at 07:00."""
    ends = re.split("(?i)-|–|to|到", text)
    start, end = map(read_clock, ends) if len(ends) == 2 else (None, None)
    return (start, end) if start and end else None
