"""An import in progress, and the payloads of the buttons and jobs of import and export."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, BeforeValidator, PlainSerializer

from adapters.events import Attachment
from bot.core import Payload
from bot.core.personal_data import ExportRecord
from bot.features.transfer.readers.written_dates import DateDoubt
from bot.ical.revisions import EventRevision
from bot.infra.owned import Owned
from memory import redact

_NAMED_FAULTS = 20
_NAMED_EVENTS = 10

EventNews = Literal["changed", "cancelled", "dropped", "older"]


class ImportTally(BaseModel):
    messages: int = 0
    notes: int = 0
    events: int = 0
    event_news: dict[EventNews, int] = {}
    named_events: dict[EventNews, list[str]] = {}
    reminders: int = 0
    records: int = 0
    for_others: int = 0
    known: int = 0
    bad: int = 0
    faults: list[tuple[str, str]] = []
    renamed: list[tuple[str, str]] = []

    def note_renamed(self, title: str, note: str) -> None:
        self.renamed += [(title, note)] if (title, note) not in self.renamed else []

    def note_event(self, news: EventNews, words: str) -> None:
        self.event_news[news] = self.event_news.get(news, 0) + 1
        if self.event_news[news] <= _NAMED_EVENTS:
            self.named_events.setdefault(news, []).append(redact(words))

    def note_fault(self, position: str, cause: str) -> None:
        self.bad += 1
        self.faults += [(position, redact(cause))] if len(self.faults) < _NAMED_FAULTS else []

    def note_restored(self, kind: str, is_new: bool | None) -> None:
        if is_new is None:
            self.for_others += 1
        elif not is_new:
            self.known += 1
        elif kind == "reminder":
            self.reminders += 1
        else:
            self.records += 1


@dataclass(frozen=True)
class Estimate:
    """What it would cost to have a model learn from the imported notes and messages that are waiting."""

    waiting: int
    calls: int
    tokens: int
    dollars: float | None


class UploadChunk(Owned):
    """Part of a file that is being imported. It is stored so that any worker can go on with it."""

    file: str
    content: bytes


class WaitingNote(Owned):
    """An imported note that is to become a fact. Its id is that of its log entry."""


def _as_moment(value: object) -> object:
    if not isinstance(value, str):
        return value
    return datetime.fromisoformat(value) if "T" in value else date.fromisoformat(value)


class OccurrenceImport(BaseModel):
    """The newest imported change to one time of a series."""

    # This is stored as text, since BSON has neither dates nor offsets.
    replaces: Annotated[AwareDatetime | date, BeforeValidator(_as_moment), PlainSerializer(lambda at: at.isoformat())]
    revision: EventRevision
    digest: str  # It is empty if that time was cancelled.
    is_separate: bool  # It came in a file without its series.
    entry: str = ""  # If it has reminders of its own, they derive from this log entry.


class EventImport(Owned):
    """Says which event was made of an imported one, whose hashed UID is the id, and which revisions have been seen."""

    event: str = ""  # It is empty if none was made, as of a to-do, or of a cancellation that came first.
    digest: str = ""  # This hashes the event as the file last gave it.
    revision: EventRevision | None = None  # It is None while only single times of a series have come.
    occurrences: list[OccurrenceImport] = []
    is_restored: bool = False  # It came with an export of Kith's, which gave its reminders other ids.

    @classmethod
    def without_times(cls, row: ExportRecord) -> Self:
        """This much outlives the event's erasure, so that its file does not bring it back."""
        mark = cls.model_validate(row)
        return cls(id=mark.id, person=mark.person, event=mark.event, digest=mark.digest, revision=mark.revision)


class ImportProgress(Payload):
    stored_as = "import"

    file: str
    name: str
    me: str = ""  # This is the id of the speaker who is the person.
    conversation: str | None = None  # A room imports only this conversation.
    date_doubts: list[DateDoubt] = []
    done: int = 0
    tally: ImportTally = ImportTally()


class ImportChoice(ImportProgress):
    """The import as it is with one answer about its speakers or its dates."""

    stored_as = "import.speaker"


class KeepAsDocument(Payload):
    stored_as = "import.document"

    file: str
    attachment: Attachment


class LearningChoice(Payload):
    stored_as = "import.learn"

    now: bool


class LearnImported(Payload):
    stored_as = "study"

    with_model: bool


class ExportData(Payload):
    stored_as = "export"
