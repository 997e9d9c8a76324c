"""Whether a task is over once Kith has confirmed its calls, which spares the model a call with nothing to add."""

import json
from collections.abc import Mapping
from datetime import datetime

from bot.core import Tool
from bot.core.tools import MORE
from bot.runtime.agent.models import Task
from bot.timeparse import without_times
from memory.text.terms import terms

_SPARE_WORDS = 1  # The tool's name accounts for a verb such as "put" or "move".


def is_over(task: Task, tools: Mapping[str, Tool], now: datetime) -> bool:
    """Whether the task is done. The model's `more` argument decides, or else whether the calls cover the request."""
    steps = task.steps
    if not all(step.shown_to_person and not step.is_in_plan for step in steps):
        return False
    if not all((used := tools.get(step.tool or "")) and used.confirms for step in steps):
        return False
    if isinstance(more := (steps[-1].arguments or {}).get(MORE), bool):
        return not more
    called = [(step.tool, list((step.arguments or {}).values())) for step in (*task.history, *steps)]
    unexplained = set(terms(without_times(task.asked, now))) - set(terms(json.dumps(called, ensure_ascii=False)))
    return len(unexplained) <= _SPARE_WORDS
