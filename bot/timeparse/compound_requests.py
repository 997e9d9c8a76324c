"""One message that asks for several reminders: "Monday at 9 and Friday at 5", "at 10 to call and at 3 to leave"."""

import re
from datetime import datetime
from itertools import accumulate, islice

from bot.timeparse.extraction import extract_time
from bot.timeparse.follow_up import FollowUp, read_follow_up
from bot.timeparse.models import ReminderRequest, Unclear
from bot.timeparse.requests import read_request
from bot.timeparse.resolver import resolve
from bot.timeparse.schedule import Schedule
from bot.timeparse.triggers import expand_command, find_trigger
from memory.text.time.normalization import NormalizedText
from memory.text.time.parts import DATE, SHIFT, TIME, Parts

_MAX_CHARACTERS = 500
_MAX_JOINS = 12
_JOIN = re.compile(r"[,;.]? (?:and|then)(?: also| then| again)? |[,;.] |[，；。、和]|还有", re.IGNORECASE)
_SUBJECT = re.compile(r" ?(?:to|about)\b")


def read_requests(
    text: str, now: datetime, *, commanded: bool = False, region: str | None = None
) -> list[ReminderRequest]:
    """As `read_request`. The text is taken as several only if every one of them is then clear."""
    rest, *how = follow_up = read_follow_up(text)
    shared = read_request(rest, now, commanded=commanded, region=region) if any(how) else None
    if shared and shared.target != "me" and (shared.target == "named" or not follow_up.rotates):
        return [shared.model_copy(update=dict(zip(FollowUp._fields[1:], how, strict=True)))]
    whole = read_request(text, now, commanded=commanded, region=region)
    if whole is None:
        return []
    clauses = _split_clauses(text[:_MAX_CHARACTERS], now, region)
    requests = _read_clauses(whole, clauses, now, region) if len(clauses) > 1 else None
    if len(clauses) > _MAX_JOINS // 2 or requests:
        unsplit = next(islice(_JOIN.finditer(text), _MAX_JOINS, None), None)
        if len(text) > _MAX_CHARACTERS or (unsplit and _parts(text[unsplit.end() :], now, region).has(*TIME)):
            return [whole.model_copy(update={"when": Unclear(reason="ambiguous")})]  # some would not be set
    return requests or [whole]


def _split_clauses(text: str, now: datetime, region: str | None) -> list[str]:
    """Cut at each join that has a time of day before it, and a time or a new request after it; and between dates."""
    clauses, start = [], 0
    for join in list(_JOIN.finditer(text))[:_MAX_JOINS]:
        before, after = text[start : join.start()], text[join.end() :]
        earlier = _parts(before, now, region)
        is_whole = earlier.has(*TIME, "plus_seconds") or (earlier.month and _parts(after, now, region).month)
        if is_whole and _after_opening_time(after, now, region) is not None:
            clauses.append(before)
            start = join.end()
    return [*clauses, text[start:]]


def _read_clauses(
    whole: ReminderRequest, clauses: list[str], now: datetime, region: str | None
) -> list[ReminderRequest] | None:
    read = [read_request(clause, now, commanded=not _has_trigger(clause), region=region) for clause in clauses]
    requests = [request for request in read if request]
    subjects = {request.what for request in requests} - {""}
    if len(requests) < len(clauses):
        return None
    if all(request.what for request in requests):
        # "At 5 to call Bo, and at 8 the shop shuts" is one reminder.
        if not all(
            _has_trigger(one) or _SUBJECT.match(_after_opening_time(one, now, region) or "") for one in clauses[1:]
        ):
            return None
    elif len(subjects) > 1 or not isinstance(whole.when, Unclear):  # "at 8 and 20" is clear as it is
        return None
    said = list(accumulate((_parts(clause, now, region) for clause in clauses), _inherit))
    are_dates = all(parts.month for parts in said)
    if are_dates:  # "on 30 January and 30 September at 7" has one time for both
        said = [
            parts if parts.has(*TIME) else parts.but(clocks=said[-1].clocks, dayparts=said[-1].dayparts)
            for parts in said
        ]
    times = [resolve(parts, now) for parts in said]
    if not all(isinstance(when, Schedule) for when in times) or not (are_dates or said[-1].has(*TIME, "plus_seconds")):
        return None
    shared = min(subjects, default="")
    return [
        (request if _has_trigger(clause) else whole).model_copy(update={"what": request.what or shared, "when": when})
        for clause, request, when in zip(clauses, requests, times, strict=True)
    ]


def _inherit(earlier: Parts, later: Parts) -> Parts:
    """A bare time keeps the day before it, and "every" carries over to the next weekday."""
    if not later.has(*DATE, *SHIFT, "frequency") and not earlier.plus_seconds:
        return earlier.without(*TIME, "leaning").but(**later.said())
    if earlier.frequency == "WEEKLY" and later.weekdays and not later.has("frequency", "weeks_ahead"):
        return later.but(frequency="WEEKLY", interval=earlier.interval)
    return later


def _has_trigger(clause: str) -> bool:
    trigger = find_trigger(NormalizedText(clause).plain)
    return trigger is not None and not trigger.loose


def _parts(clause: str, now: datetime, region: str | None) -> Parts:
    plain = NormalizedText(clause if _has_trigger(clause) else expand_command(clause)).plain
    trigger = find_trigger(plain)
    return extract_time(plain, now, region, trigger.span if trigger else (0, 0)).parts


def _after_opening_time(clause: str, now: datetime, region: str | None) -> str | None:
    """What follows the time or the request that the clause opens with. None if it opens with neither."""
    plain = NormalizedText(clause).plain
    trigger = find_trigger(plain)
    spans = [*extract_time(plain, now, region).spans, *([trigger.span] if trigger else [])]
    return next((plain[end:] for start, end in spans if start == 0), None)
