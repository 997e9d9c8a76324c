"""Reads the options of a reminder for other people: whether its maker gets a report, and whether they take turns."""

import re
from datetime import time
from typing import NamedTuple

from bot.timeparse.clock_settings import read_clock

_MAX_CHARACTERS = 1000
_REPORT = re.compile(
    r"(?i),? (?:and )?(?:tell me|let me know) if (?:\w+ (?:does|do|has|have|did|is)(?:n['’]?t| not)|not)"
    r"(?: (?:done?|did)(?: it| so)?)?(?: by (?P<by>[\w:. ]{1,12}?))?[.!]?$"
    r"|[，,]?(?:如果|要是)(?:[他她]们?)?(?:到?(?P<by_zh>[\w:：]{1,8}?点半?))?还?没(?:做完?|完成)?的?话?[，,]?就?(?:告诉|通知)我。?$"
)
_IN_TURN = re.compile(r"(?i),? (?:in turns?|taking turns|in rotation)\b,?|轮流")


class FollowUp(NamedTuple):
    rest: str
    report: bool = False
    report_by: time | None = None
    rotates: bool = False


def read_follow_up(text: str) -> FollowUp:
    """Reads and removes words such as "and tell me if she hasn't by 8" and "in turn"."""
    if len(text) > _MAX_CHARACTERS:
        return FollowUp(text)
    rest, turns = _IN_TURN.subn("", text) if re.search(r" and |&|轮流", text) else (text, 0)
    report = _REPORT.search(rest)
    deadline = report and (report["by"] or report["by_zh"])
    if report is None or (deadline and read_clock(deadline) is None):
        return FollowUp(rest, rotates=bool(turns))
    return FollowUp(rest[: report.start()], True, read_clock(deadline) if deadline else None, bool(turns))
