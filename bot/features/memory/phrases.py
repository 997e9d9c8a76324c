"""The plain-language forms of the memory commands. They stand in for a model with tools."""

import re
from collections.abc import Mapping
from functools import partial

from bot.core import Callback, ChatCommand, Turn
from bot.core.phrases import LONGEST_PHRASE, POLITE
from bot.timeparse import read_period

_STATES = (
    r"(?!(?:to|when|how|what|who|where|why|if|me|you|this|the (?:time|day|night))\b)"
    r"(?:\S+ ){1,5}(?:is|are|has|have|likes|loves|hates|prefers|lives|works|needs|starts|expires|(?:can|does|is)n?'t) "
)
_POINTS_BACK = r"(?:i|we|you)(?: (?:have|already|just))* (?:told|said|asked|mentioned|talked)\b"
_FORMS = [
    # "Remember to…" is a reminder, and "remember when…" a question.
    (
        "remember",
        rf"{POLITE}(?:(?:remember|keep in mind|note|don'?t forget)(?: that|:)"
        rf"|remember,?(?= (?:i|my|we|our)\b| {_STATES}))(?! ?{_POINTS_BACK}) ?(?P<words>.*[^?])",
    ),
    ("remember", rf"{POLITE}(?:记住|记一下|记下来?)(?!了|没)[，,：: ]*(?P<words>.+[^吗？?])"),
    (
        "memory",
        r"what (?:do you|have you) (?:know|remember|learned) about me(?: so far)?\??|show (?:me )?my memor(?:y|ies)",
    ),
    (
        "memory",
        r"(?:关于我[，,]?)?你(?:都|还)?(?:记得|知道|了解)(?:关于)?我?的?(?:什么|哪些|多少)(?:事情?|信息)?[？?]?",
    ),
    ("forget", rf"{POLITE}(?:forget|erase|delete) (?P<words>everything)(?: (?:you know )?about me)?\??"),
    (
        "forget",
        rf"{POLITE}forget (?!(?:about )?(?:it|that|this)\b\W*$)"
        r"(?:that |(?:everything |all |what I (?:said|told you) )?about )?(?P<words>.+?)\??",
    ),
    ("forget", rf"{POLITE}(?:忘掉|忘记(?!了))(?P<words>.+?)吧?"),
    ("forget", rf"{POLITE}把(?P<words>.+?)(?:忘掉|忘了)吧?"),
    ("why", r"(?:how do you know|why do you (?:think|believe)) (?:that )?(?P<words>(?:i|my|we|our)\b.+?)\??"),
    ("why", r"(?:why did you say that|how do you know(?: that)?)\??|你为什么这么说[？?]?|你怎么知道的[？?]?"),
    ("why", r"你(?:是)?(?:怎么知道|为什么(?:认为|觉得))(?P<words>我.+?)的?[？?]?"),
    ("history", rf"{POLITE}(?:show (?:me )?|what(?:'s| is) )the history of (?P<words>my .+?)\??"),
    ("history", rf"{POLITE}(?:看看|查看)(?P<words>我.+?)的(?:历史|变更记录)"),
    (
        "changes",
        r"what(?: has|'s)? changed since (?P<words>.{3,30}?)\??|(?:自从?|从)(?P<since>.{2,12}?)以来有什么变化[？?]?",
    ),
    (
        "share",
        rf"{POLITE}share (?:that )?(?P<words>(?:i|my|\w+['’]s)\b.+?) "
        r"with (?:the|this|my|our) (?:\w+ )?(?:group|room|channel|team|family)\??",
    ),
    ("share", rf"{POLITE}把(?P<words>.+?)分享(?:给|到)(?:这个)?(?:群|大家|频道)里?"),
]
_PATTERNS = [(command, re.compile(form, re.IGNORECASE | re.DOTALL)) for command, form in _FORMS]
_GOES_ON = re.compile(
    r"[?？]|, (?:what|where|when|which|how|who|let's)\b| and (?:draft|write|tell|find|plan|send|remind)\b",
    re.IGNORECASE,
)


def as_command(text: str) -> tuple[str, str] | None:
    text = text.strip().rstrip(".。!！")
    for command, pattern in _PATTERNS if len(text) <= LONGEST_PHRASE else ():
        if match := pattern.fullmatch(text):
            words = next(filter(None, match.groupdict().values()), "")
            return None if command in ("remember", "forget") and _GOES_ON.search(words) else (command, words)
    return None


def shortcut(commands: Mapping[str, ChatCommand], turn: Turn, text: str) -> Callback | None:
    if (command := as_command(text)) is None:
        return None
    name, words = command
    if name == "changes" and read_period(words, turn.now) is None:
        return None
    return partial(commands[name].invoke, turn, words)
