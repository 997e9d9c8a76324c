"""Registers the wiki feature."""

from functools import partial

from bot.core import ChatCommand, Container, Handler, Plugin, Subscription
from bot.core.events import DataRemoved, PagesCommitted, SpaceIdle
from bot.core.ports import Handover, ThingSource, WikiProse
from bot.core.services.shared.reverters import Reverters
from bot.features.wiki.consolidation import ConsolidationService, DreamReverter
from bot.features.wiki.dream_handlers import DREAM_PHRASES, DreamHandlers
from bot.features.wiki.editing import EditService
from bot.features.wiki.folders import FolderService
from bot.features.wiki.handlers import WIKI_PHRASES, WikiHandlers
from bot.features.wiki.models import (
    AddToNote,
    Consolidate,
    LearnEdit,
    LearnLines,
    OpenPage,
    ReportEdit,
    SyncFolders,
    UndoConsolidation,
)
from bot.features.wiki.prompt import WikiPrompt
from bot.features.wiki.prose import ProseService
from bot.features.wiki.reverting import PageReverter
from bot.features.wiki.things import PageThings
from bot.features.wiki.tools import WikiTools
from bot.infra.jobs import JobHandler


def create(container: Container) -> Plugin:
    handlers, dreams, folders = container[WikiHandlers], container[DreamHandlers], container[FolderService]
    edits, tools = container[EditService], container[WikiTools].all()
    things = container[PageThings]
    container.provide(WikiProse, container[ProseService])
    command = partial(ChatCommand, private=False, logged=False, uses_facts=True)
    container[Reverters].update(page=container[PageReverter], dream=container[DreamReverter])
    return Plugin(
        commands=[
            command("wiki", handlers.wiki, atomic=False, phrases=WIKI_PHRASES, reads_with=""),
            command("dream", dreams.command, phrases=DREAM_PHRASES),
        ],
        actions=[
            Handler(UndoConsolidation, dreams.undo, logged=False),
            Handler(AddToNote, handlers.add_to_note, logged=False),
            Handler(OpenPage, handlers.press, atomic=False, logged=False),
        ],
        jobs=[
            Handler(Consolidate, dreams.run, atomic=False, logged=False),
            Handler(LearnEdit, edits.correct, atomic=False, logged=False),
            Handler(LearnLines, edits.learn, atomic=False, logged=False),
            Handler(ReportEdit, handlers.report_edit, logged=False),
        ],
        system_jobs={SyncFolders.stored_as: JobHandler(folders.sync)},
        subscriptions=[
            Subscription(PagesCommitted, lambda committed: folders.sync_soon(committed.space)),
            Subscription(DataRemoved, lambda _: folders.sync_soon(None)),
            Subscription(SpaceIdle, container[ConsolidationService].on_idle),
        ],
        tools=lambda _: tools,
        shared_things=ThingSource(things.in_room, Handover(things.held, things.give)),
        prompt=container[WikiPrompt].sections,
        background=folders.follow_edits,
    )
