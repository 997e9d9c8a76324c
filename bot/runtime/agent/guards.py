"""Runs a tool with its checks, its limits of time and size, its retries and its audit trail."""

import asyncio
import json
import logging
import time
from dataclasses import replace
from typing import Any

from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolResult
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.tools import MORE, NeedsAnswer, NeedsApproval, OutcomeUnknown, Schema
from bot.core.turn import NotAllowed
from bot.core.turn_log import log_own_entry
from bot.infra.database import DatabaseError
from bot.infra.i18n import shortened
from bot.infra.jobs import LeaseLost
from bot.infra.jobs.holds import Held

_ATTEMPTS = 3

log = logging.getLogger(__name__)


async def run_guarded(tool: Tool, call: ToolContext) -> ToolResult:
    """Checks the arguments, runs the tool, and logs the call. The log removes secrets from all that it stores."""
    started, outcome = time.perf_counter(), "interrupted"
    try:
        if call.turn.event is None and not tool.runs_unattended:
            raise ToolFailed(Fault.UNAVAILABLE, "this works only in answer to a message")
        if problem := problem_with(tool, call.arguments):
            raise ToolFailed(Fault.LOGIC, problem)
        result = await _run_with_retries(tool, replace(call, arguments=_given(tool, call.arguments)))
        outcome = "done"
    except ToolFailed as failure:
        outcome = failure.fault.value
        raise
    except (NeedsApproval, NeedsAnswer):
        outcome = "waiting"
        raise
    finally:
        text = f"{tool.name} {shortened(json.dumps(call.arguments, ensure_ascii=False), 1000)}"
        seconds = round(time.perf_counter() - started, 3)
        log_own_entry(call.turn, "tool", text, (), {"name": tool.name, "outcome": outcome, "seconds": seconds})
    return result


async def _run_with_retries(tool: Tool, call: ToolContext) -> ToolResult:
    """An action on the outside world is never retried, since it may have happened."""

    @retry(
        retry=retry_if_exception(_is_transient),
        stop=stop_after_attempt(1 if tool.permission is Permission.ACT else _ATTEMPTS),
        wait=wait_exponential(multiplier=0.2, exp_base=5),
        reraise=True,
    )
    async def run() -> ToolResult:
        return await _run_within_limits(tool, call)

    try:
        return await run()
    except ToolFailed as failure:
        if _is_transient(failure):
            failure.fault = Fault.UNAVAILABLE
        raise


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, ToolFailed) and error.fault is Fault.TRANSIENT


async def _run_within_limits(tool: Tool, call: ToolContext) -> ToolResult:
    try:
        async with asyncio.timeout(tool.seconds):
            result = await tool.run(call)
    except NotAllowed as refusal:
        return call.show(refusal.text)
    except PlatformOutage as outage:
        cause = f"{outage.platform.title()} is not saying who is in the room. They can try again in a few minutes"
        raise ToolFailed(Fault.UNAVAILABLE, cause) from None
    except TimeoutError:
        if tool.permission is Permission.ACT:
            raise OutcomeUnknown from None
        raise ToolFailed(Fault.UNAVAILABLE, f"no answer within {tool.seconds:g} seconds") from None
    except (ToolFailed, NeedsAnswer, NeedsApproval, OutcomeUnknown, Held, LeaseLost, DatabaseError):
        raise
    except Exception as error:
        log.exception("The tool %s broke.", tool.name)
        raise ToolFailed(Fault.FATAL, f"{tool.name} broke ({type(error).__name__})") from None
    result = result if isinstance(result, ToolResult) else ToolResult(result)
    if tool.gives and (problem := _mismatch(result.data, tool.gives)):
        raise ToolFailed(Fault.UNAVAILABLE, f"its result does not fit its own schema: {problem}")
    if len(result.text) <= tool.characters:
        return result
    return replace(result, data=f"{result.text[: tool.characters]}\n[cut at {tool.characters} characters]")


def problem_with(tool: Tool, arguments: dict[str, Any]) -> str | None:
    """Returns what the model got wrong in a call's arguments, if anything."""
    if missing := missing_inputs(tool, arguments):
        advice = "Take it from the talk or from memory, or use ask_person. Never make it up."
        return f"{', '.join(missing)} is required. {advice}"
    return _mismatch(_given(tool, arguments), tool.takes)


def _given(tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if value is not None and not (tool.confirms and key == MORE)}


def missing_inputs(tool: Tool, arguments: dict[str, Any]) -> list[str]:
    return [name for name in tool.takes.get("required", ()) if arguments.get(name) is None]


def _mismatch(value: Any, schema: Schema) -> str | None:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry

    try:
        # With an empty registry, a schema from an MCP server cannot make Kith fetch a reference.
        error = best_match(Draft202012Validator(schema, registry=Registry()).iter_errors(value))
    except Exception:  # The schema itself is broken. Its server does its own checking.
        return None
    return shortened(f"{error.json_path}: {error.message}", 200) if error else None
