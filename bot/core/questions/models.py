"""A question that waits for its answer."""

from datetime import datetime

from pydantic import BaseModel

from adapters.events import Button
from bot.core.payloads import StoredPayload
from bot.infra.jobs.job import opaque
from bot.infra.owned import Owned


class StoredChoice(StoredPayload):
    label: str


class Confirmation(BaseModel):
    """Marks a question whose first two choices can also be made by typing yes or no."""

    asked_at: datetime
    request: list[str]  # In these log entries the person asked for what they now confirm.


class PendingQuestion(Owned):
    """It is stored under the person who was asked, so nobody else can answer it. The first answer deletes it."""

    room: str | None = None
    choices: list[StoredChoice] = []
    on_reply: StoredPayload | None = None  # Its handler is offered the person's next message.
    confirmation: Confirmation | None = None
    follow_up: str | None = None  # Kith says this once a question that interrupted this one is answered.
    asked_at: datetime | None = None
    drawn_from: list[str] = []  # Its words may come from these other rooms.
    shared: bool = False  # Its buttons can be pressed many times, and in a room by every member.

    @property
    def buttons(self) -> tuple[Button, ...]:
        owner = f":{self.person}" if self.shared and self.room else ""
        return tuple(Button(label=each.label, data=f"{self.id}:{n}{owner}") for n, each in enumerate(self.choices))

    def chosen(self, button_data: str) -> StoredChoice | None:
        pairs = zip(self.choices, self.buttons, strict=True)
        return next(
            (choice for choice, button in pairs if button.data.split(":")[:2] == button_data.split(":")[:2]), None
        )


def question_id(button_data: str) -> str:
    return button_data.partition(":")[0]


def shared_owner(button_data: str) -> str | None:
    """Returns the person whom a question is stored under, if anyone in its room may answer it."""
    return next(iter(button_data.split(":")[2:]), None)


def topic_of(conversation: str | None, subject: str) -> str:
    """Returns a digest, so that a person's record holds none of the question's words."""
    return opaque(f"{conversation}:{subject}")
