"""Which tools the model is shown: the usual ones, those that it asks for, and those that suit its task.

Only the commonest tools come with their schemas. The other usual ones take a line each in `use_tool`.
"""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from cachetools import LRUCache
from pydantic import Field

from bot.core import Offered, Permission, Tool, ToolContext, ToolInput, UserContext, tool, tool_on_request
from bot.core.registry import PluginRegistry
from bot.core.tools import NeedsAnswer
from bot.runtime.agent.answering import AnswerTool
from bot.runtime.agent.models import USE_TOOL, Task
from bot.runtime.agent.plans import TaskPlan
from memory.memory import Memory
from memory.text.pieces import gist
from memory.text.terms import terms

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

_RELEVANT = 4
_REMEMBERED_DESCRIPTIONS = 2000


class AskPerson(ToolInput):
    """Ask the person for something that the task needs, and wait for their answer."""

    question: str


class FindTools(ToolInput):
    need: str = Field(description="Names of tools, or what to do")


class UseTool(ToolInput):
    name: str
    arguments: str = Field("", description="A JSON object")  # Some providers refuse an object of unknown keys.


class ResumeTask(ToolInput):
    """The latest message answers an unfinished task's question, or says to go on with it."""

    id: str


async def _ask_person(_: ToolContext, given: AskPerson) -> str:
    raise NeedsAnswer(given.question)


async def _only_directly(*_: object) -> str:
    return "Call this by itself, not from a plan."


_ASK_PERSON = tool("ask_person", AskPerson, _ask_person, Permission.READ, brief="")
# The loop itself carries these three out.
_PLAN = tool_on_request("plan", TaskPlan, _only_directly, Permission.READ)
_USE_TOOL = tool(USE_TOOL, UseTool, _only_directly, Permission.READ, confirms=True)
RESUME_TASK = tool("resume_task", ResumeTask, _only_directly, Permission.READ)


def _is_usual(tool: Tool) -> bool:
    return tool.offered is Offered.ALWAYS and tool.brief is None


class Toolbox:
    def __init__(self, registry: PluginRegistry, memory: Memory, answer_tool: AnswerTool) -> None:
        self._registry = registry
        self._answer_question = answer_tool.tool()
        self._encoder = memory.encoder
        self._vectors: LRUCache[str, NDArray[float32]] = LRUCache(_REMEMBERED_DESCRIPTIONS)

    async def add_relevant(self, user: UserContext, task: Task, need: str) -> list[Tool]:
        """Gives the task the few tools of MCP servers that best suit `need`, of those that it does not have yet."""
        of_servers = [each for each in self._missing(user, task) if each.offered is Offered.IF_RELEVANT]
        return await self._add(task, need, of_servers)

    def callable_tools(self, user: UserContext, task: Task) -> dict[str, Tool]:
        """Returns the tools that a call may name. Kith's own are included even if the model has not asked for them."""
        own = [each for each in self.permitted(user) if each.offered is not Offered.IF_RELEVANT]
        return {each.name: each for each in (*self.shown_tools(user, task), *own)}

    def permitted(self, user: UserContext) -> list[Tool]:
        return [_PLAN, _ASK_PERSON, *self._registry.tools_for(user), self._answer_question]

    def shown_tools(self, user: UserContext, task: Task) -> list[Tool]:
        async def find(_: ToolContext, given: FindTools) -> str:
            missing = self._missing(user, task)
            by_name = [each for each in missing if each.name in re.findall(r"[\w-]+", given.need)]
            task.tools += [each.name for each in by_name]
            found = by_name or await self._add(task, given.need, missing)
            return f"You now also have: {', '.join(each.name for each in found)}" if found else "There are no more."

        found_earlier = [each for each in self.permitted(user) if each.name in task.tools and not _is_usual(each)]
        return [*self.usual_tools(user, find), *found_earlier]

    def usual_tools(
        self, user: UserContext, find: Callable[[ToolContext, FindTools], Awaitable[str]] = _only_directly
    ) -> list[Tool]:
        """Returns the tools that every request has. They come first and in one order, so that providers' caches hit."""
        permitted = self.permitted(user)
        signatures = "\n".join(each.signature for each in permitted if each.brief is not None)
        names = " ".join(each.name for each in permitted if each.offered is Offered.ON_REQUEST)
        find_tools = tool("find_tools", FindTools, find, Permission.READ)
        return [
            *filter(_is_usual, permitted),
            replace(_USE_TOOL, description=f"Call one of these. A long result takes `part`.\n{signatures}"),
            replace(find_tools, description=f"Get more tools, such as: {names}"),
        ]

    def _missing(self, user: UserContext, task: Task) -> list[Tool]:
        return [each for each in self.permitted(user) if not _is_usual(each) and each.name not in task.tools]

    async def _add(self, task: Task, need: str, candidates: Sequence[Tool]) -> list[Tool]:
        found = await self._relevant(candidates, need) if candidates else []
        task.tools += [each.name for each in found]
        return found

    async def _relevant(self, tools: Sequence[Tool], need: str) -> list[Tool]:
        need = need[:1000]
        texts = [f"{each.name.replace('_', ' ')}: {each.description[:300]}" for each in tools]
        known = {text: self._vectors[text] for text in texts if text in self._vectors}
        new = [text for text in texts if text not in known]
        vectors = await self._encoder.embed([gist(need), *new])  # Recall has just embedded that gist, so it is cached.
        if vectors is not None:
            known.update(zip(new, vectors[1:], strict=True))
            self._vectors.update(known)

        said = set(terms(need))

        def closeness(index: int) -> float:
            named = set(terms(tools[index].name))
            shared = len(named & said) / max(len(named), 1)
            return shared / 2 + (float(known[texts[index]] @ vectors[0]) if vectors is not None else shared / 2)

        return [tools[index] for index in sorted(range(len(tools)), key=closeness, reverse=True)[:_RELEVANT]]
