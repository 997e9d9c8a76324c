"""Group neighbouring pieces into phrases, leaving out those that only look like times."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memory.text.time.merge import MARKERS, merge_matches
from memory.text.time.parts import Parts
from memory.text.time.rules import DOUBTFUL, MatchKind, RuleMatch

TextSpan = tuple[int, int]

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


@dataclass(frozen=True)
class TimePhrase:
    span: TextSpan
    parts: Parts
    prefix: str  # the small words before it
    beside_request: bool
    modifies_noun: bool  # "my 4pm interview", "tomorrow's exam"


@dataclass(frozen=True)
class PhraseGrouper:
    plain: str
    request: TextSpan  # where "remind me" stands

    def phrases(self, matches: list[RuleMatch]) -> Iterator[TimePhrase]:
        for run in filter(None, map(self._trim, self._runs(matches))):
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

    def _trim(self, run: list[RuleMatch]) -> list[RuleMatch]:
        """Without the pieces at either end that belong to the subject."""
        while run:
            last = run[-1]
            limits = last.kind in (MatchKind.UNTIL, MatchKind.EXCEPT) and self._words(last) != "到"
            if limits and any(match.parts.frequency for match in run):  # "every day except holidays"
                return [*run[:-1], last._replace(parts=DOUBTFUL, kind=MatchKind.STRONG)]
            if last.kind in MARKERS or self._ends_with_quantity(run):
                run = run[:-1]
            elif self._starts_with_name(run):
                run = run[1:]
            else:
                break
        return run

    def _ends_with_quantity(self, run: list[RuleMatch]) -> bool:
        """As the last piece does in "at six, 2 eggs" or "the 3rd floor"."""
        last = run[-1]
        if last.kind is MatchKind.DURATION and self.plain.startswith("for", last.start) and self._is_introduced(last):
            return False
        is_figure = last.kind in (MatchKind.NUMBER, MatchKind.DURATION) or (
            last.kind is MatchKind.WEAK and bool(last.parts.days)
        )
        return is_figure and self._noun_follows(last.end)

    def _starts_with_name(self, run: list[RuleMatch]) -> bool:
        """As the first piece does in "channel 4 tonight" or "movie night on Friday"."""
        first = run[0]
        before_a_clock = len(run) > 1 and run[1].parts.clocks and self.plain.startswith(" at ", first.end)
        if first.kind is MatchKind.NUMBER and before_a_clock and self._prefix(first.start) == "for ":
            return True  # "a table for 8 at 6pm"
        if self._is_introduced(first):
            return False
        is_zone_abbreviation = first.parts.has("zone") and bool(re.fullmatch("[a-z]+", self._words(first)))
        wordlike = first.parts.has("dayparts", "doubtful", "year") or is_zone_abbreviation
        wordlike |= first.parts.said().keys() == {"month"}  # April and June are people too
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
        """Whether weak pieces make a time by themselves: "stretch daily", "on Christmas", "the 23rd"."""
        first = run[0]
        if self._noun_follows(run[-1].end) or first.parts.doubtful or not self._words(first).isascii():
            return False
        prefix = self._prefix(first.start) + self._words(first)
        led = re.match(r"(?:on|at|by|before|next|this|in)\b", prefix) or (
            prefix.startswith("the ") and first.parts.days
        )
        return bool(led or first.parts.frequency or first.kind is MatchKind.DURATION)

    def _is_introduced(self, match: RuleMatch) -> bool:
        return self._is_beside_request(match.start, match.start) or self._prefix(match.start) in (
            "at ",
            "for ",
            "about ",
        )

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
