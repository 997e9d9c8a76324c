"""Notes that a person has changed something, so that /undo never reaches past that to something older."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, TypeVar

from bot.core.context import UserContext
from bot.core.identity.models import LastChange
from bot.core.plugin import Plugin
from bot.core.tools import Permission, Tool, ToolContext, ToolResult
from bot.core.turn import NotHandled, Turn
from bot.core.unit_of_work import ChangeWrite
from bot.infra.jobs.job import opaque

T = TypeVar("T")

_MOST_TOOLS = 1000


def note_change(turn: Turn, cancelled: Sequence[tuple[str, str]] = ()) -> None:
    """Tells /undo that the person has changed something other than a fact. `LastChange` explains `cancelled`."""
    change = LastChange(
        asked_at=turn.event.at if turn.event else turn.now,
        request=turn.derived_from,
        turn=opaque(turn.work.id),
        cancelled=list(cancelled),
    )
    turn.work.add(ChangeWrite(turn.person.id, change))


def noting_changes(plugin: Plugin) -> Plugin:
    """Returns the plugin with `note_change` added to each command, button and tool that does more than read."""

    def tools(user: UserContext) -> list[Tool]:
        return [_noting_change(tool) for tool in plugin.tools(user)] if plugin.tools else []

    return replace(
        plugin,
        commands=[replace(each, run=partial(_run, each.run, each.only_reads)) for each in plugin.commands],
        actions=[replace(each, run=partial(_run, each.run, lambda _: False)) for each in plugin.actions],
        tools=tools,
    )


@lru_cache(maxsize=_MOST_TOOLS)  # Every request to the model lists the tools again.
def _noting_change(tool: Tool) -> Tool:
    return replace(tool, run=partial(_use, tool)) if tool.permission in (Permission.CHANGE, Permission.ACT) else tool


async def _run(run: Callable[[Turn, T], Awaitable[Any]], only_reads: Callable[[T], bool], turn: Turn, given: T) -> None:
    """Notes the change first, since `run` may finish the turn, and a fact that it changes must count as newer."""
    if not only_reads(given):
        note_change(turn)
    try:
        await run(turn, given)
    except NotHandled:
        turn.work.withdraw_change()
        raise


async def _use(tool: Tool, call: ToolContext) -> object:
    """Notes the change in the tool's own transaction, or afterwards if it opens none."""
    has_committed = False

    async def commit(change: Callable[[], Awaitable[ToolResult]]) -> ToolResult:
        async def note_and_change() -> ToolResult:
            note_change(call.turn)
            return await change()

        nonlocal has_committed
        has_committed = True
        return await call.commit(note_and_change)

    result = await tool.run(replace(call, commit=commit))
    if not has_committed:
        note_change(call.turn)
    return result
