"""A nudge, which is a message that Kith sends unasked, and the payloads of its buttons and jobs."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from bot.core import Payload
from bot.infra.owned import DerivedFrom, Owned

NudgeState = Literal["planned", "sent", "accepted", "refused", "withdrawn"]
NudgeKind = Literal["follow_up", "check_in", "proposal"]
NudgeDecision = Literal["accept", "later", "never"]


class OfferedReminder(BaseModel):
    what: str
    at: str = Field(description="Local time, YYYY-MM-DD HH:MM")


class Suggestion(BaseModel):
    message: str = Field(description="What Kith says: the suggestion and its reason, in one to three sentences")
    draft: str = Field("", description="A ready text that the person could send to someone else")
    action: str = Field("", description="A request that Kith could carry out with its tools, if the person accepts")
    reminders: list[OfferedReminder] = []


class Evidence(BaseModel):
    id: str
    text: str
    version: str | None = None  # Only a fact has one.


class Nudge(Owned):
    kind: NudgeKind
    topic: str
    suggestion: Suggestion
    evidence: list[Evidence]
    room: str | None
    due_at: datetime
    state: NudgeState = "planned"
    sent_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        return self.state in ("planned", "sent")


class ConsiderNews(Payload):
    stored_as = "notice"

    news: Evidence
    derived_from: DerivedFrom = []


class NudgePayload(Payload):
    id: str
    person: str | None = None  # This names its owner, if others in the room may decide on it too.


class NudgeDue(NudgePayload):
    stored_as = "nudge"


class AcceptNudge(NudgePayload):
    stored_as = "nudge.accept"


class EditNudge(NudgePayload):
    stored_as = "nudge.edit"


class PostponeNudge(NudgePayload):
    stored_as = "nudge.later"


class RefuseNudge(NudgePayload):
    stored_as = "nudge.never"


class ReviseNudge(NudgePayload):
    stored_as = "nudge.revise"
