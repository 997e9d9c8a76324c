"""Reads a request for a reminder or a scheduled task, and the answer to a question about its time."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from bot.timeparse.extraction import ExtractedTime, extract_time, mask, parse_time_only
from bot.timeparse.models import Anchored, ReminderRequest, StatedEvent, Unclear
from bot.timeparse.recurrence import PERIODS
from bot.timeparse.resolver import resolve
from bot.timeparse.schedule import Schedule
from bot.timeparse.triggers import expand_command, find_trigger, is_real_request
from memory.text.time.normalization import NormalizedText
from memory.text.time.parts import DATE, SHIFT, TIME, Parts
from memory.text.time.phrases import FigureRole, TextSpan
from memory.text.time.rules import either

_DEFAULT_NAG = timedelta(minutes=30)
_MAX_TASK_CHARACTERS = 4000
_MAX_CLOSING_CHARACTERS = 80  # Closing filler, such as "thanks", is looked for in this many characters.

_UNTIL_DONE = (
    r"until (?:(?:he|she|they)(?: (?:does|do|did|has|have)|'s|'ve)(?: done)?"
    r"|i (?:do|did|have done|finish|confirm|say|mark|reply|respond|take)|i've \w+|(?:i'm |it's |it is )?done)"
    r"(?: (?:it|so|them|done|as)){0,3}"
)
_NAG = re.compile(
    either(
        r"(?:, )?(?:and )?\b(?:keep (?:on )?(?:nagging|reminding|bugging|pinging)|nag|pester|bug(?= me))"
        "(?: me| us| her| him| them)?"
        rf"(?P<every> every [\w ]{{0,25}}?(?:minutes|hours|day)| hourly| daily)?(?: {_UNTIL_DONE}|(?= ?[.!]?$))",
        _UNTIL_DONE,
        ",?(?:没做完?就)?一直(?:催|提醒)我(?=$|,|。|直到)(?:,?直到.{1,6}$)?",
        ",?直到我?(?:做完|完成|确认|做了)(?:为止)?",
    )
)
_PUNCTUATION = r"[\s,.:;!?，。：；、！？-]"
_LIST_NAME = r"\b(?:to|on|in|as) (?:my|the|a) reminders?(?: list)?"
_OPENING = re.compile(
    either(
        _PUNCTUATION,
        r"(?:hey|hi|ok|okay|kith|please|pls|plz|and|to|that|about|abt|of|for|as|so|towards|regarding|saying)\b",
        r"(?:an? )?(?:reminder|alarm|timer)\b|later(?= to | about |$)|on my calendar",
        "请|一下|要|的?(?:提醒|闹钟)|内容是",
    )
    + "*",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    either(_PUNCTUATION, r"\b(?:please|pls|plz|thanks|thank you|and|so|of|ok)\b", _LIST_NAME, "好吗|吗|吧|谢谢|哦")
    + "+$",
    re.IGNORECASE,
)
_ENDS_WITH_VERB = re.compile(r"(?i)^(?!.*\b(?:wh(?:at|o|ere|en|ich|y|ether)|how|if|as|it)\b).{1,80} (?:is|are)$")
_EARLIER_SENTENCES = re.compile(r".+ [.!?] (?=(?:(?:also|and|oh|so|,) )*$)")
_REFERS_BACK = re.compile(r"(?i)\b(?:it|its|that|this|those|these|one|some|them|they|their|him|her|his|he|she|there)\b")
_EVENT = re.compile(r" (?!to |that )([^,.;!?]{1,80}?)(?= to | that | remind| please| ?[,.;!?]|$)")
_CLAUSE = re.compile(r"\b(?:that|which|who|i|we|to)\b")
_TASK = re.compile(
    either(
        r"(?:(?:can|could) you )?(?:tell|send|give|show|brief|update) (?:me|us)\b(?! to\b)",
        r"(?:(?:can|could) you )?(?:summari[sz]e|check|search|look up|find|report|write|post|draft|fetch|list)\b",
        "告诉我|给我|发给?我|帮我(?:查|总结|整理|搜|看|写)|总结|汇总|查一?下|播报|推送",
    ),
    re.IGNORECASE,
)


def read_request(
    text: str, now: datetime, *, commanded: bool = False, region: str | None = None
) -> ReminderRequest | None:
    """Returns None unless the text asks for a new reminder. Set `commanded` for the text after /remind."""
    request = _read_request(text, now, commanded, region, "unsure")
    if request is None or not isinstance(request.when, Unclear) or request.when.reason != "ambiguous":
        return request
    readings = (_read_request(text, now, commanded, region, role) for role in ("time", "subject"))
    clear = {
        (reading.what, reading.when): None for reading in readings if reading and isinstance(reading.when, Schedule)
    }
    return request.model_copy(update={"alternatives": tuple(clear)})


def _read_request(
    text: str, now: datetime, commanded: bool, region: str | None, unsure_as: FigureRole
) -> ReminderRequest | None:
    message = NormalizedText(expand_command(text) if commanded else text)
    trigger = find_trigger(message.plain)
    if trigger is None:
        return None
    if trigger.name and parse_time_only(message.original_text(*trigger.name), now):  # "remind friday to call"
        trigger = replace(trigger, span=(trigger.span[0], trigger.name[0]), name=None)
    nag = _NAG.search(message.plain, trigger.span[1])
    found = extract_time(
        mask(message.plain, nag.span()) if nag else message.plain, now, region, trigger.span, unsure_as
    )
    if "wake" in trigger.words:
        found = replace(found, parts=found.parts.replace(leaning="morning"))
    if not commanded and not is_real_request(message.plain, trigger, found):
        return None
    spans = [trigger.span, *found.spans, *([nag.span()] if nag else [])]
    if re.fullmatch(r"(?:hey |hi |ok )?[a-z]+ (?:, )?", message.plain[: trigger.span[0]]):
        spans.append((0, trigger.span[0]))  # The text opens with a greeting, or a name for the assistant.
    elif earlier := _EARLIER_SENTENCES.match(message.plain, 0, trigger.span[0]):
        subject = _words_without(message, [*spans, earlier.span()])
        if " " in subject and not found.parts.relative and not _REFERS_BACK.search(subject):
            spans.append(earlier.span())
        elif subject and message.plain.startswith(" to ", request_end := _end_of(spans, trigger.span[1], message)):
            spans.append((request_end, request_end + len(" to")))
    when, what = _when_and_what(message, found, spans, now)
    if _time_is_part_of_subject(message, found, what):
        if trigger.loose and not commanded:
            return None
        what = _words_without(message, [span for span in spans if span not in found.spans[-1:]])
    before_trigger = _words_without(message, [*spans, (trigger.span[0], len(message.plain))])
    return ReminderRequest(
        what=what,
        when=when,
        event=stated_event(found.parts, when, before_trigger or what),
        target="named" if trigger.name else "room" if trigger.for_room else "me",
        name=message.original_text(*trigger.name).lstrip("@ ") if trigger.name else None,
        nag=_nag_interval(nag, now) if nag or trigger.nags else None,
    )


def read_task(text: str, now: datetime, *, region: str | None = None) -> ReminderRequest | None:
    """Reads a request for a repeating task of the agent's, such as "every morning, tell me my day"."""
    if len(text) > _MAX_TASK_CHARACTERS or not _TASK.search(text):
        return None
    message = NormalizedText(text)
    is_about_a_habit = re.search(r"\b(?:why|how|if|whether|what|that|which)\b.*\bi\b.*\bevery\b", message.plain)
    if is_about_a_habit or re.search("remind|提醒", message.plain):
        return None
    found = extract_time(message.plain, now, region)
    what = _words_without(message, found.spans)
    if found.spans and _CLAUSE.search(message.plain, 0, min(found.spans)[0]):  # "a class that meets every Tuesday"
        return None
    if not (found.parts.frequency and _TASK.match(what)):
        return None
    return ReminderRequest(what=what, when=resolve(found.parts, now))


