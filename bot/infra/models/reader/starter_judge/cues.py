"""What the wording of two statements says about how one bears on the other, in English and Chinese."""

import re
from dataclasses import dataclass
from functools import lru_cache

from memory.text.areas import areas
from memory.text.terms import any_of, fold, terms, words

_SAYS_CHANGED = any_of(
    """now(?:adays)?, these days, any ?more, no longer, instead, actually, correction, i meant, after all, turns out,
    from now on, make (?:it|that), (?:moved|changed|switched|pushed|rescheduled|postponed|raised|lowered) to""",
    "现在 如今 其实 改成 改到 改为 换成 不再 搬到 涨到 降到",
)
_ENDS = any_of(
    """quit, stopped, g[ai]ve[n]? (?:up|away), sold, cancel+ed, call(?:ed)? off, is off, left, died, passed away, lost,
    broke up, split up, ended, dropped, pulled out, paid off, (?:came|come|went|i'm|am) off, no longer, any ?more,
    got rid, deleted, closed, resigned, retired, fired, laid off, recovered, healed, is over, are over, done with,
    fell through, scrapped, expired, stolen, returned, ditched, unsubscribed, rehomed, put down, finished, is gone,
    abandoned, withdrew, cured, cleared, shaved, threw""",
    "戒 卖了 卖掉 取消 不再 停了 停掉 放弃 退了 退出 退休 辞 分手 去世 死了 丢了 结束 还清 康复 好了 送人 不.{1,8}了",
)
_CHANGES = any_of(
    r"""mov(?:ed|ing), relocated, switch(?:ed|ing), chang(?:ed|ing), started, began, became, joined, traded,
    swapped, replaced, upgraded, downgraded, promoted, transferred, turned, raised, lowered, increased, reduced,
    doubled, cut, extended, pushed, postponed, rescheduled, delayed, brought forward, (?:up|down) to,
    (?:gone|went) (?:up|down), new, again, back, finally, graduated,
    got (?:married|engaged|divorced|a job|the job|hired|accepted), divorced?, born, gave birth, passed,
    submitted, accepted, approved, signed, bought, adopted, found, dyed, renamed, took over, taken over,
    came home, converted, defended, published, landed, first day, installed, i've (?:been|gone), went \w+an,
    make, (?:a|our|my) (?:second|third|fourth), just (?:had|got), mudar, mudé, cambi\w+, ahora, vend[ií], dejé,
    déménagé, changé, maintenant, vendu, arrêté, (?:um)?gezogen, jetzt, gewechselt, verkauft, nicht mehr""",
    r"搬 换 改 跳槽 升 涨 降 转 毕业 结婚 离婚 出生 开始 推迟 提前 了\W*$",
)
_NEWS = any_of(
    r"""(?!\w*eed)\w\w+ed, got, went, took, gave, made, came, put, fell, broke, won, ran out, grew, let go, \w+'ve,
    just, lately, recently, since, as of, starting, currently, this (?:week|month|year)"""
)
_ENGLISH = any_of("i, my, we, our, the, is, are, to, and, of, it, has, was, at, for, with, from")
_ADDS = any_of("also, too, as well, another, in addition, on the side, still, both", "也 还有 另外 同时")
_PASSING = any_of(
    """might, maybe, perhaps, someday, one day, thinking (?:about|of), considering, hope, want to, would like, used to,
    grew up, as a (?:kid|child), when i was, for the (?:weekend|week|day), visiting, on (?:holiday|vacation), once,
    if (?:i|we), wonder(?:ing)?, nearly, almost, goal, wish""",
    "可能 也许 考虑 想 小时候 以前 出差 旅游",
)
_ACQUIRES = any_of(r"bought, got an?, opened, picked up, adopted, took up, joined, made a, started \w+ing")
_HOLDS = re.compile(r"(?:i|we)(?:'ve| (?:have|own|take|play|speak|do|go|enjoy|grow|watch|read))\b")
_NEGATES = any_of(r"not, no, never, \w+n't, cannot, hate[sd]?, dislikes?, detest, loathe, sick of", "不 没 讨厌")
_LIKES = any_of(
    "loves?, likes?, enjoys?, adores?, hate[sd]?, dislikes?, detest, loathe, stand, sick of", "喜欢 讨厌 爱"
)
_KIN = any_of(
    """wife, husband, partner, girlfriend, boyfriend, son, daughter, sister, brother, mum, mom, mother, dad, father,
    parents, aunt, uncle, cousin, grand\\w+, friend, neighbou?r, (?:room|flat|house)mate, colleague, niece, nephew""",
    "老婆 妻子 老公 丈夫 儿子 女儿 姐姐? 妹妹? 哥哥? 弟弟? 妈妈? 爸爸? 父母 朋友 同事",
)
_OWNER = re.compile(r"^(?:(?:my|our) (?:\w+ )??|我的?|我家)?$")
_SAME_KIN = {"mum": "mother", "mom": "mother", "dad": "father", "老婆": "妻子", "老公": "丈夫"}
_VALUE = re.compile(
    r"\d+(?:[.:,]\d+)*|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven"
    r"|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b"
    r"|周[一二三四五六日]|[一二两三四五六七八九十百千万]+(?![月起直样些])"
)
_SEVERAL = re.compile(
    r"i (?:like|love|enjoy|hate|speak|know|play|collect|want|visited|can)\b|i'm (?:allergic|afraid|learning|good at)"
    r"|我(?:喜欢|会|想)|我对(?=.+过敏)"
)
_OCCASION = re.compile(
    r"\bin (?:19|20)\d\d\b|\b(?:january|february|march|april|june|july|august|(?:septem|octo|novem|decem)ber)"
    r"(?='s| [a-z])|[一二三四五六七八九十\d]+月(?=的)"
)
_ONE_AT_A_TIME = re.compile(
    r"^(?:(?:my|our|the|\w+'s) [\w' ]{1,40}? (?:is|are|lives?|works?|starts?|leaves?|costs?)\b"
    r"|(?:i|we) (?:live|work (?:at|for|as)|weigh|drive|earn|wake up|get up|pay)\b|我住在|我叫|我的.{1,8}?是)"
)


