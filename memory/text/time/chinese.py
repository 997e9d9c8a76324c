"""The grammar's Chinese rules. They match `NormalizedText.plain`, which is in simplified characters."""

import re

from memory.text.time.parts import Daypart, Parts, TimeOfDay, calendar_offset
from memory.text.time.rules import DOUBTFUL, WEEKEND, WORKING_DAYS, MatchKind, duration, every, rule, weekday_range

_DIGIT_VALUES = {character: index for index, character in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}
_DIGIT = "[一二两三四五六七八九]"
_HUNDREDS = rf"{_DIGIT}百(?:零{_DIGIT}|{_DIGIT}十{_DIGIT}?)?"
_NUMBER = rf"(?:(?<![\d.])\d{{1,4}}|{_HUNDREDS}|{_DIGIT}?十{_DIGIT}?|[零〇]?{_DIGIT}|[零〇])"
_HOUR = r"(?:(?<![\d.])\d\d?|二十[一二三四]?|十[一二三四五六七八九]?|[零一二两三四五六七八九])"
_WEEK = "(?:周|星期|礼拜)"
_DAY = r"(?:[一二三四五六日天]|[1-7](?![\d:]))"
# A numeral that begins an hour is not one more weekday: 周一三点 is Monday at three.
_DAYS = rf"{_DAY}(?:[、,和及与]?{_WEEK}?(?!{_HOUR}[点时个]|一[下起定声]){_DAY}){{0,6}}"
_UNITS = {"秒": "second", "分": "minute", "小时": "hour", "钟头": "hour", "刻": "minute", "天": "day", "日": "day"}
_UNITS |= {"周": "week", "星期": "week", "礼拜": "week", "月": "month", "季度": "quarter", "年": "year"}
_TERM = rf"(\d{{1,3}}\.\d|{_NUMBER}|半)(个半|个)?多?(秒|分|小时|钟头|刻|天|周|星期|礼拜|(?<=[个半])月|季度|年)钟?(半)?"
_BARE_TERM = re.sub(r"\((?!\?)", "(?:", _TERM)
_DURATION = rf"{_BARE_TERM}(?:[零又]?{_BARE_TERM}){{0,2}}"
_DAYPARTS: dict[str, Daypart] = {
    **dict.fromkeys(("早上", "早晨", "上午", "清晨", "一早", "一大早", "早"), "morning"),
    **dict.fromkeys(("中午", "正午", "午间"), "noon"),
    **dict.fromkeys(("下午", "午后"), "afternoon"),
    **dict.fromkeys(("傍晚", "黄昏"), "evening"),
    **dict.fromkeys(("晚上", "晚间", "夜里", "夜间", "夜晚", "深夜", "半夜", "晚", "夜"), "night"),
}
_DAYPART = "|".join(name for name in _DAYPARTS if len(name) > 1)
_BARE_MINUTES = rf"(?:[零〇0]\d?{_DIGIT}?|{_DIGIT}?十{_DIGIT}?|\d\d)(?![个斤块件本])"
_TIME = rf"(?:{_HOUR}(?:点钟?|时)(?:半|整|[一三13]刻|过?{_NUMBER}分钟?|{_BARE_MINUTES})?|\d\d?:\d\d(?::\d\d)?)"
_DAYS_AHEAD = {"今": 0, "明": 1, "后": 2, "大后": 3, "大大后": 4, "昨": -1, "前": -2, "大前": -3}
_AHEAD = "(下下|上上|下|上|这|本)一?个?"
_STEPS = {"下下": 2, "下": 1, "这": 0, "本": 0, "上": -1, "上上": -2}
_HOLIDAYS = {"元旦": (1, 1), "情人": (2, 14), "妇女": (3, 8), "劳动": (5, 1), "儿童": (6, 1), "教师": (9, 10)}
_HOLIDAYS |= {"国庆": (10, 1), "双十一": (11, 11), "平安夜": (12, 24), "圣诞": (12, 25)}


