"""Checks a reading of a request: the rules' own for words that they passed over, and a model's against the grammar."""

import re
from datetime import datetime, timedelta

from rapidfuzz import fuzz

from bot.timeparse.changes import read_change
from bot.timeparse.compound_requests import read_requests
from bot.timeparse.extraction import extract_time, parse_time_only
from bot.timeparse.follow_up import read_follow_up
from bot.timeparse.models import Move, Readings, ReminderRequest, Unclear
from bot.timeparse.reschedule import moved
from bot.timeparse.schedule import Schedule
from bot.timeparse.triggers import find_trigger
from memory.text.speech import is_question, is_request
from memory.text.time.normalization import NormalizedText
from memory.text.time.parts import DATE, SHIFT, Parts

_MAX_CHARACTERS = 1000
_CLAUSE_END = re.compile(r"[,;]? (?:and|then)(?: also| then)? |(?<=[.!?;]) (?:[Aa]lso,? )?|[，。；]?(?:然后|顺便|另外)")
# "Tell her the news" can be what a reminder is for, but "tell me" is said to Kith.
_SAID_TO_KITH = re.compile(
    r"(?i)(?:please |(?:can|could) you )?(?:(?:tell|show|give|let|send|find|remind|ping) (?:me|us)\b"
    r"|(?:add|put) .* (?:to|on) .*\blist\b)|.{0,3}(?:给我|告诉我|帮我)"
)
_EXCEPTION = re.compile(
    r"(?i)\b(?:except(?: for)?|but not|excluding|apart from|other than) (.+?)(?= at \d| to [a-z]|[,.]|$)"
)
_SAME_MOMENT = timedelta(minutes=2)


def unread_words(text: str, request: ReminderRequest, now: datetime) -> str:
    """Words that the rules would put into the reminder's text, though they ask for something else."""
    text = read_follow_up(text).rest if request.report else text[:_MAX_CHARACTERS]
    when = request.when
    repeats = when.repeats if isinstance(when, Schedule) else isinstance(when, Unclear) and when.known.frequency
    if repeats and (exception := _EXCEPTION.search(text)):
        parts = parse_time_only(exception[1], now)
        if not (parts and parts.weekdays):
            return exception[0]
    clauses = [clause for clause in _CLAUSE_END.split(text) if clause.strip()]
    own = [index for index, clause in enumerate(clauses) if _asks_for_a_reminder(clause)]
    for index, clause in enumerate(clauses):
        comes_first = bool(own) and index < own[0]
        is_a_request = _SAID_TO_KITH.match(clause) or is_question(clause) or (comes_first and is_request(clause))
        if own and index not in own and is_a_request and without_times(clause, now).strip(" ?？"):
            return clause.strip(" ,.，。")
    return ""


def without_times(text: str, now: datetime) -> str:
    message = NormalizedText(text[:_MAX_CHARACTERS])
    edges = [0, *(edge for span in sorted(_time_spans(message, now)) for edge in span), len(message.plain)]
    kept = (
        message.original_text(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end
    )
    return " ".join([*kept, text[_MAX_CHARACTERS:]])


def time_words(text: str, now: datetime) -> str:
    """The stretch of a request that the grammar took for its time."""
    message = NormalizedText(text[:_MAX_CHARACTERS])
    return " … ".join(message.original_text(*span) for span in sorted(_time_spans(message, now)))


def rival_time(text: str, what: str, proposed: Schedule, now: datetime, region: str | None) -> Schedule | None:
    """The grammar's reading of a request, if it is sure of that, and it contradicts a model's."""
    requests = read_requests(text, now, region=region) if len(text) <= _MAX_CHARACTERS else []
    readings = [(each.what, each.when) for each in requests if isinstance(each.when, Schedule)]
    if not readings or len(readings) < len(requests) or any(time_words(words, now) for words, _ in readings):
        return None
    plain = NormalizedText(text).plain
    trigger = find_trigger(plain)
    said = extract_time(plain, now, region, trigger.span if trigger else (0, 0)).parts
    if said.relative or _EXCEPTION.search(text) or any(_agree(said, one, proposed, now) for _, one in readings):
        return None
    return max(readings, key=lambda reading: fuzz.ratio(reading[0], what))[1]


def rival_move(text: str, schedule: Schedule, proposed: str, now: datetime) -> str | None:
    """The person's own words for a reminder's new time, if they contradict a model's."""
    change = read_change(text, now)
    if not isinstance(change, Move) or time_words(change.which, now) or " and " in text:
        return None
    said, theirs, models = (
        parse_time_only(change.words, now),
        moved(schedule, change.words, now),
        moved(schedule, proposed, now),
    )
    if isinstance(theirs, Readings) and isinstance(models, Schedule):  # the model has answered a question for them
        return change.words
    if said and isinstance(theirs, Schedule) and isinstance(models, Schedule) and not _agree(said, theirs, models, now):
        return change.words
    return None


def _agree(said: Parts, one: Schedule, other: Schedule, now: datetime) -> bool:
    """Only in what the words state. The model may know from the talk which day "at 9" is, and which half of it."""
    count = 3 if said.frequency else 1
    ours, theirs = one.upcoming(now, count), [at.astimezone(one.first.tzinfo) for at in other.upcoming(now, count)]
    if said.plus_seconds and not said.frequency:
        return bool(ours and theirs) and abs(ours[0] - theirs[0]) <= _SAME_MOMENT
    if said.has(*DATE, *SHIFT, "frequency") and [at.date() for at in ours] != [at.date() for at in theirs]:
        return False
    hours = 24 if said.dayparts or all(clock.settled for clock in said.clocks) else 12
    clocks = [{(at.hour % hours, at.minute) for at in times} for times in (ours, theirs)]
    return not said.clocks or clocks[0] == clocks[1]


def _time_spans(message: NormalizedText, now: datetime) -> tuple[tuple[int, int], ...]:
    trigger = find_trigger(message.plain)
    return extract_time(message.plain, now, None, trigger.span if trigger else (0, 0)).spans


def _asks_for_a_reminder(clause: str) -> bool:
    trigger = find_trigger(NormalizedText(clause).plain)
    return trigger is not None and not (trigger.loose and re.match("tell|let|告诉", trigger.words))
