"""The English rules for days and dates."""

import re

from memory.text.time.english.vocabulary import (
    AM_PM,
    ANY_DAY,
    DAY,
    MONTH,
    NOT_A_COUNT,
    NTH,
    ordinals_in,
    weekday_of,
    weekdays_in,
    word,
)
from memory.text.time.normalization import MONTH_NAMES
from memory.text.time.parts import Parts, calendar_offset
from memory.text.time.rules import MatchKind, either

_DATE_DAY = rf"(\d\d?)(?:th)?(?![\w:]|\.\d){NOT_A_COUNT}"
_YEAR = r"(?: (?:[,/-] |of )?(?:(20\d\d|19\d\d)|' (\d\d)))?"
_OF_MONTH = rf"(?= (?:of|in) (?:(?:the|every|this|next|a) month|{MONTH})| (?:every|next|this) month| monthly)"
_AHEAD = {"this": 0, "current": 0, "next": 1, "following": 1, "coming": 1, "last": -1, "previous": -1, "past": -1}
_SHIFT = "(last|this|next)"
_COUNTED = r"(?:\d\d?-)?(\d{1,3}|a) (day|week|month|year)s?"
_BEFORE_MONTH = "last this next in since during until by of for before after from early late mid"
_BEFORE_YEAR = "in since during until of before after from summer winter spring"
_HOLIDAYS = {
    r"(?:christmas|xmas) eve": Parts(month=12, days=(24,)),
    r"(?:christmas|xmas)(?: day)?": Parts(month=12, days=(25,)),
    r"boxing day": Parts(month=12, days=(26,)),
    r"new year(?:'?s)? eve": Parts(month=12, days=(31,)),
    r"new year(?:'?s)?(?: day)?": Parts(month=1, days=(1,)),
    r"(?:st (?:\. )?)?valentine(?:'?s)?(?: day)?": Parts(month=2, days=(14,)),
    r"(?:st|saint) (?:\. )?patrick(?:'?s)? day": Parts(month=3, days=(17,)),
    r"april fool(?:'?s)?(?: day)?": Parts(month=4, days=(1,)),
    r"halloween": Parts(month=10, days=(31,)),
    r"thanksgiving(?: day)?": Parts(month=11, weekdays=(3,), nth=(4,)),
    r"easter(?: sunday| day)?": Parts(easter=True),
    r"easter monday": Parts(easter=True, plus_days=1, relative=True),
    r"good friday": Parts(easter=True, plus_days=-2, relative=True),
}


def _month(name: str) -> int:
    return [month[:3] for month in MONTH_NAMES].index(name[:3]) + 1


def _date(month: str, day: str, year: str | None = None) -> Parts:
    full_year = None if year is None else int(year) + 2000 * (len(year) == 2)
    return Parts(year=full_year, month=int(month) if month.isdigit() else _month(month), days=(int(day),))


def _whole_month(found: re.Match[str]) -> Parts:
    return Parts(month=_month(found[1]), year=int(found[2]) if found[2] else None)


def _edge_of_month(words: str) -> tuple[int]:
    return (-1,) if "end" in words else (15,) if "mid" in words else (1,)


def _next_weekday(found: re.Match[str]) -> Parts:
    return Parts(weekdays=(weekday_of(found[2]),), weeks_ahead=1 if found[1] in ("next", "following") else -1)


def _after(prefixes: str) -> str:
    """Returns a pattern that matches only after one of these words, and leaves the word out of the match."""
    return either(*(rf"(?<=\b{prefix} )" for prefix in prefixes.split()))


