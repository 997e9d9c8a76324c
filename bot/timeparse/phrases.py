"""Group neighbouring pieces into phrases, leaving out those that only look like times."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.timeparse.combining import MARKERS, combined
from bot.timeparse.grammar import DOUBT, Kind, Piece
from bot.timeparse.parts import Parts
from bot.timeparse.zones import ABBREVIATIONS

Span = tuple[int, int]

_SMALL_WORDS = r"(?:(?:on|at|in|of|the|for|by|around|about|before|early|later|sometime|this|starting)\b|[,@(在于])"
_JOINERS = r"(?:and|or|again|then|also|reminder)\b|[-./)、和及与跟的或起都]|开始|以及"
_GAP = re.compile(rf"(?: ?(?:{_SMALL_WORDS}|{_JOINERS})){{0,4}} ?", re.ASCII)
_LEAD = re.compile(rf"(?:(?<![a-z']){_SMALL_WORDS} ?){{1,3}}$", re.ASCII)
_TRAIL = re.compile(r"(?: ?\)|(?:的时候|左右|准时|整|开始|起|为止|[以之]?前|各?一次|都)+)?")
_DETERMINER = re.compile(r"\b(?:my|the|an?|our|your|his|her|their|of|about) $", re.ASCII)
_NO_NOUN = re.compile(
    r" ?(?:$|[^\w ]|(?:to|that|about|of|for|and|i|so|if|because|with"
    r"|please|remind\w*|at|on|in|we|as|instead|thanks)\b)",
    re.ASCII,
)


@dataclass(frozen=True)
class Phrase:
    span: Span
    parts: Parts
    lead: str  # the small words before it
    beside_request: bool
    describes: bool  # "my 4pm interview", "tomorrow's exam"


@dataclass(frozen=True)
class Sentence:
    plain: str
    request: Span  # where "remind me" stands

    def phrases(self, pieces: list[Piece]) -> Iterator[Phrase]:
        for run in filter(None, map(self._trimmed, self._runs(pieces))):
            start, end = run[0].start, run[-1].end
            lead, beside = self._lead(start), self._beside(start, end)
            describes = self.plain.endswith("'s", 0, end) or (not beside and self._describes(run))
            beside &= not describes
            if beside or any(piece.kind is Kind.FIRM for piece in run) or (not describes and self._stands_alone(run)):
                parts = combined(self.plain, run, beside)
                yield Phrase((start - len(lead), self._past_trail(end)), parts, lead, beside, describes)

    def _runs(self, pieces: list[Piece]) -> Iterator[list[Piece]]:
        run: list[Piece] = []
        for piece in pieces:
            if run and not self._continues(run[-1], piece):
                yield run
                run = []
            run.append(piece)
        yield run

    def _continues(self, previous: Piece, piece: Piece) -> bool:
        gap = _GAP.fullmatch(self.plain, previous.end, piece.start)
        if gap is None or self.plain.endswith("'s", 0, piece.end):
            return False
        return not (gap[0].endswith(("about the ", "for the ")) and self._noun_follows(piece.end))

    def _trimmed(self, run: list[Piece]) -> list[Piece]:
        """Without the pieces at either end that belong to the subject."""
        while run:
            last = run[-1]
            limits = last.kind in (Kind.UNTIL, Kind.EXCEPT) and self._words(last) != "到"
            if limits and any(piece.parts.frequency for piece in run):  # "every day except holidays"
                return [*run[:-1], last._replace(parts=DOUBT, kind=Kind.FIRM)]
            if last.kind in MARKERS or self._counts_things(run):
                run = run[:-1]
            elif self._ends_a_name(run):
                run = run[1:]
            else:
                break
        return run

    def _counts_things(self, run: list[Piece]) -> bool:
        """As the last piece does in "at six, 2 eggs" or "the 3rd floor"."""
        last = run[-1]
        if last.kind is Kind.LASTING and self.plain.startswith("for", last.start) and self._opens(last):
            return False
        is_figure = last.kind in (Kind.NUMBER, Kind.LASTING) or (last.kind is Kind.WEAK and bool(last.parts.days))
        return is_figure and self._noun_follows(last.end)

    def _ends_a_name(self, run: list[Piece]) -> bool:
        """As the first piece does in "channel 4 tonight" or "movie night on Friday"."""
        first = run[0]
        if self._opens(first):
            return False
        wordlike = first.parts.has("dayparts", "doubtful", "year") or self._words(first) in ABBREVIATIONS
        wordlike |= first.parts.said().keys() == {"month"}  # April and June are people too
        is_figure = first.kind is Kind.NUMBER or (first.kind is Kind.LASTING and self._words(first)[0].isdigit())
        return is_figure or (first.kind is Kind.WEAK and wordlike and not self._lead(first.start))

    def _describes(self, run: list[Piece]) -> bool:
        start, end = run[0].start, run[-1].end
        if self.plain.startswith("的", end):
            return not self.plain.startswith("的时候", end)
        after_determiner = _DETERMINER.search(self.plain, max(0, start - 8), start) is not None
        return after_determiner and self._noun_follows(end) and not run[-1].parts.relative

    def _stands_alone(self, run: list[Piece]) -> bool:
        """Whether weak pieces make a time by themselves: "stretch daily", "on Christmas", "the 23rd"."""
        first = run[0]
        if self._noun_follows(run[-1].end) or first.parts.doubtful or not self._words(first).isascii():
            return False
        lead = self._lead(first.start) + self._words(first)
        led = re.match(r"(?:on|at|by|before|next|this|in)\b", lead) or (lead.startswith("the ") and first.parts.days)
        return bool(led or first.parts.frequency or first.kind is Kind.LASTING)

    def _opens(self, piece: Piece) -> bool:
        return self._beside(piece.start, piece.start) or self._lead(piece.start) in ("at ", "for ", "about ")

    def _beside(self, start: int, end: int) -> bool:
        if start >= self.request[1]:
            gap = _GAP.fullmatch(self.plain, self.request[1], start)
            return gap is not None and not re.search(r"\bof\b|\babout\b(?! $)", gap[0])
        return end <= self.request[0] and bool(_GAP.fullmatch(self.plain, self._past_trail(end), self.request[0]))

    def _noun_follows(self, end: int) -> bool:
        return not _NO_NOUN.match(self.plain, end)

    def _lead(self, start: int) -> str:
        found = _LEAD.search(self.plain, max(0, start - 30), start)
        return found[0] if found else ""

    def _past_trail(self, end: int) -> int:
        trail = _TRAIL.match(self.plain, end)
        return trail.end() if trail else end

    def _words(self, piece: Piece) -> str:
        return self.plain[piece.start : piece.end]
