"""What a dream may do to facts. Pure functions. None of them changes where a fact came from or how sure it is."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from memory.facts import overrides, policy
from memory.facts.reader import Verdict
from memory.facts.repository import topic_of
from memory.facts.rooms import Limits
from memory.facts.views import changed, with_pins_of
from memory.text.normalization import plain
from memory.text.periods import find_period, zone_of
from memory.text.terms import has_chinese, words
from memory.types import Fact, new_id

_RELATIVE = re.compile(
    r"\b(?:the day after tomorrow|today|tomorrow|yesterday"
    r"|(?:next|this|last) (?:mon|tues|wednes|thurs|fri|satur|sun)day)"
    r"\b(?!['’])|[今明后昨前]天|[下这本上]个?(?:周|星期)[一二三四五六日天]",
    re.IGNORECASE,
)
_SUSPECTS = 6


def stale_from(fact: Fact, zone: str) -> datetime | None:
    """Returns when a word such as "tomorrow" in the fact stops meaning what it meant, or None if it has none."""
    if fact.status != "current" or fact.wordings or not _RELATIVE.search(fact.text):
        return None
    said_at = fact.said_at.astimezone(zone_of(zone))
    return said_at.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)


def redated(fact: Fact, zone: str, now: datetime) -> list[Fact]:
    """Returns the closed version and a next one that has dates for its relative words, or nothing if none changes."""

    def dated(found: re.Match[str]) -> str:
        period = find_period(found[0], fact.said_at, zone, -1 if found[0].lower().startswith("last") else 1)
        if period is None or _is_part_of_another_word_or_name(found):
            return found[0]
        day = period.start.astimezone(zone_of(zone))
        if has_chinese(found[0]):
            return f"{day.year}年{day.month}月{day.day}日"
        governed = re.search(r"\b(?:on|by|until|till|from|since|for|to|of|before|after) $", fact.text[: found.start()])
        return f"{'' if governed else 'on ' if found.start() else 'On '}{day.day} {day:%B %Y}"

    if (text := _RELATIVE.sub(dated, fact.text)) == fact.text:
        return []
    closed = changed(fact, status="replaced", valid_to=now)
    return [closed, changed(fact, version=new_id(), text=text, valid_from=now, learned_at=now)]


def _is_part_of_another_word_or_name(found: re.Match[str]) -> bool:
    """For example, 后天 is part of 然后天气, and "Today" is part of "USA Today"."""
    before, after = found.string[: found.start()], found.string[found.end() :]
    if has_chinese(found[0]):
        return words(found.string)[: len(words(before))] != words(before)
    opens_a_sentence = not before.strip() or before.rstrip()[-1] in ".!?:"
    return found[0][0].isupper() and (not opens_a_sentence or bool(re.match(r" [A-Z]\w+ [A-Z]", after)))


def is_twin(one: Fact, other: Fact) -> bool:
    return plain(one.text) == plain(other.text) and may_merge(one, other)


def may_merge(one: Fact, other: Fact) -> bool:
    same_audience = (one.person, set(one.rooms)) == (other.person, set(other.rooms))
    both_hold = one.status == other.status == "current" and one.event_at == other.event_at
    both_hold &= not any(fact.calendar_event and fact.calendar_event.repeats for fact in (one, other))
    is_plain = not (one.wordings or other.wordings or one.overrides or other.overrides)
    names, other_names = ({alias for each in fact.entities for alias in each.aliases} for fact in (one, other))
    gives_same_names = one.link == other.link and names == other_names
    return same_audience and both_hold and is_plain and gives_same_names and one.claimed_in == other.claimed_in


def merged(one: Fact, other: Fact) -> list[Fact]:
    """A stated wording is kept over an inferred one, so that a guess never comes to count as stated."""
    kept, twin = sorted([one, other], key=lambda fact: (fact.origin != "stated", -fact.confidence, fact.valid_from))
    closed = changed(twin, id=kept.id, status="replaced", valid_from=kept.valid_from, valid_to=kept.valid_from)
    return [closed, changed(with_pins_of(policy.confirmed(kept, twin), twin), judged=True)]


def suspects(fact: Fact, near: Sequence[Fact]) -> list[Fact]:
    """Returns the near facts that may repeat or contradict a fact. If it was judged before, they need its attribute."""
    topic = topic_of(fact)

    def is_suspect(other: Fact) -> bool:
        if other.version in fact.beside or fact.version in other.beside or other.version == fact.version:
            return False
        same_topic = bool(topic) and topic_of(other) == topic and fact.kind not in ("preference", "event")
        return other.status == "current" and (same_topic or not fact.judged)

    return list(filter(is_suspect, near))[:_SUSPECTS]


def questioned(older: Fact, newer: Fact, limits: Limits, room: str | None) -> policy.Plan:
    """Consolidation never resolves a contradiction itself. It asks the person."""
    unsure = Verdict(candidate=0, relation="replaces", sure=False)
    return overrides.reconcile(newer, [(older, unsure)], {older.version: limits}, room)
