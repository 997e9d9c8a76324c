"""Finds a reminder's own time in a sentence, which may also hold times that belong to its subject."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from bot.timeparse.zones import ZONE_RULES, region_of
from memory.text.time import chinese, english
from memory.text.time.merge import merge_parts
from memory.text.time.normalization import NormalizedText, is_chinese
from memory.text.time.parts import DATE, SHIFT, TIME, WITHIN_A_DAY, Parts
from memory.text.time.phrases import FigureRole, PhraseGrouper, TextSpan, TimePhrase
from memory.text.time.rules import DOUBTFUL, MatchKind, RuleMatch, find_matches

_MAX_MATCHES = 200  # A text with more matches is a document, so Kith asks for the time.
_SEARCH_RADIUS = 1000  # characters
_MONTH_FIRST = {"US", "PH", "CA", "PR", "GU", "CN", "TW", "JP", "KR", "HU", "MN", "LT"}
_FILLER = re.compile(
    r"\b(?:ok|okay|oh|um|yes|yeah|no|sorry|i|meant?|make|it|that|let's|lets|say|do|how|what|about|maybe|please|then"
    r"|actually|thanks|is|fine|good|works|would|be|great|instead|try|remind|me|just|and)\b"
    r"|[\W_]|那就?|就|吧|好的?|嗯|改[成到为]|提醒我|可以|行|啊|呀|谢谢|是",
)
_LEADING_FILLER = re.compile(f"(?:{_FILLER.pattern}){{0,24}}")


@dataclass(frozen=True)
class ExtractedTime:
    parts: Parts
    spans: tuple[TextSpan, ...] = ()  # These stretches are left out of the reminder's text.
    offset_end: int | None = None  # An offset such as "an hour before" ends at this position.


def extract_time(
    plain: str, now: datetime, region: str | None, request: TextSpan = (0, 0), unsure_as: FigureRole = "unsure"
) -> ExtractedTime:
    """Returns the time in a normalized text. A phrase beside `request`, the span of "remind me", ranks first."""
    month_first = (region or region_of(str(now.tzinfo))) in _MONTH_FIRST or is_chinese(plain)
    grouper = PhraseGrouper(mask(plain, request), request, unsure_as)
    matches = [_apply_date_order(match, month_first) for match in islice(_matches_near(grouper), _MAX_MATCHES)]
    if len(matches) == _MAX_MATCHES:
        return ExtractedTime(DOUBTFUL)
    phrases = grouper.phrases([match for match in matches if match.kind is not MatchKind.HINT])
    found = _merge_phrases(grouper, sorted(phrases, key=_rank))
    hints = [match.parts for match in matches if match.kind is MatchKind.HINT]
    # "My morning run at 7" has no morning in its time, but says which 7.
    hints += [Parts(leaning=m.parts.dayparts[0]) for m in matches if m.kind is MatchKind.WEAK and m.parts.dayparts]
    for hint in hints:
        found = replace(found, parts=found.parts.merge(hint) or found.parts)
    return found


def parse_time_only(words: str, now: datetime, region: str | None = None) -> Parts | None:
    """Returns the time that the words state, or None if they hold anything besides a time and filler words."""
    plain = NormalizedText(words).plain
    filler = _LEADING_FILLER.match(plain)
    for start in dict.fromkeys([0, filler.end() if filler else 0]):
        found, rest = extract_time(plain, now, region, (0, start)), plain
        for span in found.spans:
            rest = mask(rest, span)
        if found.spans and not _FILLER.sub("", rest):
            return found.parts
    return None


def mask(plain: str, span: TextSpan) -> str:
    """Overwrites a span with characters that no rule matches, so that all positions stay the same."""
    return plain[: span[0]] + "|" * (span[1] - span[0]) + plain[span[1] :]


def _matches_near(grouper: PhraseGrouper) -> Iterator[RuleMatch]:
    """Yields the rule matches. A long text is searched only around the request and at its end."""
    plain = grouper.plain
    rules = [*ZONE_RULES, *english.RULES, *(chinese.RULES if is_chinese(plain) else ())]
    start, end = max(0, grouper.request[0] - _SEARCH_RADIUS), grouper.request[1] + _SEARCH_RADIUS
    if len(plain) - end > _SEARCH_RADIUS:
        yield from find_matches(plain, rules, start, end)
        start = len(plain) - _SEARCH_RADIUS
    yield from find_matches(plain, rules, start, len(plain))


def _apply_date_order(match: RuleMatch, month_first: bool) -> RuleMatch:
    if match.kind is not MatchKind.DATE_ORDER:
        return match
    first, second = match.parts.month or 0, match.parts.days[0]
    is_day_first = first > 12 or (not month_first and second <= 12)
    return match._replace(
        parts=match.parts.replace(month=second, days=(first,)) if is_day_first else match.parts, kind=MatchKind.STRONG
    )


def _rank(phrase: TimePhrase) -> tuple[bool, ...]:
    """Returns a sort key that is lowest for the phrase most likely to be the reminder's own time."""
    only_ends = phrase.parts.stated_fields().keys() == {"until"}
    return (
        only_ends,
        not phrase.beside_request,
        phrase.modifies_noun,
        not phrase.parts.frequency,
        phrase.prefix == "for ",
    )


