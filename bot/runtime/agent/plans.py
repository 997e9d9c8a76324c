"""Plans: trees that end in single tool calls. Code checks one before any of it runs."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import Field

from bot.core import Tool, ToolInput
from bot.runtime.agent.guards import missing_inputs
from bot.runtime.agent.models import Step

_MOST_TOOLS_IN_A_STEP = 3
_MOST_STEPS = 24
_REFERENCE = re.compile(r"\{\{\s*([\w-]+)((?:\.[\w-]+)*)\s*\}\}")


class PlannedStep(ToolInput):
    id: str
    goal: str
    part_of: str | None = Field(None, description="Id of the larger step that this belongs to")
    tool: str | None = None
    arguments: dict[str, Any] | None = Field(None, description="May hold {{id}} or {{id.0.url}} for an earlier result")
    after: list[str] = []
    condition: str = ""


class TaskPlan(ToolInput):
    """For a task of several steps. Independent steps run side by side. Split a step that needs over three tools.
    A step with a condition, or without tool or arguments, comes back to you when those before it are done."""

    steps: list[PlannedStep] = Field(min_length=1, max_length=_MOST_STEPS)


class InvalidPlan(Exception):
    pass


def steps_of(plan: TaskPlan, call: str, tools: Mapping[str, Tool]) -> list[Step]:
    """Returns the plan's leaves as steps, each with all that it waits for. `tools` are those allowed here."""
    by_id = {step.id: step for step in plan.steps}
    if problems := [*_unknowns(plan, by_id), *_unusable(plan, tools)]:
        raise InvalidPlan("; ".join(problems))
    _refuse_cycles({step.id: [step.part_of] if step.part_of else [] for step in plan.steps})
    lineage = {step.id: list(_upwards(step, by_id)) for step in plan.steps}
    leaves = [step for step in plan.steps if not any(other.part_of == step.id for other in plan.steps)]

    def waits_for(leaf: PlannedStep) -> list[str]:
        named = {*references(leaf.arguments), *(id for step in lineage[leaf.id] for id in step.after)}
        return [other.id for other in leaves if named & {step.id for step in lineage[other.id]}]

    _refuse_cycles({leaf.id: waits_for(leaf) for leaf in leaves})
    return [
        Step(
            **leaf.model_dump(include={"id", "goal", "tool", "arguments"}),
            call=call,
            after=waits_for(leaf),
            condition="; ".join(step.condition for step in lineage[leaf.id] if step.condition),
        )
        for leaf in leaves
    ]


def _unknowns(plan: TaskPlan, by_id: Mapping[str, PlannedStep]) -> Iterator[str]:
    yield from (
        f"two steps are called {id}" for id, count in Counter(each.id for each in plan.steps).items() if count > 1
    )
    for step in plan.steps:
        named = [*step.after, *references(step.arguments), *filter(None, [step.part_of])]
        yield from (f"{step.id} refers to {id}, which is no step" for id in named if id not in by_id)


def _unusable(plan: TaskPlan, tools: Mapping[str, Tool]) -> Iterator[str]:
    for step in plan.steps:
        parts = [other for other in plan.steps if other.part_of == step.id]
        if sum(bool(part.tool) for part in parts) > _MOST_TOOLS_IN_A_STEP:
            yield f"{step.id} needs more than {_MOST_TOOLS_IN_A_STEP} tools, so split it again"
        if parts and step.tool:
            yield f"{step.id} has parts, so it cannot call a tool itself"
        if step.tool and step.tool not in tools:
            yield f"{step.id} uses {step.tool}, which does not exist or is not permitted here"
        elif step.tool and step.arguments is not None and (missing := missing_inputs(tools[step.tool], step.arguments)):
            yield f"{step.id} lacks {', '.join(missing)}"


def _upwards(step: PlannedStep, by_id: Mapping[str, PlannedStep]) -> Iterator[PlannedStep]:
    yield step
    if step.part_of:
        yield from _upwards(by_id[step.part_of], by_id)


def _refuse_cycles(graph: Mapping[str, Sequence[str]]) -> None:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        raise InvalidPlan(f"these steps wait for each other: {' -> '.join(error.args[1])}") from None


def references(arguments: object) -> list[str]:
    return [found[1] for found in _REFERENCE.finditer(json.dumps(arguments))]


def with_results(value: Any, results: Mapping[str, str]) -> Any:
    """Replaces each reference to an earlier step with its result. Raises `LookupError` if that has no such part."""
    if isinstance(value, dict):
        return {key: with_results(each, results) for key, each in value.items()}
    if isinstance(value, list):
        return [with_results(each, results) for each in value]
    if not isinstance(value, str):
        return value
    if whole := _REFERENCE.fullmatch(value):
        return _part(whole, results)
    return _REFERENCE.sub(lambda found: str(_part(found, results)), value)


def _part(reference: re.Match[str], results: Mapping[str, str]) -> Any:
    try:
        value: Any = json.loads(results[reference[1]]) if reference[2] else results[reference[1]]
        for key in reference[2].split(".")[1:]:
            value = value[int(key) if isinstance(value, list) else key]
    except (LookupError, ValueError, TypeError):
        raise LookupError(f"{reference[0]} is not in any result") from None
    return value
