"""What goes to a model and what comes back, in a form that can be stored and needs no provider's SDK."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, Field


class Tier(StrEnum):
    FULL = "full"
    STARTER = "starter"
    NONE = "none"


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Image:
    content: bytes
    media_type: str


class ToolCall(BaseModel):
    id: str
    name: str
    arguments: dict[str, Any] | None  # It is None if the model did not write a JSON object.


class ChatMessage(BaseModel):
    """One message of a transcript. A message with the role "tool" is the result of the call in `calls`."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    images: tuple[Image, ...] = Field(default=(), exclude=True)
    # The next turn's request will repeat everything up to and including this line, so a cache mark belongs here.
    ends_prefix: bool = Field(default=False, exclude=True)
    # Some providers want their reasoning handed back. It stays in this process and is never stored.
    original: Any = Field(default=None, exclude=True)


@dataclass(frozen=True)
class CompletionRequest:
    """`instructions` and `tools` go first, so keep them the same between requests and providers' caches will hit."""

    instructions: str
    lines: Sequence[ChatMessage]
    person: str  # It is "" for work that is the room's alone, such as listening.
    purpose: str
    tools: Sequence[ToolSpec] = ()
    schema: dict[str, Any] | None = None
    max_tokens: int | None = None
    labels: Sequence[str] = ()  # The starter makes one token, and reports the probability of each of these words.
    opening: str = ""  # The starter continues this text, which follows the instructions, and ignores `lines`.
    on_text: Callable[[str], None] | None = None  # It gets the reply so far, each time that it grows.
    room: str | None = None  # It is the room in which the work is done.
    recurs: bool = False  # Its instructions are likely to be sent again while a provider still has them cached.


@dataclass(frozen=True)
class Spend:
    model: str
    input_tokens: int
    output_tokens: int
    cost: float | None  # It is in US dollars, and None if the price is not known.
    seconds: float
    cached_tokens: int = 0  # This many of the input tokens were read from the provider's cache.

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class Completion:
    line: ChatMessage
    spend: Spend
    is_cut_off: bool = False  # the model ran out of tokens or context
    probabilities: Mapping[str, float] = field(default_factory=dict)  # The keys are the request's `labels`.
