"""Groups neighbouring rule matches into phrases, and leaves out the matches that only look like times.

A run is a list of matches with only small words between them. The subject is what the reminder is about.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from memory.text.time.merge import MARKERS, merge_matches
from memory.text.time.parts import DATE, WITHIN_A_DAY, Parts
from memory.text.time.rules import DOUBTFUL, MatchKind, RuleMatch

TextSpan = tuple[int, int]
# A figure before a noun belongs to the time, as in "at 8 and 20 gran pills", or to the subject, as in "at 6, 2 eggs".
FigureRole = Literal["time", "subject", "unsure"]

_SMALL_WORDS = r"(?:(?:on|at|in|of|the|for|by|around|about|before|early|later|sometime|this|starting)\b|[,@(在于])"
_JOINERS = r"(?:and|or|again|then|also|reminder)\b|[-./)、和及与跟的或起都]|开始|以及"
_GAP = re.compile(rf"(?: ?(?:{_SMALL_WORDS}|{_JOINERS})){{0,4}} ?", re.ASCII)
_PREFIX = re.compile(rf"(?:(?<![a-z']){_SMALL_WORDS} ?){{1,3}}$", re.ASCII)
_SUFFIX = re.compile(r"(?: ?\)|(?:的时候|左右|准时|整|开始|起|为止|[以之]?前|各?一次|都)+)?")
_DETERMINER = re.compile(r"\b(?:my|the|an?|our|your|his|her|their|of|about) $", re.ASCII)
_NO_NOUN = re.compile(
    r" ?(?:$|[^\w ]|(?:to|that|about|of|for|and|i|so|if|because|with"
    r"|please|remind\w*|at|on|in|we|as|instead|thanks)\b)",
    re.ASCII,
)
_PLURAL_OR_UNIT = re.compile(r" ?(?:[a-z]+s|[a-z]{1,2}|mcg)\b", re.ASCII)
_SECONDS_A_DAY = 86400


@dataclass(frozen=True)
class TimePhrase:
    span: TextSpan
    parts: Parts
    prefix: str  # These are the small words before the phrase, such as "on the".
    beside_request: bool
    modifies_noun: bool  # The time describes a thing, as in "my 4pm interview" or "tomorrow's exam".


@dataclass(frozen=True)
class PhraseGrouper:
    plain: str
    request: TextSpan  # This is the position of the words that ask for a reminder, such as "remind me".
    unsure_as: FigureRole = "unsure"  # A figure that could have either role is given this one.

    def phrases(self, matches: list[RuleMatch]) -> Iterator[TimePhrase]:
        for run in filter(None, (self._trim(run, matches) for run in self._runs(matches))):
            start, end = run[0].start, run[-1].end
            prefix, beside = self._prefix(start), self._is_beside_request(start, end)
            modifies_noun = self.plain.endswith("'s", 0, end) or (not beside and self._modifies_noun(run))
            beside &= not modifies_noun
            if (
                beside
                or any(match.kind is MatchKind.STRONG for match in run)
                or (not modifies_noun and self._stands_alone(run))
            ):
                parts = merge_matches(self.plain, run, beside)
                yield TimePhrase((start - len(prefix), self._skip_suffix(end)), parts, prefix, beside, modifies_noun)

    def _runs(self, matches: list[RuleMatch]) -> Iterator[list[RuleMatch]]:
        run: list[RuleMatch] = []
        for match in matches:
            if run and not self._continues(run[-1], match):
                yield run
                run = []
            run.append(match)
        yield run

    def _continues(self, previous: RuleMatch, match: RuleMatch) -> bool:
        gap = _GAP.fullmatch(self.plain, previous.end, match.start)
        if gap is None or self.plain.endswith("'s", 0, match.end):
            return False
        return not (gap[0].endswith(("about the ", "for the ")) and self._noun_follows(match.end))

    def _trim(self, run: list[RuleMatch], matches: list[RuleMatch]) -> list[RuleMatch]:
        """Returns the run without the matches at either end that belong to the subject."""
        while run:
            last = run[-1]
            limits = last.kind in (MatchKind.UNTIL, MatchKind.EXCEPT) and self._words(last) != "到"
            if limits and any(match.parts.frequency for match in run):  # "every day except holidays"
                return [*run[:-1], last._replace(parts=DOUBTFUL, kind=MatchKind.STRONG)]
            role = self._role_of_last(run, matches)
            if role == "unsure" and self.unsure_as == "unsure":
                return [*run[:-1], last._replace(parts=DOUBTFUL, kind=MatchKind.STRONG)]
            if role == "unsure" and self.unsure_as == "time":
                parts = Parts(until=last.parts) if last.kind is MatchKind.DURATION else last.parts
                return [*run[:-1], last._replace(parts=parts, kind=MatchKind.STRONG)]
            if last.kind in MARKERS or role != "time":
                run = run[:-1]
            elif self._starts_with_name(run):
                run = run[1:]
            else:
                break
        return run

    def _role_of_last(self, run: list[RuleMatch], matches: list[RuleMatch]) -> FigureRole:
        """Returns whether the run's last match is part of the time. `matches` are those of the whole text."""
        *before, last = run
        is_ordinal = last.kind is MatchKind.WEAK and bool(last.parts.days)
        if not (is_ordinal or last.kind in (MatchKind.NUMBER, MatchKind.DURATION)) or not self._noun_follows(last.end):
            return "time"
        if last.kind is MatchKind.DURATION:
            return self._role_of_duration(before, last, matches)
        if not before:
            return "subject"
        if before[-1].kind in MARKERS:  # "every day until the 20th"
            return "time" if any(match.parts.frequency for match in before) else "subject"
        return self._role_of_ordinal(before, last) if is_ordinal else self._role_of_number(before, last, matches)

    def _role_of_duration(self, before: list[RuleMatch], last: RuleMatch, matches: list[RuleMatch]) -> FigureRole:
        """Decides whether a duration ends a repeat: "for 7 days" can end a daily one, and "for 10 minutes" cannot."""
        if not self.plain.startswith("for", last.start):
            return "subject"
        is_short = 0 < (last.parts.plus_seconds or 0) < _SECONDS_A_DAY
        repeats = [
            match
            for match in matches
            if match.parts.frequency and (match.parts.frequency in WITHIN_A_DAY or not is_short)
        ]
        if self._is_introduced(last) or any(match in before for match in repeats):
            return "time"
        return "unsure" if any(match.kind is MatchKind.STRONG for match in repeats) else "subject"

    def _role_of_ordinal(self, before: list[RuleMatch], last: RuleMatch) -> FigureRole:
        """Decides whether "on the 3rd" is a day or, say, a floor. After a monthly repeat it is always a day."""
        gap = self.plain[before[-1].end : last.start].split()
        if before[-1].parts.days and "and" in gap:
            return "time"
        frequencies = {match.parts.frequency for match in before} - {None}
        if any(match.parts.has(*DATE) for match in before) or frequencies - {"MONTHLY"}:
            return "subject"
        return "time" if frequencies else "unsure" if "on" in gap else "subject"

    def _role_of_number(self, before: list[RuleMatch], last: RuleMatch, matches: list[RuleMatch]) -> FigureRole:
        [clock], earlier = last.parts.clocks, before[-1].parts.clocks
        if clock.hour > 24:
            return "subject"
        gap = self.plain[before[-1].end : last.start].split()
        may_count = _PLURAL_OR_UNIT.match(self.plain, last.end) is not None
        if earlier and "and" in gap:
            return "unsure" if may_count else "time"
        if earlier:  # "every day at 8, 20 pills"
            is_next = "," in gap and clock.hour > earlier[-1].hour
            return "unsure" if is_next and any(match.parts.frequency for match in matches) else "subject"
        has_a_time = any(match.parts.has("clocks", "plus_seconds", "window") for match in matches if match is not last)
        return "subject" if may_count or has_a_time else "unsure"  # "tomorrow 7 dentist"

    def _starts_with_name(self, run: list[RuleMatch]) -> bool:
        """Returns whether the first match is part of a name, as in "channel 4 tonight" or "movie night on Friday"."""
        first = run[0]
        before_a_clock = len(run) > 1 and run[1].parts.clocks and self.plain.startswith(" at ", first.end)
        if first.kind is MatchKind.NUMBER and before_a_clock and self._prefix(first.start) == "for ":
            return True  # "a table for 8 at 6pm"
        if self._is_introduced(first):
            return False
        is_zone_abbreviation = first.parts.has("zone") and bool(re.fullmatch("[a-z]+", self._words(first)))
        wordlike = first.parts.has("dayparts", "doubtful", "year") or is_zone_abbreviation
        wordlike |= first.parts.stated_fields().keys() == {"month"}  # April and June are people too
        is_figure = first.kind is MatchKind.NUMBER or (
            first.kind is MatchKind.DURATION and self._words(first)[0].isdigit()
        )
        return is_figure or (first.kind is MatchKind.WEAK and wordlike and not self._prefix(first.start))

    def _modifies_noun(self, run: list[RuleMatch]) -> bool:
        start, end = run[0].start, run[-1].end
        if self.plain.startswith("的", end):
            return not self.plain.startswith("的时候", end)
        after_determiner = _DETERMINER.search(self.plain, max(0, start - 8), start) is not None
        return after_determiner and self._noun_follows(end) and not run[-1].parts.relative

    def _stands_alone(self, run: list[RuleMatch]) -> bool:
        """Returns whether weak matches make a time by themselves, as in "stretch daily" or "on Christmas"."""
        first = run[0]
        if self._noun_follows(run[-1].end) or first.parts.doubtful or not self._words(first).isascii():
            return False
        prefix = self._prefix(first.start) + self._words(first)
        has_preposition = re.match(r"(?:on|at|by|before|next|this|in)\b", prefix)
        is_day_of_month = prefix.startswith("the ") and first.parts.days
        return bool(has_preposition or is_day_of_month or first.parts.frequency or first.kind is MatchKind.DURATION)

    def _is_introduced(self, match: RuleMatch) -> bool:
        has_preposition = self._prefix(match.start) in ("at ", "for ", "about ")
        return has_preposition or self._is_beside_request(match.start, match.start)

    def _is_beside_request(self, start: int, end: int) -> bool:
        if start >= self.request[1]:
            gap = _GAP.fullmatch(self.plain, self.request[1], start)
            return gap is not None and not re.search(r"\bof\b|\babout\b(?! $)", gap[0])
        return end <= self.request[0] and bool(_GAP.fullmatch(self.plain, self._skip_suffix(end), self.request[0]))

    def _noun_follows(self, end: int) -> bool:
        return not _NO_NOUN.match(self.plain, end)

    def _prefix(self, start: int) -> str:
        found = _PREFIX.search(self.plain, max(0, start - 30), start)
        return found[0] if found else ""

    def _skip_suffix(self, end: int) -> int:
        suffix = _SUFFIX.match(self.plain, end)
        return suffix.end() if suffix else end

    def _words(self, match: RuleMatch) -> str:
        return self.plain[match.start : match.end]
