"""Reads the arguments of /poll, /meet and /standup."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta

from bot.core import Turn
from bot.core.ports import Span
from bot.features.polls.models import LONGEST_MEETING, SHORTEST_MEETING, PollRefused
from bot.infra.i18n import shortened
from bot.timeparse import Schedule, read_clock, read_period, read_when
from bot.timeparse.checking import time_words
from bot.timeparse.extraction import parse_time_only
from bot.timeparse.resolver import resolve
from memory.text.time.parts import DATE, SHIFT, TIME

_LABELS = {"secret": "secret", "who": "who", "until": "until", "for": "for"}
_LABELS |= {"匿名": "secret", "参加": "who", "截止": "until", "时长": "for"}
# A label follows a semicolon. Some are clear enough without one: ", secret" and "until 6pm".
_LABEL = r"(?i)\s*(?:[;；]|{loose})\s*(who|until|参加|截止|{own})(?![a-z])\s*[:：]?\s*"
_ALONE = r"(?:secret|匿名)(?=\s*(?:[;；]|$))"
_POLL_LABEL = re.compile(
    _LABEL.format(own=_ALONE, loose=rf"[,，](?=\s*{_ALONE})|(?<![,:]) (?=until [^,:]*(?::\d\d)?$)")
)
_MEETING_LABEL = re.compile(_LABEL.format(own="for|时长", loose=";"))
_LENGTH = re.compile(r"(?i),? ?(?:\bfor )?\b(\d+ ?(?:min(?:ute)?s?|h|hours?))\b")
# In "secret santa" the word may be part of the question, so it stays. "Secret Santa" is no secret poll.
_SECRET = re.compile(r"(?:secret\b|Secret(?=:)|匿名)(?:[:：,，]\s*|(?P<stays>(?= [a-z]))|\s*)")
_COLON = re.compile(r"(?<!\d):(?!//)|:(?![\d/])|：")  # The colons of a time of day and of a link do not count.
_QUESTION_END = re.compile(r"(?<=[?？؟])|\n")
_SEPARATORS = [re.compile(each) for each in (r"\n", r"[;；|]", r"(?<!\d),|,(?!\d)|[，、،]", ",")]
_BULLET = re.compile(r"^[-*•]\s+")
_MOST_CUTS = 30
_NOW = ("now", "现在")
_WEEK = timedelta(days=7)
_END_OF_DAY = time(20)


@dataclass(frozen=True)
class PollWords:
    question: str
    options: list[str] = field(default_factory=list)
    who: str = ""
    until: str = ""
    is_secret: bool = False


@dataclass(frozen=True)
class MeetingWish:
    title: str
    who: str
    period: Span
    minutes: int
    until: str
    earliest: time | None = None
    latest: time | None = None
    choices: Sequence[datetime] = ()  # The person has given these to choose from, so Kith looks for none.
    all_day: bool = False


def _with_labels(label: re.Pattern[str], arguments: str) -> tuple[str, dict[str, str]]:
    """Splits off the parts such as "; until Friday"."""
    text, *labelled = label.split(arguments)
    pairs = zip(labelled[::2], labelled[1::2], strict=True)
    return text.strip(), {_LABELS[name.lower()]: value.strip(" ;；") for name, value in pairs}


def around_colon(text: str) -> tuple[str, str]:
    """Returns the words before and after the first colon. Without one, all the words come before."""
    before, *after = _COLON.split(text, 1)
    return before.strip(), "".join(after).strip()


def read_poll(arguments: str) -> PollWords | None:
    """The options follow a colon, or else a question mark. A reading with no colon among the options is preferred."""
    text, labels = _with_labels(_POLL_LABEL, arguments)
    secret = _SECRET.match(text)
    text = text[secret.end() :] if secret and secret["stays"] is None else text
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


def read_meeting(turn: Turn, arguments: str) -> MeetingWish:
    """Without a colon, the days may come before or after the title. Raises `PollRefused`."""
    text, labels = _with_labels(_MEETING_LABEL, arguments)
    if "for" not in labels and (length := _LENGTH.search(text)):
        text, labels["for"] = text.replace(length[0], "", 1).strip(), length[1]
    (when, title), minutes = around_colon(text), _minutes(turn, labels["for"]) if "for" in labels else 60
    choices, all_day = _choices(turn, when) if title else ([], False)
    period, title = (read_period(when, turn.now, region=turn.person.region), title) if title else _split(turn, text)
    if not text or (when != text and not (period or choices)):
        raise PollRefused("meet_how")
    days, who, until = period or (turn.now, turn.now + _WEEK), labels.get("who", ""), labels.get("until", "")
    title = title or str(turn.t("polls.meeting"))
    return MeetingWish(title, who, days, minutes, until, choices=choices, all_day=all_day)


def _choices(turn: Turn, words: str) -> tuple[list[datetime], bool]:
    """Reads a list of days or times, and says whether they are whole days. Any other words give none."""
    times = [parse_time_only(each, turn.now, turn.person.region) for each in _options(words)]
    dated = [parts for parts in times if parts and parts.has(*DATE)]
    starts = [at.first for parts in dated if isinstance(at := resolve(parts, turn.now), Schedule)]
    is_a_list = bool(starts) and len(starts) == len(times)
    return (starts, not any(parts.has(*TIME) for parts in dated)) if is_a_list else ([], False)


def _split(turn: Turn, text: str) -> tuple[Span | None, str]:
    """Returns the days that the text starts or ends with, if any, and the rest of it."""
    words = text.split()
    cuts = range(min(len(words), _MOST_CUTS), 0, -1)
    readings = [*((words[:cut], words[cut:]) for cut in cuts), *((words[-cut:], words[:-cut]) for cut in cuts)]
    periods = ((read_period(" ".join(days), turn.now, region=turn.person.region), rest) for days, rest in readings)
    period, rest = next(((period, rest) for period, rest in periods if period), (None, words))
    if time_words(title := " ".join(rest), turn.now):  # Part of the time has not been understood.
        raise PollRefused("meet_how")
    return period, title


def _minutes(turn: Turn, words: str) -> int:
    parts = parse_time_only(f"in {words}" if words.isascii() else f"{words}后", turn.now)
    if parts is None:
        raise PollRefused("unread_time", words=shortened(words, 60))
    if parts.plus_days or not SHORTEST_MEETING <= (minutes := (parts.plus_seconds or 0) // 60) <= LONGEST_MEETING:
        raise PollRefused("bad_length")
    return minutes


def read_standup_time(turn: Turn, words: str) -> Schedule:
    """A time of day alone means every weekday. Raises `PollRefused`."""
    if words.lower() in _NOW:
        return Schedule.once(turn.now).model_copy(update={"needs_zone": False})
    clock = read_clock(words)
    when = read_when(f"every weekday at {clock:%I:%M %p}" if clock else words, turn.said_at, region=turn.person.region)
    if not isinstance(when, Schedule):
        raise PollRefused("unread_standup_time", words=shortened(words, 60))
    return when
