"""What memory asks of a language model. Every answer is a proposal, which memory checks before it acts.

An implementation raises `ModelUnavailable` when it cannot answer now. `person` is whom the call is made for.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from memory.types import Claim, Entry, Fact, Record

Relation = Literal["same", "refines", "replaces", "retracts", "doubts", "coexists"]


class Passage(Record):
    """Unread messages, with what is needed to understand them. Only a `TalkReader` is given several people's."""

    person: str
    messages: tuple[Entry, ...]
    earlier: tuple[Entry, ...] = ()
    known: tuple[Fact, ...] = ()
    """The messages may be about these facts. All of them are visible where the messages were sent."""
    lines_only: bool = False
    """The model may be refusing something that is stored, so the reader must show it nothing but these lines."""
    to_summarise: tuple[tuple[Entry, ...], ...] = ()
    """A `TalkReader` summarises these stretches too. Their entries are among `messages` and `earlier`."""

    @property
    def lines(self) -> list[Entry]:
        """Returns the earlier talk and the messages together, in the order in which they were said."""
        return sorted((*self.earlier, *self.messages), key=lambda entry: (entry.at, entry.role != "person"))


class Statement(Claim):
    """A proposed fact. It is dropped unless `quote` occurs in one of the passage's messages."""

    quote: str
    entry: str = ""
    """The id of the quoted message. Without it, the statement is dropped if two people's messages have the quote."""
    is_routine: bool = False
    """The fact calls for no action, now or later."""
    when: str = ""
    """The time of the event, as a local ISO date or time, or in the speaker's own words."""
    repeat: str = ""
    """The event repeats by this RRULE value. `when` is then its first time, and `until` its last day."""
    since: str = ""
    """The time at which the fact became true, if that was before it was said."""
    until: str = ""
    """The time at which the fact stops being true."""


class Verdict(Record):
    """How a statement bears on the candidate at index `candidate`."""

    candidate: int
    relation: Relation
    sure: bool = True


class Summary(Record):
    text: str
    key_events: tuple[str, ...] = ()


class FactComparison(NamedTuple):
    """The arguments of `Judge.judge`."""

    new: Fact
    quote: str
    candidates: Sequence[Fact]


@dataclass(frozen=True)
class TalkFindings:
    """What a `TalkReader` found in a passage."""

    statements: Sequence[Statement]
    summaries: Mapping[int, Summary | None] = field(default_factory=dict)
    """The keys index `to_summarise`. None leaves a stretch to `upkeep`; one that is missing gets its main sentences."""
    also_shown: Sequence[str] = ()
    """The model saw the facts with these ids too, so a summary is erased with them."""
    on_stored: Callable[[], Awaitable[None]] | None = None
    """It runs in the transaction that marks the messages as read, and can store whatever else was found."""


class Extractor(Protocol):
    async def extract(self, passage: Passage) -> Sequence[Statement] | None:
        """Returns None if the model gave no usable answer. The messages then stay unread."""


class Judge(Protocol):
    async def judge(self, new: Fact, quote: str, candidates: Sequence[Fact]) -> Sequence[Verdict] | None:
        """Candidates come nearest first. Those given no verdict coexist with `new`.

        None means that there was no usable answer. Nothing then changes, and the statement is judged again later.
        """


class Summariser(Protocol):
    async def summarise(self, entries: Sequence[Entry]) -> Summary | None:
        """Returns None to have memory pick out the main sentences instead."""


class Reader(Extractor, Judge, Summariser, Protocol):
    """Extracts, judges and summarises."""


@runtime_checkable
class BatchJudge(Judge, Protocol):
    async def judge_all(self, comparisons: Sequence[FactComparison]) -> Sequence[Sequence[Verdict]] | None:
        """Returns the verdicts for each comparison, or None to have them judged one at a time."""


class TalkReader(Judge, Protocol):
    """Reads a stretch of talk for all its speakers and purposes at once, which takes far fewer calls."""

    async def read(self, passage: Passage) -> TalkFindings | None:
        """Returns None if the model gave no usable answer. The messages then stay unread."""
