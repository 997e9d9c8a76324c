"""Collects what a turn says, and commits it in one transaction with what the turn did."""

from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from bot.core.identity.models import OpenQuestion
from bot.core.identity.repository import PersonRepository
from bot.core.questions.models import PendingQuestion
from bot.core.questions.repository import QuestionRepository
from bot.infra.database import Transactions
from bot.infra.jobs import Job, JobAttempt
from bot.infra.jobs.outbox import Outbox, OutboxMessage
from bot.infra.owned import new_id
from memory import Entry, LogMessage, Scope
from memory.memory import Memory
from memory.messages.log import is_worth_reading

T = TypeVar("T")
Callback = Callable[[], Awaitable[None]]
Divert = Callable[[OutboxMessage], Awaitable[bool]]


@dataclass(frozen=True)
class QuestionWrite:
    question: PendingQuestion
    listed_as: OpenQuestion | None  # A question that takes a typed answer is also listed on its person's record.


@dataclass(frozen=True)
class LogWrite:
    scope: Scope
    message: LogMessage


PendingWrite = OutboxMessage | QuestionWrite | LogWrite


@dataclass
class TurnStores:
    """Where a unit of work writes."""

    people: PersonRepository
    outbox: Outbox
    questions: QuestionRepository
    memory: Memory
    transactions: Transactions