def _merge_phrases(grouper: PhraseGrouper, ranked: list[TimePhrase]) -> ExtractedTime:
    """Merges the phrases, best first, and passes over those that belong to the reminder's subject."""
    parts, spans, offset_end = Parts(), [], None
    for phrase in ranked:
        more, leader = phrase.parts, ranked[0]
        outranked = _rank(phrase) > _rank(leader) and not (more.doubtful or parts.relative or more.relative)
        joined = merge_parts(parts, more, ";") if parts.frequency and more.frequency else parts.merge(more)
        is_purpose = phrase.modifies_noun and phrase.prefix == "for " and more.has(*DATE)  # "pack for tomorrow's trip"
        is_subject = outranked and (joined is None or _belongs_to_subject(parts, phrase, leader))
        if outranked and _is_ambiguous_day(grouper, parts, phrase, leader):
            joined = None
        elif is_purpose or is_subject or _is_task_duration(parts, more):
            continue
        parts = joined or parts.replace(doubtful=True)
        offset_end = phrase.span[1] if more.relative else offset_end
        if not phrase.modifies_noun:
            spans.append(phrase.span)
    return ExtractedTime(parts if parts.frequency else _as_one_off(parts), tuple(spans), offset_end)


def _is_task_duration(parts: Parts, more: Parts) -> bool:
    """Returns whether `more` says how long the task takes: "every day, walk for an hour" has no end."""
    if (
        more.until is None
        or more.has(*DATE, *TIME, "frequency")
        or (more.until.has(*DATE) and not parts.stated_fields())
    ):
        return False
    return not parts.frequency or (bool(more.until.plus_seconds) and parts.frequency not in WITHIN_A_DAY)


def _belongs_to_subject(parts: Parts, phrase: TimePhrase, leader: TimePhrase) -> bool:
    more = phrase.parts
    if parts.plus_seconds:
        return True
    if parts.has(*DATE, *SHIFT) and more.has(*DATE, *SHIFT):
        return not more.frequency
    if parts.frequency and more.has(*DATE):
        return parts.frequency in (*WITHIN_A_DAY, "DAILY") or phrase.modifies_noun
    return leader.beside_request and (phrase.prefix == "for " or (phrase.modifies_noun and more.has(*DATE)))


def _is_ambiguous_day(grouper: PhraseGrouper, parts: Parts, phrase: TimePhrase, leader: TimePhrase) -> bool:
    """Returns whether the subject's day may also be the reminder's: "remind me at 8 that I fly on Friday"."""
    undated = leader.beside_request and parts.has("clocks") and not parts.has(*DATE, *SHIFT, "frequency")
    if not undated or not phrase.parts.has(*DATE) or phrase.parts.days_ahead == 0 or phrase.modifies_noun:
        return False
    if phrase.parts.clocks:
        return phrase.span < leader.span
    return re.compile(r"[ |]*(?:that|i have)\b").match(grouper.plain, leader.span[1]) is not None


def _as_one_off(parts: Parts) -> Parts:
    if parts.until and not parts.until.has(*DATE, *TIME):  # "at six for an hour"
        parts = parts.without("until")
    if parts.starting:  # "from Monday"
        return parts.without("starting").merge(parts.starting) or DOUBTFUL
    return parts
