"""Proposes a card's lines without a model, from the sentences in which the time grammar finds a date."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time

from bot.features.letters.models import CardLine, LineKind
from bot.features.letters.reading import LONGEST_TITLE
from bot.ical.editing import EventEdit
from bot.ical.parsing import read_times
from bot.infra.i18n import shortened
from memory.calendar import DAY
from memory.text.speech import sentences
from memory.text.time import chinese, english
from memory.text.time.normalization import NormalizedText, is_chinese
from memory.text.time.rules import MatchKind, RuleMatch, find_matches

_LOOKS_BACK = 90 * DAY  # A date with no year that lies this shortly before the letter is past, and not next year's.
_LONGEST_SENTENCE = 500
_LONGEST_PHRASE = 8
_HEAD = 8  # A letter's own date is among this many of its first sentences.
_WEEKDAY_GAP = 5
_LONGEST_LABEL = 2
_GLUED = re.compile(r"(?<=\d)(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=\d)")  # OCR drops spaces.
_DAYS_BEFORE = re.compile(r"(?<![\d.:-])(\d\d?) ?[-–] ?\d\d? $")
_WRAPPED = re.compile(r"(?m)(?<=^.{50})(.*[^.!?:\n])\n(?=[a-z\d])")
_BEFORE_A_TIME = re.compile(r"(?i)(?:\b(?:on|at|and|from|by|before|until|to|is|are|be|the)\s*|定于|[于在请])+$")
_DEADLINE = re.compile(r"(?i)\b(?:by|due|deadline|no later than)\W*(?:is |on |the )?\||\|\W*[之以]?前|截止")


@dataclass(frozen=True)
class _Phrase:
    start: int
    end: int
    times: EventEdit
    weekday: int | None = None


def lines_in(text: str, received_at: datetime, region: str | None) -> list[CardLine]:
    found = [each[:_LONGEST_SENTENCE] for each in sentences(_WRAPPED.sub(r"\1 ", _GLUED.sub(" ", text)))]
    reader = _SentenceReader(datetime.combine(received_at, time.min, received_at.tzinfo), region)
    for sentence in found[:_HEAD]:
        if (day := reader.day_alone(sentence)) and day <= received_at.date():
            reader = _SentenceReader(datetime.combine(day, time.min, received_at.tzinfo), region)
            found.remove(sentence)
            break
    heading = next((each for each in found if any(map(str.isalpha, each))), "")
    followed = zip(found, [*found[1:], ""], strict=False)
    return [line for sentence, following in followed for line in reader.lines(sentence, following, heading)]


@dataclass(frozen=True)
class _SentenceReader:
    written_at: datetime
    region: str | None

    def day_alone(self, sentence: str) -> date | None:
        """Returns the date of a line such as "Date: 3 March 2027"."""
        text = NormalizedText(sentence)
        dates = list(self._dates(text))
        is_alone = len(dates) == 1 and _is_label(_without(text, dates)) and not dates[0].times.clock
        return dates[0].times.day if is_alone else None

    def lines(self, sentence: str, following: str, heading: str) -> Iterator[CardLine]:
        text = NormalizedText(sentence)
        dates = list(self._dates(text))
        clock = self._clock(text, dates) if len(dates) == 1 and not dates[0].times.clock else None
        title = _without(text, [*dates, *filter(None, [clock])])
        if len(dates) == 1 and _is_label(title) and not (clock or dates[0].times.clock):
            below = NormalizedText(following)
            clock = self._clock(below, [])
            clock = clock if clock and _is_label(_without(below, [clock])) else None
        title = shortened(heading if _is_label(title) and _is_form(sentence, title) else title, LONGEST_TITLE)
        for phrase in dates:
            kind, times = _kind(text, phrase), phrase.times
            if kind != "event":
                times = EventEdit(day=times.day)
            elif clock and not times.all_day:
                times = times.model_copy(update={"clock": clock.times.clock, "length": clock.times.length})
            wrong = phrase.weekday if times.day and phrase.weekday != times.day.weekday() else None
            yield CardLine(kind=kind, title=title, edit=times, wrong_weekday=wrong)

    def _dates(self, text: NormalizedText) -> Iterator[_Phrase]:
        """Yields the longest stretch of words around each date that the grammar reads as one time."""
        matches, end = _matches(text), 0
        dated = [match for match in matches if match.parts.days and match.parts.month]
        weekdays = [match for match in matches if _is_weekday_of(match, dated)]
        for match in matches:
            if match.start < end or not (match in dated or match.parts.days_ahead or match.parts.weeks_ahead):
                continue
            since = self.written_at - _LOOKS_BACK if match in dated else self.written_at
            for start, stop in _stretches([each for each in matches if each.start >= end], match):
                # The grammar refuses a date whose weekday is wrong, so that is compared afterwards.
                inside = [each for each in weekdays if start <= each.start < stop]
                words = "".join(
                    letter
                    for at, letter in enumerate(text.plain[start:stop], start)
                    if not any(each.start <= at < each.end for each in inside)
                )
                times = read_times(re.sub(r"\(\s*\)", " ", words).strip(" ,"), since, self.region)
                if times and times.day:
                    end = stop
                    yield _Phrase(start, stop, times, inside[0].parts.weekdays[0] if inside else None)
                    break

    def _clock(self, text: NormalizedText, dates: Sequence[_Phrase]) -> _Phrase | None:
        free = [each for each in _matches(text) if not any(one.start <= each.start < one.end for one in dates)]
        for match in (each for each in free if each.parts.has("clocks", "window") and each.kind is MatchKind.STRONG):
            for start, stop in _stretches(free, match):
                times = read_times(f"tomorrow {text.plain[start:stop]}", self.written_at, self.region)
                if times and times.clock and not times.rule:
                    return _Phrase(start, stop, times)
        return None


def _matches(text: NormalizedText) -> list[RuleMatch]:
    """The grammar gives the parts of "4月16日" one by one, and only the month of "12-14 April". Here each is a date."""
    rules, found = [*english.RULES, *(chinese.RULES if is_chinese(text.plain) else ())], list[RuleMatch]()
    for match in find_matches(text.plain, rules, 0, len(text.plain)):
        if match.parts.month and (days := _DAYS_BEFORE.search(text.plain, 0, match.start)):
            match = RuleMatch(days.start(), match.end, match.parts.replace(days=(int(days[1]),)), MatchKind.STRONG)
        continues = found and found[-1].end == match.start and found[-1].parts.has("year", "month")
        if continues and match.parts.has("month", "days") and (joined := found[-1].parts.merge(match.parts)):
            found[-1] = RuleMatch(found[-1].start, match.end, joined, MatchKind.STRONG)
        elif match.kind is not MatchKind.HINT:
            found.append(match)
    return found


def _is_weekday_of(match: RuleMatch, dated: Sequence[RuleMatch]) -> bool:
    is_weekday = match.parts.stated_fields().keys() == {"weekdays"} and len(match.parts.weekdays) == 1
    gaps = (gap for each in dated for gap in (each.start - match.end, match.start - each.end))
    return is_weekday and any(0 <= gap <= _WEEKDAY_GAP for gap in gaps)


def _stretches(matches: Sequence[RuleMatch], middle: RuleMatch) -> list[tuple[int, int]]:
    """Returns the spans of the runs of matches that hold `middle`, the longest first."""
    at = matches.index(middle)
    before, after = matches[max(0, at - _LONGEST_PHRASE // 2) : at + 1], matches[at : at + _LONGEST_PHRASE]
    # A price or the "evening" of "Parents' evening" may stand before a date, and is no part of it.
    before = [each for each in before if each is middle or each.kind not in (MatchKind.NUMBER, MatchKind.WEAK)]
    after = [each for each in after if each is middle or each.kind is not MatchKind.WEAK]
    return sorted(((first.start, last.end) for first in before for last in after), key=lambda span: span[0] - span[1])


def _without(text: NormalizedText, phrases: Sequence[_Phrase]) -> str:
    edges = [0, *sorted(edge for phrase in phrases for edge in (phrase.start, phrase.end)), len(text.plain)]
    *kept, last = (text.original_text(a, b) if a < b else "" for a, b in zip(edges[::2], edges[1::2], strict=True))
    pieces = [*(_BEFORE_A_TIME.sub("", piece) for piece in kept), re.sub(r"^[)）]?[之以]?前?", "", last)]
    return " ".join(filter(None, (piece.strip(" .,:;-–•*#。，：；") for piece in pieces)))


def _is_label(words: str) -> bool:
    return len(words.split()) <= _LONGEST_LABEL and len(words.encode()) <= 20


def _is_form(sentence: str, rest: str) -> bool:
    """A form gives its date alone, or after a label such as "Date:"."""
    return not rest or bool(re.match(r"(?i)\W*(?:date|when|time|日期|时间)\s*[:：]", sentence))


def _kind(text: NormalizedText, phrase: _Phrase) -> LineKind:
    if not _DEADLINE.search(f"{text.plain[: phrase.start]}|{text.plain[phrase.end :]}"):
        return "event"
    has_money = "元" in text.plain or any(unicodedata.category(sign) == "Sc" for sign in text.plain)
    return "payment" if has_money else "return"