_NAMED_DAYS = [
    word(r"(?:later )?today", Parts(days_ahead=0)),
    word(r"tomorrow|2 morrow|2 moro", Parts(days_ahead=1)),
    word(r"(?:the )?day after tomorrow|overmorrow", Parts(days_ahead=2)),
    word(r"(?:today|(tomorrow))'s", lambda m: Parts(days_ahead=1 if m[1] else 0)),
    word(r"tonight's", Parts(days_ahead=0, dayparts=("night",))),
    word(rf"({DAY})'s", lambda m: Parts(weekdays=weekdays_in(m[1]))),
    word(r"yesterday|last night", Parts(days_ahead=-1)),
    word(rf"(?:this )?({DAY})", lambda m: Parts(weekdays=weekdays_in(m[1]))),
]
_CALENDAR_DATES = [
    word(rf"(?:next )?({MONTH}) (?:[./-] |the )?{_DATE_DAY}{_YEAR}", lambda m: _date(m[1], m[2], m[3] or m[4])),
    word(
        rf"(?:next )?(\d\d?)(?:th)? (?:[./-] |(?:day )?of )?({MONTH}){_YEAR}(?! \d\d?th)",
        lambda m: _date(m[2], m[1], m[3] or m[4]),
    ),
    word(rf"({MONTH}) [/-] (\d\d?)[/-](\d{{4}})", lambda m: _date(m[1], m[2], m[3])),
    word(rf"({MONTH}) [/-] (\d{{4}})[/-](\d\d?)", lambda m: _date(m[1], m[3], m[2])),
    word(rf"(\d{{4}}) (?:[,/-] )?({MONTH}) (?:[/-] )?{_DATE_DAY}", lambda m: _date(m[2], m[3], m[1])),
    word(rf"(\d\d?)[/-](\d{{4}}) [/-] ({MONTH})", lambda m: _date(m[3], m[1], m[2])),
    word(rf"(\d{{4}})[/-](\d\d?) [/-] ({MONTH})", lambda m: _date(m[3], m[2], m[1])),
    word(r"(\d{4})[./-](\d\d?)[./-](\d\d?)", lambda m: _date(m[2], m[3], m[1])),
]

RULES = [
    *_NAMED_DAYS,
    word(r"the next day|the day after$", Parts(days_ahead=1)),
    word(rf"(?:this )?(?:coming|upcoming) ({ANY_DAY})", lambda m: Parts(weekdays=weekdays_in(m[1]), not_today=True)),
    word(r"(?:(?<=on )|this )(wed|sat|sun)", lambda m: Parts(weekdays=weekdays_in(m[1]))),
    word(r"(?<!the )(?:wed|sat|sun)", lambda m: Parts(weekdays=weekdays_in(m[0])), MatchKind.WEAK),
    word(rf"(next|following|last|previous|past) ({ANY_DAY})(?!{_OF_MONTH})", _next_weekday),
    word(rf"({ANY_DAY}) after next", lambda m: Parts(weekdays=weekdays_in(m[1]), weeks_ahead=2)),
    word(r"(?:the )?week after next", Parts(weeks_ahead=2)),
    word(rf"({'|'.join(_AHEAD)}) (week|month|year)(?:'s(?= {DAY}))?", lambda m: calendar_offset(m[2], _AHEAD[m[1]])),
    word(r"(?:this|the) weekend", Parts(weekdays=(5,))),
    word(r"next weekend", Parts(weekdays=(5,), weeks_ahead=1)),
    *_CALENDAR_DATES,
    word(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)", lambda m: _date(m[1], m[2], m[3]), MatchKind.DATE_ORDER),
    word(
        r"(?!24/7)(\d\d?)/(\d\d?)(?! (?:of|an?|cups?|pounds?|lbs?|kg|inch|gallon|tsp|tablet|pill)\b)",
        lambda m: _date(m[1], m[2]),
        MatchKind.DATE_ORDER,
    ),
    word(
        rf"(?:(?<=on )|(?<=day ))(\d\d?)(?:-|\.(?!\d\d))(\d\d?){NOT_A_COUNT}",
        lambda m: _date(m[1], m[2]),
        MatchKind.DATE_ORDER,
    ),
    word(rf"(?<=on )(\d\d?)\.(\d\d){NOT_A_COUNT}(?: \.(?= ))?", lambda m: _date(m[1], m[2]), MatchKind.DATE_ORDER),
    word(r"(\d\d?th|last(?= day))(?: day)?", lambda m: Parts(days=ordinals_in(m[1])), MatchKind.WEAK),
    word(rf"(?<=on the )(\d\d?){NOT_A_COUNT}", lambda m: Parts(days=(int(m[1]),)), MatchKind.WEAK),
    word(
        rf"(?:this )?({ANY_DAY}) (?:the )?(1[3-9]|2\d|3[01]){NOT_A_COUNT}(?! (?:of )?{MONTH}| \d\d\b(?! {AM_PM}))",
        lambda m: Parts(weekdays=weekdays_in(m[1]), days=(int(m[2]),)),
    ),
    word(
        rf"(?:the )?({NTH}(?: and {NTH})?) ({ANY_DAY})s?{_OF_MONTH}",
        lambda m: Parts(nth=ordinals_in(m[1]), weekdays=weekdays_in(m[2])),
    ),
    word(
        rf"(?:the )?({NTH}) (?:(?:working|business|work) day|weekday|workday){_OF_MONTH}",
        lambda m: Parts(workday=ordinals_in(m[1])[0]),
    ),
    word(
        rf"(?:the )?(?:(start|beginning|end|middle){_OF_MONTH}|(end) of month|month (end))",
        lambda m: Parts(days=_edge_of_month(m[0])),
    ),
    word(r"(?:of|in) the month", Parts(), MatchKind.WEAK),
    word(rf"(?:in|of|next|this) ({MONTH}){_YEAR}(?! (?:the )?\d\d?(?:th)?\b{NOT_A_COUNT})", _whole_month),
    word(r"|".join(name for name in MONTH_NAMES if name != "may"), lambda m: Parts(month=_month(m[0])), MatchKind.WEAK),
    word(r"(?:in |of )?(20[1-9]\d)", lambda m: Parts(year=int(m[1])), MatchKind.WEAK),
    *(word(rf"(?:next |this |following )?{name}", parts, MatchKind.WEAK) for name, parts in _HOLIDAYS.items()),
]

