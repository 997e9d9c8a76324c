"""The English rules for repeats, and for where they start and end."""

import re

from memory.text.time.english.vocabulary import (
    ANY_DAY,
    DAY,
    DAYPART,
    DURATION,
    MONTH,
    NTH,
    UNIT,
    daypart_of,
    ordinals_in,
    parse_duration,
    unit_of,
    weekdays_in,
    word,
)
from memory.text.time.parts import Parts, TimeOfDay
from memory.text.time.rules import WEEKEND, WORKING_DAYS, MatchKind, duration, every, weekday_range

_WORKING_DAY = "(?:week|work|working|business|school) ?day"
_DATE_IN_FIGURES = rf"(?!24/7)\d\d?/\d\d?\b(?! (?:of|an?|{UNIT})\b)"
_ADVERBS = {"hourly": (1, "hour"), "daily": (1, "day"), "weekly": (1, "week"), "monthly": (1, "month")}
_ADVERBS |= {"fortnightly": (2, "week"), "biweekly": (2, "week"), "quarterly": (3, "month")}
_ADVERBS |= {"yearly": (1, "year"), "annually": (1, "year"), "annual": (1, "year")}


def _interval(word: str | None) -> int:
    return 1 if word is None else 2 if word in ("other", "alternate") else int(word.removesuffix("th"))


def _every_weekday(found: re.Match[str]) -> Parts:
    interval, weekdays = _interval(found[1]), weekdays_in(found[2])
    if found[1] in ("1th", "3th", "4th", "5th"):  # "every first Monday"; "every second Monday" is fortnightly
        return Parts(frequency="MONTHLY", nth=(interval,), weekdays=weekdays)
    return Parts(frequency="WEEKLY", interval=interval if interval > 1 else None, weekdays=weekdays)


def _monthly_weekday(found: re.Match[str]) -> Parts:
    return Parts(frequency="MONTHLY", nth=ordinals_in(found[1]), weekdays=weekdays_in(found[2]))


RULES = [
    word(rf"(?:once )?every ({DURATION})", lambda m: every(parse_duration(m[1]))),
    word(
        rf"(?:(?:once )?every|once an?|once per) (?:single )?(?:(other|alternate|\d\d?th) )?({UNIT}|quarter)",
        lambda m: every(duration([(_interval(m[1]), unit_of(m[2]))])),
    ),
    word(
        rf"(?:on an? )?({'|'.join(_ADVERBS)})(?: basis)?", lambda m: every(duration([_ADVERBS[m[1]]])), MatchKind.WEAK
    ),
    word(r"nightly", Parts(frequency="DAILY", dayparts=("night",)), MatchKind.WEAK),
    word(r"on the hours", Parts(clocks=(TimeOfDay(0),)), MatchKind.WEAK),
    word(rf"every {DAYPART}|in the {DAYPART}s", lambda m: Parts(frequency="DAILY", dayparts=daypart_of(m[1] or m[2]))),
    word(rf"every other {DAYPART}", lambda m: Parts(frequency="DAILY", interval=2, dayparts=daypart_of(m[1]))),
    word(rf"(?:every|all|(?=alternate)) ?(?:(other|alternate|[1-5](?:th)?) )?({ANY_DAY})s?", _every_weekday),
    word(rf"every ({NTH}(?: and {NTH})?) ({ANY_DAY})(?: of (?:the|every) month)", _monthly_weekday),
    word(rf"every (last|{NTH} and {NTH}) ({ANY_DAY})", _monthly_weekday),
    word(rf"({DAY})s", lambda m: Parts(frequency="WEEKLY", weekdays=weekdays_in(m[1])), MatchKind.WEAK),
    word(
        rf"(?:every |from )?({ANY_DAY}) (?:to|through|thru|-) ({ANY_DAY})|(?:every )?(monday) (friday)",
        lambda m: Parts(frequency="WEEKLY", weekdays=weekday_range(*weekdays_in(m[0]))),
    ),
    word(
        rf"every {_WORKING_DAY}|{_WORKING_DAY}s|weekday(?= \w+s\b)",
        Parts(frequency="WEEKLY", weekdays=WORKING_DAYS),
    ),
    word(r"every weekend|weekends", Parts(frequency="WEEKLY", weekdays=WEEKEND)),
    word(
        rf"every (\d\d?th)(?: day)?(?: of (?:the |every )?month)|every (\d\d?th)(?! (?:of )?{MONTH})",
        lambda m: Parts(frequency="MONTHLY", days=ordinals_in(m[1] or m[2])),
    ),
    word(
        rf"every(?= {MONTH}| \d\d?(?:th)? (?:of )?{MONTH}| {_DATE_IN_FIGURES}| christmas| new year| halloween)",
        Parts(frequency="YEARLY"),
    ),
    word(
        r"(?:twice|([2-9]) (?:times|x)) (?:a day|per day|daily|every day)",
        lambda m: Parts(frequency="DAILY", times_a_day=int(m[1] or 2)),
    ),
    word(r"(?:twice|[2-9] times) (?:a|per) (week|month|year)", lambda m: every(duration([(1, m[1])]))),
    word(r"(?:for )?(\d{1,3}) times", lambda m: Parts(count=int(m[1])), MatchKind.WEAK),
    word(r"(?:starting|beginning|commencing)(?: from)?|from|as of", Parts(), MatchKind.STARTING),
    word(r"until|through|thru|ending|up to", Parts(), MatchKind.UNTIL),
    word(
        rf"except(?: for)?|but not|but(?= {ANY_DAY}| on | week)|excluding|apart from|other than",
        Parts(),
        MatchKind.EXCEPT,
    ),
    word(r"(?:starting|from) now(?: on)?", Parts(), MatchKind.WEAK),
]
