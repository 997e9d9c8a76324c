"""Finds the trigger, the words that ask for a reminder, and tells a request from talk that only sounds like one."""

import re
from dataclasses import dataclass
from datetime import datetime

from bot.timeparse.extraction import ExtractedTime, extract_time
from memory.text.time.normalization import is_chinese
from memory.text.time.parts import DATE, REPEAT, SHIFT, TIME
from memory.text.time.phrases import TextSpan
from memory.text.time.rules import either

_SEARCH_RADIUS = 2000  # Further than this many characters from either end, "remind me" is pasted text.
_POLITE = either(
    "please(?: do)?|kindly(?: do)?|just|also|help me(?: to)?|make sure (?:to|you)",
    "(?:can|could|would|will) you|(?:can|could|may) i|(?:remember|be sure|don't forget) to",
    "(?:i|i'd|i would) (?:need|want|like)(?: you)? to|i'd|i would|i(?= need| want)",
    "why don't you|you (?:should|must|need to)",
)
_ROOM = either(
    "us(?: all)?|everyone|everybody|all of us|(?:the|this) (?:room|group|team|channel|chat|family)",
    "@ (?:everyone|here|channel|all)|大家|我们|所有人|全员|咱们",
)
_WHO = f"(?:me|myself|{_ROOM})"
_NOUN = r"(?:remind(?:er)?(?! me)|remainder|alarm|alert|notification|timer)s?(?: (?:alert|notification|alarm))?\b"
_NOT_A_NAME = r"(?!(?:to|about|of|that|at|on|in|for|every|next|this|you|him|her|them|my|the|please)\b)"
_HANDLE = r"[a-z]+(?: [_.] [a-z]+| (?:_ )?\d+(?= to| about| at| in| on)){0,2}"
_SURNAME = rf" {_NOT_A_NAME}(?!today|tomorrow|tonight|daily|\w+day\b)[a-z]+(?= to| about| that)"
_MENTION = rf"@(?: {_HANDLE}(?:{_SURNAME})?|[^\x00-\x7f]{{1,20}})"
_PERSON = rf"(?:{_MENTION}|(?:my|our) [a-z]+(?=.{{0,40}} (?:to|about|that) )|{_NOT_A_NAME}(?!then\b)[a-z]+)"
_MAKE = either(
    "set|setup|create|make|add|schedule|put|give|send|leave|need|want|open|start",
    "(?:(?<=would )|(?<='d ))like|how about",
    "(?<=[ndy] i )(?:get|have)",
)
_ENGLISH = either(
    rf"remind (?P<names>{_PERSON}(?: , {_PERSON}){{0,8}}(?: ,)? (?:and|&) {_PERSON})",
    f"(?:remind|(?P<nags>nag|pester|keep (?:reminding|nagging|bugging))) {_WHO}",
    r"(?:add|put)(?= .{1,80} (?:to|on|in|as) (?:my|the|a) reminder)",
    rf"(?:remind|nag(?= (?!her|him|them))) (?P<name>{_PERSON})",
    "remind",
    rf"{_MAKE}(?: (?:an?|1|another|new|quick|repeating|recurring|calendar|event|me|up|my)\b){{0,4}}"
    rf"(?: {_NOUN}(?: (?:set|up))?(?: for {_WHO}(?! meeting| call| lunch| dinner))?"
    r"|(?=(?: (?!the |that |this )[\w:]+){1,3} (?:reminder|alarm|timer)\b))",
    "(?:(?:need|like|want) to |to |must |should )?(?:be|get) (?:reminded|notified|alerted)(?<!i get reminded)",
    "(?:don't|do not|never) let (?:me|us) forget",
    "^(?:new |a )?reminder(?: for me)?",
    "(?P<loose>(?:tell|ping|notify|alert|nudge|wake|warn|message|buzz) (?:me|us)(?: up)?"
    "|let me know|make sure i|remember(?= to)|(?:i )?don't (?:want to )?forget)",
)
_CHINESE = either(
    f"提醒一?下?(?:{_ROOM}|我)(?:一下|一声|一次|下(?![午周个星礼班楼载单月下课]))?",
    "(?:给我)?(?:设置|设定|设|定|创建|添加|加|建|新建)一?个?(?=.{0,20}?(?:提醒(?!我)|闹钟))(?:提醒|闹钟)?",
    "别让我忘[了记]",
    "提醒一?下?@? ?(?P<name>[a-z]+(?: _ [a-z]+)?|[小老阿].|[爸妈哥姐弟妹爷奶]{2})",
    "(?P<loose>(?:叫醒?|喊|通知|告诉)我(?:一下|一声)?|别忘了|记得|提醒(?!的?(?:时间)?(?:改[成到为在]|[挪换调]到|推迟|延后))(?:一下)?)",
)
_PATTERNS = (
    re.compile(rf"(?<![\w'])(?:{_POLITE} ){{0,4}}{_ENGLISH}(?!(?<=\w)[\w'])", re.ASCII),
    re.compile(f"(?:请你?|麻烦你?|帮我|帮忙|记得|别忘了|到时候?|能不能|可以|你|要|再){{0,4}}{_CHINESE}"),
)
_NOT_A_REQUEST_BEFORE = re.compile(
    either(
        r"\b(?:don't|not|never|stop|no need to|didn't|(?:did|have|do) (?:i|you)|you|they|these|those|which"
        r"|i'll|i|we|she|he|will|would|might|always|really|cancel|delete|remove|how (?:do|can|to)(?: i| you)?)"
        r"(?: (?:have|need|forget|forgot|going) to| ever| already| even)? $",
        "(?:不[用要必]再?|别再?|取消|删[除掉]|没有?|怎么|如何|谢谢|多亏|[他她这]|不需要|不)$",
    ),
    re.ASCII,
)
_QUESTION_OPENING = re.compile(
    r"(?:what|which|why|when (?:is|are|did|do|was|will)|did|do i|do you|have you"
    r"|is there|are there|how (?:do|does|many))\b"
)
_CHANGE_OPENING = re.compile(
    r"(?:please )?(?:cancel|delete|remove|move|snooze|skip|stop) (?:the|my|our|that) (?:\w+ ){0,2}"
)
_RECALL_QUESTION = re.compile(
    either(
        r"[ ,:]*(?:again[ ,]*|of |about )?(?:what|what's|who|who's|where|where's|why|how|which|whether)\b",
        r"[ ,:]*(?:(?:is|are|am|was|were|does|did|has) |(?:do|have|can|will) (?:i|we|they)\b)",
        r" when (?:.{0,60}\b(?:is|was|are|were)[ ?.]*$|(?:is|was|did|does)\b)",
        r" of (?:the name\b|.{0,40}\b(?:name|password|address|number|code)[ ?.]*$)",
        ".{0,40}(?:什么|哪[里儿个天]|是谁|多少|几[点号]|来着)",
    )
)


