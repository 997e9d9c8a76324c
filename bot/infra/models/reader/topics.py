"""How a feature has its own question answered in the call that reads a stretch of talk."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from memory import Passage, Statement


@dataclass(frozen=True)
class ReadingTopic:
    instructions: str
    answer: type[BaseModel]  # Its fields join the reading's answer. Each has a default that means "nothing".
    sections: Mapping[str, Sequence[str]]  # The request shows these lines under these titles, before the talk.
    shown: Sequence[str]  # These are the ids of the facts in `sections`.
    # It says whether a text has a word that the model can only have read in something of another room's.
    is_from_elsewhere: Callable[[str], bool]
    # It runs in the transaction that marks the talk as read. Line numbers count the passage's `lines` from 1.
    apply: Callable[[Any], Awaitable[None]]
    # Given its answer, it says whether a statement only repeats what the feature keeps, and so is no fact.
    covers: Callable[[Any, Statement], bool] = lambda *_: False


ReadingTopics = Callable[[Passage], Awaitable[Sequence[ReadingTopic]]]
