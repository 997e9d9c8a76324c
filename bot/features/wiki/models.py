"""The results of changes to pages, and the payloads of the wiki's buttons and jobs."""

from dataclasses import dataclass
from typing import Literal

from bot.core import Payload, Room
from bot.core.services.shared.models import Denial
from bot.infra.owned import DerivedFrom
from memory import Fact
from memory.pages import Page


class AddToNote(Payload):
    stored_as = "page.add_to_note"

    title: str
    text: str
    derived_from: DerivedFrom = []


NoteOutcome = Page | Denial | Literal["empty", "full"]


@dataclass(frozen=True)
class RoomNote:
    """A note of another room, which this place may read."""

    room: Room
    page: Page


@dataclass(frozen=True)
class Reverted:
    before: Page
    after: Page  # It is `before` itself if no line could change.
    wanted: Page
    unrestored: list[tuple[str, Fact]]  # Each old wording that cannot come back, and its fact as it is now.
    leaves_facts: bool  # Some lines went whose facts still hold.


class Consolidate(Payload):
    stored_as = "dream"

    asked: bool  # The person asked for it, and waits for a report.
    with_prose: bool = False  # It writes prose although nobody asked in a chat, as for `kith dream`.


class UndoConsolidation(Payload):
    stored_as = "dream.undo"

    id: str | None = None  # None means the latest dream.


class OpenPage(Payload):
    """What /wiki is to do with a page."""

    stored_as = "page.open"

    path: str
    verb: str | None  # None means to read the page.
    version: int | None
    room: str | None = None  # It is set to read a note of another room.


class LearnEdit(Payload):
    stored_as = "page.learn"

    entry: str  # This log entry holds the edited line.
    replaces: str | None  # The line used to state this fact.
    is_undoing: bool = False  # It follows from an /undo, so a further /undo must not take it back.


class LearnLines(Payload):
    stored_as = "page.learn_lines"

    removed: list[str] = []  # These log entries are typed lines that have left their page.
    waits: bool = False  # The job waits until Kith has a model.
    is_undoing: bool = False  # It is as for `LearnEdit`.


class ReportEdit(Payload):
    """A file in a folder was not stored as it was saved."""

    stored_as = "page.tell"

    path: str
    outcome: Literal["clash", "too_long"]


class SyncFolders(Payload):
    stored_as = "mirror"

    space: str | None = None  # None means every folder that is out of date.