def read_when(words: str, now: datetime, *, region: str | None = None) -> Schedule | Unclear:
    """Reads words that are only a time. The result is `Unclear` if any word is not understood."""
    parts = parse_time_only(words, now, region)
    return Unclear(reason="ambiguous" if words.strip() else "missing") if parts is None else resolve(parts, now)


def complete_request(
    request: ReminderRequest, answer: str, now: datetime, *, region: str | None = None
) -> ReminderRequest | None:
    """Adds the time in `answer` to what was understood of the request. Returns None if the answer is no time."""
    parts = parse_time_only(answer, now, region)
    if parts is None:
        return None
    known = request.when.known if isinstance(request.when, Unclear) else Parts()
    if known.has("frequency") and parts.has("days_ahead") and not known.has("days", "weekdays"):
        parts = parts.without("days_ahead").replace(starting=Parts(days_ahead=parts.days_ahead))
    return request.model_copy(
        update={"when": resolve(known.overridden_by(parts), now), "alternatives": (), "event": None}
    )


def stated_event(parts: Parts, when: Schedule | Unclear | Anchored, words: str) -> StatedEvent | None:
    offset = timedelta(days=parts.plus_days or 0, seconds=parts.plus_seconds or 0)
    if not (parts.relative and offset and isinstance(when, Schedule)) or when.repeats or parts.plus_months:
        return None
    return StatedEvent(offset=offset, words=words.removesuffix(" is"), all_day=not parts.has(*TIME))