@dataclass(frozen=True)
class ReminderTrigger:
    span: TextSpan
    words: str
    name: TextSpan | None
    for_room: bool
    nags: bool
    loose: bool  # "tell me" and "remember" ask for a reminder only together with a time


def expand_command(arguments: str) -> str:
    """Turns the text after /remind into a full request, such as "remind me at 9 to call"."""
    arguments = arguments.strip()
    if re.match(r"(?i)remind\b", arguments) or "提醒" in arguments:
        return arguments
    if re.match("我|大家", arguments):
        return f"提醒{arguments}"
    names_someone = re.match(r"(?i:me|us|everyone|everybody)\b|@", arguments)
    return f"remind {'' if names_someone else 'me '}{arguments}"


def find_trigger(plain: str) -> ReminderTrigger | None:
    ends = (
        [(0, _SEARCH_RADIUS), (len(plain) - _SEARCH_RADIUS, len(plain))]
        if len(plain) > 2 * _SEARCH_RADIUS
        else [(0, len(plain))]
    )
    matches = (found for pattern in _PATTERNS for start, end in ends for found in pattern.finditer(plain, start, end))
    found = min(matches, key=lambda found: (bool(found["loose"]), found.start()), default=None)
    if found is None:
        return None
    name_group = next((group for group in ("name", "names") if found.groupdict().get(group)), None)
    return ReminderTrigger(
        span=found.span(),
        words=found[0],
        name=found.span(name_group) if name_group else None,
        for_room=not name_group and re.search(rf"(?<![a-z]){_ROOM}(?![a-z])", found[0]) is not None,
        nags=bool(found.groupdict().get("nags")),
        loose=bool(found["loose"]),
    )


def extract_request_time(plain: str, now: datetime, region: str | None) -> ExtractedTime:
    trigger = find_trigger(plain)
    return extract_time(plain, now, region, trigger.span if trigger else (0, 0))


def is_real_request(plain: str, trigger: ReminderTrigger, found: ExtractedTime) -> bool:
    start, end = trigger.span
    before, after = plain[max(0, start - 200) : start], plain[end : end + 200]
    timed = found.parts.has(*DATE, *SHIFT, *TIME, *REPEAT)
    beside = timed and any(0 <= first - end < 3 or 0 <= start - last < 4 for first, last in found.spans)
    if _NOT_A_REQUEST_BEFORE.search(before) and not re.match("please|can |could |i ", trigger.words):
        return False
    if (_QUESTION_OPENING.match(plain) and start and not re.search("[?.,]", before)) or re.match(
        "了|过(?!.{1,6}[分时天])|.{0,30}了[吗没]", after
    ):
        return False
    if trigger.words.endswith("reminder") and _CHANGE_OPENING.fullmatch(before):  # "cancel the leave reminder"
        return False
    if _RECALL_QUESTION.match(after) and not beside:
        return False
    if _is_mid_sentence(before, trigger, after, timed=timed, beside_time=beside):
        return False
    if not trigger.loose:
        return True
    if re.search("tell|let me know|告诉", trigger.words):
        if is_chinese(trigger.words):  # with a repeat it is a task for the agent
            return beside and not found.parts.frequency and not re.search("[?吗]|天气|几|怎", after)
        ends = (end, *(last for first, last in found.spans if 0 <= first - end < 3))
        return timed and (found.parts.relative or any(plain.startswith(" to ", position) for position in ends))
    if "记得" in trigger.words and re.search("[我还你]$", before + trigger.words.partition("记得")[0]):
        return False
    same_sentence = any(
        not re.search(r"[.!?。] ?\w", plain[min(end, last) : max(start, first)]) for first, last in found.spans
    )
    return timed and same_sentence and not re.search(r"\b(?:if|when|whenever)\b|如果", after)


def _is_mid_sentence(before: str, trigger: ReminderTrigger, after: str, *, timed: bool, beside_time: bool) -> bool:
    """Returns whether "remind" has a subject of its own, as in "these songs remind me of home"."""
    if not trigger.words.startswith(("remind", "remember", "nag", "pester", "keep")):
        return False
    if re.match(r" (?:you|yourself|him|her|them)\b", after):
        return trigger.words == "remind"
    clause = re.split(r"[^\w' ]", before)[-1].split()
    if len(clause) < 2:
        return False
    if re.search(r"\b(?:possible|able|for you) to $", before):
        return False
    if re.match(r" of (?!it|this|that)", after) and clause[-1] not in ("and", "so", "then"):
        return True
    if clause[-1] in ("to", "that", "it", "all"):
        return not timed
    return clause[-1] == "and" and "us" in trigger.words.split() and not beside_time
