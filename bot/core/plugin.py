"""What a feature can add to Kith. Each feature's `plugin.py` returns a `Plugin`, and `bot.app` lists them."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Generic, TypeVar

from adapters.events import Attachment
from bot.core.context import UserContext
from bot.core.events import Event
from bot.core.payloads import Payload
from bot.core.personal_data import PersonalData
from bot.core.phrases import Phrases
from bot.core.ports import AgendaSource, ReadingTopicSource, ThingSource
from bot.core.prompts import PromptRequest, PromptSection
from bot.core.tools import Tool
from bot.core.turn import Turn
from bot.core.unit_of_work import Callback
from bot.infra.database import Collection
from bot.infra.jobs import JobHandler
from bot.infra.jobs.restored import PAST_RUNS_KEY
from memory import Item

T = TypeVar("T")
P = TypeVar("P", bound=Payload)
E = TypeVar("E", bound=Event)


class Priority(IntEnum):
    """Hooks run in this order, and within one priority in the order of the plugins."""

    FIRST = 0
    EARLY = 1
    NORMAL = 2
    LAST = 3


@dataclass(frozen=True)
class ChatCommand:
    """An atomic command runs in the transaction that ends the turn, so it must do nothing slow.

    Any other may be run again after a crash, and commits through `Turn.work`.
    """

    name: str
    run: Callable[[Turn, str], Awaitable[None]]
    private: bool = True  # When it is used in a room, it answers in the person's private chat.
    atomic: bool = True
    phrases: Phrases | None = None
    priority: Priority = Priority.NORMAL  # This orders its phrases among the other shortcuts.
    logged: bool = True  # If False, it runs in `Turn.unlogged`.
    takes_secrets: bool = False  # Its arguments may be a code or a password, which it never stores in clear.
    for_leavers: bool = False  # Someone whose private use has ended may still use it.
    uses_facts: bool = False  # The unread talk is read before it runs.
    reads_with: str | None = None  # With arguments that match this pattern, it changes nothing.

    def only_reads(self, arguments: str) -> bool:
        return self.reads_with is not None and bool(re.fullmatch(self.reads_with, arguments.strip(), re.DOTALL))

    async def invoke(self, turn: Turn, arguments: str = "") -> None:
        turn = turn if self.logged else turn.unlogged
        turn = turn.in_private_chat() if self.private else turn
        await turn.work.run_to_finish(lambda: self.run(turn, arguments.strip()), atomic=self.atomic)


@dataclass(frozen=True)
class Handler(Generic[P]):
    """Handles one type of payload: of a button, a question or a job. `atomic` is as for a `ChatCommand`."""

    payload: type[P]
    run: Callable[[Turn, P], Awaitable[object]]
    atomic: bool = True
    logged: bool = True  # If False, it runs in `Turn.unlogged`.
    consent: bool = False  # Only the person can press this button. A model may not press it for them.
    for_leavers: bool = False  # This job also runs in private for someone whose private use has ended.
    # This runs in a transaction in place of a timer that may have run since a restored backup.
    skip: Callable[[Turn, P], Awaitable[object]] | None = None
    repeats: bool = False  # Its `skip` sets the timer anew, and so also runs if a wrong clock had set it.

    async def invoke(self, turn: Turn, stored: dict[str, Any]) -> None:
        turn = turn if self.logged else turn.unlogged
        payload = self.payload.model_validate(stored)
        if (skip := self.skip) and (PAST_RUNS_KEY in stored or turn.work.job.needs_replanning):
            return await turn.work.run_to_finish(lambda: skip(turn, payload), atomic=True)
        await turn.work.run_to_finish(lambda: self.run(turn, payload), atomic=self.atomic)


async def drop_timer(*_: object) -> None:
    """The `skip` of a timer that does not set itself again."""


@dataclass(frozen=True)
class Subscription(Generic[E]):
    """A subscriber may return True to tell the publisher that it acted on the event."""

    event: type[E]
    run: Callable[[E], Awaitable[bool | None]]


@dataclass(frozen=True)
class Hook(Generic[T]):
    run: T
    priority: Priority = Priority.NORMAL


Shortcut = Callable[[Turn, str], Callback | None]
"""Recognises plain language without a model. It only reads the text, and returns what would act on it."""

AttachmentReader = Callable[[Turn], Awaitable[Turn]]
"""Sees a message that has attachments. It finishes the turn, or returns it with any text or images that it read."""

FileReader = Callable[[Turn, Attachment], Awaitable[str]]
"""Returns the text of a file in a message that was replied to, or else why it cannot be read. It keeps nothing."""

Gate = Callable[[Turn], Awaitable[Turn]]
"""Sees a person's words before they are logged or sent to a model. It finishes the turn, or returns what may go on."""


@dataclass(frozen=True)
class ReplyDraft:
    text: str
    tools_used: Sequence[str]
    recalled: Sequence[Item]


ReplyFilter = Callable[[Turn, ReplyDraft], Awaitable[str]]
"""Sees the model's reply before it is sent, and returns the text to send."""


@dataclass(frozen=True)
class Plugin:
    commands: Sequence[ChatCommand] = ()
    actions: Sequence[Handler[Any]] = ()  # These handle buttons and typed answers.
    jobs: Sequence[Handler[Any]] = ()  # These handle what the `Scheduler` queues.
    system_jobs: Mapping[str, JobHandler] = field(default_factory=dict)  # These jobs are done for no one person.
    subscriptions: Sequence[Subscription[Any]] = ()
    tools: Callable[[UserContext], Sequence[Tool]] | None = None
    prompt: Callable[[PromptRequest], Awaitable[Sequence[PromptSection]]] | None = None
    shortcuts: Sequence[Hook[Shortcut]] = ()  # They are used only while no model with tools can be asked.
    code_readers: Sequence[Shortcut] = ()  # They take a message that is a code or a secret, which no model may see.
    gates: Sequence[Gate] = ()
    attachment_readers: Sequence[Hook[AttachmentReader]] = ()
    file_readers: Mapping[str, FileReader] = field(default_factory=dict)  # The keys are kinds of attachment.
    reply_filters: Sequence[Hook[ReplyFilter]] = ()
    agenda: AgendaSource | None = None
    reading_topics: Sequence[ReadingTopicSource] = ()
    shared_things: ThingSource | None = None
    personal_data: Sequence[PersonalData] = ()
    collections: Sequence[Collection] = ()  # These are its collections that hold no `Owned` records.
    background: Callback | None = None  # It runs until it is cancelled, in each process that works on jobs.
    ready: Callback | None = None  # It returns once `background` has started up.
