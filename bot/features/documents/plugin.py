"""Registers the documents feature."""

from bot.core import ChatCommand, Container, Handler, Hook, Permission, Plugin, Priority
from bot.core.ports import DocumentIngest
from bot.features.documents.citations import add_citation
from bot.features.documents.handlers import DOCUMENTS_PHRASES, SAVE_PHRASES, DocumentHandlers
from bot.features.documents.models import (
    BrowseDocument,
    DiffDocument,
    IndexDocument,
    RemoveDocument,
    ReplaceDocument,
    SeparateDocument,
)
from bot.features.documents.outlines import DocumentIndexer
from bot.features.documents.service import DocumentService
from bot.features.documents.tools import DocumentTools
from bot.features.documents.versions import DIFF_PHRASES, VersionService


def create(container: Container) -> Plugin:
    service, handlers, tools = container[DocumentService], container[DocumentHandlers], container[DocumentTools].all()
    versions = container[VersionService]
    container.provide(DocumentIngest, service)
    return Plugin(
        commands=[
            ChatCommand("save", handlers.save, private=False, atomic=False, phrases=SAVE_PHRASES, logged=False),
            ChatCommand(
                "documents",
                handlers.browse,
                private=False,
                phrases=DOCUMENTS_PHRASES,
                logged=False,
                usage="[NAME|version N NAME]: browse or erase",
                reads_with="",
            ),
            ChatCommand(
                "diff",
                versions.diff,
                private=False,
                atomic=False,
                phrases=DIFF_PHRASES,
                logged=False,
                usage="[NAME]: what changed in a document",
                permission=Permission.READ,
            ),
        ],
        actions=[
            Handler(BrowseDocument, handlers.open, logged=False),
            Handler(DiffDocument, versions.show_changes, atomic=False, logged=False),
            Handler(RemoveDocument, service.remove, logged=False),
            Handler(ReplaceDocument, versions.replace, atomic=False, logged=False),
            Handler(SeparateDocument, versions.separate, atomic=False, logged=False),
        ],
        jobs=[Handler(IndexDocument, container[DocumentIndexer].index, atomic=False)],
        tools=lambda _: tools,
        attachment_readers=[Hook(handlers.read_attachments, Priority.LAST)],
        reply_filters=[Hook(add_citation)],
    )
