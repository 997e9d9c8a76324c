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
