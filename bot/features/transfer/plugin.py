"""Registers the transfer feature."""

from bot.core import ChatCommand, Container, Handler, Hook, PersonalData, Plugin, Subscription
from bot.core.events import StopRequested
from bot.core.plugin import drop_timer
from bot.features.transfer.handlers import EXPORT_PHRASES, TransferHandlers
from bot.features.transfer.models import ExportData, ImportProgress, LearnImported, LearningChoice, SpeakerChoice
from bot.features.transfer.repository import UPLOADS, WAITING_NOTES
from bot.features.transfer.service import TransferService


def create(container: Container) -> Plugin:
    service, handlers = container[TransferService], container[TransferHandlers]
    return Plugin(
        commands=[
            ChatCommand("import", handlers.import_files, atomic=False, logged=False),
            ChatCommand("export", handlers.export, phrases=EXPORT_PHRASES, logged=False, usage=""),
        ],
        actions=[
            Handler(SpeakerChoice, service.import_soon, logged=False),
            Handler(LearningChoice, service.decide_learning, logged=False),
        ],
        jobs=[
            Handler(ExportData, service.send_export, atomic=False, logged=False, skip=drop_timer),
            Handler(ImportProgress, service.import_some, atomic=False, logged=False),
            Handler(LearnImported, service.learn_some, atomic=False, logged=False),
        ],
        subscriptions=[Subscription(StopRequested, service.stop_learning)],
        attachment_readers=[Hook(handlers.read_attachments)],
        personal_data=[PersonalData(UPLOADS, export_as=None), PersonalData(WAITING_NOTES, export_as=None)],
    )
