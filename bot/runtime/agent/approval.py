"""Decides which steps must wait for the person's approval.

Reads never do, and acts on the outside world always do. A change runs at once unless the prompt held outside text.
Then it runs only if a second model call, which sees just the person's words and the change, says they asked for it.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from adapters.common.markdown import plain
from bot.core import Permission, Tool, Turn, UserContext
from bot.core.services.people.visibility import VisibilityService
from bot.infra.models import Models
from bot.infra.prompts import prompt
from bot.runtime.agent.descriptions import describe_step
from bot.runtime.agent.guards import problem_with
from bot.runtime.agent.models import Step, Task
from memory import ModelUnavailable

_ADDRESS = re.compile(r"(?:https?://|webcal://)?([\w.-]+(?::\d+)?(?:[/?][!-~]*)?)", re.ASCII)


class RequestVerdict(BaseModel):
    asked_for: bool = False


@dataclass
class ApprovalPolicy:
    models: Models
    visibility: VisibilityService

    async def to_approve(self, turn: Turn, task: Task, steps: Sequence[Step], tools: Mapping[str, Tool]) -> list[Step]:
        """Returns the steps that the person must approve first. It may call a model."""
        acts, changes = list[Step](), list[Step]()
        for step in steps:
            tool, arguments = tools[step.tool or ""], step.arguments or {}
            if step.approved or problem_with(tool, arguments):  # A malformed call fails without running.
                continue
            if tool.permission is Permission.ACT:
                acts.append(step)
            elif tool.permission is Permission.CHANGE or _may_leak(tool, step, task):
                changes.append(step)
        fetches = any(_may_leak(tools[step.tool or ""], step, task) for step in changes)
        needs_check = changes and await self._saw_outside_text(turn, task, fetches=fetches)
        return [*acts, *changes] if needs_check and not await self.were_asked_for(turn, task, changes) else acts

    async def _saw_outside_text(self, turn: Turn, task: Task, *, fetches: bool) -> bool:
        if not self.models.can.use_tools:  # The starter chooses its call from the person's own words alone.
            return False
        if fetches and turn.person.rooms:  # Any member's words could ask a fetch to carry private data out.
            return True
        return task.tainted or (await self.visibility.of(turn)).has_moderated_room

    async def were_asked_for(self, user: UserContext, task: Task, changes: Sequence[Step]) -> bool:
        if not task.asked.strip():
            return False
        listed = [" ".join(plain(describe_step(user, step)).split()) for step in changes]
        shown = json.dumps({"their_words": task.asked, "changes": listed}, ensure_ascii=False, indent=1)
        with suppress(ModelUnavailable):
            verdict = await self.models.ask(
                prompt(__package__, "check_request"),
                shown,
                RequestVerdict,
                purpose="check_request",
                person=task.person,
                room=task.room,
                needs_full_model=True,
            )
            return verdict is not None and verdict.asked_for
        return False


def _may_leak(tool: Tool, step: Step, task: Task) -> bool:
    """A fetch sends its arguments out, so it counts as a change unless the person gave that very address."""
    if tool.address is None:
        return tool.permission is Permission.FETCH and not tool.trusted_host
    return _bare(str((step.arguments or {}).get(tool.address))) not in map(_bare, _ADDRESS.findall(task.asked))


def _bare(address: str) -> str:
    return re.sub(r"^\w+://", "", address).rstrip("/.,;:!?)'\"")
