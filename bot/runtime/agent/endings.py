"""Whether a task is over once Kith has confirmed its calls, which spares the model a call with nothing to add."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime

from bot.core import Tool
from bot.core.tools import MORE
from bot.runtime.agent.models import Step, Task
from bot.timeparse import without_times
from memory.text.speech import seeks_knowledge
from memory.text.terms import is_unspaced, words

# These words frame a request and ask for nothing by themselves. Any other word costs a call, and loses nothing.
_FRAME_WORDS = """
    a about an add at buy can could don't for forget from get got grocery groceries have hey i in it kith let list me my
    need of off ok okay on onto our out please pls put remind reminder set shopping some take thanks that the tick to
    todo us we we're will would you
    请 帮 我 我们 帮我 把 给 的 一下 吧 了 提醒 叫 记得 加 到 加到 加入 添加 放 进 在 里 上 买 购物 清单 列表 谢谢
"""
_FRAME = frozenset(_FRAME_WORDS.split())
_JOINING = ("and", "和")


def is_over(task: Task, tools: Mapping[str, Tool], now: datetime) -> bool:
    """Whether the task is done. The model's `more` argument decides, or else whether the calls cover the request."""
    steps = task.steps
    if not all(step.shown_to_person and not step.is_in_plan for step in steps):
        return False
    if not all((used := tools.get(step.tool or "")) and used.confirms for step in steps):
        return False
    if isinstance(more := (steps[-1].arguments or {}).get(MORE), bool):
        return not more
    return _cover([*task.history, *steps], task.asked, now)


def _cover(steps: Sequence[Step], request: str, now: datetime) -> bool:
    """Whether the calls account for every word of the request, except for a verb at its start."""
    arguments = [step.arguments or {} for step in steps]
    values = [value for each in arguments for value in each.values()]
    called = words(json.dumps([[step.tool for step in steps], values], ensure_ascii=False))
    said = words(without_times(request, now) if any(each.get("when") for each in arguments) else request)
    # An "and" that joins no two things in the calls may begin another request.
    joins = len(steps) - 1 + sum(len(value) - 1 for value in values if isinstance(value, list) and value)
    if sum(said.count(word) - called.count(word) for word in _JOINING) > joins:
        return False
    unframed = [word for word in said if word not in _FRAME and word not in _JOINING]
    left = [word for word in unframed if word not in ("".join(called) if is_unspaced(word) else called)]
    return not left or (left == unframed[:1] and not seeks_knowledge(left[0]))