# A period may lie in the past, and may be a whole week, month or year. It is looked for in any text, so a month or
# a year counts only where the words around it show that it is one.
PERIOD_RULES = [
    *_NAMED_DAYS,
    *_CALENDAR_DATES,
    word(r"(\d\d?)\.(\d\d?)\.(\d{4})", lambda m: _date(m[2], m[1], m[3])),  # with dots, the day comes first everywhere
    word(r"(1[3-9]|[23]\d)/(\d\d?)/(\d{4})", lambda m: _date(m[2], m[1], m[3])),
    word(r"(\d\d?)/(1[3-9]|[23]\d)/(\d{4})", lambda m: _date(m[1], m[2], m[3])),
    word(r"day before yesterday(?:'?s)?", Parts(days_ahead=-2)),
    word(r"(?:yesterday|last night)'?s", Parts(days_ahead=-1)),
    word(r"todays|(tomorrows)", lambda m: Parts(days_ahead=1 if m[1] else 0)),
    word(r"tonights?", Parts(days_ahead=0, dayparts=("night",))),
    word(rf"({MONTH}) (\d\d?)[/-]\d\d?{_YEAR}", lambda m: _date(m[1], m[2], m[3])),  # A range gives its first day.
    word(rf"(\d\d?)[/-]\d\d? (?:of )?({MONTH}){_YEAR}", lambda m: _date(m[2], m[1], m[3])),
    word(rf"{_SHIFT} ({DAY})(?:'s)?", lambda m: Parts(weekdays=weekdays_in(m[2]))),
    word(rf"{_SHIFT} (week|month|year)(?:end)?(?:'?s)?", lambda m: calendar_offset(m[2], _AHEAD[m[1]])),
    word(rf"{_COUNTED} ago", lambda m: calendar_offset(m[2], -int(m[1].replace("a", "1")))),
    word(rf"in {_COUNTED}(?:'s)?(?! ago)", lambda m: calendar_offset(m[2], int(m[1].replace("a", "1")))),
    word(rf"(?:last|this|next) ({MONTH})(?! (?:the )?\d){_YEAR}", _whole_month),
    word(rf"(?={MONTH})(?:{_after(_BEFORE_MONTH)}|^(?=\w+$))({MONTH}){_YEAR}", _whole_month),
    word(rf"({MONTH}) (?:, )?(?:of )?(20\d\d|19\d\d)", _whole_month),
    word(rf"({MONTH}) (?:of )?{_SHIFT} year", lambda m: Parts(month=_month(m[1]), years_ahead=_AHEAD[m[2]])),
    word(r"(\d{4})-(0[1-9]|1[0-2])", lambda m: Parts(year=int(m[1]), month=int(m[2]))),
    word(rf"(?=\d{{4}})(?:^|{_after(_BEFORE_YEAR)})(\d{{4}})(?:[/-]\d+)?", lambda m: Parts(year=int(m[1]))),
]
