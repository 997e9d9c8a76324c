"""With no model: the lines that matter most, word for word. Pure functions."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import islice

import regex

from bot.core import Person
from bot.features.catch_up.models import Point, PointKind
from bot.timeparse.checking import time_words
from memory import Item
from memory.text.edges import whole
from memory.text.normalization import fold
from memory.text.speech import asks, is_small_talk, says_when
from memory.text.terms import any_of, terms

MOST_POINTS = 15
_FEWEST_POINTS = 3

_DECISION_WORDS = any_of(
    "decided, agreed, settled, confirmed, booked, cancell?ed, moved, postponed, let'?s, going with, we'?re going, deal",
    "决定 同意 定了 取消 改到 改成 就这样",
)
_ANSWERS = re.compile(
    r"(?i)\W*(?:(?:fine|ok|okay|sure)\W+)?(?:yes|yeah|yep|no|nope|fine|ok|okay|sure)\b|好的?|可以|不行"
)
_ANSWERED_WITHIN_LINES = 4
_WEIGHTS: dict[PointKind, int] = {"for_you": 3, "decision": 2, "date": 2, "news": 0}


def pick(lines: Sequence[Item], reader: Person, now: datetime) -> list[Point]:
    name = regex.compile(whole(fold(reader.name.partition(" ")[0])))
    small_talk = []
    points: dict[str, Point] = {}
    for index, line in enumerate(lines):
        text, evidence = line.text[:500], (line,)
        if _ANSWERS.match(text) and len(text) < 40 and (question := _question_before(lines, index)):
            points[question[0].id] = Point("decision", "", (*question, line), True)
        elif is_small_talk(text):
            small_talk.append(Point("news", "", evidence, True))
        else:
            kind = "for_you" if name.search(fold(text)) else _kind_of(text, now)
            points[line.id] = Point(kind, "", evidence, True)
    frequency = Counter(term for line in lines for term in set(terms(line.text[:500])))

    def worth(point: Point) -> float:
        rare_words = sum(1 / frequency[term] for term in set(terms(point.evidence[0].text[:500])))
        asks_reader = point.kind == "for_you" and asks(point.evidence[0].text)
        return _WEIGHTS[point.kind] + 0.5 * asks_reader + min(rare_words, 8) / 8

    best = sorted(points.values(), key=worth, reverse=True)[:MOST_POINTS]
    return [*best, *sorted(small_talk, key=worth, reverse=True)][: max(len(best), _FEWEST_POINTS)]


def _kind_of(text: str, now: datetime) -> PointKind:
    if _DECISION_WORDS.search(fold(text)):
        return "decision"
    is_dated = (re.search(r"\d", text) or says_when(text)) and time_words(text, now)
    return "date" if is_dated else "news"


def _question_before(lines: Sequence[Item], index: int) -> tuple[Item, ...]:
    """Returns the question that a bare yes or no answers: someone else's, and not one that only asks again."""
    before = reversed(lines[max(0, index - _ANSWERED_WITHIN_LINES) : index])
    candidates = (line for line in before if line.speaker != lines[index].speaker and len(terms(line.text[:500])) > 1)
    return tuple(islice((line for line in candidates if asks(line.text) or line.text[:4].lower() == "can "), 1))
