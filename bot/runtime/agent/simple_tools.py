"""The starter's way to call a tool. One token names it, and a grammar then holds its arguments to their form."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from bot.core import Tool
from bot.core.tools import MORE
from bot.infra.models import CompletionRequest, Models
from bot.infra.models.exchange import ToolCall
from bot.infra.models.schemas import strict_schema
from bot.infra.owned import new_id
from bot.infra.prompts import prompt
from bot.runtime.agent.models import Task
from memory.text.matching import Keywords
from memory.text.normalization import plain
from memory.text.speech import is_small_talk

_SURE = 0.75
_LONGEST_REQUEST = 300
_ARGUMENT_TOKENS = 60

Call = tuple[str, dict[str, Any]]


class Remind(BaseModel):
    what: str
    when: str

    def call(self) -> Call:
        return "set_reminder", self.model_dump()


class CancelOne(BaseModel):
    which: str

    def call(self) -> Call:
        return "change_reminder", {"action": "cancel", "which": self.which}


class MoveOne(BaseModel):
    which: str
    when: str

    def call(self) -> Call:
        return "change_reminder", {"action": "move", **self.model_dump()}


class AddItems(BaseModel):
    name: str = Field(alias="list")
    items: list[str]

    def call(self) -> Call:
        return "change_list", {"action": "add", **self.model_dump()}


class RemoveItems(BaseModel):
    items: list[str]

    def call(self) -> Call:
        return "change_list", {"action": "remove", "items": self.items}


class ShowOne(BaseModel):
    name: str = Field(alias="list")

    def call(self) -> Call:
        return "show_lists", {"name": self.name}


class LookUp(BaseModel):
    query: str

    def call(self) -> Call:
        return "search_web", self.model_dump()


_Arguments = Remind | CancelOne | MoveOne | AddItems | RemoveItems | ShowOne | LookUp
_FORMS: dict[str, type[_Arguments]] = {"remind": Remind, "cancel": CancelOne, "move": MoveOne, "add": AddItems}
_FORMS |= {"remove": RemoveItems, "show": ShowOne, "search": LookUp}
_USUAL_LISTS = ("shopping", "to-do")
_IN_THEIR_WORDS = ("what", "when", "which", "items")


async def choose_call(models: Models, task: Task, text: str, tools: Mapping[str, Tool]) -> ToolCall | None:
    """Returns None if the message only needs a reply, the model is unsure, or it used words that nobody said."""
    if len(text) > _LONGEST_REQUEST or is_small_talk(text):
        return None
    opening = f"Message: {' '.join(text.split())}\nTool:"
    request = CompletionRequest(
        prompt(__package__, "choose_tool"), [], task.person, "choose_tool", opening=opening, room=task.room
    )
    shares = (await models.reply(replace(request, labels=[*_FORMS, "agenda", "chat"]))).probabilities
    label = next((label for label, share in shares.items() if share >= _SURE), "chat")
    if label == "chat" or (label == "search" and "search_web" not in tools):  # Every turn searches memory anyway.
        return None
    if label == "agenda":
        return _call("list_reminders", {"show": True}, tools)
    form = _FORMS[label]
    reply = await models.reply(
        replace(request, opening=f"{opening} {label}", schema=strict_schema(form), max_tokens=_ARGUMENT_TOKENS)
    )
    try:
        given = form.model_validate_json(reply.line.text)
    except ValidationError:
        return None
    quoted = [value for name, value in given if name in _IN_THEIR_WORDS]
    parts = [part for value in quoted for part in ([value] if isinstance(value, str) else value or [""])]
    if not all(Keywords.of(part).occur_in(text) for part in parts if part.strip()) or (parts and not parts[0].strip()):
        return None
    if isinstance(given, AddItems) and given.name not in _USUAL_LISTS and plain(given.name) not in plain(text):
        return None
    return _call(*given.call(), tools)


def _call(name: str, arguments: dict[str, Any], tools: Mapping[str, Tool]) -> ToolCall:
    return ToolCall(id=new_id(), name=name, arguments=arguments | ({MORE: False} if tools[name].confirms else {}))
