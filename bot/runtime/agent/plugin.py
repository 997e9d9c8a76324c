"""Registers the agent's tasks."""

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Subscription
from bot.core.events import DocumentChanged, StopRequested
from bot.core.payloads import ScheduledTask
from bot.core.plugin import drop_timer
from bot.runtime.agent.agent import Agent
from bot.runtime.agent.handlers import TaskHandlers
from bot.runtime.agent.models import TaskAnswer, TaskDecision
from bot.runtime.agent.repository import TASKS, TEXT_FIELDS, left_by_erasure
from bot.runtime.agent.service import TaskService


def create(container: Container) -> Plugin:
    agent, tasks = container[Agent], container[TaskHandlers]
    tools = [tasks.tool()]
    return Plugin(
        commands=[ChatCommand("tasks", tasks.command, reads_with=".*")],
        tools=lambda _: tools,
        actions=[
            Handler(TaskDecision, agent.decide, atomic=False, consent=True),
            Handler(TaskAnswer, agent.answer, atomic=False),
        ],
        jobs=[Handler(ScheduledTask, agent.run_scheduled, atomic=False, skip=drop_timer)],
        subscriptions=[
            Subscription(StopRequested, tasks.stop_running),
            Subscription(DocumentChanged, container[TaskService].note_changed_document),
        ],
        personal_data=[PersonalData(TASKS, text_fields=TEXT_FIELDS, leaves=left_by_erasure)],
    )
