"""Notes that a person has changed something, so that /undo never reaches past that to something older."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from bot.core.context import UserContext
from bot.core.plugin import Plugin
from bot.core.tools import Permission, Tool, ToolContext
from bot.core.turn import NotHandled, Turn

T = TypeVar("T")


def noting_changes(plugin: Plugin) -> Plugin:
    """The plugin, with each of its commands, buttons and tools counted as a change unless it only reads."""

    def tools(user: UserContext) -> list[Tool]:
        return [
            replace(tool, run=partial(_use, tool)) if tool.permission in (Permission.CHANGE, Permission.ACT) else tool
            for tool in (plugin.tools(user) if plugin.tools else ())
        ]

    return replace(
        plugin,
        commands=[replace(each, run=partial(_run, each.run, each.only_reads)) for each in plugin.commands],
        actions=[replace(each, run=partial(_run, each.run, lambda _: False)) for each in plugin.actions],
        tools=tools,
    )


async def _run(run: Callable[[Turn, T], Awaitable[Any]], only_reads: Callable[[T], bool], turn: Turn, given: T) -> None:
    """The note comes first, since `run` may finish the turn, and a fact that it changes must count as newer."""
    if not only_reads(given):
        turn.note_change()
    try:
        await run(turn, given)
    except NotHandled:
        turn.work.withdraw_change()
        raise


async def _use(tool: Tool, call: ToolContext) -> Any:
    result = await tool.run(call)
    call.turn.note_change()
    return result
