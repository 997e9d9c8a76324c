"""Registers the watches feature."""

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Subscription
from bot.core.events import FileParsed, FolderNamed
from bot.core.ports import Handover, ThingSource
from bot.core.services.shared.reverters import RecordReverter, Reverters
from bot.features.watches.handlers import WATCH_PHRASES, WatchHandlers
from bot.features.watches.models import CheckWatch, KeepFact, ProposalExpired, StopWatch, UpdateFact, WatchDocument
from bot.features.watches.polling import WatchPoller
from bot.features.watches.proposals import FactProposals
from bot.features.watches.repository import WATCHES
from bot.features.watches.service import WatchService
from bot.features.watches.tools import WatchTools


def create(container: Container) -> Plugin:
    handlers, poller, proposals = container[WatchHandlers], container[WatchPoller], container[FactProposals]
    service, tools = container[WatchService], container[WatchTools].all()
    polled = {"validators", "stamps", "quiet", "failures"}
    container[Reverters]["watch"] = RecordReverter(service.watches, then=service.resume, ignored=polled)
    return Plugin(
        commands=[
            ChatCommand(
                "watch",
                handlers.command,
                private=False,
                atomic=False,
                phrases=WATCH_PHRASES,
                logged=False,
                reads_with="",
            )
        ],
        actions=[
            Handler(StopWatch, handlers.stop, logged=False),
            Handler(WatchDocument, handlers.watch_document, atomic=False, logged=False),
            Handler(UpdateFact, proposals.update, atomic=False, logged=False),
            Handler(KeepFact, proposals.keep, logged=False),
        ],
        jobs=[
            Handler(CheckWatch, poller.check, atomic=False, logged=False),
            Handler(ProposalExpired, proposals.expire, logged=False),
        ],
        subscriptions=[
            Subscription(FileParsed, handlers.take_new_version),
            Subscription(FolderNamed, handlers.watch_folder),
        ],
        tools=lambda _: tools,
        shared_things=ThingSource(service.in_room, Handover(service.transferable, service.give)),
        personal_data=[PersonalData(WATCHES, text_fields=["title", "target"], requested=True)],
        background=poller.follow_folders,
    )
