"""The interface of a tool that the model can call. The agent's guards wrap it."""

import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import time
from enum import Enum, StrEnum, auto
from functools import cache, cached_property, partial
from typing import Annotated, Any, TypedDict, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, WithJsonSchema
from pydantic_core import to_jsonable_python

from bot.core.replies import Reply
from bot.core.speaking import say
from bot.core.turn import Turn
from bot.core.turn_log import log_own_entry
from bot.infra.errors import first_problem
from bot.infra.models import ToolSpec
from memory.text.normalization import plain

Schema = dict[str, Any]
# JSON Schema's own format for a time demands seconds and an offset.
ClockTime = Annotated[time, WithJsonSchema({"type": "string", "pattern": r"^\d\d:\d\d$"})]
MORE = "more"
_MORE: Schema = {"type": "boolean"}  # The model's instructions explain this argument once for all tools.
_PART_CHARACTERS = 5000


class Permission(StrEnum):
    READ = "read"  # It reads Kith's own data, or only calculates.
    CHANGE = "change"  # It changes Kith's own data.
    FETCH = "fetch"  # It reads the outside world.
    ACT = "act"  # It changes the outside world, or who may use Kith.


class Offered(Enum):
    """When the model is shown a tool's schema, which is paid for in every request that has it."""

    ALWAYS = auto()
    ON_REQUEST = auto()  # Only its name is shown, until the model asks for it.
    IF_RELEVANT = auto()  # For the tools of MCP servers, which may be hundreds.


class Fault(StrEnum):
    TRANSIENT = "transient"  # The call is tried again after a wait.
    UNAVAILABLE = "unavailable"  # The model is told to take another tool or route.
    LOGIC = "logic"  # The model made a mistake, and gets one try to correct it.
    FATAL = "fatal"  # The task cannot go on.


class ToolFailed(Exception):
    def __init__(self, fault: Fault, reason: str) -> None:
        super().__init__(reason)
        self.fault = fault


class OutcomeUnknown(Exception):
    """An action on the outside world may or may not have happened."""


class NeedsApproval(Exception):
    """The person has to see the exact arguments first."""


class NeedsAnswer(Exception):
    """The message is a question for the person, and their answer is the tool's result."""


@dataclass(frozen=True)
class ToolResult:
    data: object  # Text, or anything that pydantic can write as JSON.
    shown_to_person: bool = False  # Kith has told the person the outcome, so the model need not.

    @property
    def text(self) -> str:
        return self.data if isinstance(self.data, str) else _as_json(self.data)


@dataclass(frozen=True)
class ToolContext:
    turn: Turn
    arguments: dict[str, Any]
    commit: Callable[[Callable[[], Awaitable[ToolResult]]], Awaitable[ToolResult]]
    """Runs a change in one transaction with the record of its result, so that a restart cannot repeat it."""
    note_outside_text: Callable[[], None]
    """A tool calls this when its result holds text from outside, such as a document's."""
    asked: str = ""  # All that the person themselves has said in this task.
    approved: bool = False  # The person has seen these very arguments, and agreed.
    derived_from: Sequence[str] = ()  # The ids of the messages behind the task, which an approval's turn lacks.

    def show(self, reply: Reply | str, data: object = None) -> ToolResult:
        """Says the reply to the person. The model gets `data`, or else the reply's text."""
        reply = Reply(reply) if isinstance(reply, str) else reply
        say(self.turn, reply)
        self.cite(reply.derived_from)
        if reply.untrusted:
            self.note_outside_text()
        return ToolResult(reply.text if data is None else data, shown_to_person=True)

    def show_all(self, replies: Sequence[Reply]) -> ToolResult:
        return ToolResult("\n\n".join([self.show(reply).text for reply in replies]), shown_to_person=True)

    def show_privately(self, reply: Reply | str) -> ToolResult:
        """Says the reply in the person's private chat. A model that answers a room is not told what it says."""
        return self.show_in(self.turn.in_private_chat(), reply) if self.turn.room else self.show(reply)

    def show_in(self, turn: Turn, reply: Reply | str) -> ToolResult:
        """Says a reply that the model must not see: a private one while it answers a room, or an unlogged one."""
        say(turn, reply)
        if turn.redirected_from:  # In later turns the request would otherwise look unanswered to the model.
            log_own_entry(self.turn, "notice", "[Kith answered them in private.]")
        return ToolResult(
            f"Kith has answered them{' in private' if turn.redirected_from else ''}.", shown_to_person=True
        )

    def cite(self, ids: Iterable[str]) -> None:
        """Names the stored things that the tool's result quotes, so that erasure can find what repeats them."""
        self.turn.work.note_recalled(ids)

    def require_approval_unless_said(self, *texts: str) -> None:
        """Raises `NeedsApproval` unless the person wrote each text. Use it for words that go to another audience."""
        if not (self.approved or all(plain(text) in plain(self.asked) for text in texts)):
            raise NeedsApproval


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    takes: Schema
    run: Callable[[ToolContext], Awaitable[object]]  # It returns a `ToolResult`, or just that result's data.
    permission: Permission
    gives: Schema | None = None  # An MCP server may promise the form of its results.
    seconds: float = 20
    characters: int = 6000
    untrusted: bool = False  # Its result is outside text.
    offered: Offered = Offered.ALWAYS
    brief: str | None = None  # With this, the model is shown only the tool's signature and these few words.
    address: str | None = None  # This argument says what is fetched. Without one, all arguments count as sent out.
    trusted_host: bool = False  # Its arguments go only to a service that the owner chose.
    joins: str | None = None  # Calls that are made together run as one, with a line for each in this argument.
    one_message: bool = False  # Several calls send each place one message, even if each has an Undo button.
    needs_person: bool = False  # A scheduled task may not use it. That is so for every change that is `ON_REQUEST`.
    runs_alone: bool = False  # It commits, so no other tool may use the turn meanwhile. `confirms` implies this.
    confirms: bool = False  # Kith tells the person the outcome, so the call can end the turn.

    @property
    def runs_unattended(self) -> bool:
        return not (self.needs_person or (self.offered is Offered.ON_REQUEST and self.permission is Permission.CHANGE))

    @cached_property
    def signature(self) -> str:
        """Returns a line such as `read_wiki(title?)`, which is a tenth of the schema's size."""
        arguments = [
            f"{name}{'' if name in self.takes.get('required', ()) else '?'}"
            + (f":{'|'.join(schema['enum'])}" if "enum" in schema else "")
            for name, schema in self.takes["properties"].items()
            if name != "part"  # The model is told of this one once for all tools.
        ]
        return f"{self.name}({','.join(arguments)}) {self.brief or ''}".rstrip()

    @cached_property
    def spec(self) -> ToolSpec:
        takes = self.takes
        if self.confirms:
            more = {"properties": takes["properties"] | {MORE: _MORE}, "required": [*takes.get("required", ()), MORE]}
            takes = takes | more
        return ToolSpec(self.name, self.description, takes)


