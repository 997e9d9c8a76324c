"""What a feature can add to Kith. Each one returns a `Feature`, and `bot.app` lists them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from bot.infra.jobs import JobHandler
from memory.storage.store import Collection

if TYPE_CHECKING:
    from bot.core.context import Asker
    from bot.core.identity.repository import Person
    from bot.core.tools import Tool
    from bot.core.turn import Turn
    from bot.runtime.agent.models import Task
    from memory import Change, Erasure, Scope

T = TypeVar("T")
Arguments = dict[str, Any]
Deed = Callable[[], Awaitable[None]]


class Pass(Exception):
    """Raised by a shortcut or an answer that finds the message was not meant for it. What it did is rolled back."""


@dataclass(frozen=True)
class ChatCommand:
    """An atomic command runs in the transaction that ends the turn, so it must do nothing slow.

    Any other may be run again after a crash. It commits with `Turn.step` or `Turn.finish`.
    """

    run: Callable[[Turn, str], Awaitable[None]]
    personal: bool = True  # used in a room, it answers in private
    atomic: bool = True


@dataclass(frozen=True)
class Action:
    """What a button does, or the answer to a question; an answer's words are in `Turn.text`."""

    run: Callable[[Turn, Arguments], Awaitable[None]]
    atomic: bool = True
    patient: bool = False  # as a question, it stays open past messages that do not answer it


@dataclass(frozen=True)
class Briefing:
    """Text for a prompt. What is `stable` goes with the instructions; the rest goes with the latest message."""

    text: str
    stable: bool = False
    rests_on: tuple[str, ...] = ()
    untrusted: bool = False


@dataclass(frozen=True)
class Feature:
    commands: Mapping[str, ChatCommand] = field(default_factory=dict)
    actions: Mapping[str, Action] = field(default_factory=dict)
    jobs: Mapping[str, JobHandler] = field(default_factory=dict)

    owned: Sequence[Collection] = ()
    """Collections of `Owned` records, which linking and erasure then look after."""
    requested: Sequence[Collection] = ()
    """Those of `owned` that a person asks for outright. They outlive a message that is merely deleted in the chat."""
    collections: Sequence[Collection] = ()

    shortcut: Callable[[Turn, str], Deed | None] | None = None
    """Recognises plain language that needs no model. It only reads the text; the deed acts."""
    intake: Callable[[Turn], Awaitable[None]] | None = None
    """Sees a message that has attachments. It may add to `Turn.text`, or finish the turn."""
    tools: Callable[[Asker], Sequence[Tool]] | None = None
    briefing: Callable[[Asker, str], Awaitable[Sequence[Briefing]]] | None = None
    review: Callable[[Turn, str], Awaitable[str]] | None = None
    """Sees the model's reply before it is sent, and returns what to send."""

    on_answer: Callable[[Turn, Task, str], Awaitable[None]] | None = None
    """Runs in the transaction that ends a task's turn, with the reply, which is empty if there was none."""

    on_change: Callable[[Turn, Change], Awaitable[None]] | None = None
    """Runs in the transaction that changes a fact. The turn is for the fact's person, where they spoke."""
    on_idle: Callable[[Turn], Awaitable[None]] | None = None
    """The turn's space has been quiet for an hour. Not in a transaction."""
    on_zone: Callable[[Turn], Awaitable[None]] | None = None
    on_stop: Callable[[Turn], Awaitable[bool]] | None = None
    """Returns whether it had anything to stop."""
    on_erase: Callable[[Scope, Erasure], Awaitable[None]] | None = None
    on_erase_person: Callable[[Person], Awaitable[None]] | None = None
    on_merge: Callable[[Person, Person], Awaitable[None]] | None = None
    """The second person is being linked into the first."""

    service: Callable[[], Awaitable[None]] | None = None
    """Runs, until cancelled, in each process that works on jobs."""
    ready: Callable[[], Awaitable[None]] | None = None
    """Returns once the service has done its starting up. A replay waits for it."""


class Features:
    def __init__(self) -> None:
        self.commands: dict[str, ChatCommand] = {}
        self.actions: dict[str, Action] = {}
        self.jobs: dict[str, JobHandler] = {}
        self.owned: list[Collection] = []
        self.collections: list[Collection] = []
        self._all: list[Feature] = []

    def add(self, *features: Feature) -> None:
        for feature in features:
            self._all.append(feature)
            self.commands |= feature.commands
            self.actions |= feature.actions
            self.jobs |= feature.jobs
            self.owned += feature.owned
            self.collections += [*feature.owned, *feature.collections]

    def each(self, hook: Callable[[Feature], T | None]) -> Iterator[T]:
        """That hook of every feature that has one, in the order they were added."""
        return (found for feature in self._all if (found := hook(feature)) is not None)
