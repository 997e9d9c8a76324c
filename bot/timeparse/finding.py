"""Find a reminder's own time in a sentence, which may also hold the times of its subject."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from bot.timeparse import chinese, english
from bot.timeparse.combining import added
from bot.timeparse.grammar import DOUBT, Kind, Piece, pieces
from bot.timeparse.parts import DATE, SHIFT, TIME, WITHIN_A_DAY, Parts
from bot.timeparse.phrases import Phrase, Sentence, Span
from bot.timeparse.text import Text, is_chinese
from bot.timeparse.zones import region_of

_MOST_PIECES = 200  # a text with more is a document, and its time is asked for
_REACH = 1000  # characters
_MONTH_FIRST = {"US", "PH", "CA", "PR", "GU", "CN", "TW", "JP", "KR", "HU", "MN", "LT"}
_FILLER = re.compile(
    r"\b(?:ok|okay|oh|um|yes|yeah|no|sorry|i|meant?|make|it|that|let's|lets|say|do|how|what|about|maybe|please|then"
    r"|actually|thanks|is|fine|good|works|would|be|great|instead|try|remind|me|just|and)\b"
    r"|[\W_]|那就?|就|吧|好的?|嗯|改[成到为]|提醒我|可以|行|啊|呀|谢谢|是",
)
_LEADING_FILLER = re.compile(f"(?:{_FILLER.pattern}){{0,24}}")


@dataclass(frozen=True)
class Found:
    parts: Parts
    spans: tuple[Span, ...] = ()  # what to leave out of the reminder's words
    offset_end: int | None = None  # where "an hour before" ends


def find_time(plain: str, now: datetime, region: str | None, request: Span = (0, 0)) -> Found:
    """`request` is where "remind me" stands: a phrase beside it outranks the others."""
    month_first = (region or region_of(str(now.tzinfo))) in _MONTH_FIRST or is_chinese(plain)
    sentence = Sentence(masked(plain, request), request)
    seen = [_in_order(piece, month_first) for piece in islice(_pieces_near(sentence), _MOST_PIECES)]
    if len(seen) == _MOST_PIECES:
        return Found(DOUBT)
    phrases = sentence.phrases([piece for piece in seen if piece.kind is not Kind.HINT])
    found = _chosen(sentence, sorted(phrases, key=_rank))
    hints = [piece.parts for piece in seen if piece.kind is Kind.HINT]
    # "My morning run at 7" has no morning in its time, but says which 7.
    hints += [Parts(leaning=p.parts.dayparts[0]) for p in seen if p.kind is Kind.WEAK and p.parts.dayparts]
    for hint in hints:
        found = replace(found, parts=found.parts.joined(hint) or found.parts)
    return found


def only_time(words: str, now: datetime, region: str | None = None) -> Parts | None:
    """What the words say, if they are a time and nothing else."""
    plain = Text(words).plain
    filler = _LEADING_FILLER.match(plain)
    for start in dict.fromkeys([0, filler.end() if filler else 0]):
        found, rest = find_time(plain, now, region, (0, start)), plain
        for span in found.spans:
            rest = masked(rest, span)
        if found.spans and not _FILLER.sub("", rest):
            return found.parts
    return None


def masked(plain: str, span: Span) -> str:
    """With a stretch that no rule can match, at the same positions."""
    return plain[: span[0]] + "|" * (span[1] - span[0]) + plain[span[1] :]


def _pieces_near(sentence: Sentence) -> Iterator[Piece]:
    """Of a long text, only the stretch round the request and the end can hold its time."""
    plain = sentence.plain
    rules = [*english.RULES, *(chinese.RULES if is_chinese(plain) else ())]
    start, end = max(0, sentence.request[0] - _REACH), sentence.request[1] + _REACH
    if len(plain) - end > _REACH:
        yield from pieces(plain, rules, start, end)
        start = len(plain) - _REACH
    yield from pieces(plain, rules, start, len(plain))


def _in_order(piece: Piece, month_first: bool) -> Piece:
    if piece.kind is not Kind.DATE_ORDER:
        return piece
    first, second = piece.parts.month or 0, piece.parts.days[0]
    turned = first > 12 or (not month_first and second <= 12)
    return piece._replace(parts=piece.parts.but(month=second, days=(first,)) if turned else piece.parts, kind=Kind.FIRM)


def _rank(phrase: Phrase) -> tuple[bool, ...]:
    """Lowest for the phrase most likely to be the reminder's own."""
    only_ends = phrase.parts.said().keys() == {"until"}
    return only_ends, not phrase.beside_request, phrase.describes, not phrase.parts.frequency, phrase.lead == "for "


def _chosen(sentence: Sentence, ranked: list[Phrase]) -> Found:
    parts, spans, offset_end = Parts(), [], None
    for phrase in ranked:
        more, leader = phrase.parts, ranked[0]
        outranked = _rank(phrase) > _rank(leader) and not (more.doubtful or parts.relative or more.relative)
        joined = added(parts, more, ";") if parts.frequency and more.frequency else parts.joined(more)
        is_purpose = phrase.describes and phrase.lead == "for " and more.has(*DATE)  # "pack for tomorrow's trip"
        is_subject = outranked and (joined is None or _of_the_subject(parts, phrase, leader))
        if outranked and _may_be_either(sentence, parts, phrase, leader):
            joined = None
        elif is_purpose or is_subject or _only_lasts(parts, more):
            continue
        parts = joined or parts.but(doubtful=True)
        offset_end = phrase.span[1] if more.relative else offset_end
        if not phrase.describes:
            spans.append(phrase.span)
    return Found(parts if parts.frequency else _as_one_off(parts), tuple(spans), offset_end)


def _only_lasts(parts: Parts, more: Parts) -> bool:
    """Whether `more` says how long the task takes: "every day, walk for an hour" does not end after an hour."""
    if more.until is None or more.has(*DATE, *TIME, "frequency") or (more.until.has(*DATE) and not parts.said()):
        return False
    return not parts.frequency or (bool(more.until.plus_seconds) and parts.frequency not in WITHIN_A_DAY)


def _of_the_subject(parts: Parts, phrase: Phrase, leader: Phrase) -> bool:
    more = phrase.parts
    if parts.plus_seconds:
        return True
    if parts.has(*DATE, *SHIFT) and more.has(*DATE, *SHIFT):
        return not more.frequency
    if parts.frequency and more.has(*DATE):
        return parts.frequency in (*WITHIN_A_DAY, "DAILY") or phrase.describes
    return leader.beside_request and (phrase.lead == "for " or (phrase.describes and more.has(*DATE)))


def _may_be_either(sentence: Sentence, parts: Parts, phrase: Phrase, leader: Phrase) -> bool:
    """Whether the subject's day may or may not be meant: "remind me at 8 that I fly on Friday"."""
    undated = leader.beside_request and parts.has("clocks") and not parts.has(*DATE, *SHIFT, "frequency")
    if not undated or not phrase.parts.has(*DATE) or phrase.parts.days_ahead == 0 or phrase.describes:
        return False
    if phrase.parts.clocks:
        return phrase.span < leader.span
    return re.compile(r"[ |]*(?:that|i have)\b").match(sentence.plain, leader.span[1]) is not None


def _as_one_off(parts: Parts) -> Parts:
    if parts.until and not parts.until.has(*DATE, *TIME):  # "at six for an hour"
        parts = parts.without("until")
    if parts.starting:  # "from Monday"
        return parts.without("starting").joined(parts.starting) or DOUBT
    return parts