class ToolInput(BaseModel):
    model_config = ConfigDict(extra="forbid")


Given = TypeVar("Given", bound=ToolInput)


def tool(
    name: str,
    takes: type[Given],
    run: Callable[[ToolContext, Given], Awaitable[Any]],
    permission: Permission,
    **options: Any,
) -> Tool:
    """Makes a tool whose input is a typed class. That class's docstring describes the tool to the model."""

    async def typed(call: ToolContext) -> Any:
        try:
            given = takes.model_validate(call.arguments)
        except ValidationError as error:
            raise ToolFailed(Fault.LOGIC, first_problem(error)) from None
        return await run(call, given)

    return Tool(name, " ".join((takes.__doc__ or "").split()), schema_of(takes), typed, permission, **options)


# A tool that is rarely needed is offered by name only, which keeps its schema out of most requests.
tool_on_request = partial(tool, offered=Offered.ON_REQUEST)


def in_parts(text: str, part: int) -> str:
    """Returns one part of a text that may be too long for a tool's result."""
    parts, start = -(-len(text) // _PART_CHARACTERS), (part - 1) * _PART_CHARACTERS
    return text if parts <= 1 else f"{text[start : start + _PART_CHARACTERS]}\n[part {part} of {parts}]"


class RecordsPart(TypedDict):
    total: int
    part: str
    items: list[object]


def records_in_parts(records: Sequence[object], part: int) -> RecordsPart:
    """Returns one part of a list that may be too long for a tool's result, and the length of the whole list."""
    parts, size = [list[object]()], 0
    for record in records:
        length = len(_as_json(record)) + 2
        if parts[-1] and size + length > _PART_CHARACTERS:
            parts, size = [*parts, []], 0
        parts[-1].append(record)
        size += length
    items = parts[part - 1] if part <= len(parts) else []
    return {"total": len(records), "part": f"{part} of {len(parts)}", "items": items}


def _as_json(data: object) -> str:
    return json.dumps(to_jsonable_python(data, exclude_none=True), ensure_ascii=False)


@cache
def schema_of(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})
    schema.pop("description", None)
    return _lean(schema, definitions)


def _lean(schema: Schema, definitions: Schema) -> Schema:
    """Returns the schema without references, titles and defaults, since it is paid for in every request."""
    if "$ref" in schema:
        defined = definitions[schema["$ref"].rpartition("/")[2]]
        schema = {key: value for key, value in (defined | schema).items() if key != "$ref"}
    if len(options := [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]) == 1:
        return _lean(options[0] | {key: value for key, value in schema.items() if key != "anyOf"}, definitions)
    lean = {key: value for key, value in schema.items() if key not in ("title", "default", "additionalProperties")}
    if "properties" in lean:
        lean["properties"] = {name: _lean(each, definitions) for name, each in lean["properties"].items()}
    if "items" in lean:
        lean["items"] = _lean(lean["items"], definitions)
    return lean
