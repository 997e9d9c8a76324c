"""The payloads of the wiki's buttons and jobs."""

from bot.core import Payload


class Consolidate(Payload):
    stored_as = "dream"

    asked: bool  # the person waits for a report


class UndoConsolidation(Payload):
    stored_as = "dream.undo"

    id: str | None = None  # None: the latest


class OpenPage(Payload):
    """What /wiki is to do with a page."""

    stored_as = "page.open"

    path: str
    verb: str | None  # None: read it
    version: int | None


class LearnEdit(Payload):
    stored_as = "page.learn"

    entry: str  # the edited line, in the log
    replaces: str | None  # the fact that the line used to state


class SyncFolders(Payload):
    stored_as = "mirror"

    space: str | None = None  # None: every folder that is out of date
