"""What memory asks of a language model. Every answer is a proposal, which memory checks before it acts.

An implementation raises `ModelUnavailable` when it cannot answer now. `person` is whom the call is made for.
"""

from collections.abc import Sequence
from typing import Literal, Protocol

from memory.types import Claim, Entry, Fact, Record

Relation = Literal["same", "refines", "replaces", "retracts", "coexists"]


class Passage(Record):
    """A burst of messages from one person, with what is needed to understand it."""

    person: str
    messages: tuple[Entry, ...]
    earlier: tuple[Entry, ...] = ()
    known: tuple[Fact, ...] = ()
    """The messages may be about these facts. All of them are visible where the messages were sent."""


class Statement(Claim):
    """A proposed fact. It is dropped unless `quote` occurs in one of the passage's messages."""

    quote: str
    when: str = ""
    """The time of the event, as a local ISO date or time, or in the speaker's own words."""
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