def _number(words: str) -> int:
    if words.isascii():
        return int(words)
    total = digits = 0
    for character in words:
        if character in "十百":
            total, digits = total + (digits or 1) * (10 if character == "十" else 100), 0
        else:
            digits = digits * 10 + (int(character) if character.isascii() else _DIGIT_VALUES[character])
    return total + digits


def _weekdays(words: str) -> tuple[int, ...]:
    return tuple(6 if day in "日天" else _number(day) - 1 for day in re.findall("[一二三四五六日天1-7]", words))


def _duration(words: str, sign: int = 1) -> Parts:
    amounts = []
    for figure, measure, unit, half in re.findall(_TERM, words):
        amount = 0.5 if figure == "半" else float(figure) if "." in figure else _number(figure)
        amounts.append(((amount + 0.5 * ("半" in measure + half)) * (15 if unit == "刻" else 1), _UNITS[unit]))
    return duration(amounts, sign)


def _clock(words: str) -> TimeOfDay:
    hour, rest = re.split("[点时:]", words, maxsplit=1)
    numerals = re.findall(r"[\d零〇一二两三四五六七八九十]+", rest)
    figures = [_number(numeral) for numeral in numerals] or [30 if "半" in rest else 0]
    minute, second = figures[0] * (15 if "刻" in rest else 1), sum(figures[1:])
    return TimeOfDay(_number(hour), minute, second, is_24_hour=not 0 < _number(hour) <= 12 or hour.startswith("0"))


def _minutes_to(hour: str, minutes: str) -> Parts:
    clock = _clock(f"{hour}点")
    earlier = clock.hour - 1 or 12
    return Parts(clocks=(clock._replace(hour=earlier, minute=45 if minutes == "一刻" else 60 - _number(minutes)),))


def _early_morning(found: re.Match[str]) -> Parts:
    clock = _clock(found[1])
    return Parts(clocks=(clock._replace(hour=clock.hour % 12, is_24_hour=True),))


def _window(found: re.Match[str]) -> Parts:
    def edge(daypart: str | None, time: str) -> TimeOfDay:
        clock = _clock(time)
        if not daypart or clock.is_24_hour or _DAYPARTS[daypart] == "noon":
            return clock
        return clock._replace(hour=clock.hour % 12 + 12 * (_DAYPARTS[daypart] != "morning"), is_24_hour=True)

    return Parts(window=(edge(found[1], found[2]), edge(found[3], found[4])))


def _day(found: re.Match[str]) -> Parts:
    return Parts(days_ahead=_DAYS_AHEAD[found[1]], dayparts=(_DAYPARTS[found[2]],) if found[2] else ())


def _weekly(found: re.Match[str]) -> Parts:
    interval = _number(found[2]) if found[2] else 1
    if found[1] and interval == 1:  # 隔周, 每隔一周: every other week
        interval = 2
    return Parts(frequency="WEEKLY", interval=interval if interval > 1 else None, weekdays=_weekdays(found[3] or ""))


def _counted_period(found: re.Match[str]) -> Parts:
    return calendar_offset(_UNITS[found[2]], _number(found[1]) * (-1 if found[3] == "前" else 1))


def _ordinal(words: str) -> int:
    return -1 if "最后" in words else _number(words.strip("第个"))


