"""Registers the transfer feature."""

from bot.core import ChatCommand, Container, Handler, Hook, PersonalData, Plugin, Subscription
from bot.core.events import StopRequested
from bot.core.plugin import drop_timer
from bot.features.transfer.handlers import EXPORT_PHRASES, TransferHandlers
from bot.features.transfer.jobs import TransferJobs
from bot.features.transfer.models import (
    EventImport,
    ExportData,
    ImportChoice,
    ImportProgress,
    KeepAsDocument,
    LearnImported,
    LearningChoice,
)
from bot.features.transfer.repository import EVENT_IMPORTS, UPLOADS, WAITING_NOTES
from bot.features.transfer.service import TransferService
from bot.features.transfer.tools import TransferTools


def create(container: Container) -> Plugin:
    service, handlers = container[TransferService], container[TransferHandlers]
    jobs, tools = container[TransferJobs], container[TransferTools].all()
    return Plugin(
        commands=[
            ChatCommand("import", handlers.import_files, atomic=False, logged=False),
            ChatCommand("export", handlers.export, phrases=EXPORT_PHRASES, logged=False, for_leavers=True),
        ],
        actions=[
            Handler(ImportChoice, jobs.start_import, logged=False),
            Handler(KeepAsDocument, handlers.keep_as_document, atomic=False, logged=False),
            Handler(LearningChoice, handlers.decide_learning, logged=False),
        ],
        jobs=[
            Handler(ExportData, jobs.send_export, atomic=False, logged=False, skip=drop_timer, for_leavers=True),
            Handler(ImportProgress, jobs.import_some, atomic=False, logged=False),
            Handler(LearnImported, jobs.learn_some, atomic=False, logged=False),
        ],
        subscriptions=[Subscription(StopRequested, lambda stop: service.stop_learning(stop.turn))],
        tools=lambda _: tools,
        attachment_readers=[Hook(handlers.read_attachments)],
        personal_data=[
            *(PersonalData(each, export_as=None) for each in (UPLOADS, WAITING_NOTES)),
            PersonalData(
                EVENT_IMPORTS,
                leaves=EventImport.without_times,
                export_as="event_import",
                restore=service.restore_event_import,
            ),
        ],
    )
