"""Reads the arguments of /poll, /meet and /standup."""

import re
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta

from bot.core import Turn
from bot.features.polls.models import PollRefused
from bot.infra.i18n import shortened
from bot.timeparse import Schedule, read_clock, read_period, read_when
from bot.timeparse.extraction import parse_time_only
from memory.text.time.parts import SHIFT, TIME

_LABELS = {"secret": "secret", "who": "who", "until": "until", "for": "for"}
_LABELS |= {"匿名": "secret", "参加": "who", "截止": "until", "时长": "for"}
_LABEL = re.compile(rf"(?i)\s*[;；]\s*({'|'.join(_LABELS)})(?![a-z])\s*[:：]?\s*")
_SECRET = re.compile(r"(?:secret\b|Secret(?=:)|匿名)[:：,，]?\s*")  # "Secret Santa" starts a question.
_COLON = re.compile(r"(?<!\d):(?!//)|:(?![\d/])|：")  # The colons of a time of day and of a link do not count.
_QUESTION_END = re.compile(r"(?<=[?？؟])|\n")
_SEPARATORS = [re.compile(each) for each in (r"\n", r"[;；|]", r"(?<!\d),|,(?!\d)|[，、،]", ",")]
_BULLET = re.compile(r"^[-*•]\s+")
_MOST_CUTS = 30
_NOW = ("now", "现在")
_END_OF_DAY = time(20)


@dataclass(frozen=True)
class PollWords:
    question: str
    options: list[str] = field(default_factory=list)
    who: str = ""
    until: str = ""
    is_secret: bool = False


def with_labels(arguments: str) -> tuple[str, dict[str, str]]:
    """Splits off the parts such as "; until Friday"."""
    text, *labelled = _LABEL.split(arguments)
    pairs = zip(labelled[::2], labelled[1::2], strict=True)
    return text.strip(), {_LABELS[label.lower()]: value.strip(" ;；") for label, value in pairs}


def around_colon(text: str) -> tuple[str, str]:
    """Returns the words before and after the first colon. Without one, all the words come before."""
    before, *after = _COLON.split(text, 1)
    return before.strip(), "".join(after).strip()


def read_poll(arguments: str) -> PollWords | None:
    """The options follow a colon, or else a question mark. A reading with no colon among the options is preferred."""
    text, labels = with_labels(arguments)
    secret = _SECRET.match(text)
    text = text[secret.end() :] if secret else text
    cuts = [found.span() for pattern in (_COLON, _QUESTION_END) for found in pattern.finditer(text)]
    readings = [(text[:start].strip(), _options(text[end:])) for start, end in cuts[:_MOST_CUTS]]
    if not (readings := [(question, options) for question, options in readings if question and options]):
        return None
    question, options = min(readings, key=lambda reading: any(map(_COLON.search, reading[1])))
    is_secret = bool(secret) or "secret" in labels
    return PollWords(question, options, labels.get("who", ""), labels.get("until", ""), is_secret)


def _options(text: str) -> list[str]:
    for separator in _SEPARATORS:
        if len(found := [_BULLET.sub("", each.strip()) for each in separator.split(text) if each.strip()]) > 1:
            return found
    return []


def read_deadline(turn: Turn, words: str) -> datetime:
    """A day alone means its evening. Raises `PollRefused`."""
    now, region = turn.said_at, turn.person.region
    parts, when = parse_time_only(words, now, region), read_when(words, now, region=region)
    if parts and parts.has(*TIME, *SHIFT) and isinstance(when, Schedule) and not when.repeats:
        return when.first
    if (parts and parts.has(*TIME)) or (period := read_period(words, now, region=region)) is None:
        raise PollRefused("unread_time", words=shortened(words, 60))
    evening = datetime.combine((period[1] - timedelta(seconds=1)).date(), _END_OF_DAY, now.tzinfo)
    return evening if period[1].time() == time.min and evening > now else period[1]


def read_minutes(turn: Turn, words: str) -> int:
    parts = parse_time_only(f"in {words}" if words.isascii() else f"{words}后", turn.now)
    if parts is None or not parts.plus_seconds or parts.plus_days:
        raise PollRefused("unread_time", words=shortened(words, 60))
    return parts.plus_seconds // 60


def read_standup_time(turn: Turn, words: str) -> Schedule:
    """A time of day alone means every weekday. Raises `PollRefused`."""
    if words.lower() in _NOW:
        return Schedule.once(turn.now).model_copy(update={"needs_zone": False})
    clock = read_clock(words)
    when = read_when(f"every weekday at {clock:%I:%M %p}" if clock else words, turn.said_at, region=turn.person.region)
    if not isinstance(when, Schedule):
        raise PollRefused("unread_standup_time", words=shortened(words, 60))
    return when
