"""Checks what an extractor proposes against what was really said, and gives it its dates."""

import re
from collections.abc import Sequence
from datetime import datetime

from memory.facts.events import with_stated_event
from memory.facts.reader import Statement
from memory.facts.views import changed, claim_of, with_event
from memory.text import speech
from memory.text.normalization import fold, plain
from memory.text.periods import Lean, Period, at_clock, find_period
from memory.text.secrets import certain_secrets, holds_secret
from memory.text.terms import names
from memory.types import TRACKED, Entity, Entry, Fact, new_id

MAX_CHARACTERS = 1000

_BOUNDED = re.compile(
    r"\b(?:this|next) (?:week|month|year)\b|\btoday's\b|\b(?:until|till)\b"
    r"|[这本下]个?(?:周|星期|月)(?![一二三四五六日天])|今年"
)
_PAST = re.compile(
    r"\b(?:was|were|went|had|got|did|met|saw|took|bought|began|(?!moved|(?:re)?scheduled|booked|changed|pushed|postponed"
    r"|planned|need)[a-z]{2,}ed)\b|(?<!改)(?<!改成)过"
)
_SCHEDULED = re.compile(
    r"\b(?:appointment|meeting|interview|flight|trip|exam|party|dinner|lunch|deadline|due|wedding|concert|haircut|call"
    r"|visit|class|surgery|going to|flying|leaving|will|moved to|is on)\b"
    r"|开会|会议|的会|面试|航班|考试|预约|聚会|出差|截止|要去"
)
_RECURRING = re.compile(r"\b(?:every|each|daily|weekly|birthday|anniversary)\b|每|生日")


def origin_of(statement: Statement, entries: Sequence[Entry]) -> Entry | None:
    """Returns the message that the statement quotes, or None if it is made up, holds a secret or quotes a forward.

    A fact belongs to whoever wrote the quoted words. The message that the statement names only chooses among several
    that hold them, since a model may miscount lines. One that names some other message is not news.
    """
    quote = plain(statement.quote)
    if not quote or not statement.text.strip() or len(statement.text) > MAX_CHARACTERS:
        return None
    cleared = {value for entry in entries for value in entry.cleared}
    if holds_secret(statement.text, cleared) or any(certain_secrets(text, cleared) for text in _strings(statement)):
        return None
    quoted = [entry for entry in entries if quote in plain(speech.own_text(entry.text))]
    if statement.entry:
        if (named := next((entry for entry in entries if entry.id == statement.entry), None)) is None:
            return None
        if len(quoted) > 1:
            quoted = [named] if named in quoted else [entry for entry in quoted if entry.person == named.person]
    return quoted[-1] if len({entry.person for entry in quoted}) == 1 else None


def unquoted(text: str, statements: Sequence[Statement]) -> list[str]:
    """Returns the sentences of a text that no statement quotes."""
    quotes = [plain(statement.quote) for statement in statements]
    sentences = {sentence: plain(sentence) for sentence in speech.sentences(text)}
    return [
        sentence
        for sentence, words in sentences.items()
        if words and not any(quote in words or words in quote for quote in quotes)
    ]


def as_given(text: str) -> Statement:
    """Returns a statement of the text word for word, with the labels that rules can give it without a model."""
    folded = fold(text)
    scheduled = _SCHEDULED.search(folded) and not _RECURRING.search(folded)
    bounded = _BOUNDED.search(folded) and not scheduled and not _PAST.search(folded)
    return Statement(
        text=text,
        quote=text,
        kind=speech.kind_in(text),
        event=speech.occasion_in(text),
        entities=tuple(Entity(name=name) for name in names(text)[:10]),
        when=text if scheduled else "",
        until=text if bounded else "",
    )


def as_correction(text: str, old: Fact, extracted: Statement | None) -> Statement:
    """Returns a statement of exactly this text. It has the model's labels, or else those of the old fact."""
    new = extracted or as_given(text)
    entities = {
        fold(each.name or each.role): each.with_names(lambda name: fold(name) in fold(text))
        for each in (*new.entities, *old.entities)
        if fold(each.name or each.role) in fold(text)
    }
    labels = {"subject": old.subject, "attribute": old.attribute, "communal": old.communal} if not new.attribute else {}
    labels |= {"event": old.event} if old.occasion and not (new.attribute or new.event) else {}
    kind = old.kind if new.kind == "other" and old.kind not in TRACKED else new.kind
    written = {"text": text, "entities": tuple(entities.values()), "kind": kind, "origin": "stated", "confidence": 1}
    return new.model_copy(update=labels | written)


def as_fact(statement: Statement, entry: Entry, now: datetime) -> Fact:
    def period(words: str, lean: Lean) -> Period | None:
        return find_period(words, entry.at, entry.zone, lean) if words else None

    event = period(statement.when, -1 if _PAST.search(fold(statement.quote)) else 1)
    if event and event.unit == "day":
        event = at_clock(event, statement.when)
    if event and statement.occasion and event.unit not in ("day", "minute"):
        event = None  # the first of the month would be taken for the day
    since, until = period(statement.since, -1), period(statement.until, 1)
    start = min(since.start, entry.at) if since else entry.at
    version = new_id()
    fact = Fact(
        **dict(claim_of(statement)),
        id=version,
        version=version,
        person=entry.person,
        speaker=entry.speaker,
        rooms=(entry.room,) if entry.room else (),
        sources=(entry.source,),
        valid_from=start,
        learned_at=now,
        untrusted=entry.untrusted,
        event_at=event and event.start,
        all_day=bool(event and event.unit != "minute"),
        expires_at=until and until.end,
    )
    communal = bool(fact.communal and entry.room and fact.subject != "self" and fact.origin == "stated")
    subject = entry.speaker if fold(fact.subject) == fold(entry.speaker) else fact.subject
    fact = changed(fact, subject=subject, communal=communal, **_labels(fact))
    fact = with_stated_event(fact, event, until, statement.repeat, entry.zone)
    if fact.calendar_event and not entry.addressed:
        fact = with_event(fact, fact.calendar_event.replace(is_overheard=True))
    if until and fact.expires_at and until.end <= entry.at:  # It was already over when it was said.
        return changed(fact, status="expired", valid_from=min(start, until.start), valid_to=until.end)
    return fact


def _labels(fact: Fact) -> dict[str, str]:
    """Returns the fact's kind and event. Rules fill them in only if the model gave neither a kind nor an attribute."""
    kind, event = fact.kind, fact.event
    if kind == "other" and not fact.attribute:
        kind, event = speech.kind_in(fact.text), event or speech.occasion_in(fact.text)
    return {"kind": "event" if kind == "other" and fact.event_at else kind, "event": event}


def _strings(statement: Statement) -> list[str]:
    details = [
        f"{name}: {value}" for name, value in {statement.attribute: statement.value, **statement.details}.items()
    ]
    return [statement.text, statement.quote, *details]
