"""The shapes of a capable model's answers when it reads talk and judges facts."""

from typing import Literal

from pydantic import BaseModel

from memory import Entity, Relation, Statement, Summary
from memory.facts.reader import Passage
from memory.text.normalization import plain
from memory.types import Origin


class ExtractedEntity(BaseModel):
    name: str = ""
    kind: str = ""
    role: str = ""
    role_as_said: str = ""
    aliases: list[str] = []


class Detail(BaseModel):
    name: str
    value: str


class ExtractedFact(BaseModel):
    line: int = 0
    quote: str
    text: str
    subject: str = "self"
    attribute: str = ""
    value: str = ""
    kind: Literal["identity", "safety", "style", "preference", "event", "other"] = "other"
    entities: list[ExtractedEntity] = []
    event: str = ""
    details: list[Detail] = []
    when: str = ""
    repeat: str = ""
    since: str = ""
    until: str = ""
    sentiment: float = 0
    origin: Origin = "stated"
    confidence: float = 1
    communal: bool = False
    routine: bool = False

    @property
    def texts(self) -> list[str]:
        """Its words, without the labels and dates that the model adds."""
        names = (name for each in self.entities for name in (each.name, each.role_as_said, *each.aliases))
        details = (each.value for each in self.details)
        return [self.text, self.subject, self.value, *names, *details]

    def _cited(self, passage: Passage) -> str:
        """Returns the id of the cited line. An earlier line that lacks the quote is a miscount, and is left out."""
        if not 0 < self.line <= len(passage.lines):
            return ""
        line = passage.lines[self.line - 1]
        is_new = any(line.id == message.id for message in passage.messages)
        return line.id if is_new or plain(self.quote) in plain(line.text) else ""

    def statement(self, passage: Passage) -> Statement:
        tidied = {
            "entry": self._cited(passage),
            "is_routine": self.routine,
            "subject": self.subject or "self",
            "entities": [Entity(**named.model_dump()) for named in self.entities],
            "details": {detail.name.replace("\0", ""): detail.value for detail in self.details},
            "sentiment": min(1, max(-1, self.sentiment)),
            "confidence": min(1, max(0, self.confidence)),
        }
        return Statement.model_validate(self.model_dump() | tidied)


class Extraction(BaseModel):
    facts: list[ExtractedFact] = []


class JudgedPair(BaseModel):
    new: int = 0
    known: int
    relation: Relation
    sure: bool = True


class Judgment(BaseModel):
    verdicts: list[JudgedPair] = []


class EpisodeSummary(BaseModel):
    summary: str = ""
    key_events: list[str] = []

    def as_summary(self) -> Summary | None:
        return Summary(text=self.summary, key_events=tuple(self.key_events)) if self.summary else None


class PartSummary(EpisodeSummary):
    part: int = 1


class Summaries(BaseModel):
    summaries: list[PartSummary] = []
