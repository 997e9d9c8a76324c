"""Finds the event for "an hour before the dentist"."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from functools import partial

from bot.core import Turn
from bot.core.ports import AgendaEntry
from bot.core.services.events.followed import FollowedEvents
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.visibility import VisibilityService
from bot.features.reminders.models import Anchor, Reminder
from bot.infra.models import Models
from bot.infra.owned import fingerprint
from bot.timeparse import Anchored, Schedule, Unclear, read_when
from bot.timeparse.events import schedule_from_event, shifted
from bot.timeparse.models import StatedEvent
from memory import Fact, NotFound
from memory.calendar import CalendarEvent
from memory.facts.views import with_event
from memory.memory import Memory
from memory.text.lookup import LookupResult, look_up
from memory.text.time.normalization import MONTH_NAMES
from memory.types import new_id

_MAX_CANDIDATES = 10
_FOLLOWED = "followed:"  # The id of a followed calendar's event starts with this.


def _every_year(at: datetime, now: datetime) -> Schedule | Unclear:
    return read_when(f"every year on {at.day} {MONTH_NAMES[at.month - 1]} at {at:%H:%M}", now)


def _names_of(fact: Fact) -> list[str]:
    title = fact.calendar_event.title if fact.calendar_event else ""
    return [title, fact.text, f"{fact.text} {fact.attribute} {fact.event}"]


def _gives_a_time(turn: Turn, fact: Fact, anchored: Anchored) -> bool:
    schedule = schedule_from_event(fact, anchored.offset, turn.zone)
    return (
        schedule is not None and fact.live and (anchored.yearly or bool(schedule.upcoming(turn.now + anchored.offset)))
    )


def _as_fact(turn: Turn, entry: AgendaEntry) -> Fact:
    """Gives a followed calendar's event the form of the other candidates. It is never stored."""
    id, at = _FOLLOWED + fingerprint(entry.id), entry.start.astimezone(turn.now.tzinfo)
    fact = Fact(
        id=id,
        version=id,
        text=f"{entry.text}, {turn.day(at) if entry.all_day else turn.moment(at)}",
        subject=entry.text,
        kind="event",
        person=turn.person.id,
        valid_from=turn.now,
        learned_at=turn.now,
        untrusted=True,
    )
    start = at.date() if entry.all_day else at.replace(tzinfo=None)
    return with_event(fact, CalendarEvent(title=entry.text, start=start, zone=turn.zone))


def schedule_from_fact(turn: Turn, fact: Fact | None, anchored: Anchored) -> tuple[Schedule | Unclear, Anchor | None]:
    if fact is None or (schedule := schedule_from_event(fact, anchored.offset, turn.zone)) is None:
        return Unclear(reason="missing"), None
    if anchored.yearly and not schedule.repeats:
        return _every_year(schedule.first, turn.now), None
    if fact.id.startswith(_FOLLOWED):
        return schedule, None
    return schedule, Anchor(fact=fact.id, seconds=anchored.offset.total_seconds())


@dataclass
class AnchorService:
    memory: Memory
    announcer: FactAnnouncer
    models: Models
    visibility: VisibilityService
    followed: FollowedEvents

    async def events(self, turn: Turn, anchored: Anchored) -> LookupResult[Fact]:
        """Returns the facts that may give a reminder its time."""
        scope = await self.visibility.scope(turn)
        found = await self.memory.facts.find(scope, anchored.words, _MAX_CANDIDATES, everyone=True)
        dated = [fact for fact in found if _gives_a_time(turn, fact, anchored)]
        matches = look_up(anchored.words, dated, _names_of)
        in_request = [
            fact
            for fact in await self._told_in(turn, turn.derived_from)
            if _gives_a_time(turn, fact, anchored)
            and (not matches.exact or fact.id in {one.id for one in matches.exact})
        ]
        if len(in_request) == 1:
            return LookupResult(in_request)
        if len({schedule_from_event(fact, anchored.offset, turn.zone) for fact in matches.exact}) == 1:
            return LookupResult(matches.exact[:1])  # Several people may have mentioned one event.
        if matches.exact:
            return matches
        followed = await self._followed(turn, anchored)
        return LookupResult(followed) if followed else LookupResult(near=dated)

    async def chosen(self, turn: Turn, anchored: Anchored, id: str) -> LookupResult[Fact]:
        """Returns no match if the fact has gone since the person was asked."""
        if id.startswith(_FOLLOWED):
            return LookupResult([fact for fact in await self._followed(turn, anchored) if fact.id == id])
        with suppress(NotFound):
            if _gives_a_time(
                turn, fact := await self.memory.facts.get(await self.visibility.scope(turn), id), anchored
            ):
                return LookupResult([fact])
        return LookupResult()

    async def anchor_to_stated(self, turn: Turn, reminder: Reminder, event: StatedEvent) -> None:
        """Times a new reminder by the event in its own request. Call it in a transaction.

        A full model will learn that event when it reads the message. Otherwise it is stored now, so that it can move.
        """
        at, words = shifted(reminder.schedule.first, -event.offset), event.words or reminder.text
        at = datetime.combine(at, time.min, at.tzinfo) if event.all_day else at
        same_time = [fact for fact in await self._upcoming(turn) if fact.event_at == at]
        fact = next(iter(look_up(words, same_time, lambda fact: [fact.text]).exact), None)
        entries = [] if fact else await self.memory.log.of_ids(turn.scope, reminder.derived_from)
        if entries and not (self.models.can.reason and entries[0].role == "person") and not reminder.untrusted:
            id, when = new_id(), turn.day(at) if event.all_day else turn.moment(at)
            start = at.date() if event.all_day else at.replace(tzinfo=None)
            fact = Fact(
                id=id,
                version=id,
                text=f"{words}, {when}",
                subject=words,
                kind="event",
                calendar_event=CalendarEvent(title=words, start=start, zone=str(at.tzinfo)),
                communal=turn.room is not None,
                person=turn.person.id,
                speaker=turn.person.name,
                rooms=(turn.room.id,) if turn.room else (),
                sources=(entries[0].source,),
                valid_from=entries[0].at,
                learned_at=turn.clock.now(),
                event_at=at,
                all_day=event.all_day,
            )
            await self.memory.tracked.write(turn.scope, fact, None, partial(self.announcer.record, turn))
        reminder.anchor = Anchor(fact=fact.id if fact else None, seconds=event.offset.total_seconds())
        reminder.derived_from += [fact.id] if fact else []

    async def _followed(self, turn: Turn, anchored: Anchored) -> list[Fact]:
        """Returns the next time of each title in the followed calendars that the words name."""
        entries = await self.followed.coming(turn)
        titles = look_up(anchored.words, dict.fromkeys(each.text for each in entries), lambda title: [title]).exact
        facts = ((_as_fact(turn, each) for each in entries if each.text == title) for title in titles)
        soonest = (next((fact for fact in each if _gives_a_time(turn, fact, anchored)), None) for each in facts)
        return list(filter(None, soonest))

    async def _upcoming(self, turn: Turn) -> Sequence[Fact]:
        return await self.memory.facts.upcoming(turn.scope, everyone=True)

    async def _told_in(self, turn: Turn, entries: Sequence[str]) -> list[Fact]:
        facts = await self._upcoming(turn) if entries else []
        return [fact for fact in facts if any(source.entry in entries for source in fact.sources)]
