"""Reads what a person wants done to an existing reminder: move, skip, cancel, snooze, finish, rename or list."""

import re
from datetime import datetime
from functools import cache

from bot.timeparse.extraction import parse_time_only
from bot.timeparse.models import AgendaQuery, Cancel, Done, Move, ReminderChange, Rename, Skip, Snooze
from bot.timeparse.periods import read_period
from bot.timeparse.requests import read_when
from memory.text.time.normalization import NormalizedText
from memory.text.time.parts import SHIFT
from memory.text.time.rules import either

_MAX_CHARACTERS = 300  # a change is a short sentence
_MAX_WORDS = 24
_WORD_GAP = r"(?: |(?<=[^\x00-\x7f])|(?=[^\x00-\x7f]))"


@cache
def _in_any_script(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern for normalized text, which has no space beside a word in another script."""
    return re.compile(pattern.replace(" ", _WORD_GAP).replace(r"\b", r"(?a:\b)"))


_OPENING = _in_any_script(
    either(
        r"(?:ok|okay|oh|no(?! need)|actually|sorry|wait|hey|please|just|and|let's)\b ?",
        "(?:can|could|would) you |i (?:want|need) to |, ?",
        "请|麻烦|帮我|不对|算了|那就?(?![个条])",
    )
    + "*"
)
_CLOSING = _in_any_script(r"(?: ?(?:[,.!?。]|\b(?:please|instead|thanks|then|anymore|any more)|吧|谢谢|一下)){1,6}$")
_EXPLICIT = re.compile("remind|alarm|snooze|提醒|闹钟")
_ORDINALS = {"first": 0, "1st": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "fourth": 3, "4th": 3, "last": -1}
_ORDINAL = re.compile(rf"\bthe ({'|'.join(_ORDINALS)}) (?:one|reminder)\b", re.IGNORECASE)
_NOT_A_NAME = re.compile(
    either(
        r"\b(?:the|my|our|that|this|it|ones?|reminders?|reminding|alarms?|about|for|to|of|all|last|them|me|with)\b",
        "[把将的它都]|[那这][个条]|刚才|所有|全部|提醒我?|闹钟|关于|^我",
    ),
    re.IGNORECASE,
)
_LIST = _in_any_script(
    either(
        r"(?:(?:what|which)(?: are| is|'s)?(?: on| in)?|(?:show|list|see|view|check|read|tell|give)(?: me)?"
        r"|(?:do|have) (?:i|we) (?:have|got|set)|are there|how many)?"
        r" ?(?:(?:all|of|my|our|the|any|upcoming|current|pending|active|next|list) )*"
        r"(?:reminders|reminder list|(?<=next\s)reminder)"
        r"(?: (?:do|have|did) (?:i|we) (?:have|got|set|make)(?: set)?| are (?:there|set)| set| list| coming up)?"
        r"(?P<when> .+)?",
        "what (?:did i ask|have i asked) (?:you )?to (?:remind me|be reminded)(?: of| about)?",
        "(?:查看|看看|看一?下|列出|显示)?我?们?(?P<day>[今明后下这本].{1,3}?)?"
        "(?:都?有(?:哪些|什么|几个)|设了(?:哪些|什么)|的|所有的?)提醒(?:事项|列表|有哪些)?",
        "(?:查看|列出|显示)提醒|提醒列表",
    )
)
_AGENDA = re.compile(
    r"(?:what(?:['’]?s| is) (?:on|planned|happening|coming up)|what (?:do|have) (?:i|we) (?:have|got)(?: on)?)"
    r"(?: for)? (?P<when>.+)|我?们?(?P<day>.{2,4}?)有(?:什么|啥|哪些)(?:安排|事情?)",
    re.IGNORECASE,
)
_ON_A_LIST = _in_any_script(r"\b(?:from|off) (?:the|my|our) [\w\s]{0,20}list$|清单")
_CANCELS = [
    r"(?:cancel|delete|remove|clear|drop|scrap|turn off|get rid of)(?P<which> .+)?",
    r"(?:stop|end|forget(?: about)?|never ?mind)(?P<which> .*(?:reminders?|alarms?|reminding me).*)",
    r"(?:don't|do not|no need to|you don't need to) remind (?:me|us)(?P<which> .+)?",
    r"i (?:don't|no longer) need(?P<which> .*reminders?.*)",
    r"(?:取消|删除|删掉|关掉|关闭|清空|不[用要]再?(?=提醒)|别再?(?=提醒))(?P<which>.*?)了?",
    r"(?!.*提醒我.)(?P<which>.+?)(?:取消|删除|删掉|删了|关掉|不用提醒)掉?了?",
]
_EVERYTHING = _in_any_script(r"\b(?:all|reminders)\b|所有|全部|清空")
_DONES = [
    r"(?:all |it's |that's |i'm )?(?:done|finished|completed)|(?:i )?(?:already )?did (?:it|that)(?: already)?",
    r"(?:mark|tick|check)(?P<which> .+?)? (?:as )?(?:done|complete|completed|finished|off)",
    r"(?:i'm )?done with(?P<which> .+)",
    r"(?P<which>.+ (?:1|reminder)) is (?:done|finished|complete)",
    r"(?!.*提醒我.)(?P<which>.{0,20}?)(?:已经?)?(?:做完|完成|搞定|办好|做好)了?|好了",
]
_SNOOZE = _in_any_script(
    r"snooze\b|remind me again\b|(?:稍后|待会儿?|等会儿?|过会儿?|一会儿?)再?提醒我?$|(?=.+再提醒我?(?:一次)?$)"
)
_SKIP = _in_any_script(
    r"(?:skip|pause)\b|not(?= this| next| today| tomorrow)|跳过|暂停|(?=.+(?:跳过|不用提醒我?|别提醒我?|不提醒)了?$)"
)
_CALLED_OFF = re.compile(r"(?i)(?:there(?:['’]s| is| will be) )?no (?!need\b)(?=\w)")
_RENAME = _in_any_script("rename (.+?) (?:to|as) (.+)|(.*?)(?:改名|重命名)[为成叫](.+)")
_UNTIL = re.compile(r"(?i)^(?:until|'?till?)\b")
_MOVE = _in_any_script(
    either(
        r"(?:make|put)\b(?! (?:me |in )?(?:an? |new |sure|reminder))",
        r"(?:move|change|reschedule|push|postpone|delay|shift|bring|switch|update|i meant)\b",
        "(?!.*提醒我)(?=.{0,40}(?:改[成到为在]|[挪换调]到|推迟|延后|提前))",
    )
)
_LATER = _in_any_script(r"push|postpone|delay|\b(?:back|later|by)\b|推迟|延后")
_TO = r"\bto\b|改[成到为在]|(?:[挪换调]|推迟|延后|提前)到"
_CONNECTIVES = re.compile(
    rf"{_TO}|\b(?:back|forward|by)\b|推迟|延后|提前|再提醒我?(?:一次)?|跳过|(?:不用|别|不)提醒我?了?", re.IGNORECASE
)
_NAMES_THE_REMINDER = re.compile(
    r"(?i)(?:that|it|reminder|(?:the )?(?:next )?(?:one|time)|(?:the )?next(?= *$))\b(?! hour| day| week)"
)


def read_change(text: str, now: datetime) -> ReminderChange | None:
    """Returns the change that the text asks for, or None.

    A change that is not `explicit` may be about something else, as "cancel my gym membership" is. The caller should act
    on it only if its words fit a reminder.
    """
    if len(text) > _MAX_CHARACTERS:
        return None
    message = NormalizedText(text)
    opening, closing = _OPENING.match(message.plain), _CLOSING.search(message.plain)
    message = NormalizedText(
        message.original_text(opening.end() if opening else 0, closing.start() if closing else None)
    )
    if _ON_A_LIST.search(message.plain) and not _EXPLICIT.search(message.plain):
        return None
    if ordinal := _ORDINAL.search(typed := message.original_text(0)):  # "the first" would be read as a date
        message = NormalizedText(f"{typed[: ordinal.start()]}that{typed[ordinal.end() :]}")
    change = (
        _rename(message)
        or _agenda_query(message, now)
        or _snooze(message, now)
        or _skip(message, now)
        or _done_or_cancel(message)
        or _move(message, now)
        or _called_off(text, now)
    )
    explicit = bool(_EXPLICIT.search(message.plain) or (ordinal and _EXPLICIT.search(ordinal[0])))
    position = _ORDINALS[ordinal[1].lower()] if ordinal else None
    return change and change.model_copy(update={"explicit": explicit, "ordinal": position})


def read_agenda_question(text: str, now: datetime) -> AgendaQuery | None:
    """Reads a question such as "what's on tomorrow?"."""
    found = _AGENDA.fullmatch(text.strip().rstrip("?？")) if len(text) <= _MAX_CHARACTERS else None
    words = found and (found["when"] or found["day"])
    return AgendaQuery(words=words) if words and read_period(words, now) else None


def _agenda_query(message: NormalizedText, now: datetime) -> AgendaQuery | None:
    found = _LIST.fullmatch(message.plain)
    if found is None:
        return None
    words = message.original_text(*found.span("when" if found["when"] else "day"))
    if read_period(words, now):
        return AgendaQuery(words=words)
    return AgendaQuery() if len(words.split()) <= 3 else None  # "reminders on my phone keep failing"


def _snooze(message: NormalizedText, now: datetime) -> Snooze | None:
    verb = _SNOOZE.match(message.plain)
    if verb is None:
        return None
    which, words = _name_and_time(message.original_text(verb.end()), now)
    if which and verb[0] != "snooze":  # "remind me again at five to call" is a new reminder
        return None
    return Snooze(which=which, until=read_when(_UNTIL.sub("", words), now) if words else None)


def _skip(message: NormalizedText, now: datetime) -> Skip | None:
    verb = _SKIP.match(message.plain)
    if verb is None:
        return None
    which, words = _name_and_time(message.original_text(verb.end()), now)
    return Skip(which=which, words=words) if verb[0] or words else None


def _called_off(text: str, now: datetime) -> Skip | None:
    """Reads a skip that is worded like "no standup on Friday"."""
    opening = None if "?" in text else _CALLED_OFF.match(text)
    which, words = _name_and_time(text[opening.end() :].rstrip(".! "), now) if opening else ("", "")
    return Skip(which=which, words=words) if which and words and read_period(words, now) else None


def _rename(message: NormalizedText) -> Rename | None:
    found = _RENAME.fullmatch(message.plain)
    if found is None:
        return None
    which, what = (message.original_text(*found.span(group)) for group in ((1, 2) if found[2] else (3, 4)))
    return Rename(which=_name(which), what=what.strip("\"'“”‘’「」 "))


def _done_or_cancel(message: NormalizedText) -> Done | Cancel | None:
    for pattern in (*_DONES, *_CANCELS):
        if found := _in_any_script(pattern).fullmatch(message.plain):
            which = _name(message.original_text(*found.span("which"))) if found.groupdict().get("which") else ""
            everything = not which and bool(_EVERYTHING.search(message.plain))
            return Done(which=which) if pattern in _DONES else Cancel(which=which, everything=everything)
    return None


def _move(message: NormalizedText, now: datetime) -> Move | None:
    verb = _MOVE.match(message.plain)
    if verb is None:
        return None
    which, words = _name_and_time(message.original_text(verb.end()), now)
    parts = parse_time_only(words, now)
    if parts is None:
        return None
    earlier = re.search("forward|earlier|提前", message.plain)
    later = _LATER.search(message.plain)
    if (earlier or later) and parts.has(*SHIFT) and not re.search(r"\bin\b|后$", words):
        length = re.sub(r"(?i)\b(?:later|earlier|for)\b", "", words).strip()
        words = f"{length} {'earlier' if earlier else 'later'}"
    return Move(which=which, words=words)


def _name_and_time(typed: str, now: datetime) -> tuple[str, str]:
    """Splits words into a reminder's name and a time.

    The time is what follows the last "to", or else the longest stretch at either end that is only a time.
    """
    if (to := re.match(f"(?i).*(?:{_TO})", typed)) and parse_time_only(typed[to.end() :], now):
        return _name(_CONNECTIVES.sub(" ", to[0])), typed[to.end() :].strip()
    rest = _CONNECTIVES.sub(" ", typed)
    cuts = [found.start() for found in re.finditer(r"[a-zA-Z']+|[\d:]+|\S", rest)][:_MAX_WORDS]
    for which, words in [(rest[:cut], rest[cut:]) for cut in cuts] + [
        (rest[cut:], rest[:cut]) for cut in reversed(cuts)
    ]:
        if not _NAMES_THE_REMINDER.match(words) and parse_time_only(re.sub(r"'s\b", "", _UNTIL.sub("", words)), now):
            return _name(which), words.strip()
    return _name(re.sub(r"(?i)\b(?:next|time)\b|[下这]一?次", "", rest)), ""


def _name(words: str) -> str:
    return " ".join(_NOT_A_NAME.sub(" ", words).split()).strip(",.:，。")
