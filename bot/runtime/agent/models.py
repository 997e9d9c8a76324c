"""A task, as it is stored at each step."""

import json
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel
from pymongo import IndexModel

from bot.core.tools import Fault
from bot.infra.models import ChatMessage
from bot.infra.records import PURGE, Owned, owned

TASKS = owned("tasks", IndexModel([("person", 1), ("room", 1), ("state", 1)]), PURGE)


class State(StrEnum):
    IDLE = "idle"
    PLANNING = "planning"
    EXECUTING = "executing"
    REVIEWING = "reviewing"
    WAITING = "waiting"
    FINISHED = "finished"
    FAILED = "failed"


_NEXT = {
    State.IDLE: {State.PLANNING},
    State.PLANNING: {State.EXECUTING, State.REVIEWING, State.WAITING, State.FINISHED},
    State.EXECUTING: {State.REVIEWING, State.WAITING},
    State.REVIEWING: {State.PLANNING},
    State.WAITING: {State.EXECUTING, State.PLANNING},
}
OPEN = tuple(_NEXT)

# "handed_back": the model has to decide, fill in or split it. "started": its outcome is not known yet.
Status = Literal["pending", "started", "to_approve", "to_answer", "in_doubt", "done", "failed", "handed_back"]
NEEDS_PERSON: tuple[Status, ...] = ("to_approve", "to_answer", "in_doubt")


class Step(BaseModel):
    id: str
    call: str  # the model's call that it came from: a plan has many steps
    goal: str = ""
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    after: list[str] = []
    condition: str = ""
    approved: bool = False
    status: Status = "pending"
    result: str = ""
    fault: Fault | None = None

    @property
    def signature(self) -> str:
        return f"{self.tool} {json.dumps(self.arguments, sort_keys=True, ensure_ascii=False)}"

    def fail(self, fault: Fault, reason: str) -> None:
        self.status, self.fault, self.result = "failed", fault, reason


class Task(Owned):
    """It is first stored when the model calls a tool. A plain answer never becomes a record."""

    goal: str
    asked: str  # all that the person has said in it
    room: str | None
    conversation: str
    job: str  # the key of the job that is working on it
    started_at: datetime
    state: State = State.IDLE
    lines: list[ChatMessage] = []
    steps: list[Step] = []  # those of the model's latest calls
    history: list[Step] = []
    tools: list[str] = []  # those beyond the common ones that it has been given
    notes: list[str] = []  # from outside, for the next step
    tainted: bool = False
    reflecting: bool = False
    shows_progress: bool = False
    model_calls: int = 0
    tokens: int = 0
    seconds: float = 0  # of work, not of waiting
    turns: int = 1
    turns_ignored: int = 0
    failure: str | None = None

    def move_to(self, state: State) -> None:
        if state is not State.FAILED and state not in _NEXT[self.state]:
            raise ValueError(f"a task cannot go from {self.state} to {state}")
        self.state = state

    def steps_that_are(self, *statuses: Status) -> list[Step]:
        return [step for step in self.steps if step.status in statuses]

    @property
    def tools_done(self) -> list[str]:
        return [step.tool for step in (*self.history, *self.steps) if step.tool and step.status == "done"]
