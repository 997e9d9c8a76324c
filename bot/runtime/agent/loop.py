"""The state machine. Each state is one method, which does its work and moves the task on."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

from adapters.events import Message
from bot.core import EventBus, Fault, Permission, Question, Reply, Turn, say
from bot.core.events import MessageLogged, TaskFinished
from bot.core.formatting import focused, is_outside_text, item_note
from bot.core.plugin import ReplyDraft
from bot.core.registry import PluginRegistry
from bot.core.replies import BY_MODEL, Delivery
from bot.core.services.shared.service import SharedThingService
from bot.core.turn_factory import TurnFactory
from bot.core.turn_log import log_own_entry
from bot.infra.database import Transactions, detached
from bot.infra.i18n import Markup, paragraphs, shortened
from bot.infra.jobs.holds import HoldRepository
from bot.infra.jobs.outbox import Channels, Outbox
from bot.infra.models import ChatMessage, CompletionRequest, Declined, Models, Tier, TooLong
from bot.infra.models.errors import Rejected
from bot.runtime.agent import reports
from bot.runtime.agent.approval import ApprovalPolicy
from bot.runtime.agent.claims import ClaimChecker, without_claims
from bot.runtime.agent.coalescer import MessageCoalescer
from bot.runtime.agent.confirmations import send_confirmations
from bot.runtime.agent.endings import is_over
from bot.runtime.agent.execution import Executor, results, steps_for
from bot.runtime.agent.models import NEEDS_PERSON, OPEN, Step, Task, TaskState
from bot.runtime.agent.prompting import PromptContext, note, with_speaker
from bot.runtime.agent.quoting import quoted_answer
from bot.runtime.agent.repository import TaskGone, TaskRepository
from bot.runtime.agent.simple_tools import choose_call
from bot.runtime.agent.streaming import ReplyStream
from bot.runtime.agent.toolbox import RESUME_TASK, Toolbox
from memory import Item, ModelUnavailable
from memory.memory import Memory
from memory.text.terms import RUN

_NOTHING_TO_ADD = "✓"  # The prompt asks for this in place of an empty reply, on which some providers fail.
_ACKNOWLEDGED = "👍"
_STARTER_TOKENS = 200
_STARTER_RESULT_CHARACTERS = 700
_IGNORED_TURNS = 3
_SQUEEZED_CHARACTERS = 2000
_UNFOUNDED = (
    "Your reply was not sent, because no tool bears this out: {} "
    "If they asked for it, call the tool now. If it was done earlier, look it up. Otherwise answer without it."
)
_ANNOUNCES = re.compile(
    r"^\W*(?:\w+\W+)?(?:let me|i['’]ll|i will|one moment|checking|我来|让我|稍等)|(?:[:：…]|\.{3})$", re.I
)
_LINK = re.compile(r"https?://[^\s<>()\[\]\"'*`]+[\w/]")


class ResumeRequested(Exception):
    """The model says that the message belongs to an unfinished task."""

    def __init__(self, task: Task) -> None:
        self.task = task


class _HandledByRules(Exception):
    """A shortcut has answered the message, since the model gave nothing."""


@dataclass
class LoopServices:
    models: Models
    memory: Memory
    tasks: TaskRepository
    toolbox: Toolbox
    approval: ApprovalPolicy
    claims: ClaimChecker
    no_model: reports.NoModelReporter
    registry: PluginRegistry
    events: EventBus
    transactions: Transactions
    channels: Channels
    holds: HoldRepository
    outbox: Outbox
    turns: TurnFactory
    shared: SharedThingService


class AgentLoop:
    def __init__(
        self,
        services: LoopServices,
        turn: Turn,
        task: Task,
        context: PromptContext,
        coalescer: MessageCoalescer,
        waiting: Sequence[Task] = (),
    ) -> None:
        """`waiting` are the person's unfinished tasks, any of which the message may turn out to belong to."""
        self._services = services
        self._turn = turn
        self._task = task
        self._context = context
        self._coalescer = coalescer
        self._waiting = waiting
        self._stored = task.state is not TaskState.IDLE
        self._started = time.monotonic() - task.seconds
        self._reply = ""
        self._rules_were_skipped = services.models.can.use_tools_now and isinstance(turn.event, Message)
        self._stream = ReplyStream(turn, services.channels, services.holds, services.outbox, self._may_be_removed)
        self._search: asyncio.Task[list[Item]] | None = None
        task.shown = list(dict.fromkeys([*task.shown, *context.shown]))
        task.drawn_from = sorted({*task.drawn_from, *context.scope.drawn_from})
        task.tainted |= context.tainted
        task.read_outside_text |= context.has_outside_text
        turn.work.shown, turn.work.recalled = list(task.shown), list(task.recalled)
        turn.work.note_recalled(id for id in context.found if id in context.shown)

    async def run(self) -> None:
        """Runs until the task is over or needs the person, and finishes the turn.

        Raises `ModelUnavailable` if nothing has been done yet, and the rules have not seen the message.
        """
        task, turn = self._task, self._turn
        states = {
            TaskState.IDLE: self._begin,
            TaskState.PLANNING: self._plan,
            TaskState.EXECUTING: self._execute,
            TaskState.REVIEWING: self._review,
        }
        try:
            try:
                async with asyncio.timeout(turn.settings.task_seconds):
                    while task.state in states:
                        await states[task.state]()
            except TimeoutError:
                self._fail("time")
            await turn.work.commit_and_finish(partial(self._close, self._stream.take_message()))
        except _HandledByRules:
            return
        except TaskGone:
            await turn.work.attempt.finish()
        finally:
            if self._search:
                self._search.cancel()

    async def _begin(self) -> None:
        self._task.move_to(TaskState.PLANNING)

    async def _plan(self) -> None:
        task, settings = self._task, self._turn.settings
        if task.model_calls >= settings.max_steps or task.tokens >= settings.max_task_tokens:
            return self._fail("steps" if task.model_calls >= settings.max_steps else "tokens")
        try:
            line = await self._simple_call()
            if line is None and (quoted := self._quoted_answer()):
                await self._say(quoted)
                return task.move_to(TaskState.FINISHED)
            line = line or await self._ask_model()
        except ModelUnavailable as cause:
            if self._rules_were_skipped and not self._stored and not self._stream.has_message:
                raise
            send_confirmations(self._turn, task)
            await self._services.no_model.report(self._turn, task if self._stored else None, cause)
            return task.move_to(TaskState.WAITING if self._stored else TaskState.FAILED)
        except Declined as cause:
            await self._try_rules()
            return self._fail("too_long" if isinstance(cause, TooLong) else "declined")
        if task.model_calls == 1 and task.asked and await self._coalescer.has_forward():
            return task.move_to(TaskState.REVIEWING)
        if not line.calls:
            return await self._answer(line)
        for other in self._waiting:
            if any(call.name == RESUME_TASK.name and call.arguments == {"id": other.id} for call in line.calls):
                raise ResumeRequested(other)
        task.lines.append(line)
        task.steps = steps_for(line.calls, self._services.toolbox.callable_tools(self._turn, task))
        task.move_to(TaskState.EXECUTING)
        return await self._turn.work.commit(self._save)

    async def _execute(self) -> None:
        task = self._task
        tools = self._services.toolbox.callable_tools(self._turn, task)
        executor = Executor(
            self._turn, task, tools, self._services.approval, self._services.turns, self._services.shared, self._save
        )
        self._turn = await executor.run(self._on_steps_starting)
        if task.shows_progress:
            reports.show_progress(self._turn, task, [])
        faults = {step.fault for step in task.steps}
        if Fault.FATAL in faults or (Fault.LOGIC in faults and task.reflecting):
            self._fail("broken" if Fault.FATAL in faults else "confused")
        elif task.steps_that_are(*NEEDS_PERSON):
            for step in task.steps_that_are("to_answer"):
                if claims := await self._false_claims(step.result):
                    step.result = self._corrected(step.result, claims)
            say(self._turn, reports.question(self._turn, task))
            task.move_to(TaskState.WAITING)
        elif is_over(task, tools, self._turn.now) or self._is_starters_last_step():
            send_confirmations(self._turn, task)
            beside = self._unsent_answer()  # The model wrote this before the outcome of its calls was known.
            task.lines += results(task)
            task.history, task.steps = [*task.history, *task.steps], []
            if not (
                self._may_be_removed(beside)
                or self._turn.work.has_asked
                or self._turn.open_questions
                or await self._false_claims(beside)
            ):
                await self._say(beside)
            task.move_to(TaskState.FINISHED)
        else:
            task.lines += results(task, is_text_unsent=bool(task.lines[-1].text))
            task.history, task.steps, task.reflecting = [*task.history, *task.steps], [], Fault.LOGIC in faults
            task.move_to(TaskState.REVIEWING)

    def _is_starters_last_step(self) -> bool:
        return self._services.models.can.use_simple_tools and all(step.shown_to_person for step in self._task.steps)

    async def _review(self) -> None:
        """Adds to the task what has come up meanwhile: memories, notes, and the person's new messages."""
        task, turn = self._task, self._turn
        notes, task.notes = task.notes, []
        if notes:
            task.note_outside_text()
        if self._search and self._search.done() and not self._search.exception():
            found = [
                focused(item, task.goal)
                for item in self._search.result()
                if item.relevant and item.id not in (*task.derived_from, *turn.work.recalled)
            ]
            turn.work.note_recalled(item.id for item in found)
            if any(is_outside_text(item) for item in found):
                task.note_outside_text()
            notes += (
                ["Also remembered:", *(item_note(turn, item, self._context.origins) for item in found)] if found else []
            )
        task.lines += [note(*notes)] if notes else []
        for entry in await self._coalescer.take():
            task.lines.append(ChatMessage(role="user", text=with_speaker(turn, entry.text)))
            task.note_said(entry.text)
            task.derived_from.append(entry.id)
        task.move_to(TaskState.PLANNING)

    async def _answer(self, line: ChatMessage) -> None:
        task, text = self._task, line.text
        if not text or _is_nothing(text):
            await self._try_rules()
            text = self._unsent_answer() or text
        if mistake := self._mistake_in(text):
            return self._fail("confused" if text else "empty") if task.reflecting else self._reflect(line, mistake)
        if claims := await self._false_claims(text):
            if self._services.models.can.use_tools and not task.reflecting:
                return self._reflect(line, _UNFOUNDED.format(" ".join(claims)))
            text = self._corrected(text, claims)
        send_confirmations(self._turn, task)
        await self._say(text)
        return task.move_to(TaskState.FINISHED)

    async def _try_rules(self) -> None:
        """Offers the message to the shortcuts, as in an outage. Raises `_HandledByRules` if one takes it."""
        turn, task = self._turn, self._task
        is_untouched = not (self._stored or self._stream.has_message) and task.asked == turn.own_words.strip()
        if self._rules_were_skipped and is_untouched and task.goal.strip() == task.asked:
            seen, turn.work.shown, turn.work.recalled = (turn.work.shown, turn.work.recalled), [], []
            if await self._services.registry.run_shortcut(turn, model_failed=True):
                raise _HandledByRules
            turn.work.shown, turn.work.recalled = seen

    def _unsent_answer(self) -> str:
        """Returns what the model wrote beside its calls. For a mere "Let me look", it is first asked for the answer."""
        task = self._task
        texts = [line.text for line in task.lines if line.calls and line.role == "assistant" and RUN.search(line.text)]
        is_needed = task.reflecting and not _has_shown(task)
        return "\n\n".join(dict.fromkeys(text for text in texts if is_needed or not _ANNOUNCES.search(text)))

    def _corrected(self, text: str, claims: Sequence[str]) -> str:
        return str(paragraphs(Markup(without_claims(text, claims)) or None, self._turn.t("agent.not_done")))

    def _reflect(self, line: ChatMessage, mistake: str) -> None:
        self._task.lines += [*([line] if line.text else []), note(mistake)]
        self._task.reflecting = True
        self._task.move_to(TaskState.REVIEWING)

    async def _false_claims(self, text: str) -> list[str]:
        if not RUN.search(text):
            return []
        # Text that was erased while the model wrote must not be sent to it again.
        await self._turn.work.attempt.check_lease()
        return await self._services.claims.false_claims(self._task, self._context.window, text)

    def _quoted_answer(self) -> Markup | None:
        is_starter = self._services.models.tier is Tier.STARTER
        return (
            quoted_answer(self._turn, self._task, self._context.recalled, self._context.origins) if is_starter else None
        )

    async def _say(self, text: str) -> None:
        task, turn = self._task, self._turn
        if _is_nothing(text):
            text = (
                "" if _has_shown(task) or turn.work.has_spoken or turn.attachments or not turn.event else _ACKNOWLEDGED
            )
        for reply_filter in self._services.registry.reply_filters:
            text = text and await reply_filter(turn, ReplyDraft(text, task.tools_done, self._context.recalled))
        if not text:
            return
        self._reply = str(text)
        details = {"tools": ", ".join(dict.fromkeys(task.tools_done)), "tags": " ".join(task.tags)}
        say(
            turn,
            Reply(
                Markup(text),
                task.derived_from,
                searchable=True,
                details={name: value for name, value in details.items() if value} | {BY_MODEL: "yes"},
                untrusted=task.read_outside_text or self._context.echoes_untrusted(text),
            ),
            Delivery(draft=self._stream.take_message()),
        )

    def _may_be_removed(self, sentence: str) -> bool:
        """Whether a sentence will not be sent as it is."""
        return _NOTHING_TO_ADD in sentence or bool(self._invented_link(sentence))

    def _invented_link(self, text: str) -> str | None:
        links = _LINK.findall(text) if self._task.history else []
        shown = "\n".join(line.text for line in (*self._context.window, *self._task.lines)) if links else ""
        return next((link for link in links if link not in shown), None)

    def _mistake_in(self, answer: str) -> str | None:
        task = self._task
        if not answer and not _has_shown(task):
            return "Your reply was empty. Answer the person."
        if invented := self._invented_link(answer):
            return f"No tool or message gave {invented}. Answer again, with only what the results show."
        return None

    async def _simple_call(self) -> ChatMessage | None:
        """Returns the starter's one tool call for this message, which it chooses from the message alone."""
        task, turn, models = self._task, self._turn, self._services.models
        if not models.can.use_simple_tools or task.model_calls or not isinstance(turn.event, Message):
            return None
        tools = self._services.toolbox.callable_tools(turn, task)
        if call := await choose_call(models, task, turn.own_words, tools):
            task.model_calls += 1
        return ChatMessage(role="assistant", calls=(call,)) if call else None

    async def _ask_model(self) -> ChatMessage:
        task, turn, models = self._task, self._turn, self._services.models
        request = CompletionRequest(
            self._context.instructions, [*self._context.window, *task.lines], task.person, "chat", room=task.room
        )
        if models.can.use_tools:
            tools = [*self._services.toolbox.shown_tools(turn, task), *([RESUME_TASK] if self._waiting else [])]
            request = replace(request, tools=[tool.spec for tool in tools])
        else:
            request = replace(request, lines=list(map(_for_starter, request.lines)), max_tokens=_STARTER_TOKENS)
        # A draft would come before the confirmations that still wait.
        async with nullcontext() if task.confirmations else self._stream.writing() as on_text:
            try:
                reply = await models.reply(replace(request, on_text=on_text))
            except TooLong:
                squeezed = [line.model_copy(update={"text": line.text[:_SQUEEZED_CHARACTERS]}) for line in task.lines]
                reply = await models.reply(replace(request, lines=squeezed, on_text=on_text))
            except Rejected:
                # Something said earlier may be the cause, and must not cost every later message its answer.
                if not self._context.window and self._context.notes == self._context.essentials:
                    raise
                bare = [note(self._context.essentials), *task.lines[1:]]
                reply = await models.reply(replace(request, lines=bare, on_text=on_text))
        task.model_calls += 1
        task.tokens += reply.spend.tokens
        known = {name: value for name, value in vars(reply.spend).items() if value is not None}
        log_own_entry(turn, "model", "", (), known)
        if reply.is_cut_off and not reply.line.calls:
            marked = paragraphs(Markup(reply.line.text), turn.t("agent.cut_off"))
            return reply.line.model_copy(update={"text": str(marked)})
        return reply.line

    def _on_steps_starting(self, steps: list[Step]) -> None:
        """Shows progress if any of these steps is slow, and starts a deeper search of memory beside them."""
        turn, tools = self._turn, self._services.toolbox.callable_tools(self._turn, self._task)

        def is_slow(step: Step) -> bool:
            tool = tools[step.tool or ""]
            acts_outside = tool.permission is Permission.ACT and step.approved and not tool.confirms
            return bool(step.goal) or tool.permission is Permission.FETCH or acts_outside

        if any(map(is_slow, steps)):
            reports.show_progress(turn, self._task, steps)
            query = " ".join([self._task.goal[:500], *(step.goal for step in self._task.steps)])
            self._search = self._search or detached(
                self._services.memory.recall(self._context.scope, query, "deep", 5, zone=turn.zone)
            )

    def _fail(self, reason: str) -> None:
        send_confirmations(self._turn, self._task)
        self._task.failure = reason
        self._task.move_to(TaskState.FAILED)
        say(self._turn, reports.failure(self._turn, self._task))

    async def _save(self) -> None:
        self._task.seconds = time.monotonic() - self._started
        self._task.shown, self._task.recalled = list(self._turn.work.shown), list(self._turn.work.recalled)
        await self._coalescer.close()
        await self._services.tasks.checkpoint(self._task, first=not self._stored)
        self._services.transactions.after_commit(lambda: setattr(self, "_stored", True))

    async def _close(self, unused_draft: str | None) -> None:
        task, turn, events = self._task, self._turn, self._services.events
        if unused_draft:
            await self._services.outbox.unsend(turn.to, unused_draft)
        if self._stored:
            await self._save()
            if task.state not in OPEN:
                await self._services.models.meter.count_task(task.person, task.usage)
        else:
            await self._coalescer.close()
        await events.publish(
            TaskFinished(
                turn,
                outcome=task.state.value,
                asked=task.asked,
                reply=self._reply,
                transcript=task.lines,
                tools_used=task.tools_done,
                tags=task.tags,
                earlier_tags=self._context.earlier_tags,
            )
        )
        await self._count_as_ignored()
        if turn.derived_from:
            await events.publish(MessageLogged(turn, task.asked, used_tool=bool(task.tools_done)))

    async def _count_as_ignored(self) -> None:
        turn = self._turn
        for seen in self._waiting:
            task = await self._services.tasks.get(seen.person, seen.id)
            if task and task.state is TaskState.WAITING and task.turns_ignored < _IGNORED_TURNS:
                task.turns_ignored += 1
                await self._services.tasks.checkpoint(task)
                if task.turns_ignored == _IGNORED_TURNS:
                    choices = reports.choices(turn, task, "go_on", "cancel")
                    say(
                        turn,
                        Question(
                            turn.t("agent.still_open", goal=shortened(task.goal, 200)), [task.id], choices=choices
                        ),
                    )


def _for_starter(line: ChatMessage) -> ChatMessage:
    if line.role != "tool":
        return line
    return ChatMessage(role="user", text=f"Notes:\n{line.text[:_STARTER_RESULT_CHARACTERS]}\nAnswer from these notes.")


def _is_nothing(text: str) -> bool:
    return text.strip("\ufe0f. ") in (_NOTHING_TO_ADD, "✔")


def _has_shown(task: Task) -> bool:
    return any(step.shown_to_person for step in task.history)