class UnitOfWork:
    """In a job, each commit also checks the job's lease. A request of the web page or of MCP has no job."""

    def __init__(self, stores: TurnStores, attempt: JobAttempt | None) -> None:
        self.id = attempt.job.key if attempt else new_id()
        self.task_id: str | None = None  # The agent's task, which may go on over several turns.
        self.entries: dict[Scope, Entry] = {}  # The person's message, in each scope where it has been logged.
        self.shown: list[str] = []  # The ids of all that a model has been shown in this turn.
        self.recalled: list[str] = []  # The ids among those that a search or a tool found.
        self.drawn_from: dict[str, set[str]] = {}  # By each room that the turn speaks in, the other rooms it has read.
        self.hides_history = False  # Another room's earlier talk was left out, since a reader here may not see it.
        self.unanswered_platform: str | None = None  # Some rooms were left out, since this platform did not answer.
        self.read_outside_text = False  # The model has read a page or a file, so what it stores is marked as untrusted.
        self.has_spoken = False
        self.has_asked = False  # The turn has asked a question that takes a typed answer.
        self.has_something_to_learn = False  # The turn has logged a message that there may be something to learn from.
        # By person, room and thing, what the turn has offered to pass on. `SharedThingService` keeps it.
        self.offered_changes: dict[tuple[str, str, str], Any] = {}
        self._stores = stores
        self._attempt = attempt
        self._pending: list[PendingWrite] = []
        self._added_under: dict[Hashable, list[PendingWrite]] = {}
        self._is_committing = False
        self._is_one_commit = False
        self._first_in_last_commit: Callback | None = None
        self._last_in_last_commit: Callback | None = None
        self._divert: Divert | None = None

    @property
    def attempt(self) -> JobAttempt:
        if self._attempt is None:
            raise RuntimeError("This needs a job, and the turn has none.")
        return self._attempt

    @property
    def job(self) -> Job:
        return self.attempt.job

    @property
    def finished(self) -> bool:
        return self._attempt is not None and self._attempt.finished

    def add(self, write: PendingWrite) -> None:
        self.has_spoken |= isinstance(write, OutboxMessage)
        self.has_asked |= isinstance(write, QuestionWrite) and write.listed_as is not None
        if isinstance(write, OutboxMessage) and write.version_of:
            self._pending = [
                each for each in self._pending if not (isinstance(each, OutboxMessage) and write.supersedes(each))
            ]
        self._pending.append(write)

    @contextmanager
    def replacing(self, key: Hashable) -> Iterator[None]:
        """What is added inside this block replaces what was added under the same key, unless that is committed."""
        earlier = self._added_under.get(key, ())
        self._pending = [write for write in self._pending if not any(write is each for each in earlier)]
        start = len(self._pending)
        yield
        self._added_under[key] = self._pending[start:]

    def withdraw(self, key: Hashable) -> bool:
        """Takes back what `replacing` added under the key. Returns False if there is none, or it has been written."""
        count = len(self._pending)
        with self.replacing(key):
            return len(self._pending) < count

    def note_shown(self, ids: Iterable[str]) -> None:
        self.shown = list(dict.fromkeys([*self.shown, *ids]))

    def note_recalled(self, ids: Iterable[str]) -> None:
        self.recalled = list(dict.fromkeys([*self.recalled, *ids]))
        self.note_shown(self.recalled)

    def add_to_log(self, scope: Scope, message: LogMessage) -> str:
        """Returns the id that the entry will have."""
        if LogWrite(scope, message) not in self._pending:
            self.add(LogWrite(scope, message))
        return self._stores.memory.log.id_of(scope, message)

    def take_messages(self) -> list[OutboxMessage]:
        """Removes and returns the messages that are not committed yet, for the caller to send later."""
        messages = [write for write in self._pending if isinstance(write, OutboxMessage)]
        self._pending = [write for write in self._pending if not isinstance(write, OutboxMessage)]
        return messages

    async def for_open_transaction(self) -> Self:
        """Returns a unit for a transaction that the memory library opened. The caller flushes it in that transaction.

        It starts with no writes, so nothing that was said earlier is lost or repeated if the library retries.
        """
        if self._is_committing:
            return self
        await self._check_lease()
        nested = copy(self)
        nested._pending = []
        return nested

    async def log_now(self, scope: Scope, message: LogMessage) -> Entry:
        """Logs a message at once, without waiting for a commit. If the job is run again, it is not stored twice."""

        async def observe() -> Entry:
            await self._check_lease()
            return (await self._stores.memory.log.observe(scope, message))[0]

        entry = await self._stores.transactions.transaction(observe)
        self.has_something_to_learn = self.has_something_to_learn or is_worth_reading(entry)
        return entry

    @contextmanager
    def first_in_last_commit(self, callback: Callback) -> Iterator[None]:
        """If the turn finishes inside this block, its last transaction starts with `callback`."""
        self._first_in_last_commit = callback
        try:
            yield
        finally:
            self._first_in_last_commit = None

    @contextmanager
    def diverting(self, divert: Divert) -> Iterator[None]:
        """Inside this block, `divert` is offered each message as it commits. If it returns True, that is not sent."""
        self._divert = divert
        try:
            yield
        finally:
            self._divert = None

    @contextmanager
    def as_one_commit(self) -> Iterator[None]:
        """Inside this block, a commit only runs its work. Use it in a transaction, which then commits all of that."""
        was_one, self._is_one_commit = self._is_one_commit, True
        try:
            yield
        finally:
            self._is_one_commit = was_one

    def last_in_last_commit(self, callback: Callback) -> None:
        """The turn's last transaction ends with `callback`."""
        self._last_in_last_commit = callback

    async def run_last_callback(self) -> None:
        """Runs the callback of `last_in_last_commit` now, and not again. Call it in the turn's last transaction."""
        callback, self._last_in_last_commit = self._last_in_last_commit, None
        if callback:
            await callback()

    async def commit(self, work: Callable[[], Awaitable[T]]) -> T:
        """Commits `work` with all that has been said. It is run again after a conflict, and must do nothing slow."""
        return await self._commit(work, finish=False)

    async def commit_and_finish(self, work: Callable[[], Awaitable[object]] | None = None) -> None:
        """Like `commit`, and closes the job in the same transaction. It does nothing once the job is closed."""
        if self.finished or (self._is_one_commit and work is None):
            return
        if work or self._pending or self._first_in_last_commit or self._last_in_last_commit:
            await self._commit(work or self.flush, finish=True)
        elif self._attempt:
            await self._attempt.finish()  # One write needs no transaction.

    async def run_to_finish(self, work: Callable[[], Awaitable[object]], *, atomic: bool) -> None:
        """Atomic work runs inside the last transaction. Other work runs before it, and may commit by itself."""
        if not atomic:
            await work()
        await self.commit_and_finish(work if atomic else None)

    async def flush(self) -> None:
        """Writes what has been said so far. Call it only inside a transaction."""
        stores, writes, self._pending = self._stores, self._pending, []
        to_log: dict[Scope, list[LogMessage]] = {}
        for write in writes:
            match write:
                case OutboxMessage():
                    if not (self._divert and await self._divert(write)):
                        await stores.outbox.post(write)
                case QuestionWrite():
                    await stores.questions.open(write.question, write.listed_as)
                case LogWrite():
                    to_log.setdefault(write.scope, []).append(write.message)
        for scope, messages in to_log.items():
            await stores.memory.log.observe(scope, *messages)

    async def _check_lease(self) -> None:
        if self._attempt:
            await self._attempt.check_lease()

    async def _commit(self, work: Callable[[], Awaitable[T]], *, finish: bool) -> T:
        if self._is_one_commit:
            return await work()
        offered_changes = dict(self.offered_changes)
        pending, entries, last_in_last_commit = list(self._pending), dict(self.entries), self._last_in_last_commit

        def roll_back() -> None:
            self._pending, self.entries, self._last_in_last_commit = list(pending), dict(entries), last_in_last_commit
            self.offered_changes = dict(offered_changes)

        async def transaction() -> T:
            roll_back()  # MongoDB runs this again after a conflict.
            if finish and self._first_in_last_commit:
                await self._first_in_last_commit()
            result = await work()
            await self.flush()
            if finish:
                await self.run_last_callback()
                await self.flush()
            return result

        was_committing, self._is_committing = self._is_committing, True
        try:
            if self._attempt:
                return await self._attempt.commit(transaction, finish=finish)
            return await self._stores.transactions.transaction(transaction)
        except Exception:
            roll_back()
            raise
        finally:
            self._is_committing = was_committing