def _when_and_what(
    message: NormalizedText, found: ExtractedTime, spans: list[TextSpan], now: datetime
) -> tuple[Schedule | Unclear | Anchored, str]:
    parts, what = found.parts, _words_without(message, spans)
    dated = parts.has("clocks") if parts.plus_seconds else parts.has(*DATE)
    if not parts.relative or dated or parts.doubtful or found.offset_end is None:
        return resolve(parts, now), what
    yearly = parts.frequency == "YEARLY" and not parts.interval
    if not what or parts.has(*TIME, "plus_months") or (parts.frequency and not yearly):
        return Unclear(reason="missing", lacks="day" if parts.has(*TIME) else None, known=parts.without(*SHIFT)), what
    offset = timedelta(days=parts.plus_days or 0, seconds=parts.plus_seconds or 0)
    event = _EVENT.match(message.plain, found.offset_end)
    if event is None or any(start <= event.start(1) < end for start, end in spans):
        return Anchored(offset=offset, words=what, yearly=yearly), what
    words = message.original_text(*event.span(1))
    what = _words_without(message, [*spans, event.span(1)]) or words
    return Anchored(offset=offset, words=words, yearly=yearly), what


def _end_of(spans: list[TextSpan], position: int, message: NormalizedText) -> int:
    """Returns the end of the spans that follow `position` with only spaces between them."""
    for start, end in sorted(spans):
        position = end if end > position and not message.plain[position:start].strip() else position
    return position


def _time_is_part_of_subject(message: NormalizedText, found: ExtractedTime, what: str) -> bool:
    """Returns whether the subject means nothing without the time, as in "mum's birthday is 20 March"."""
    follows_the_verb = bool(found.spans) and message.plain.endswith((" is ", " are "), 0, found.spans[-1][0])
    return follows_the_verb and _ENDS_WITH_VERB.search(what) is not None


def _words_without(message: NormalizedText, spans: Iterable[TextSpan]) -> str:
    words, position = "", 0
    for start, end in [*sorted(spans), (len(message.plain), len(message.plain))]:
        if fragment := message.original_text(position, start):
            spaced = (words[-1:].isascii() or fragment[0].isascii()) and fragment[0] not in ",.;:!?"
            words += " " * spaced + fragment
        position = max(position, end)
    words = _OPENING.sub("", words, count=1)
    closing = _CLOSING.search(words, max(0, len(words) - _MAX_CLOSING_CHARACTERS))
    return words[: closing.start()] if closing else words


def _nag_interval(nag: re.Match[str] | None, now: datetime) -> timedelta:
    repeat = parse_time_only(nag["every"], now) if nag and nag["every"] else None
    if repeat is None or repeat.frequency not in PERIODS:
        return _DEFAULT_NAG
    return PERIODS[repeat.frequency] * (repeat.interval or 1)
