"""What Kith itself tells the person about a task. All of it is worded from the stored record."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from bot.core import Choice, Fault, Question, Reply, Turn, UserContext, say
from bot.core.formatting import budget_refusal, is_outside_text, search_results, shares_a_word
from bot.core.replies import Delivery
from bot.core.services.origins import OriginService
from bot.core.services.people.visibility import VisibilityService
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.infra.models import BudgetSpent, NoModel, Preparing
from bot.runtime.agent.descriptions import describe_step
from bot.runtime.agent.models import OPEN, Decision, Step, Task, TaskAnswer, TaskDecision
from memory import ModelUnavailable
from memory.memory import Memory
from memory.text.speech import seeks_knowledge

_MARKS = {"done": "✓", "failed": "✗"}
_SHOWN_STEPS = 12
_RECALLED = 5


def step_line(step: Step, *, running: bool = False) -> str:
    subject = next((value for value in (step.arguments or {}).values() if isinstance(value, str)), "")
    label = step.goal or f"{(step.tool or '').replace('_', ' ')} {subject}"
    return f"{'⏳' if running else _MARKS.get(step.status, '·')} {shortened(label, 80)}"


def _real_steps(task: Task) -> list[Step]:
    """Returns the steps without the model's malformed calls, which never ran and mean nothing to the person."""
    return [step for step in (*task.history, *task.steps) if step.fault is not Fault.LOGIC]


def show_progress(turn: Turn, task: Task, running: list[Step]) -> None:
    """Shows the task's steps in one message, which is edited in place."""
    steps = [step for step in _real_steps(task) if step.status != "handed_back"][-_SHOWN_STEPS:]
    name = f"progress:{task.id}"
    text = "\n".join(step_line(step, running=step in running) for step in steps)
    if text:
        say(turn, text, Delivery(progress_of=name, key=None if task.shows_progress else name))
        task.shows_progress = True


def choices(user: UserContext, task: Task, *decisions: Decision, steps: Sequence[Step] = ()) -> list[Choice]:
    ids = [(step.call, step.id) for step in steps]
    return [Choice(user.t(f"agent.{each}"), TaskDecision(id=task.id, decision=each, steps=ids)) for each in decisions]


def cancelled(user: UserContext, task: Task | None) -> Markup:
    return user.t("agent.cancelled", goal=shortened(task.goal, 200)) if task else user.t("agent.moved_on")


def question(user: UserContext, task: Task) -> Question:
    """Asks for what the task waits on: an outcome that Kith does not know, an approval, or an answer."""
    about_task = partial(Question, derived_from=task.derived_from, searchable=True, untrusted=task.read_outside_text)
    if doubts := task.steps_that_are("in_doubt")[:1]:
        buttons = choices(user, task, "happened", "repeat", "cancel", steps=doubts)
        return about_task(paragraphs(user.t("agent.in_doubt"), describe_step(user, doubts[0])), choices=buttons)
    if steps := task.steps_that_are("to_approve"):
        warning = user.t("agent.check_each") if task.read_outside_text and len(steps) > 1 else None
        text = paragraphs(user.t("agent.may_i"), *(describe_step(user, step) for step in steps), warning)
        buttons = choices(user, task, "approve", "decline", steps=steps)
        return about_task(text, choices=buttons, yes_or_no=True, subject=task.goal)
    text = Markup("\n\n".join(step.result for step in task.steps_that_are("to_answer")))
    return about_task(text, on_reply=TaskAnswer(), subject=task.goal)


def failure(user: UserContext, task: Task) -> Reply:
    steps = [step_line(step) for step in _real_steps(task) if step.status in _MARKS]
    so_far = [user.t("agent.so_far"), bullets(steps[-_SHOWN_STEPS:])] if steps else []
    text = paragraphs(user.t(f"agent.failed_{task.failure}"), *so_far)
    return Reply(text, task.derived_from, searchable=True, untrusted=task.read_outside_text)


@dataclass
class NoModelReporter:
    memory: Memory
    visibility: VisibilityService
    origins: OriginService

    async def report(self, turn: Turn, task: Task | None, cause: ModelUnavailable) -> None:
        """Says why no model answered, and gives what a search of memory finds."""
        reason = _reason(turn, cause)
        if task and task.state in OPEN:
            return say(
                turn,
                Question(paragraphs(reason, turn.t("agent.paused")), choices=choices(turn, task, "go_on", "cancel")),
            )
        visible = await self.visibility.of(turn)
        items = await self.memory.recall(visible.scope, turn.text, "fast", zone=turn.zone)
        items = [item for item in items if item.kind != "reply" and item.id not in turn.derived_from][:_RECALLED]
        is_close = bool(items and items[0].relevant)
        if not (is_close or seeks_knowledge(turn.text)):
            return say(turn, paragraphs(turn.t("agent.kept"), reason))
        found, shown = search_results(turn, turn.text, items, await self.origins.of(visible, items))
        return say(
            turn,
            Reply(
                paragraphs(
                    None if seeks_knowledge(turn.text) else turn.t("agent.kept"),
                    turn.t("agent.found") if shares_a_word(turn.text, shown) else None,
                    found,
                    reason,
                ),
                [item.id for item in shown],
                untrusted=any(is_outside_text(item) for item in shown),
            ),
        )


def _reason(turn: Turn, cause: ModelUnavailable) -> Markup:
    if isinstance(cause, BudgetSpent):
        return budget_refusal(turn, cause)
    if isinstance(cause, NoModel):
        return turn.t("agent.no_model")
    return turn.t("agent.preparing" if isinstance(cause, Preparing) else "agent.outage", cause=str(cause))
