"""A sealed value, and words that are held back until their sender has decided."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from adapters.events import Command, Edit, Message
from bot.core import Payload
from bot.infra.owned import Owned
from memory.text.secrets import FoundSecret

Decision = Literal["seal", "forget", "clear"]


class SealedValue(Owned):
    """It is not derived from the message that held it, since people delete that once the value is safe."""

    room: str | None = None  # its audience; with none, its person alone
    text: str  # its label, such as "wifi password"
    sealed: str
    speaker: str
    at: datetime


class LabelledValue(BaseModel):
    label: str
    value: str = Field(repr=False)


class HeldWords(BaseModel):
    """It is stored only in sealed form."""

    event: Annotated[Message | Command | Edit, Field(discriminator="kind")]
    found: list[FoundSecret]
    room: str | None  # the audience of the words
    from_a_program: bool = False  # they came from no chat, so they go on in the one where the person decides

    @property
    def text(self) -> str:
        return self.event.arguments if isinstance(self.event, Command) else self.event.text


class DecideSecret(Payload):
    stored_as = "secret.decide"

    held: str  # `HeldWords`, sealed
    decision: Decision
