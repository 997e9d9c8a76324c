"""Reads a message that asks for several reminders, such as "at 10 to call and at 3 to leave"."""

import re
from datetime import datetime
from itertools import accumulate, islice

from bot.timeparse.extraction import extract_time
from bot.timeparse.follow_up import read_follow_up
from bot.timeparse.models import ReminderRequest, Unclear
from bot.timeparse.requests import read_request, stated_event
from bot.timeparse.resolver import resolve
from bot.timeparse.schedule import Schedule
from bot.timeparse.triggers import expand_command, extract_request_time, find_trigger
from memory.text.time.normalization import NormalizedText
from memory.text.time.parts import DATE, SHIFT, TIME, Parts

_MAX_CHARACTERS = 500
_MAX_JOINS = 12
_JOIN = re.compile(r"[,;.]? (?:and|then)(?: also| then| again)? |[,;.] |[，；。、和]|还有", re.IGNORECASE)
_SUBJECT = re.compile(r" ?(?:to|about)\b")


def read_requests(
    text: str, now: datetime, *, commanded: bool = False, region: str | None = None
) -> list[ReminderRequest]:
    """Returns each reminder that the text asks for. The text is split only if every request is then clear."""
    rest, report, report_by, rotates = read_follow_up(text)
    shared = read_request(rest, now, commanded=commanded, region=region) if report or rotates else None
    if shared and shared.target != "me" and (shared.target == "named" or not rotates):
        return [shared.model_copy(update={"report": report, "report_by": report_by, "rotates": rotates})]
    whole = read_request(text, now, commanded=commanded, region=region)
    if whole is None:
        return []
    clauses = _split_clauses(text[:_MAX_CHARACTERS], now, region)
    requests = _read_clauses(whole, clauses, now, region) if len(clauses) > 1 else None
    if len(clauses) > _MAX_JOINS // 2 or requests:
        unsplit = next(islice(_JOIN.finditer(text), _MAX_JOINS, None), None)
        if len(text) > _MAX_CHARACTERS or (unsplit and _parts(text[unsplit.end() :], now, region).has(*TIME)):
            return [whole.model_copy(update={"when": Unclear(reason="ambiguous")})]  # A later request would be lost.
    return requests or [whole]


def _split_clauses(text: str, now: datetime, region: str | None) -> list[str]:
    """Splits the text at each "and" or comma that has a whole time before it, and a time or a request after it."""
    clauses, start = [], 0
    for join in list(_JOIN.finditer(text))[:_MAX_JOINS]:
        before, after = text[start : join.start()], text[join.end() :]
        earlier = _parts(before, now, region)
        is_whole = earlier.has(*TIME, "plus_seconds") or (earlier.month and _parts(after, now, region).month)
        # In "dentist at 3. Remind me an hour before", the first time is the event's.
        is_its_event = not earlier.relative and _is_only_an_offset(_parts(after, now, region))
        if is_whole and not is_its_event and _after_opening_time(after, now, region) is not None:
            clauses.append(before)
            start = join.end()
    return [*clauses, text[start:]]


def _read_clauses(
    whole: ReminderRequest, clauses: list[str], now: datetime, region: str | None
) -> list[ReminderRequest] | None:
    """Returns a request for each clause, or None if the clauses are better read as the one request `whole`."""
    results = [read_request(clause, now, commanded=not _has_trigger(clause), region=region) for clause in clauses]
    requests = [request for request in results if request]
    subjects = {request.what for request in requests} - {""}
    if len(requests) < len(clauses):
        return None
    if all(request.what for request in requests):
        # "At 5 to call Bo, and at 8 the shop shuts" is one reminder.
        if not all(
            _has_trigger(clause) or _SUBJECT.match(_after_opening_time(clause, now, region) or "")
            for clause in clauses[1:]
        ):
            return None
    elif len(subjects) > 1 or not (isinstance(whole.when, Unclear) or whole.event):  # "at 8 and 20" is clear as it is
        return None
    stated = list(accumulate((_parts(clause, now, region) for clause in clauses), _inherit))
    are_dates = all(parts.month for parts in stated)
    if are_dates:  # "on 30 January and 30 September at 7" has one time for both
        stated = [
            parts if parts.has(*TIME) else parts.replace(clocks=stated[-1].clocks, dayparts=stated[-1].dayparts)
            for parts in stated
        ]
    times = [resolve(parts, now) for parts in stated]
    if not all(isinstance(when, Schedule) for when in times) or not (
        are_dates or stated[-1].has(*TIME, "plus_seconds")
    ):
        return None
    shared_subject = min(subjects, default="")
    event = next((request.event.words for request in requests if request.event), shared_subject)
    return [
        (request if _has_trigger(clause) else whole).model_copy(
            update={"what": request.what or shared_subject, "when": when, "event": stated_event(parts, when, event)}
        )
        for clause, request, parts, when in zip(clauses, requests, stated, times, strict=True)
    ]


def _is_only_an_offset(parts: Parts) -> bool:
    return parts.relative and not parts.has(*DATE, *TIME, "frequency")


def _inherit(earlier: Parts, later: Parts) -> Parts:
    """Completes a clause from the one before: a bare time keeps its day, and "every" carries over to a weekday."""
    if _is_only_an_offset(later):  # "a day before and an hour before"
        return earlier.without(*SHIFT).replace(**later.stated_fields())
    if not later.has(*DATE, *SHIFT, "frequency") and not earlier.plus_seconds:
        return earlier.without(*TIME, "leaning").replace(**later.stated_fields())
    if earlier.frequency == "WEEKLY" and later.weekdays and not later.has("frequency", "weeks_ahead"):
        return later.replace(frequency="WEEKLY", interval=earlier.interval)
    return later


def _has_trigger(clause: str) -> bool:
    trigger = find_trigger(NormalizedText(clause).plain)
    return trigger is not None and not trigger.loose


def _parts(clause: str, now: datetime, region: str | None) -> Parts:
    plain = NormalizedText(clause if _has_trigger(clause) else expand_command(clause)).plain
    return extract_request_time(plain, now, region).parts


def _after_opening_time(clause: str, now: datetime, region: str | None) -> str | None:
    """Returns what follows the time or the request that the clause opens with, or None if it opens with neither."""
    plain = NormalizedText(clause).plain
    trigger = find_trigger(plain)
    spans = [*extract_time(plain, now, region).spans, *([trigger.span] if trigger else [])]
    return next((plain[end:] for start, end in spans if start == 0), None)
