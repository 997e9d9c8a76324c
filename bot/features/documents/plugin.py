"""Registers the documents feature."""

from bot.core import ChatCommand, Container, Handler, Hook, Plugin, Priority
from bot.core.ports import DocumentIngest, DocumentUploads, Handover, ThingSource
from bot.core.services.shared.reverters import Reverters
from bot.features.documents.citations import add_citation
from bot.features.documents.handlers import DIFF_PHRASES, DOCUMENTS_PHRASES, SAVE_PHRASES, DocumentHandlers
from bot.features.documents.models import (
    BrowseDocument,
    DiffDocument,
    IndexDocument,
    RemoveDocument,
    ReplaceDocument,
    SeparateDocument,
)
from bot.features.documents.reverting import DocumentReverter
from bot.features.documents.service import DocumentService
from bot.features.documents.things import DocumentThings
from bot.features.documents.tools import DocumentTools
from bot.features.documents.uploads import UploadHandlers


def create(container: Container) -> Plugin:
    service, handlers, tools = container[DocumentService], container[DocumentHandlers], container[DocumentTools].all()
    uploads, things = container[UploadHandlers], container[DocumentThings]
    container.provide(DocumentIngest, service)
    container.provide(DocumentUploads, uploads)
    container[Reverters]["document"] = container[DocumentReverter]
    return Plugin(
        commands=[
            ChatCommand("save", handlers.save, private=False, atomic=False, phrases=SAVE_PHRASES, logged=False),
            ChatCommand(
                "documents",
                handlers.browse,
                private=False,
                atomic=False,
                phrases=DOCUMENTS_PHRASES,
                logged=False,
                reads_with="",
            ),
            ChatCommand(
                "diff", handlers.diff, private=False, atomic=False, phrases=DIFF_PHRASES, logged=False, reads_with=".*"
            ),
        ],
        actions=[
            Handler(BrowseDocument, handlers.open, atomic=False, logged=False),
            Handler(DiffDocument, handlers.show_changes, atomic=False, logged=False),
            Handler(RemoveDocument, handlers.erase, logged=False, consent=True),
            Handler(ReplaceDocument, uploads.replace, atomic=False, logged=False),
            Handler(SeparateDocument, uploads.separate, atomic=False, logged=False),
        ],
        jobs=[Handler(IndexDocument, service.index, atomic=False)],
        tools=lambda _: tools,
        shared_things=ThingSource(things.in_room, Handover(things.in_room, things.give)),
        attachment_readers=[Hook(uploads.read_attachments, Priority.LAST)],
        file_readers={"file": uploads.text_of},
        reply_filters=[Hook(add_citation)],
    )
