"""What the documents feature finds out about versions, and the payloads of its buttons and jobs."""

from dataclasses import dataclass

from bot.core import Payload
from memory.documents import Saved
from memory.documents.differences import Difference


@dataclass(frozen=True)
class Predecessor:
    """The document that a new file may be the next version of."""

    document: Saved
    is_certain: bool


@dataclass(frozen=True)
class Comparison:
    old: Saved
    new: Saved
    changes: list[Difference]
    meaning: list[str]  # These are a model's sentences on what the changes mean.
    is_identical: bool  # Two versions with no changes may still differ in layout.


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
    version: int | None = None  # This version is to be sent as a file.
    topic: tuple[str, ...] | None = None  # The document is to be filed under this topic.


class DiffDocument(Payload):
    stored_as = "document.diff"
    id: str
    start: int = 0  # This many changes have been listed already.