_CLOCKS = [
    # 一点 means "a little" as often as "one o'clock": 早一点, 多喝一点水.
    rule(rf"(?!一[点时](?![钟半整]|{_NUMBER})){_TIME}(?:左右)?(?![点儿心])", lambda m: Parts(clocks=(_clock(m[0]),))),
    rule(r"一点(?![点儿])", Parts(clocks=(TimeOfDay(1, is_24_hour=False),)), MatchKind.WEAK),
    rule(rf"差(一刻|{_NUMBER})分?钟?({_HOUR})点", lambda m: _minutes_to(m[2], m[1])),
    rule(rf"({_HOUR})点差(一刻|{_NUMBER})分?钟?", lambda m: _minutes_to(m[1], m[2])),
    rule(rf"凌晨({_TIME})", _early_morning),
    rule(rf"午夜(?:(?:12|十二|零|0)点)?|(?<=[晚天夜])[零0]点(?!半|{_NUMBER})", Parts(clocks=(TimeOfDay(24),))),
    rule(rf"从?({_DAYPART})?({_TIME})[到至~-]({_DAYPART})?({_TIME})(?:之间)?", _window),
    rule(rf"{_DAYPART}|[早晚](?!一点)(?={_TIME})", lambda m: Parts(dayparts=(_DAYPARTS[m[0]],))),
    rule("早晚", Parts(dayparts=("morning", "night")), MatchKind.WEAK),
    rule("这个?时候|这个?时间|这个点|同一时间|此时", Parts(same_time=True), MatchKind.WEAK),
    rule("起床|[吃做]早[饭餐]|叫醒", Parts(leaning="morning"), MatchKind.HINT),
    rule("吃晚[饭餐]|睡觉", Parts(leaning="evening"), MatchKind.HINT),
]

_DATES = [
    rule("(大大后|大后|大前|今|明|后|昨|前)(?:天|(?<=[今明后昨])(?:日|儿个?|(早上|早晨|晚上|早|晚|夜)))", _day),
    rule(rf"{_WEEK}({_DAYS})", lambda m: Parts(weekdays=_weekdays(m[1]))),
    rule(
        rf"{_AHEAD}{_WEEK}(?:的?{_WEEK})?({_DAYS}|末)?",
        lambda m: Parts(weeks_ahead=_STEPS[m[1]], weekdays=(5,) if m[2] == "末" else _weekdays(m[2] or "")),
    ),
    rule("周末", Parts(weekdays=(5,))),
    rule(rf"{_AHEAD}月份?", lambda m: Parts(months_ahead=_STEPS[m[1]])),
    rule("(今|明|后|去)年", lambda m: Parts(years_ahead=_DAYS_AHEAD.get(m[1], -1))),
    rule(r"(\d{4}|二[零〇][零〇一二三四五六七八九]{2})年", lambda m: Parts(year=_number(m[1]))),
    rule(rf"({_NUMBER})月份?", lambda m: Parts(month=_number(m[1]))),
    rule(
        rf"({_NUMBER})[号日](?![线楼门房床院馆厅位球码电])|(?<=月)({_NUMBER})(?![点时个:\d])",
        lambda m: Parts(days=(_number(m[1] or m[2]),)),
    ),
    rule("月[底末]|(?<=月)[底末]|(?<=月)的?最后一天", Parts(days=(-1,))),
    rule("月初|(?<=月)初|(?<=月)的?第一天", Parts(days=(1,))),
    rule("年[底末]", Parts(month=12, days=(31,))),
    rule(rf"(第{_NUMBER}个|最后一个){_WEEK}({_DAY})", lambda m: Parts(nth=(_ordinal(m[1]),), weekdays=_weekdays(m[2]))),
    rule(rf"(第{_NUMBER}个|最后一个)工作日", lambda m: Parts(workday=_ordinal(m[1]))),
    rule(
        rf"({'|'.join(_HOLIDAYS)})节?(?:那天|当天)?",
        lambda m: Parts(month=_HOLIDAYS[m[1]][0], days=(_HOLIDAYS[m[1]][1],)),
        MatchKind.WEAK,
    ),
]

