"""A task, as it is stored at each step."""

import json
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel

from adapters.common.inbound import own_words
from bot.core import Fault, Payload, ToolResult
from bot.infra.jobs.outbox import OutboxMessage
from bot.infra.models import ChatMessage
from bot.infra.models.usage import Usage
from bot.infra.owned import Owned
from memory import Scope

USE_TOOL = "use_tool"  # The model calls through this the tools whose schemas it is not shown.
Decision = Literal["approve", "decline", "happened", "repeat", "go_on", "cancel"]


class TaskDecision(Payload):
    stored_as = "task.decide"

    id: str
    decision: Decision
    steps: list[tuple[str, str]] = []  # Each pair is the call and the id of a step that was shown with the button.


class TaskAnswer(Payload):
    """The task has asked the person something."""

    stored_as = "task.answer"


class TaskState(StrEnum):
    IDLE = "idle"
    PLANNING = "planning"
    EXECUTING = "executing"
    REVIEWING = "reviewing"
    WAITING = "waiting"
    FINISHED = "finished"
    FAILED = "failed"


_NEXT = {
    TaskState.IDLE: {TaskState.PLANNING},
    TaskState.PLANNING: {TaskState.EXECUTING, TaskState.REVIEWING, TaskState.WAITING, TaskState.FINISHED},
    TaskState.EXECUTING: {TaskState.REVIEWING, TaskState.WAITING, TaskState.FINISHED},
    TaskState.REVIEWING: {TaskState.PLANNING},
    TaskState.WAITING: {TaskState.EXECUTING, TaskState.PLANNING},
}
OPEN = tuple(_NEXT)

# "handed_back" (to the model): it has to decide, fill in or split it. "started": its outcome is not known yet.
StepStatus = Literal["pending", "started", "to_approve", "to_answer", "in_doubt", "done", "failed", "handed_back"]
NEEDS_PERSON: tuple[StepStatus, ...] = ("to_approve", "to_answer", "in_doubt")


class Step(BaseModel):
    id: str
    call: str  # This is the id of the model's call. One call of `plan` gives many steps.
    goal: str = ""
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    after: list[str] = []
    condition: str = ""
    approved: bool = False
    status: StepStatus = "pending"
    result: str = ""
    shown_to_person: bool = False
    fault: Fault | None = None

    @property
    def is_in_plan(self) -> bool:
        return self.id != self.call

    @property
    def signature(self) -> str:
        return f"{self.tool} {json.dumps(self.arguments, sort_keys=True, ensure_ascii=False)}"

    def finish(self, result: ToolResult) -> None:
        self.status, self.result, self.shown_to_person = "done", result.text, result.shown_to_person

    def fail(self, fault: Fault, reason: str) -> None:
        self.status, self.fault, self.result = "failed", fault, reason


class Task(Owned):
    """The agent's work on one request. It is first stored when the model calls a tool, so a plain answer never is."""

    goal: str
    asked: str  # This is all that the person has said in the task.
    room: str | None
    conversation: str
    job: str  # This is the key of the job that is working on it.
    started_at: datetime
    said_at: datetime | None = None  # The person last spoke then, and words such as "tomorrow" count from then.
    state: TaskState = TaskState.IDLE
    lines: list[ChatMessage] = []
    steps: list[Step] = []  # These come from the model's latest calls. Earlier ones are in `history`.
    history: list[Step] = []
    tools: list[str] = []  # The model has been given these tools in addition to the usual ones.
    notes: list[str] = []  # Other parts of Kith have left these for its next step.
    recalled: list[str] = []  # These are the ids in `shown` that a search or a tool found.
    drawn_from: list[str] = []  # A task in a room may have been shown what these other rooms hold.
    tags: list[str] = []  # These are the tags of its prompt's sections.
    confirmations: list[OutboxMessage] = []  # They wait here to be sent as one message.
    tainted: bool = False  # The model has seen outside text, or a reply that may quote some, so changes are checked.
    # The model has read a page, a file or the like, so its reply is marked as untrusted.
    read_outside_text: bool = False
    reflecting: bool = False
    shows_progress: bool = False
    model_calls: int = 0
    tokens: int = 0
    seconds: float = 0  # This counts the time of work, and not of waiting.
    turns: int = 1
    turns_ignored: int = 0
    failure: str | None = None

    def move_to(self, state: TaskState) -> None:
        if state is not TaskState.FAILED and state not in _NEXT[self.state]:
            raise ValueError(f"a task cannot go from {self.state} to {state}")
        self.state = state

    def note_said(self, text: str) -> None:
        """Adds the person's words to `asked`. What they forward counts as outside text, and not as their request."""
        own = own_words(text)
        self.asked = f"{self.asked}\n{own}".strip()
        if own != text.rstrip():
            self.note_outside_text()

    def note_outside_text(self) -> None:
        self.tainted = self.read_outside_text = True

    def may_be_shown(self, scope: Scope) -> bool:
        """Whether its room may still see all that it was shown, which changes when the room gains a reader."""
        return self.room is None or scope.may_show(self.room, self.started_at, self.drawn_from)

    def steps_that_are(self, *statuses: StepStatus) -> list[Step]:
        return [step for step in self.steps if step.status in statuses]

    @property
    def tools_done(self) -> list[str]:
        return [step.tool for step in (*self.history, *self.steps) if step.tool and step.status == "done"]

    @property
    def usage(self) -> Usage:
        """What the task adds to its person's statistics once it is over."""
        finished = self.state is TaskState.FINISHED
        return Usage(
            tasks_finished=finished, tasks_failed=not finished, task_turns=self.turns, task_seconds=self.seconds
        )
