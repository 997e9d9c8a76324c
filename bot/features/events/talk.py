"""Asks each reading of talk what has changed about the place's events. New events are learned as facts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from pydantic import BaseModel

from bot.core import PersonRepository, Turn, say
from bot.core.services.events.agenda import EventAgenda
from bot.core.services.events.formatting import as_statement
from bot.core.services.events.models import EventOrigin, EventSaved, StoredEvent
from bot.core.services.events.service import EventService, stored_event
from bot.features.events import formatting
from bot.features.events.models import EventRequest, EventWords
from bot.features.events.requests import EventRequests
from bot.ical.expansion import on_days
from bot.infra.i18n import Translator, paragraphs
from bot.infra.models.reader.formatting import quoted
from bot.infra.models.reader.topics import ReadingTopic
from bot.infra.prompts import prompt
from memory import Entry, Passage, Statement
from memory.calendar import DAY, CalendarEvent, as_datetime, day_of
from memory.memory import Memory
from memory.text.terms import terms

_LISTED = 25
_AHEAD = 60 * DAY


class EventChangeNews(BaseModel):
    item: int
    line: int
    on: str = ""
    cancelled: bool = False
    when: str = ""
    place: str = ""
    goes: str = ""
    takes: str = ""


class EventNews(BaseModel):
    events: list[EventChangeNews] = []


@dataclass
class EventTalk:
    events: EventService
    requests: EventRequests
    agenda: EventAgenda
    people: PersonRepository
    memory: Memory

    async def topic(self, turn: Turn, passage: Passage) -> ReadingTopic | None:
        today, new = turn.now.date(), [entry.id for entry in passage.messages]
        facts = (
            [] if passage.lines_only else await self.memory.facts.events(turn.scope, today, today + _AHEAD, told_in=new)
        )
        # In private, a change that is only overheard must not reach a room's event.
        own = [stored_event(turn, fact, [turn.room] if turn.room else []) for fact in facts]
        listed = _most_relevant(
            [each for each in own if each.fact.live and (turn.room or not each.fact.rooms)], passage
        )
        if not own:
            return None
        lines = [
            f"{number}. {quoted(as_statement(Translator('en'), each.event, turn.now))}"
            for number, each in enumerate(listed, 1)
        ]
        return ReadingTopic(
            prompt(__package__, "changes"),
            EventNews,
            {"EVENTS": lines},
            [each.id for each in listed],
            lambda _: False,
            partial(self._apply, turn, passage, listed, _acted_on(own)),
            covers=partial(_covers, passage, listed, own),
        )

    async def _apply(
        self, turn: Turn, passage: Passage, listed: Sequence[StoredEvent], done: set[tuple[str, str]], news: EventNews
    ) -> None:
        turn = replace(turn, work=await turn.work.for_open_transaction())
        for change in news.events:
            entry = _cited(passage, change.line)
            if entry is None or not 0 < change.item <= len(listed) or (entry.id, listed[change.item - 1].id) in done:
                continue
            speaker, stored = (
                await self.people.get(entry.person),
                await self.events.get(turn, listed[change.item - 1].id),
            )
            if speaker and stored:
                await self._change(replace(turn.for_person(speaker), asked_at=entry.at), stored, change, entry)
        await turn.work.flush()

    async def _change(self, turn: Turn, stored: StoredEvent, news: EventChangeNews, entry: Entry) -> None:
        """The speaker hears of it in private, since Kith may have misread them."""
        parts = {name: getattr(news, name) or None for name in ("place", "goes", "takes")}
        words, is_all = EventWords(when=news.when, **parts), news.on.strip().lower() == "all"
        if not news.cancelled and words == EventWords():
            return
        # With no days given, the least is changed.
        covers = "all" if is_all or not stored.event.repeats else None if news.on else "next"
        on = news.on if covers is None else ""
        request = EventRequest.model_validate({"cancels": news.cancelled, "on": on, "covers": covers, "words": words})
        turn = replace(turn, cause="request", own_step=f"{entry.id}/{stored.id}")  # So the speaker can undo it.
        result = await self.requests.change(turn, stored, request, EventOrigin(entry))
        saved = result.new if isinstance(result, EventSaved) else None
        if not (isinstance(result, EventSaved) and result.is_unchanged):
            private = turn.in_private_chat()
            reply = formatting.outcome(private, result, await self.agenda.warned_of(turn, saved) if saved else ())
            text = paragraphs(private.t("events.heard", title=stored.event.title), reply.text)
            say(private, replace(reply, text=text, derived_from=[stored.id, *reply.derived_from]))


def _cited(passage: Passage, number: int) -> Entry | None:
    entry = passage.lines[number - 1] if 0 < number <= len(passage.lines) else None
    return entry if entry and entry.role == "person" and entry in passage.messages else None


def _acted_on(events: Sequence[StoredEvent]) -> set[tuple[str, str]]:
    """Returns the pairs of a message and the event that a tool has already changed for it."""
    return {
        (source.entry, each.id) for each in events for source in (*each.fact.sources, each.fact.closed_by) if source
    }


def _covers(
    passage: Passage, listed: Sequence[StoredEvent], own: Sequence[StoredEvent], news: EventNews, statement: Statement
) -> bool:
    """Whether a statement only gives again an event that its message has added or changed."""
    if not (day := statement.when[:10]):
        return False
    for change in news.events:
        entry, is_listed = _cited(passage, change.line), 0 < change.item <= len(listed)
        is_then = change.on[:10] == day or day in change.when
        is_from_its_line = entry and entry.id == statement.entry
        if is_from_its_line and is_listed and is_then and _is_about(statement, listed[change.item - 1].event):
            return True
    told = [each.event for each in own if any(source.entry == statement.entry for source in each.fact.sources)]
    return any(
        _is_about(statement, event) and (bool(statement.repeat and event.repeats) or _concerns_day(event, day))
        for event in told
    )


def _is_about(statement: Statement, event: CalendarEvent) -> bool:
    """A line such as "I'm at the barber, can you do judo?" tells of two events, which may be at the same time."""
    if not set(terms(statement.details.get("title") or statement.text)).isdisjoint(terms(event.title)):
        return True
    goes = set(terms(statement.details.get("goes") or statement.subject))
    is_same_time = statement.when[11:16] in {f"{as_datetime(each.start):%R}" for each in (event, *event.changed)}
    return is_same_time and not goes.isdisjoint(terms(" ".join(event.goes)))


def _concerns_day(event: CalendarEvent, iso: str) -> bool:
    try:
        day = date.fromisoformat(iso)
    except ValueError:
        return False
    usual = [*event.skipped, *(each.replaces for each in event.changed if each.replaces)]
    return any(day_of(at) == day for at in usual) or bool(1900 < day.year < 2500 and on_days(event, day, day))


def _most_relevant(events: Sequence[StoredEvent], passage: Passage) -> list[StoredEvent]:
    """Those that share words with the talk come first, then repeats, and then the soonest."""
    said = set(terms(" ".join(entry.text for entry in passage.lines)))
    ranked = sorted(
        events,
        key=lambda each: (said.isdisjoint(terms(each.event.title)), not each.event.repeats, each.event.begins_at),
    )
    return sorted(ranked[:_LISTED], key=lambda each: each.event.begins_at)
