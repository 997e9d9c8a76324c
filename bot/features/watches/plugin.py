"""Registers the watches feature."""

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Subscription
from bot.core.events import FileParsed, FolderNamed
from bot.features.watches.handlers import WATCH_PHRASES, WatchHandlers
from bot.features.watches.models import CheckWatch, KeepFact, ProposalExpired, StopWatch, UpdateFact, WatchDocument
from bot.features.watches.polling import WatchPoller
from bot.features.watches.proposals import FactProposals
from bot.features.watches.repository import WATCHES
from bot.features.watches.service import WatchService
from bot.features.watches.tools import WatchTools


def create(container: Container) -> Plugin:
    service, poller, proposals = container[WatchService], container[WatchPoller], container[FactProposals]
    command, tools = container[WatchHandlers].command, container[WatchTools].all()
    return Plugin(
        commands=[
            ChatCommand(
                "watch",
                command,
                private=False,
                atomic=False,
                phrases=WATCH_PHRASES,
                logged=False,
                usage="[URL|stop NAME]",
                reads_with="",
            )
        ],
        actions=[
            Handler(StopWatch, service.stop_chosen, logged=False),
            Handler(WatchDocument, service.watch_chosen, atomic=False, logged=False),
            Handler(UpdateFact, proposals.update, atomic=False, logged=False),
            Handler(KeepFact, proposals.keep, logged=False),
        ],
        jobs=[
            Handler(CheckWatch, poller.check, atomic=False, logged=False),
            Handler(ProposalExpired, proposals.expire, logged=False),
        ],
        subscriptions=[
            Subscription(FileParsed, service.take_new_version),
            Subscription(FolderNamed, lambda named: service.watch_folder(named.turn, named.path)),
        ],
        tools=lambda _: tools,
        personal_data=[PersonalData(WATCHES, text_fields=["title", "target"], requested=True)],
        background=poller.follow_folders,
    )
