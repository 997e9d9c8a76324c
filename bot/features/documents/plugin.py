"""Registers the documents feature."""

from bot.core import ChatCommand, Container, DocumentIngest, Handler, Hook, Plugin, Priority
from bot.features.documents.citations import add_citation
from bot.features.documents.handlers import DOCUMENTS_PHRASES, SAVE_PHRASES, DocumentHandlers
from bot.features.documents.models import IndexDocument, RemoveDocument
from bot.features.documents.outlines import DocumentIndexer
from bot.features.documents.service import DocumentService
from bot.features.documents.tools import DocumentTools


def create(container: Container) -> Plugin:
    service, handlers, tools = container[DocumentService], container[DocumentHandlers], container[DocumentTools].all()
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
                usage="[NAME]: browse or erase",
            ),
        ],
        actions=[Handler(RemoveDocument, service.remove, logged=False)],
        jobs=[Handler(IndexDocument, container[DocumentIndexer].index, atomic=False)],
        tools=lambda _: tools,
        attachment_readers=[Hook(handlers.read_attachments, Priority.LAST)],
        reply_filters=[Hook(add_citation)],
    )