@dataclass(frozen=True)
class Cues:
    about: str
    """The relative whom it is about, or "" for the speaker."""
    terms: frozenset[str]
    """Its terms, less those that only mark a change."""
    frame: tuple[str, ...]
    """Its terms in order, less its numbers and weekdays too."""
    values: tuple[str, ...]
    slot: str
    """Its opening words, if they name something that has one value at a time: "my manager is", "i live"."""
    areas: frozenset[str]
    opening: str
    """Its first two words. "I like jazz" and "I like techno" open alike, and are two of a list."""
    several: str
    """Its opening words, if they name something that one has several of: "i like", "i'm allergic"."""
    english: bool
    occasion: str
    says_changed: bool
    """It says outright that this is a change."""
    ends: bool
    changes: bool
    news: bool
    """It tells of something that has happened, which may or may not be a change."""
    adds: bool
    acquires: bool
    holds: bool
    """It names a possession or a pastime, which a new one seldom ends."""
    passing: bool
    negative: bool
    liking: frozenset[str]
    """What it says is liked or disliked."""


@lru_cache(maxsize=1024)
def cues(statement: str) -> Cues:
    text = fold(statement[:1000])
    bare = _SAYS_CHANGED.sub(" ", text)
    kin = _KIN.search(text)
    about = kin[0] if kin and _OWNER.match(text[: kin.start()]) and not text.startswith(("i ", "i'")) else ""
    slot, occasion = _ONE_AT_A_TIME.match(bare.strip(" ,")), _OCCASION.search(text)
    return Cues(
        about=_SAME_KIN.get(about, about[:1] if not about.isascii() and len(set(about)) == 1 else about),
        terms=frozenset(terms(_NEGATES.sub(" ", bare))),
        frame=tuple(terms(_VALUE.sub(" ", bare))),
        values=tuple(_VALUE.findall(text)),
        slot=" ".join(terms(slot[0])) if slot else "",
        areas=areas(text),
        opening=" ".join(words(text)[:2]),
        several=several[0] if (several := _SEVERAL.match(text)) else "",
        english=bool(_ENGLISH.search(text)),
        occasion=occasion[0] if occasion else "",
        says_changed=bare != text,
        ends=bool(_ENDS.search(text)),
        changes=bool(_CHANGES.search(text)),
        news=bool(_NEWS.search(text)),
        adds=bool(_ADDS.search(text)),
        acquires=bool(_ACQUIRES.search(text)),
        holds=bool(_HOLDS.match(text)),
        passing=bool(_PASSING.search(text)),
        negative=bool(_NEGATES.search(text)),
        liking=frozenset(terms(_NEGATES.sub(" ", _LIKES.sub(" ", bare))) if _LIKES.search(text) else ()),
    )