_DURATIONS = [
    rule(rf"(?:再?过|等)({_DURATION})[以之]?后?|({_DURATION})(?:[以之过]?后|内)", lambda m: _duration(m[1] or m[2])),
    rule(
        rf"提[前早]({_DURATION})|[以之]?前({_DURATION})", lambda m: _duration(m[1] or m[2], -1).replace(relative=True)
    ),
    rule(rf"({_DURATION})[以之]?前", lambda m: _duration(m[1], -1)),
    rule(rf"(?:连续|持续|一共|共|接下来|未来)?({_DURATION})", lambda m: _duration(m[1]), MatchKind.DURATION),
]

_REPEATS = [
    rule("每隔一天|每?隔[天日]", Parts(frequency="DAILY", interval=2)),
    rule(rf"(?:每|(?=隔))(隔)?({_NUMBER})?个?{_WEEK}(?:的?{_WEEK})?({_DAYS})?(?<![一二三四五六]次)(?!次)", _weekly),
    rule(rf"每[隔过]?({_DURATION})", lambda m: every(_duration(m[1]))),
    rule("每一?个?(分|小时|钟头|天|日|月|季度|年)钟?|天(天)", lambda m: every(duration([(1, _UNITS[m[1] or m[2]])]))),
    rule("每(早|晚|夜)上?", lambda m: Parts(frequency="DAILY", dayparts=(_DAYPARTS[m[1]],))),
    rule(
        rf"每?个?{_WEEK}({_DAY})[到至~-]{_WEEK}?({_DAY})",
        lambda m: Parts(frequency="WEEKLY", weekdays=weekday_range(*_weekdays(m[1] + m[2]))),
    ),
    rule("每?逢?个?工作日", Parts(frequency="WEEKLY", weekdays=WORKING_DAYS)),
    rule("每逢?个?周末", Parts(frequency="WEEKLY", weekdays=WEEKEND)),
    rule(rf"每逢{_WEEK}({_DAYS})", lambda m: Parts(frequency="WEEKLY", weekdays=_weekdays(m[1]))),
    rule(rf"一?共({_NUMBER})次", lambda m: Parts(count=_number(m[1])), MatchKind.WEAK),
    rule("([两二三四])次", lambda m: Parts(times_a_day=_number(m[1])), MatchKind.HINT),
    rule("从", Parts(), MatchKind.STARTING),
    rule("一?直到|截止到?|持续到|到", Parts(), MatchKind.UNTIL),
    rule("除了?", Parts(), MatchKind.EXCEPT),
]

_VAGUE = [
    rule("[农阴]历|正月|腊月|凌晨|几(?:分钟|个?小时|天)[以之]?后|过几天|[上中下]旬|月中|除外", DOUBTFUL),
    rule(r"(?<![\d:])\d+ , \d+个?(?:小时|钟头|分钟|天)[以之]?后", DOUBTFUL),
    rule("春节|除夕|元宵|清明|端午|七夕|中秋|重阳|节假日|每", DOUBTFUL, MatchKind.WEAK),
    rule("(?:下班|放学|下课|饭|睡觉?)[以之]?[前后]", Parts(vague=True), MatchKind.HINT),
]

RULES = [*_CLOCKS, *_DATES, *_DURATIONS, *_REPEATS, *_VAGUE]
PERIOD_RULES = [
    # These hide what the rules below would take for a single day: a repeat, the end of a month, the 一 of 五月一起.
    rule(rf"每个?{_WEEK}{_DAYS}|周末|[年月]?[底末初]|(?<=月)(?:{_NUMBER}|的?(?:最后|第)一天)", Parts()),
    rule(rf"{_AHEAD}{_WEEK}末", lambda m: Parts(weeks_ahead=_STEPS[m[1]])),
    rule("前年", Parts(years_ahead=-2)),
    rule(rf"(?!\d{{4}})({_NUMBER})个?(天|{_WEEK}|(?<=个)月|年)[以之]?([前后])", _counted_period),
    rule("(?<=午)一点", Parts(clocks=(TimeOfDay(1, is_24_hour=False),))),
    *(candidate for candidate in (*_CLOCKS, *_DATES) if candidate.kind is MatchKind.STRONG),
]
