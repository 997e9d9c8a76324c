"""The payloads of documents' buttons and jobs."""

from bot.core import Payload


class IndexDocument(Payload):
    stored_as = "document.file"

    id: str


class RemoveDocument(Payload):
    stored_as = "document.remove"

    id: str


class ReplaceDocument(Payload):
    stored_as = "document.replace"
    old: str
    new: str


class SeparateDocument(Payload):
    stored_as = "document.separate"
    id: str


class BrowseDocument(Payload):
    """What /documents is to do with a document."""

    stored_as = "document.browse"
    id: str = ""
    version: int | None = None  # to be sent as a file
    topic: tuple[str, ...] | None = None  # to be filed under


class DiffDocument(Payload):
    stored_as = "document.diff"
    id: str
    start: int = 0  # how many changes have been listed
