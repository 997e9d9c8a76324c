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
    """A stored secret. It is not derived from the message that held it, since people delete that once it is safe."""

    room: str | None = None  # This room may see it. With no room, only its person may.
    text: str  # This is the label, such as "wifi password".
    sealed: str
    speaker: str
    at: datetime
    is_claim: bool = False  # A member of a moderated room sealed it beside someone else's, which it does not replace.


class LabelledValue(BaseModel):
    label: str
    value: str = Field(repr=False)


class HeldWords(BaseModel):
    """A message that waits for its sender's decision about the secrets in it. It is stored only encrypted."""

    event: Annotated[Message | Command | Edit, Field(discriminator="kind")]
    found: list[FoundSecret]
    room: str | None  # The words were said in this room.
    from_a_program: bool = False  # The words came from no chat, so they resume in the one where the person decides.

    @property
    def text(self) -> str:
        return self.event.arguments if isinstance(self.event, Command) else self.event.text


class DecideSecret(Payload):
    stored_as = "secret.decide"

    held: str  # This is the encrypted `HeldWords`.
    decision: Decision
