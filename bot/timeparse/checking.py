"""Checks how a request was read. It finds words that the rules passed over, and times that a model got wrong."""

import re
from datetime import datetime, timedelta

from rapidfuzz import fuzz

from bot.timeparse.changes import read_change
from bot.timeparse.compound_requests import read_requests
from bot.timeparse.extraction import parse_time_only
from bot.timeparse.follow_up import read_follow_up
from bot.timeparse.models import Anchored, Move, Readings, ReminderRequest, Unclear
from bot.timeparse.reschedule import move_schedule
from bot.timeparse.schedule import Schedule
from bot.timeparse.triggers import extract_request_time, find_trigger
from memory.text.speech import is_question, is_request
from memory.text.time.normalization import NormalizedText
from memory.text.time.parts import DATE, SHIFT, Parts
from memory.text.time.phrases import TextSpan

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
    """Returns words that the rules would put into the reminder's text, though they ask for something else."""
    text = read_follow_up(text).rest if request.report else text[:_MAX_CHARACTERS]
    when = request.when
    repeats = when.repeats if isinstance(when, Schedule) else isinstance(when, Unclear) and when.known.frequency
    if repeats and (exception := _EXCEPTION.search(text)):
        parts = parse_time_only(exception[1], now)
        if not (parts and parts.weekdays):
            return exception[0]
    clauses = [clause for clause in _CLAUSE_END.split(text) if clause.strip()]
    reminder_clauses = [index for index, clause in enumerate(clauses) if _asks_for_a_reminder(clause)]
    for index, clause in enumerate(clauses):
        comes_first = bool(reminder_clauses) and index < reminder_clauses[0]
        is_a_request = _SAID_TO_KITH.match(clause) or is_question(clause) or (comes_first and is_request(clause))
        if (
            reminder_clauses
            and index not in reminder_clauses
            and is_a_request
            and without_times(clause, now).strip(" ?？")
        ):
            return clause.strip(" ,.，。")
    return ""


def without_times(text: str, now: datetime) -> str:
    message = NormalizedText(text[:_MAX_CHARACTERS])
    edges = [0, *(edge for span in _time_spans(message, now) for edge in span), len(message.plain)]
    kept = (
        message.original_text(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end
    )
    return " ".join([*kept, text[_MAX_CHARACTERS:]])


def time_words(text: str, now: datetime) -> str:
    """Returns the words of a request that the grammar took for its time."""
    message = NormalizedText(text[:_MAX_CHARACTERS])
    return " … ".join(message.original_text(*span) for span in _time_spans(message, now))


def contradicting_time(text: str, what: str, proposed: Schedule, now: datetime, region: str | None) -> Schedule | None:
    """Returns the grammar's schedule for a request, if the grammar is sure of it and the model's differs."""
    requests = read_requests(text, now, region=region) if len(text) <= _MAX_CHARACTERS else []
    readings = [(request.what, request.when) for request in requests if isinstance(request.when, Schedule)]
    if not readings or len(readings) < len(requests) or any(time_words(words, now) for words, _ in readings):
        return None
    stated = extract_request_time(NormalizedText(text).plain, now, region).parts
    if (
        stated.relative
        or _EXCEPTION.search(text)
        or any(_agree(stated, schedule, proposed, now) for _, schedule in readings)
    ):
        return None
    return max(readings, key=lambda reading: fuzz.ratio(reading[0], what))[1]


def with_stated_event(
    text: str, proposed: Schedule | Unclear | Anchored, now: datetime, region: str | None
) -> ReminderRequest | None:
    """Returns the grammar's reading of a message that gives an event and a time before it, if the model's fits that."""
    requests = read_requests(text, now, region=region) if len(text) <= _MAX_CHARACTERS else []
    for request in requests:
        if request.event and isinstance(request.when, Schedule):
            is_same_time = (
                isinstance(proposed, Schedule) and not proposed.repeats and proposed.first == request.when.first
            )
            is_same_offset = isinstance(proposed, Anchored) and proposed.offset == request.event.offset
            if is_same_time or is_same_offset or (isinstance(proposed, Unclear) and len(requests) == 1):
                return request
    return None


def contradicting_move(text: str, schedule: Schedule, proposed: str, now: datetime) -> str | None:
    """Returns the person's own words for a reminder's new time, if the model's `proposed` words mean another."""
    change = read_change(text, now)
    if not isinstance(change, Move) or time_words(change.which, now) or " and " in text:
        return None
    by_person, by_model = move_schedule(schedule, change.words, now), move_schedule(schedule, proposed, now)
    if not isinstance(by_model, Schedule):
        return None
    if isinstance(by_person, Readings):  # The model chose a reading, but the choice is the person's.
        return change.words
    stated = parse_time_only(change.words, now)
    if stated and isinstance(by_person, Schedule) and not _agree(stated, by_person, by_model, now):
        return change.words
    return None


def _agree(stated: Parts, by_grammar: Schedule, by_model: Schedule, now: datetime) -> bool:
    """Returns whether two schedules agree in all that the person stated.

    They may differ in the rest, since the model may know from the conversation which day "at 9" is on.
    """
    count = 3 if stated.frequency else 1
    expected = by_grammar.upcoming(now, count)
    actual = [at.astimezone(by_grammar.first.tzinfo) for at in by_model.upcoming(now, count)]
    if stated.plus_seconds and not stated.frequency:
        return bool(expected and actual) and abs(expected[0] - actual[0]) <= _SAME_MOMENT
    if stated.has(*DATE, *SHIFT, "frequency") and [at.date() for at in expected] != [at.date() for at in actual]:
        return False
    hours = 24 if stated.dayparts or all(clock.is_24_hour for clock in stated.clocks) else 12
    clocks = [{(at.hour % hours, at.minute) for at in times} for times in (expected, actual)]
    return not stated.clocks or clocks[0] == clocks[1]


def _time_spans(message: NormalizedText, now: datetime) -> list[TextSpan]:
    return sorted(extract_request_time(message.plain, now, None).spans)


def _asks_for_a_reminder(clause: str) -> bool:
    trigger = find_trigger(NormalizedText(clause).plain)
    return trigger is not None and not (trigger.loose and re.match("tell|let|告诉", trigger.words))
