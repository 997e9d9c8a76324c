"""What Kith itself tells the person about a task. All of it is worded from the stored record."""

import json

from bot.core.formatting import item_line
from bot.core.questions.models import Choice
from bot.core.turn import Turn
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.infra.models import BudgetSpent, NoModel, Preparing
from bot.runtime.agent.models import OPEN, Step, Task
from memory import ModelUnavailable
from memory.text.speech import seeks_knowledge

_MARKS = {"done": "✓", "failed": "✗"}
_SHOWN_STEPS = 12
_RECALLED = 5


def step_line(step: Step, *, running: bool = False) -> str:
    subject = next((value for value in (step.arguments or {}).values() if isinstance(value, str)), "")
    label = step.goal or f"{(step.tool or '').replace('_', ' ')} {subject}"
    return f"{'⏳' if running else _MARKS.get(step.status, '·')} {shortened(label, 80)}"


def show_progress(turn: Turn, task: Task, running: list[Step]) -> None:
    """One message, edited in place."""
    steps = [step for step in (*task.history, *task.steps) if step.status != "handed_back"][-_SHOWN_STEPS:]
    name = f"progress:{task.id}"
    text = "\n".join(step_line(step, running=step in running) for step in steps)
    turn.say(text, rewrites=name, key=None if task.shows_progress else name)
    task.shows_progress = True


def choice(turn: Turn, task: Task, decision: str, steps: list[Step] | None = None) -> Choice:
    """A button decides about the very steps that were shown with it."""
    arguments = {"id": task.id, "decision": decision, "steps": [[step.call, step.id] for step in steps or ()]}
    return Choice(turn.t(f"agent.{decision}"), "task.decide", arguments)


def ask_person(turn: Turn, task: Task) -> None:
    if doubts := task.steps_that_are("in_doubt")[:1]:
        choices = (choice(turn, task, decision, doubts) for decision in ("happened", "repeat", "cancel"))
        turn.say(paragraphs(turn.t("agent.in_doubt"), _exactly(doubts[0])), *choices, rests_on=task.rests_on)
    elif steps := task.steps_that_are("to_approve"):
        choices = (choice(turn, task, decision, steps) for decision in ("approve", "decline"))
        turn.say(paragraphs(turn.t("agent.may_i"), *map(_exactly, steps)), *choices, rests_on=task.rests_on)
    else:
        questions = "\n\n".join(step.result for step in task.steps_that_are("to_answer"))
        turn.say(Markup(questions), rests_on=task.rests_on)


def _exactly(step: Step) -> Markup:
    """Escaped backticks cannot close the block, and escaped invisible characters cannot hide anything."""
    arguments = json.dumps(step.arguments, ensure_ascii=False, indent=1)
    shown = "".join(c if c == "\n" or (c.isprintable() and c != "`") else f"\\u{ord(c):04x}" for c in arguments)
    return Markup(f"```\n{step.tool} {shown}\n```")


def failure(turn: Turn, task: Task) -> None:
    steps = [step_line(step) for step in (*task.history, *task.steps) if step.status in _MARKS]
    so_far = [turn.t("agent.so_far"), bullets(steps[-_SHOWN_STEPS:])] if steps else []
    turn.say(paragraphs(turn.t(f"agent.failed_{task.failure}"), *so_far), rests_on=task.rests_on)


async def without_model(turn: Turn, task: Task | None, cause: ModelUnavailable) -> None:
    """Say why, and give what recall alone can."""
    if isinstance(cause, BudgetSpent):
        reason = turn.t("agent.shared_budget" if cause.shared else "agent.own_budget")
    elif isinstance(cause, NoModel):
        reason = turn.t("agent.no_model")
    else:
        reason = turn.t("agent.preparing" if isinstance(cause, Preparing) else "agent.outage", cause=str(cause))
    if task and task.state in OPEN:
        return turn.say(
            paragraphs(reason, turn.t("agent.paused")), choice(turn, task, "go_on"), choice(turn, task, "cancel")
        )
    if not seeks_knowledge(turn.text):
        return turn.say(paragraphs(turn.t("agent.kept"), reason))
    items = await turn.core.memory.recall(await turn.search_scope(), turn.text, "fast", zone=turn.zone)
    told = [item for item in items if item.relevant and item.kind != "reply" and item.id not in turn.rests_on]
    found = [item_line(turn, item) for item in told[:_RECALLED]]
    return turn.say(
        paragraphs(*([turn.t("agent.found"), bullets(found)] if found else [turn.t("memory.unknown")]), reason)
    )
