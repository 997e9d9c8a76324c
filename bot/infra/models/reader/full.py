"""The reader for a capable model: one call to extract a burst, one to judge a fact, one to sum up a stretch."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import Entity, Entry, Fact, Passage, Relation, Scope, Statement, Summary, Verdict
from memory.text.periods import zone_of
from memory.types import Origin

_NEW_CHARACTERS = 8000
_OVERLAP = 300
_OTHER_CHARACTERS = 400
_NAME_CHARACTERS = 60

RoomTitles = Callable[[Scope], Awaitable[Mapping[str, str]]]
"""Returns, by id, the titles of the rooms that may be named in a place."""


class ExtractedEntity(BaseModel):
    name: str
    kind: str = ""
    role: str = ""


class Detail(BaseModel):
    name: str
    value: str


class ExtractedFact(BaseModel):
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
    since: str = ""
    until: str = ""
    sentiment: float = 0
    origin: Origin = "stated"
    confidence: float = 1
    communal: bool = False

    def statement(self) -> Statement:
        tidied = {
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
    known: int
    relation: Relation
    sure: bool = True


class Judgment(BaseModel):
    verdicts: list[JudgedPair] = []


class EpisodeSummary(BaseModel):
    summary: str = ""
    key_events: list[str] = []


class FullReader:
    def __init__(self, models: Models, room_titles: RoomTitles | None = None) -> None:
        self._models = models
        self._room_titles = room_titles

    async def extract(self, passage: Passage) -> Sequence[Statement] | None:
        """A long message is a burst of its own, and is read in overlapping parts."""
        first = passage.messages[0]
        if len(first.text) <= _NEW_CHARACTERS:
            return await self._extract(passage)
        statements: dict[str, Statement] = {}
        for start in range(0, len(first.text) - _OVERLAP, _NEW_CHARACTERS - _OVERLAP):
            part = first.model_copy(update={"text": first.text[start : start + _NEW_CHARACTERS]})
            if (found := await self._extract(passage.model_copy(update={"messages": (part,)}))) is None:
                return None
            statements |= {statement.text: statement for statement in found}
        return list(statements.values())

    async def _extract(self, passage: Passage) -> Sequence[Statement] | None:
        first = passage.messages[0]
        text = _sections(
            {
                "KNOWN FACTS": [f"- {_described(fact)}" for fact in passage.known],
                "EARLIER TALK": [_line(entry, _OTHER_CHARACTERS) for entry in passage.earlier],
                f"NEW MESSAGES, {'in a group' if first.room else 'in private'}, time zone {first.zone}": [
                    _line(entry, _NEW_CHARACTERS) for entry in passage.messages
                ],
            }
        )
        answer = await self._models.ask(
            prompt(__package__, "extract"), text, Extraction, purpose="extract", person=passage.person
        )
        return [found.statement() for found in answer.facts] if answer else None

    async def judge(self, new: Fact, quote: str, candidates: Sequence[Fact]) -> Sequence[Verdict] | None:
        here = next(iter(new.rooms), None)
        spans_rooms = any(fact.rooms and here not in fact.rooms for fact in candidates)
        titles = await self._room_titles(Scope(new.person, here)) if self._room_titles and spans_rooms else {}

        def said(fact: Fact) -> str:
            speaker = _quoted(fact.speaker[:_NAME_CHARACTERS]) if fact.speaker else "someone"
            return f"{_described(fact)}, said {fact.said_at:%Y-%m-%d} by {speaker} {_place(fact, here, titles)}"

        text = _sections(
            {
                "KNOWN": [f"{n}. {said(fact)}" for n, fact in enumerate(candidates, 1)],
                "NEW": [f"{said(new)}, in the words {_quoted(quote[:_OTHER_CHARACTERS])}"],
            }
        )
        answer = await self._models.ask(
            prompt(__package__, "judge"), text, Judgment, purpose="judge", person=new.person
        )
        if answer is None:
            return None
        return [Verdict(candidate=one.known - 1, relation=one.relation, sure=one.sure) for one in answer.verdicts]

    async def summarise(self, entries: Sequence[Entry]) -> Summary | None:
        text = "\n".join(_line(entry, _OTHER_CHARACTERS) for entry in entries)
        answer = await self._models.ask(
            prompt(__package__, "summarise"), text, EpisodeSummary, purpose="summarise", person=entries[-1].person
        )
        return Summary(text=answer.summary, key_events=tuple(answer.key_events)) if answer and answer.summary else None


def _sections(sections: dict[str, list[str]]) -> str:
    return "\n\n".join("\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)


def _line(entry: Entry, characters: int) -> str:
    speaker = "Assistant" if entry.role in ("assistant", "notice") else entry.speaker or "Speaker"
    return (
        f"[{entry.at.astimezone(zone_of(entry.zone)):%A %Y-%m-%d %H:%M}] {speaker}: {_quoted(entry.text[:characters])}"
    )


def _described(fact: Fact) -> str:
    return _quoted(fact.text[:_OTHER_CHARACTERS]) + (f" ({fact.subject}: {fact.attribute})" if fact.attribute else "")


def _place(fact: Fact, here: str | None, titles: Mapping[str, str]) -> str:
    if not fact.rooms:
        return "in private"
    rooms = [here] if here and here in fact.rooms else fact.rooms
    title = next((titles[room] for room in rooms if room in titles), "")
    place = "in this room" if here in fact.rooms else "in another room"
    return f"{place}, {_quoted(title[:_NAME_CHARACTERS])}" if title else place


def _quoted(text: str) -> str:
    """Puts the text in quotes and on one line, so that a message cannot pass for another person's."""
    return json.dumps(text, ensure_ascii=False)
