"""Registers the wiki feature."""

from bot.core import ChatCommand, Container, Handler, Plugin, Subscription
from bot.core.events import DataRemoved, PagesCommitted, SpaceIdle
from bot.features.wiki.consolidation import ConsolidationService
from bot.features.wiki.editing import EditService
from bot.features.wiki.folders import FolderService
from bot.features.wiki.handlers import DREAM_PHRASES, WIKI_PHRASES, WikiHandlers
from bot.features.wiki.models import (
    Consolidate,
    LearnEdit,
    LearnLines,
    OpenPage,
    SyncFolders,
    TellOfEdit,
    UndoConsolidation,
)
from bot.features.wiki.prompt import WikiPrompt
from bot.features.wiki.tools import WikiTools
from bot.infra.jobs import JobHandler


def create(container: Container) -> Plugin:
    handlers, folders, consolidation = (
        container[WikiHandlers],
        container[FolderService],
        container[ConsolidationService],
    )
    edits, tools = container[EditService], container[WikiTools].all()
    return Plugin(
        commands=[
            ChatCommand(
                "wiki",
                handlers.wiki,
                private=False,
                atomic=False,
                phrases=WIKI_PHRASES,
                logged=False,
                usage="[PAGE|history PAGE|diff PAGE|revert PAGE]",
                reads_with="",
            ),
            ChatCommand(
                "dream",
                handlers.dream,
                private=False,
                phrases=DREAM_PHRASES,
                logged=False,
                usage="[history|undo [N]]: tidy memory, update the wiki",
            ),
        ],
        actions=[
            Handler(UndoConsolidation, consolidation.undo, logged=False),
            Handler(OpenPage, handlers.open, logged=False),
        ],
        jobs=[
            Handler(Consolidate, consolidation.run, atomic=False, logged=False),
            Handler(LearnEdit, edits.correct, atomic=False, logged=False),
            Handler(LearnLines, edits.learn, atomic=False, logged=False),
            Handler(TellOfEdit, folders.tell_of_edit, logged=False),
        ],
        system_jobs={SyncFolders.stored_as: JobHandler(folders.sync)},
        subscriptions=[
            Subscription(PagesCommitted, lambda committed: folders.sync_soon(committed.space)),
            Subscription(DataRemoved, lambda _: folders.sync_soon(None)),
            Subscription(SpaceIdle, consolidation.on_idle),
        ],
        tools=lambda _: tools,
        prompt=container[WikiPrompt].sections,
        background=folders.follow_edits,
    )
