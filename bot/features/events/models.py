"""What a person asks to be done to an event, before Kith knows which event and which of its times."""

from typing import Literal

from pydantic import BaseModel

from bot.core import Payload
from bot.infra.owned import DerivedFrom


class EventWords(BaseModel, frozen=True):
    """The parts of an event, as they were said. None leaves a part as it is."""

    when: str = ""
    title: str | None = None
    place: str | None = None
    goes: str | None = None
    takes: str | None = None


class EventRequest(BaseModel, frozen=True):
    cancels: bool = False
    on: str = ""  # These words say which of a series' times are meant.
    covers: Literal["next", "all"] | None = None  # This answers the question of how much of a series is meant.
    words: EventWords = EventWords()


class ChooseEvent(Payload):
    """Answers which event was meant, or which of its times."""

    stored_as = "event.choose"

    id: str
    request: EventRequest
    said_at: str  # "Tomorrow" counts from this ISO time.
    derived_from: DerivedFrom = []
