"""The patterns that several English rules share, and the functions that read what they match."""

import re
from typing import cast

from memory.text.time.normalization import DAY_NAMES, MONTH_NAMES
from memory.text.time.parts import Daypart, Parts
from memory.text.time.rules import GrammarRule, MatchKind, PartsBuilder, duration, rule

DAY = rf"(?:{'|'.join(DAY_NAMES)})"
ANY_DAY = rf"(?:{DAY}|wed|sat|sun)"
MONTH = rf"(?:{'|'.join(MONTH_NAMES)}|jan|mar|jun)"
DAYPART = r"(?:(?:early|late|mid) )?(morning|afternoon|evening|night)"
UNIT = r"(?:seconds|2th|minutes|hours|days?|weeks?|fortnights?|months?|years?)"
_FRACTION = r"(?:an? )?(?:half|quarter)(?: of)?(?: an?)?|3 quarters of an|(?:1/[24]|3/4)(?: an)?"
_AMOUNT = rf"(?:{_FRACTION}|(?:a )?couple(?: of)?|an?|\d{{1,6}}(?:\.\d\d?)?)"
_TERM = rf"(?:({_AMOUNT})( and a half| 1/2)? (?:more |- )?({UNIT})( and a half)?|(\d{{1,4}}(?:\.\d\d?)?) ([wdhms]))\b"
_BARE_TERM = re.sub(r"\((?!\?)", "(?:", _TERM)
DURATION = rf"{_BARE_TERM}(?: (?:, )?(?:and )?{_BARE_TERM}){{0,3}}(?:(?<= h) [0-5]\d\b|(?<=hours) [0-5][05](?= to |$))?"
AM_PM = r"(?:am|pm)"
NOT_A_COUNT = rf"(?! (?:{UNIT}|{AM_PM}|p|oclock|times|%|percent|degrees|\w+ (?:street|st|road|rd|avenue|ave|lane))\b)"
NTH = r"(?:[1-5]th|last|final)"
AT = r"(?:at|@|by|around|after|before)(?: (?:about|around|approximately|exactly|like))?"
_LETTERS = {"w": "week", "d": "day", "h": "hour", "m": "minute", "s": "second", "2th": "second"}


def word(pattern: str, meaning: PartsBuilder | Parts, kind: MatchKind = MatchKind.STRONG) -> GrammarRule:
    """Returns a rule that matches only whole words."""
    return rule(rf"(?<![\w:./'-])(?:{pattern})(?![\w']|[:./-]\d)", meaning, kind)


def weekday_of(name: str) -> int:
    return [day[:3] for day in DAY_NAMES].index(name[:3])


def weekdays_in(words: str) -> tuple[int, ...]:
    return tuple(map(weekday_of, re.findall(rf"\b{ANY_DAY}", words)))


def ordinals_in(words: str) -> tuple[int, ...]:
    return tuple(int(number or -1) for number in re.findall(r"(\d+)|last|final", words))


def daypart_of(name: str) -> tuple[Daypart]:
    return (cast(Daypart, name),)


def _amount(words: str) -> float:
    amounts = {"1/2": 0.5, "1/4": 0.25, "3/4": 0.75, "3 quarters": 0.75, "half": 0.5, "quarter": 0.25, "couple": 2}
    for phrase, amount in amounts.items():
        if phrase in words:
            return amount
    return float(words) if words[0].isdigit() else 1


def unit_of(word: str) -> str:
    return _LETTERS.get(word) or word.removesuffix("s")


def parse_duration(words: str, sign: int = 1) -> Parts:
    amounts = [
        (_amount(amount or figure) + 0.5 * bool(before or after), unit_of(unit or letter))
        for amount, before, unit, after, figure, letter in re.findall(_TERM, words)
    ]
    if minutes := re.search(r" h(?:ours)? (\d\d)$", words):
        amounts.append((int(minutes[1]), "minute"))
    return duration(amounts, sign)
