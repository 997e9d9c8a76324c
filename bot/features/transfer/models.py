"""An import in progress, and the payloads of the buttons and jobs of import and export."""

from pydantic import BaseModel

from bot.core import Payload
from bot.infra.i18n import Markup, Translator, bullets, paragraphs
from bot.infra.owned import Owned
from memory import redact

_NAMED_FAULTS = 20


class ImportTally(BaseModel):
    messages: int = 0
    notes: int = 0
    reminders: int = 0
    records: int = 0
    for_others: int = 0
    known: int = 0
    bad: int = 0
    faults: list[tuple[str, str]] = []
    renamed: list[tuple[str, str]] = []

    def rename(self, title: str, note: str) -> None:
        self.renamed += [(title, note)] if (title, note) not in self.renamed else []

    def fault(self, position: str, cause: str) -> None:
        self.bad += 1
        self.faults += [(position, redact(cause))] if len(self.faults) < _NAMED_FAULTS else []

    def restored(self, kind: str, is_new: bool | None) -> None:
        if is_new is None:
            self.for_others += 1
        elif not is_new:
            self.known += 1
        elif kind == "reminder":
            self.reminders += 1
        else:
            self.records += 1

    def report(self, t: Translator, formats: str) -> Markup:
        counts = self.model_dump(exclude={"faults", "renamed"})
        lines = [t(f"transfer.{name}", count=f"{count:,}") for name, count in counts.items() if count]
        lines += [t("transfer.renamed", title=title, note=note) for title, note in self.renamed]
        faults = [t("transfer.fault", position=position, cause=cause) for position, cause in self.faults]
        added = self.messages + self.notes + self.reminders + self.records
        title = t("transfer.imported" if added else "transfer.nothing_new", formats=formats)
        return paragraphs(title, bullets([*lines, *faults]))


class UploadChunk(Owned):
    """Part of a file that is being imported. It is stored so that any worker can go on with it."""

    file: str
    content: bytes


class WaitingNote(Owned):
    """Its id is that of the log entry which is to become a fact."""


class ImportProgress(Payload):
    stored_as = "import"

    file: str
    name: str
    me: str = ""  # the id of the speaker who is the person
    conversation: str | None = None  # only this one, as for a room
    done: int = 0
    tally: ImportTally = ImportTally()


class SpeakerChoice(ImportProgress):
    stored_as = "import.speaker"


class LearningChoice(Payload):
    stored_as = "import.learn"

    now: bool


class LearnImported(Payload):
    stored_as = "study"

    with_model: bool


class ExportData(Payload):
    stored_as = "export"
