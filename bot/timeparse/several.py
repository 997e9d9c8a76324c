"""One message that asks for several reminders: "Monday at 9 and Friday at 5", "at 10 to call and at 3 to leave"."""

import re
from datetime import datetime
from itertools import accumulate

from bot.timeparse.asking import as_sentence, find_asking
from bot.timeparse.finding import find_time
from bot.timeparse.parts import DATE, SHIFT, TIME, Parts
from bot.timeparse.readings import ReminderRequest, Unclear
from bot.timeparse.requests import read_request
from bot.timeparse.resolving import resolve
from bot.timeparse.schedule import Schedule
from bot.timeparse.text import Text

_LONGEST = 500
_MOST_JOINS = 12
_JOIN = re.compile(r"[,;.]? (?:and|then)(?: also| then| again)? |[,;.] |[，；。、和]|还有", re.IGNORECASE)
_SUBJECT = re.compile(r" ?(?:to|about)\b")


def read_requests(
    text: str, now: datetime, *, commanded: bool = False, region: str | None = None
) -> list[ReminderRequest]:
    """As `read_request`. The text is taken as several only if every one of them is then clear."""
    whole = read_request(text, now, commanded=commanded, region=region)
    if whole is None:
        return []
    clauses = _clauses(text, now, region) if len(text) <= _LONGEST else []
    return (_each(whole, clauses, now, region) if len(clauses) > 1 else None) or [whole]


def _clauses(text: str, now: datetime, region: str | None) -> list[str]:
    """Cut at each join that has a time of day before it, and a time or a new request after it."""
    clauses, start = [], 0
    for join in list(_JOIN.finditer(text))[:_MOST_JOINS]:
        before, after = text[start : join.start()], text[join.end() :]
        if (
            _parts(before, now, region).has(*TIME, "plus_seconds")
            and _after_opening_time(after, now, region) is not None
        ):
            clauses.append(before)
            start = join.end()
    return [*clauses, text[start:]]


def _each(
    whole: ReminderRequest, clauses: list[str], now: datetime, region: str | None
) -> list[ReminderRequest] | None:
    read = [read_request(clause, now, commanded=not _asks(clause), region=region) for clause in clauses]
    requests = [request for request in read if request]
    subjects = {request.what for request in requests} - {""}
    if len(requests) < len(clauses):
        return None
    if all(request.what for request in requests):
        # "At 5 to call Bo, and at 8 the shop shuts" is one reminder.
        if not all(_asks(one) or _SUBJECT.match(_after_opening_time(one, now, region) or "") for one in clauses[1:]):
            return None
    elif len(subjects) > 1 or not isinstance(whole.when, Unclear):  # "at 8 and 20" is clear as it is
        return None
    said = list(accumulate((_parts(clause, now, region) for clause in clauses), _in_the_light_of))
    times = [resolve(parts, now) for parts in said]
    if not all(isinstance(when, Schedule) for when in times) or not said[-1].has(*TIME, "plus_seconds"):
        return None
    shared = min(subjects, default="")
    return [
        (request if _asks(clause) else whole).model_copy(update={"what": request.what or shared, "when": when})
        for clause, request, when in zip(clauses, requests, times, strict=True)
    ]


def _in_the_light_of(earlier: Parts, later: Parts) -> Parts:
    """A bare time keeps the day before it, and "every" carries over to the next weekday."""
    if not later.has(*DATE, *SHIFT, "frequency") and not earlier.plus_seconds:
        return earlier.without(*TIME, "leaning").but(**later.said())
    if earlier.frequency == "WEEKLY" and later.weekdays and not later.has("frequency", "weeks_ahead"):
        return later.but(frequency="WEEKLY", interval=earlier.interval)
    return later


def _asks(clause: str) -> bool:
    asking = find_asking(Text(clause).plain)
    return asking is not None and not asking.loose


def _parts(clause: str, now: datetime, region: str | None) -> Parts:
    plain = Text(clause if _asks(clause) else as_sentence(clause)).plain
    asking = find_asking(plain)
    return find_time(plain, now, region, asking.span if asking else (0, 0)).parts


def _after_opening_time(clause: str, now: datetime, region: str | None) -> str | None:
    """What follows the time or the request that the clause opens with. None if it opens with neither."""
    plain = Text(clause).plain
    asking = find_asking(plain)
    spans = [*find_time(plain, now, region).spans, *([asking.span] if asking else [])]
    return next((plain[end:] for start, end in spans if start == 0), None)
