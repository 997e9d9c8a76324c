"""Reminders that are timed by a fact: "an hour before the dentist" moves when the appointment does."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from bot.core import PersonRepository, Turn
from bot.core.events import FactChanged
from bot.features.reminders import notifications
from bot.features.reminders.models import Anchor, Reminder
from bot.features.reminders.repository import ReminderRepository
from bot.timeparse import Anchored, Schedule, Unclear, read_request, read_when
from memory import Change, Fact, NotFound
from memory.memory import Memory
from memory.text.lookup import LookupResult, look_up
from memory.text.time.normalization import MONTH_NAMES

_ALL_DAY_EVENT_TIME = time(9)
_MAX_CANDIDATES = 10


def _reminder_time(fact: Fact, offset: timedelta, zone: str) -> datetime | None:
    """Returns the event's time plus `offset`, or None if that would be a guess, as an hour before a mere date is."""
    local, whole_days = ZoneInfo(zone), not offset % timedelta(days=1)
    if fact.event_at is None:  # The fact was stored while there was no model to read its date.
        request = read_request(fact.text, fact.valid_from.astimezone(local), commanded=True)
        if request is None or not isinstance(request.when, Schedule) or request.when.repeats:
            return None
        event = request.when.first
    elif fact.all_day:
        return (
            datetime.combine(fact.event_at.astimezone(local), _ALL_DAY_EVENT_TIME, local) + offset
            if whole_days
            else None
        )
    else:
        event = fact.event_at.astimezone(local)
    return event + offset if whole_days else (event.astimezone(ZoneInfo("UTC")) + offset).astimezone(local)


def _every_year(at: datetime, now: datetime) -> Schedule | Unclear:
    return read_when(f"every year on {at.day} {MONTH_NAMES[at.month - 1]} at {at:%H:%M}", now)


def _gives_a_time(turn: Turn, fact: Fact, anchored: Anchored) -> bool:
    at = _reminder_time(fact, anchored.offset, turn.zone)
    return at is not None and fact.live and (anchored.yearly or at - anchored.offset > turn.now)


def schedule_from_fact(turn: Turn, fact: Fact | None, anchored: Anchored) -> tuple[Schedule | Unclear, Anchor | None]:
    if fact is None or (at := _reminder_time(fact, anchored.offset, turn.zone)) is None:
        return Unclear(reason="missing"), None
    if anchored.yearly:
        return _every_year(at, turn.now), None
    schedule = Schedule.once(at).model_copy(update={"needs_zone": False})
    return schedule, Anchor(fact=fact.id, seconds=anchored.offset.total_seconds())


@dataclass
class AnchorService:
    reminders: ReminderRepository
    people: PersonRepository
    memory: Memory

    async def events(self, turn: Turn, anchored: Anchored) -> LookupResult[Fact]:
        """Returns the facts that may give a reminder its time."""
        found = await self.memory.facts.find(
            turn.scope, anchored.words, _MAX_CANDIDATES, everyone=turn.room is not None
        )
        dated = [fact for fact in found if _gives_a_time(turn, fact, anchored)]
        matches = look_up(anchored.words, dated, lambda fact: [fact.text, f"{fact.text} {fact.attribute} {fact.event}"])
        if len({_reminder_time(fact, anchored.offset, turn.zone) for fact in matches.exact}) == 1:
            return LookupResult(matches.exact[:1])  # Several people may have mentioned one event.
        return matches if matches.exact else LookupResult(near=dated)

    async def chosen(self, turn: Turn, anchored: Anchored, id: str) -> LookupResult[Fact]:
        """Returns no match if the fact has gone since the person was asked."""
        with suppress(NotFound):
            if _gives_a_time(turn, fact := await self.memory.facts.get(turn.scope, id), anchored):
                return LookupResult([fact])
        return LookupResult()

    async def follow_fact(self, changed: FactChanged) -> None:
        turn, change = changed.turn, changed.change
        if change.old is None or change.kind not in ("refined", "replaced", "retracted"):
            return
        for reminder in await self.reminders.derived_from(change.old):
            maker = await self.people.get(reminder.person)
            if not change.reaches(reminder.person, reminder.room):
                continue
            if maker and reminder.next_at and reminder.anchor and reminder.anchor.fact == change.old.id:
                await self._move_or_ask(
                    turn.for_person(maker).in_private_chat(), reminder, reminder.anchor, change.old, change
                )

    async def _move_or_ask(self, turn: Turn, reminder: Reminder, anchor: Anchor, old: Fact, change: Change) -> None:
        new = change.new if change.kind != "retracted" else None
        # A move reveals the new time to those who get the reminder, so they must be able to see the new fact.
        is_visible = new and (reminder.room in new.rooms if reminder.room else reminder.person == new.person)
        at = _reminder_time(new, timedelta(seconds=anchor.seconds), turn.zone) if new and is_visible else None
        if at and at == reminder.schedule.first:
            return
        if new and at and at > turn.now:
            reminder.reschedule(Schedule.once(at), turn.now)
            anchor.fact = new.id
            reminder.derived_from = list(dict.fromkeys([*reminder.derived_from, new.id]))
            await self.reminders.save_with_timer(reminder)
            notifications.announce_moved_with_event(turn, reminder)
        else:
            notifications.ask_about_lost_event(turn, reminder, old)
