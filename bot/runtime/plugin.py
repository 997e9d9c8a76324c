"""Registers the runtime's own jobs and commands, and the collections of the layers below it."""

from bot.core import ChatCommand, Container, Dismiss, Handler, PersonalData, Plugin
from bot.core.identity.members.repository import MEMBERS
from bot.core.identity.repository import ACCOUNTS, PEOPLE, ROOMS, WORKSPACES
from bot.core.ports import OwnerNotices
from bot.core.questions.repository import QUESTIONS
from bot.core.services.reaching.repository import BLOCKS, CONTACTS
from bot.infra.jobs import JOBS, JobHandler
from bot.infra.jobs.exclusive import EXCLUSIVE_JOBS
from bot.infra.jobs.holds import HOLDS
from bot.infra.jobs.inbox import CURSORS
from bot.infra.jobs.outbox import Outbox
from bot.infra.jobs.sent import SENT_MESSAGES
from bot.infra.ledger.erasures import APPLIED_ERASURES
from bot.infra.models.budget import BUDGET
from bot.infra.models.rejections import REJECTIONS
from bot.infra.models.usage import USAGE
from bot.runtime.alerts.repository import ALERTS
from bot.runtime.alerts.service import AlertService
from bot.runtime.clock_changes.repository import TIMELINE
from bot.runtime.data_changes.jobs import DataChangeJobs
from bot.runtime.dispatcher import Dispatcher
from bot.runtime.handlers import RuntimeHandlers


def create(container: Container) -> Plugin:
    handlers = container[RuntimeHandlers]
    container.provide(OwnerNotices, container[AlertService])
    return Plugin(
        commands=[ChatCommand("stop", handlers.stop, private=False)],
        actions=[Handler(Dismiss, handlers.dismiss)],
        system_jobs={
            "turn": JobHandler(container[Dispatcher].dispatch, give_up=handlers.apologise),
            **container[Outbox].handlers,
            **container[DataChangeJobs].handlers,
        },
        personal_data=[
            PersonalData(QUESTIONS, text_fields=["follow_up", "choices.arguments.words"], export_as=None),
            PersonalData(SENT_MESSAGES, export_as=None),
            PersonalData(BLOCKS),
            PersonalData(CONTACTS, export_as=None),
        ],
        collections=[
            APPLIED_ERASURES,
            JOBS,
            HOLDS,
            EXCLUSIVE_JOBS,
            CURSORS,
            USAGE,
            BUDGET,
            REJECTIONS,
            ALERTS,
            TIMELINE,
            PEOPLE,
            ACCOUNTS,
            ROOMS,
            WORKSPACES,
            MEMBERS,
        ],
    )
