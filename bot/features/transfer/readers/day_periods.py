"""Finds the hours that words such as "PM", "下午" or "de la tarde" stand for, in Babel's copy of CLDR."""

import pickle
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from babel.localedata import locale_identifiers, resolve_locale_filename

from memory.text.terms import is_unspaced

Hours = frozenset[int]
StampWords = tuple[str, ...]  # This is what stands before, between and after a stamp's date and time.

_HALVES = {"am": range(12), "pm": range(12, 24)}
_HOUR = 3600


def day_periods(stamps: Collection[StampWords]) -> dict[StampWords, Hours]:
    """Returns the hours of each stamp's day period, if it has one, in the language that explains them best."""
    phrases = {words: {phrase for text in words for phrase in _phrases(text)} for words in stamps}

    def named_in(periods: Mapping[str, Hours]) -> dict[StampWords, str]:
        return {words: max(found, key=len) for words in phrases if (found := phrases[words] & periods.keys())}

    def score(periods: Mapping[str, Hours]) -> tuple[int, int]:
        return len(named := named_in(periods)), sum(map(len, named.values()))

    best = _periods_of(["en"])
    if len(named_in(best)) < len(phrases):
        best = max(_all_periods(), key=score)
    return {words: best[name] for words, name in named_in(best).items()}


def hour_of_day(hour: int, period: Hours) -> int:
    """Returns the hour that a 12-hour clock shows in that period.

    Phones differ on a period's edges, and older ones use a period's name for its whole half of the day.
    """
    early, late = hour % 12, hour % 12 + 12
    if max(period) < 12:
        return early
    widened = {(each + step) % 24 for each in period for step in (-1, 0, 1)}
    return next((each for hours in (period, widened) for each in (early, late) if each in hours), late)


@cache
def _all_periods() -> Sequence[Mapping[str, Hours]]:
    locales = defaultdict[str, list[str]](list)
    for name in sorted(locale_identifiers()):
        locales[name.partition("_")[0]].append(name)
    return list(map(_periods_of, locales.values()))


def _periods_of(locales: Sequence[str]) -> Mapping[str, Hours]:
    """Joins the names that the locales of one language have. The first locale is the language itself."""
    data = list(map(_own_data, locales))
    rules = data[0].get("day_period_rules", {}).get(None, {})
    hours_of = {period: {hour for rule in each for hour in _hours_in(rule)} for period, each in rules.items()} | _HALVES
    hours = defaultdict[str, set[int]](set)
    for width, names in (pair for each in data for use in each["day_periods"].values() for pair in _items(use)):
        for period, name in _items(names):
            # A narrow name of one letter could as well be the "a" or "h" that some languages put beside a time.
            if isinstance(name, str) and (width != "narrow" or len(name.strip(".")) > 1):
                hours["".join(_words(name))].update(hours_of.get(period, ()))
    return {name: frozenset(each) for name, each in hours.items() if each}


def _own_data(locale: str) -> Any:
    """Babel's `Locale` would keep all the locales in memory, which takes 200 MB."""
    data = pickle.loads(Path(resolve_locale_filename(locale)).read_bytes())
    return {"day_periods": {}} | {key: data[key] for key in ("day_periods", "day_period_rules") if key in data}


def _items(data: object) -> list[tuple[str, Any]]:
    """An alias of other names adds none."""
    return list(data.items()) if isinstance(data, dict) else []


def _hours_in(rule: Mapping[str, int]) -> list[int]:
    start = rule.get("at", rule.get("from", 0)) // _HOUR
    length = 1 if "at" in rule else (rule["before"] // _HOUR - start - 1) % 24 + 1
    return [(start + number) % 24 for number in range(length)]


def _phrases(text: str) -> Iterator[str]:
    """Yields each run of words. Without spaces, the first letter may belong to the date, as in "14日下午"."""
    words = _words(text)
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            yield (phrase := "".join(words[start:end]))
            yield from [phrase[1:]] if is_unspaced(phrase[0]) else ()


def _words(text: str) -> list[str]:
    kept = (each for each in unicodedata.normalize("NFKC", text).casefold() if unicodedata.category(each) != "Cf")
    return [word for word in re.split(r"[\s,،]+", "".join(kept).replace(".", "")) if word]
