"""The English rules for times of day."""

import re

from memory.text.time.english.vocabulary import AM_PM, AT, DAY, DAYPART, MONTH, NOT_A_COUNT, daypart_of, word
from memory.text.time.parts import Parts, TimeOfDay
from memory.text.time.rules import MatchKind

_NOT_A_DAY = rf"(?! (?:of )?{MONTH}\b(?! \d\d?(?:th)?\b))"  # "by 5 March", but "at 5, March 15"
_TIME = rf"(?:noon|midnight|\d\d?(?:[:.]\d\d)?(?: {AM_PM})?)"


def _clock(words: str) -> TimeOfDay:
    if words in ("noon", "midnight"):
        return TimeOfDay(12 if words == "noon" else 24)
    figures = re.findall(r"\d+", words)
    if len(figures[0]) > 2:
        figures = [figures[0][:-2], figures[0][-2:]]
    hour, minute, second = (*map(int, figures), 0, 0)[:3]
    if (half := re.search(r" ([ap])m?$", words)) and 0 < hour <= 12:
        return TimeOfDay(hour % 12 + 12 * (half[1] == "p"), minute, second)
    if half and (half[1] == "a") == (hour > 12):
        return TimeOfDay(99)  # "15 am" is refused as impossible
    return TimeOfDay(hour, minute, second, is_24_hour=hour > 12 or figures[0].startswith("0"))


def _at(found: re.Match[str]) -> Parts:
    return Parts(clocks=(_clock(found[1]),))


def _past_or_to(found: re.Match[str]) -> Parts:
    minutes = {"half": 30, "quarter": 15}.get(found[1]) or int(found[1])
    hour = _clock(found[3])
    if found[2] in (None, "past", "after"):
        return Parts(clocks=(hour._replace(minute=minutes),))
    earlier = (hour.hour - 1) % 24 if hour.is_24_hour else hour.hour - 1 or 12
    return Parts(clocks=(hour._replace(hour=earlier, minute=60 - minutes),))


def _window(found: re.Match[str]) -> Parts:
    first, last = _clock(found[1]), _clock(found[2])
    if not first.is_24_hour and last.is_24_hour and first.hour % 12 <= last.hour % 12:  # "7 to 9pm"
        first = first._replace(hour=first.hour % 12 + last.hour // 12 * 12, is_24_hour=True)
    return Parts(window=(first, last))


_TWELVE_HOUR = word(rf"(\d{{1,4}}(?:[:. -]\d\d){{0,2}}(?: oclock)? {AM_PM})", _at)
_WITH_COLON = word(r"(?:t )?(\d\d?:\d\d(?::\d\d)?)(?: (?:hours|h|oclock))?", _at)

RULES = [
    _TWELVE_HOUR,
    word(r"(\d\d?(?::\d\d)? p|\d\d?:\d\d a(?=$| to | on | today| tomorrow| every))", _at),
    _WITH_COLON,
    word(r"(\d\d?(?::\d\d)?:\d\d) z", lambda m: Parts(clocks=(_clock(m[1])._replace(is_24_hour=True),), zone="UTC")),
    word(r"(\d\d?) oclock", _at),
    word(r"(?:12(?::00)? (?:oclock )?)?(noon|midnight)", _at),
    word(rf"{AT} (\d\d?(?:[.-]\d\d| [0-5]\d(?! {MONTH}))?|[012]?\d[0-5][05]){NOT_A_COUNT}{_NOT_A_DAY}(?: ish)?", _at),
    word(rf"{AT} (\d\d? h(?: \d\d)?|\d{{4}} hours)", _at),
    word(rf"(?:{AT} )?(?:a )?(half|quarter) (?:(past|after|to|until|before|of) )?({_TIME})(?: oclock)?", _past_or_to),
    word(rf"(?:{AT} )?([1-5]?\d) (?:minutes )?(past) ({_TIME})(?: oclock)?", _past_or_to),
    word(rf"{AT} (5|10|20|25) (to|after|before) ({_TIME}){NOT_A_COUNT}", _past_or_to),
    word(rf"{AT} ([1-5]?\d) minutes (to|after|before) ({_TIME})", _past_or_to),
    word(rf"(?:from|between) ({_TIME}) (?:to|and|until|-) ({_TIME}){NOT_A_COUNT}", _window),
    word(rf"(?:at |from )?({_TIME})(?: to | - |-)(\d\d?(?:[:.]\d\d)? {AM_PM}|\d\d?:\d\d)", _window),
    word(rf"(?<!on the )(\d\d?(?:[. ][0-5]\d)?|[01]?\d[03]0){NOT_A_COUNT}(?: ish)?", _at, MatchKind.NUMBER),
    word(r"(?:the )?(?:same|current|this) time", Parts(same_time=True), MatchKind.WEAK),
    word(rf"(?:in|during) the {DAYPART}|at (night)", lambda m: Parts(dayparts=daypart_of(m[1] or m[2]))),
    word(rf"this {DAYPART}", lambda m: Parts(days_ahead=0, dayparts=daypart_of(m[1]))),
    word(rf"{DAYPART}s?(?: time)?", lambda m: Parts(dayparts=daypart_of(m[1])), MatchKind.WEAK),
    word(r"mid day", Parts(clocks=(TimeOfDay(12),))),
    word(r"1th thing", Parts(dayparts=("morning",)), MatchKind.WEAK),
    word(r"(?:at|around) lunch(?: ?time)?|lunch ?time", Parts(dayparts=("noon",)), MatchKind.WEAK),
    word(
        r"(?:in the )?(am|pm)(?! i\b)(?<!i am)",
        lambda m: Parts(dayparts=("morning" if m[1] == "am" else "afternoon",)),
        MatchKind.WEAK,
    ),
    word(r"tonight|to night", Parts(days_ahead=0, dayparts=("night",))),
    word(rf"(?:the )?end of(?= today| tomorrow| (?:this |next )?{DAY})", Parts(clocks=(TimeOfDay(23, 59),))),
    word(r"(?:eat|make|have) breakfast|wake|get up", Parts(leaning="morning"), MatchKind.HINT),
    word(r"(?:about|of|have) (?:dinner|supper)|go to (?:bed|sleep)", Parts(leaning="evening"), MatchKind.HINT),
    word(r"(?:my|local|our) time|sharp", Parts(), MatchKind.WEAK),
]

# Outside a request for a reminder, "around 20" or "after 3" is more often a quantity than a time.
PERIOD_RULES = [
    word(rf"(\d\d?)-(\d\d? {AM_PM})", _window),
    _TWELVE_HOUR,
    _WITH_COLON,
    word(rf"at (\d\d?(?:\.\d\d)?)(?: oclock|{NOT_A_COUNT}{_NOT_A_DAY}(?! \d\d {AM_PM}))", _at),
]
