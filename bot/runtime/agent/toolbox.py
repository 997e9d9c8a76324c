"""Which tools a task gets: all the common ones, and of the rest those that bear most on it."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import TYPE_CHECKING

from cachetools import LRUCache

from bot.core import Permission, Tool, ToolContext, ToolInput, UserContext, tool
from bot.core.registry import PluginRegistry
from bot.core.tools import NeedsAnswer
from bot.runtime.agent.delegation import DelegationTools
from bot.runtime.agent.models import Task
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
    """Look for a tool that you have not been given."""

    need: str


class ResumeTask(ToolInput):
    """The latest message answers an unfinished task's question, or says to go on with it."""

    id: str


async def _ask_person(_: ToolContext, given: AskPerson) -> str:
    raise NeedsAnswer(given.question)


async def _only_directly(*_: object) -> str:
    return "Call this by itself, not from a plan."


_ASK_PERSON = tool("ask_person", AskPerson, _ask_person, Permission.READ)
# The loop itself carries these two out.
PLAN = tool("plan", TaskPlan, _only_directly, Permission.READ)
RESUME_TASK = tool("resume_task", ResumeTask, _only_directly, Permission.READ)


class Toolbox:
    def __init__(self, registry: PluginRegistry, memory: Memory, delegation: DelegationTools) -> None:
        self._registry = registry
        self._delegation = delegation
        self._encoder = memory.encoder
        self._vectors: LRUCache[str, NDArray[float32]] = LRUCache(_REMEMBERED_DESCRIPTIONS)

    async def equip(self, user: UserContext, task: Task, need: str) -> list[Tool]:
        """Give the task the uncommon tools that best suit `need`. Each call adds some that it does not have yet."""
        uncommon = [each for each in self._registry.tools_for(user) if not (each.common or each.name in task.tools)]
        found = await self._relevant(uncommon, need) if uncommon else []
        task.tools = list(dict.fromkeys([*task.tools, *(each.name for each in found)]))
        return found

    def tools(self, user: UserContext, task: Task) -> dict[str, Tool]:
        async def find(_: ToolContext, given: FindTools) -> str:
            found = await self.equip(user, task, given.need)
            return f"You now also have: {', '.join(each.name for each in found)}" if found else "There are no more."

        return self.offered(user, task.tools, find)

    def offered(
        self,
        user: UserContext,
        uncommon: Collection[str],
        find: Callable[[ToolContext, FindTools], Awaitable[str]] = _only_directly,
    ) -> dict[str, Tool]:
        """The common tools come first and in one order, so that providers' caches hit."""
        permitted = self._registry.tools_for(user)
        own = [PLAN, _ASK_PERSON, tool("find_tools", FindTools, find, Permission.READ)]
        permitted += [self._delegation.run_command(), self._delegation.answer_question()]
        given = [*own, *(each for each in permitted if each.common), *(e for e in permitted if e.name in uncommon)]
        return {each.name: each for each in given}

    async def _relevant(self, tools: Sequence[Tool], need: str) -> list[Tool]:
        need = need[:1000]
        texts = [f"{each.name.replace('_', ' ')}: {each.description[:300]}" for each in tools]
        known = {text: self._vectors[text] for text in texts if text in self._vectors}
        new = [text for text in texts if text not in known]
        vectors = await self._encoder.embed([gist(need), *new])  # recall has just embedded that gist
        if vectors is not None:
            known.update(zip(new, vectors[1:], strict=True))
            self._vectors.update(known)

        said = set(terms(need))

        def closeness(index: int) -> float:
            named = set(terms(tools[index].name))
            shared = len(named & said) / max(len(named), 1)
            return shared / 2 + (float(known[texts[index]] @ vectors[0]) if vectors is not None else shared / 2)

        return [tools[index] for index in sorted(range(len(tools)), key=closeness, reverse=True)[:_RELEVANT]]
