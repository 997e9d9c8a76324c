"""The typed data that a button, a question or a job carries."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from bot.infra.owned import DerivedFrom


class Payload(BaseModel):
    """Stored buttons and jobs outlive an upgrade, so `stored_as` and the fields' stored names must never change."""

    model_config = ConfigDict(serialize_by_alias=True)

    stored_as: ClassVar[str]

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class StoredPayload(BaseModel):
    action: str
    arguments: dict[str, Any]

    @classmethod
    def of(cls, payload: Payload, **fields: str) -> Self:
        return cls(action=payload.stored_as, arguments=payload.dump(), **fields)


class Dismiss(Payload):
    """The Cancel button of any question."""

    stored_as = "dismiss"


class UndoChange(Payload):
    """The Undo button. The fields are those of the journal's entries that it takes back."""

    stored_as = "undo"

    step: str
    tool_call: str = ""
    made_by: str | None = None  # The button is on the notice to a maker, and covers only that maker's things.


class ScheduledTask(Payload):
    """A request for the agent, with nobody waiting for the answer."""

    stored_as = "scheduled_task"

    goal: str
    derived_from: DerivedFrom
    suggested: bool = False  # A model wrote the goal, so it does not count as the person's own request.
