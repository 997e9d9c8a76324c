"""Adds a card's lines to a calendar, with a reminder for each deadline."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from adapters.common.markdown import plain
from bot.core import PersonRepository, Room, Turn
from bot.core.ports import Reminders
from bot.core.services.events.agenda import EventAgenda
from bot.core.services.events.models import EventOrigin, EventRefused, EventSaved, StoredEvent
from bot.core.services.events.service import EventService
from bot.core.services.shared.models import Denial
from bot.features.letters import lines
from bot.features.letters.models import CardLine, LetterCard, LineResult
from bot.features.letters.service import LetterCardService
from bot.ical.expansion import next_occurrence
from memory.calendar import DAY

_EVENING = time(18)
_SOON = timedelta(minutes=10)


@dataclass
class CardAddingService:
    cards: LetterCardService
    events: EventService
    agenda: EventAgenda
    reminders: Reminders
    people: PersonRepository

    async def add(self, turn: Turn, card: LetterCard, room: Room | None, same: Collection[int]) -> list[LineResult]:
        """Call it in a transaction. The lines numbered in `same` change the events that they resemble.

        A line that this person may not add, or not to this calendar, stays on the card.
        """
        turn.work.read_outside_text = True
        # What people add from their own letter goes only when they erase it by name. In anyone else's, erasing the
        # letter blanks the erased words.
        sender = await self.people.get(card.sender)
        origin = EventOrigin(derived_from=[] if sender and sender.id == turn.person.id else [card.id], untrusted=True)
        results = []
        for number, line in enumerate(card.lines, 1):
            if line.state == "open":
                id = line.changes or (line.resembles if number in same else None)
                results.append(await self._apply(turn, card, line, id, room, origin))
                line.state = "open" if _can_wait(results[-1]) else "done"
        card.is_used |= any(line.state == "done" for line in card.lines)
        await self.cards.store(card)
        return [await self._with_warnings(turn, result) for result in results]

    async def _apply(
        self, turn: Turn, card: LetterCard, line: CardLine, id: str | None, room: Room | None, origin: EventOrigin
    ) -> LineResult:
        if id is None:
            event = lines.as_event(line, turn.now.astimezone(ZoneInfo(card.zone)))
            if lines.is_past(event, turn.now):
                return LineResult(line, "past")
            event = event.replace(is_zone_assumed=card.is_zone_assumed and not event.all_day)
            result = LineResult(line, outcome := await self.events.add(turn, room, event, origin))
            added = outcome.new if isinstance(outcome, EventSaved) and not outcome.old else None
            return await self._with_reminder(turn, result, added, origin) if added and line.is_deadline else result
        if (old := await self.events.get(turn, id)) is None:
            return LineResult(line, EventRefused("gone"))
        if old.room and not (room and old.room.id == room.id):
            return LineResult(line, "other_calendar")
        edit = lines.as_change(line, old)
        if edit.day and edit.day < turn.now.date() and not edit.rule:
            return LineResult(line, "past")
        # The reminder goes before the event changes, or Kith would ask whether it should follow.
        had_reminder = await self.reminders.cancel_for_event(turn, old.room, old.id, old.event.title)
        outcome = await self.events.edit(turn, old, edit.model_copy(update={"zone": edit.zone or card.zone}), origin)
        current, result = outcome.new if isinstance(outcome, EventSaved) else old, LineResult(line, outcome)
        if current and (had_reminder or (line.is_deadline and current != old)):
            return await self._with_reminder(turn, result, current, origin)
        return result

    async def _with_reminder(
        self, turn: Turn, result: LineResult, stored: StoredEvent, origin: EventOrigin
    ) -> LineResult:
        if (due := next_occurrence(stored.event, turn.now)) is None:
            return result
        evening = datetime.combine(due.day - DAY, _EVENING, turn.now.tzinfo)
        at = evening if evening > turn.now else (turn.now + _SOON).replace(second=0, microsecond=0)
        text = plain(turn.t("letters.due_tomorrow" if at.date() < due.day else "letters.due", title=stored.event.title))
        sources = [stored.id, *origin.derived_from]
        reminded_at, replies = await self.reminders.create_for_place(turn, stored.room, text, at, sources)
        return replace(result, reminded_at=reminded_at, replies=replies)

    async def _with_warnings(self, turn: Turn, result: LineResult) -> LineResult:
        saved = result.outcome.new if isinstance(result.outcome, EventSaved) else None
        return replace(result, warned=await self.agenda.warned_of(turn, saved)) if saved else result


def _can_wait(result: LineResult) -> bool:
    if isinstance(outcome := result.outcome, Denial):
        return outcome.reason not in ("requested", "already_requested")
    return outcome == "other_calendar" or (isinstance(outcome, EventRefused) and outcome.reason == "anothers_own")
