"""Announces how a poll ended, and makes a decision, an event or the room's talk of it."""

from dataclasses import dataclass, replace
from datetime import timedelta
from zoneinfo import ZoneInfo

from bot.core import Choice, EventBus, Question, Reply, Room, Turn, say
from bot.core.events import MessageLogged
from bot.core.ports import Decisions
from bot.core.services.events.formatting import refused
from bot.core.services.events.models import AddEvent, EventOrigin, EventRefused, EventSaved
from bot.core.services.events.service import EventService
from bot.core.services.reaching.service import ReachService
from bot.core.services.shared.formatting import denied
from bot.core.turn_log import log_own_entry, log_relayed
from bot.features.polls import formatting
from bot.features.polls.models import RecordPollResult, Tally
from bot.infra.i18n import Markup, paragraphs
from memory.calendar import CalendarEvent


def _event(tally: Tally, winner: int) -> CalendarEvent:
    poll = tally.poll
    assert poll.slots
    zone, start = poll.slots.zones[0], poll.slots.starts[winner]
    begins, ends = (at.astimezone(ZoneInfo(zone)) for at in (start, start + timedelta(minutes=poll.slots.minutes)))
    goes = {person.id: person.name for person in (tally.asker, *(person for person, _ in tally.invited))}
    return CalendarEvent(
        title=poll.question,
        start=begins.date() if poll.slots.all_day else begins.replace(tzinfo=None),
        end=None if poll.slots.all_day else ends.replace(tzinfo=None),
        zone=zone,
        goes=tuple(goes.values()) if poll.invitations else (),
    )


@dataclass
class PollResults:
    """Call its methods in a transaction, with a turn in the place that gets the result."""

    decisions: Decisions
    events: EventService
    reach: ReachService
    bus: EventBus

    async def announce(self, turn: Turn, tally: Tally) -> None:
        if tally.poll.kind == "standup":
            await self._post_standup(turn, tally)
        elif not tally.poll.takes_words:
            await self._post_winner(turn, tally)
        elif len(tally.invited) > 1 or tally.awaited:  # A single answer has been passed on already.
            say(turn, formatting.summary(turn, tally))

    async def give_up(self, turn: Turn, tally: Tally) -> None:
        say(turn, Reply(turn.t("polls.restored", text=tally.poll.question), [tally.poll.id]))

    async def record_decision(self, turn: Turn, room: Room, tally: Tally, winner: int) -> Reply:
        poll = tally.poll
        why = turn.t("polls.why", votes=len(tally.voters_for(winner)), total=len(tally.answers))
        return await self.decisions.record(turn, room, poll.question, poll.options[winner], str(why), [poll.id])

    async def _post_standup(self, turn: Turn, tally: Tally) -> None:
        """Each answer is logged as its person's words in the room, whose next reading then finds the promises."""
        poll, summary = tally.poll, formatting.summary(turn, tally)
        if not tally.invited:
            return
        sources = [*poll.derived_from]  # The poll and its answers are deleted, so the summary names what stays.
        if written := [(person, answer) for person, answer in tally.answers if answer.text]:
            log_own_entry(turn, "notice", formatting.summary_heading(turn, poll), poll.derived_from)
        for person, answer in written:
            sources.append(log_relayed(turn.for_person(person), answer.text, answer.at))
        say(turn.unlogged, replace(summary, derived_from=sources))
        if written:
            await self.bus.publish(MessageLogged(turn))

    async def _post_winner(self, turn: Turn, tally: Tally) -> None:
        poll, winner, result = tally.poll, tally.winner, formatting.result(turn, tally)
        event = _event(tally, winner) if poll.slots and winner is not None else None
        outcome, buttons = None, []
        if event and event.begins_at < turn.now:  # Kith was down at the deadline.
            event, outcome = None, Reply(turn.t("polls.time_passed"))
        elif event:
            outcome = await self._add_event(turn, event, poll.id)
        elif winner is not None and turn.room:
            outcome = await self.record_decision(turn, turn.room, tally, winner)
        elif winner is not None and (room := await self._room_that_was_asked(tally)):
            buttons = [Choice(turn.t("polls.record", room=Markup(room.title)), RecordPollResult(poll=poll.id))]
        if outcome:
            sources = [*result.derived_from, *outcome.derived_from]
            result = replace(result, text=paragraphs(result.text, outcome.text), derived_from=sources)
        say(turn, Question(**vars(result), choices=buttons))
        for _, invitation in () if poll.room else tally.invited:
            if contact := await self.reach.still_shares(turn.person, invitation):
                theirs = turn.privately_to(contact.person)
                add = AddEvent(room=None, event=event, derived_from=[poll.id], untrusted=True) if event else None
                buttons = [Choice(theirs.t("polls.add_event"), add)] if add else []
                if not await self.reach.has_blocked(contact.person, turn.person):
                    say(theirs, Question(**vars(formatting.result(theirs, tally)), choices=buttons))

    async def _room_that_was_asked(self, tally: Tally) -> Room | None:
        """Returns None if a member was left out, since the poll may be about a surprise for them."""
        rooms = await self.reach.rooms.some(list({each.room for each in tally.poll.invitations}))
        members = await self.reach.directory.all_members(rooms)
        is_everyone = all(person.id == tally.asker.id or tally.invitation_of(person) for person in members)
        return rooms[0] if len(rooms) == 1 and is_everyone and rooms[0].reader_count <= len(members) else None

    async def _add_event(self, turn: Turn, event: CalendarEvent, poll: str) -> Reply:
        match outcome := await self.events.add(turn, turn.room, event, EventOrigin(derived_from=[poll])):
            case EventSaved():
                return Reply(turn.t("polls.on_agenda"))
            case EventRefused():
                return refused(turn, outcome)
            case _:
                return denied(turn, outcome)
