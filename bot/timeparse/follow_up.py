"""Reads the options of a reminder for other people: who is told if it is not done, and whether they take turns."""

import re
from datetime import time
from typing import NamedTuple

from bot.timeparse.clock_settings import read_clock

_MAX_CHARACTERS = 1000
_REPORT = re.compile(
    r"(?i),? (?:and )?(?:tell (?P<who>(?:(?!tell )[^:.!?]){1,200}?)|let (?P<knower>[^:.!?]{1,200}?) know)"
    r" if (?:\w+ (?:does|do|has|have|did|is)(?:n['’]?t| not)|not)"
    r"(?: (?:done?|did)(?: it| so)?)?(?: by (?P<by>[\w:. ]{1,12}?))?[.!]?$"
    r"|[，,]?(?:如果|要是)(?:[他她我]们?)?(?:到?(?P<by_zh>[\w:：]{1,8}?点半?))?还?没(?:做完?|完成)?的?话?[，,]?就?"
    r"(?:告诉|通知)(?P<who_zh>[^，,。]{1,100})。?$"
)
_ONLY_THE_MAKER = ("me", "我")
_TOLD_BY = re.compile(r"(?i)(?P<who>.+?),? by (?P<by>.+)")
_IN_TURN = re.compile(r"(?i),? (?:in turns?|taking turns|in rotation)\b,?|轮流")


class FollowUp(NamedTuple):
    rest: str
    report: bool = False
    report_by: time | None = None
    rotates: bool = False


class CarerWords(NamedTuple):
    rest: str
    names: str = ""
    by: time | None = None


def read_carers(text: str) -> CarerWords:
    """Reads and removes words such as "and tell me and Jonas if she hasn't by 9". It leaves a plain "tell me"."""
    report = _REPORT.search(text) if len(text) <= _MAX_CHARACTERS else None
    if report is None or _who(report).lower() in _ONLY_THE_MAKER:
        return CarerWords(text)
    deadline = report["by"] or report["by_zh"]
    if deadline and read_clock(deadline) is None:
        return CarerWords(text)
    return CarerWords(text[: report.start()], _who(report), read_clock(deadline) if deadline else None)


def read_told_by(words: str) -> tuple[str, time | None] | None:
    """Reads a model's "me, Jonas by 9:00", or either part alone. Returns None if what follows "by" is no time."""
    found = _TOLD_BY.fullmatch(words.strip())
    who, by = (found["who"], found["by"]) if found else ("", words.strip().removeprefix("by "))
    if (clock := read_clock(by)) or by in ("", "soon"):
        return who, clock
    return None if found else (by, None)


def _who(report: re.Match[str]) -> str:
    return report["who"] or report["knower"] or report["who_zh"]


def read_follow_up(text: str) -> FollowUp:
    """Reads and removes words such as "and tell me if she hasn't by 8" and "in turn"."""
    if len(text) > _MAX_CHARACTERS:
        return FollowUp(text)
    rest, turns = _IN_TURN.subn("", text) if re.search(r" and |&|轮流", text) else (text, 0)
    report = _REPORT.search(rest)
    deadline = report and (report["by"] or report["by_zh"])
    if report is None or _who(report).lower() not in _ONLY_THE_MAKER or (deadline and read_clock(deadline) is None):
        return FollowUp(rest, rotates=bool(turns))
    return FollowUp(rest[: report.start()], True, read_clock(deadline) if deadline else None, bool(turns))
