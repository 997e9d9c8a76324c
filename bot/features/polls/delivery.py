"""A poll's timer. It asks, nudges, shows the tally, and ends the poll when its time has come."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.core import Person, Turn, say
from bot.core.questions.repository import QuestionRepository
from bot.core.replies import Delivery
from bot.core.services.people.language import for_whole_room
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.notifications import NotificationPreferences
from bot.core.speaking import outgoing_text
from bot.core.turn_log import log_own_entry
from bot.features.polls import formatting
from bot.features.polls.models import STANDUP_LENGTH, AdvancePoll, Invitation, Tally, WrittenPollAnswer
from bot.features.polls.results import PollResults
from bot.features.polls.service import PollService
from bot.infra.jobs.holds import HoldRepository
from memory.memory import Memory

_NUDGE_AFTER = STANDUP_LENGTH / 2
_TIME_TO_RECONSIDER = timedelta(hours=1)


def _ends_at(tally: Tally, now: datetime) -> datetime:
    poll = tally.poll
    if poll.kind == "standup":
        return max((each.ask_at + STANDUP_LENGTH for _, each in tally.awaited), default=now)
    if not (poll.ends_early and tally.is_complete):
        return poll.deadline
    return now if poll.takes_words else min(poll.deadline, (poll.answered_at or now) + _TIME_TO_RECONSIDER)


def _next_message_at(tally: Tally, invitation: Invitation) -> datetime | None:
    if invitation.step == "asked" and tally.poll.kind == "standup":
        return invitation.ask_at + _NUDGE_AFTER
    return invitation.ask_at if invitation.step == "waiting" and tally.poll.asks_in_private else None


@dataclass
class PollDelivery:
    service: PollService
    results: PollResults
    membership: MembershipService
    questions: QuestionRepository
    holds: HoldRepository
    memory: Memory

    async def advance(self, turn: Turn, job: AdvancePoll, *, is_restored: bool = False) -> None:
        """After a restore, what was due may have been sent already, and answers may be missing."""
        if (tally := await self.service.tally(job.poll)) is None:
            return None
        holds = await self.holds.current()
        for person, _ in tally.answers:  # An answer that is being erased must not be posted.
            holds.check(person.id, None, only_own=True)
        poll, here = tally.poll, await for_whole_room(self.memory, await self.membership.unlogged_if_left(turn))
        if poll.state == "open":
            for person, invitation in tally.awaited:
                if (due := _next_message_at(tally, invitation)) and due <= turn.now:
                    await self._write_to(turn, tally, person, invitation, is_silent=is_restored)
            # Those who have left have been taken out of the poll.
            tally = replace(tally, invited=[each for each in tally.invited if each[1] in poll.invitations])
            if _ends_at(tally, turn.now) <= turn.now:
                poll.state = "closed"
                await (self.results.give_up if is_restored else self.results.announce)(here, tally)
        if not poll.takes_words:
            delivery = Delivery(progress_of=poll.id, key=None if poll.is_posted else poll.id)
            say(here, card := formatting.card(here, tally), delivery)
            if not poll.is_posted and here.is_logged:  # An edited message is not logged, and the model must know of it.
                log_own_entry(here, "notice", card.text, [poll.id], untrusted=tally.is_outside_text_for(here))
            poll.is_posted = True
        if poll.state == "open":
            times = [_ends_at(tally, turn.now), *(_next_message_at(tally, each) for _, each in tally.awaited)]
            return await self.service.save(poll, min(filter(None, times)))
        if poll.kind != "standup":
            return await self.service.save(poll, None)
        for person, _ in tally.invited:
            await self.questions.stop_waiting_for(person, WrittenPollAnswer.stored_as, poll=poll.id)
        # The room's log has the answers now. A cancelled stand-up stays, so that /undo can bring it back.
        return await (self.service.delete(poll) if poll.state == "closed" else self.service.save(poll, None))

    async def _write_to(
        self, turn: Turn, tally: Tally, person: Person, invitation: Invitation, *, is_silent: bool
    ) -> None:
        """Asks or nudges one person, and notes that on their invitation."""
        poll, theirs = tally.poll, turn.privately_to(person)
        is_standup, is_first = poll.kind == "standup", invitation.step == "waiting"
        if not await self.service.is_in_room(person, invitation.room):
            return poll.invitations.remove(invitation)
        in_room, invitation.step = turn.for_person(person), "asked" if is_first else "nudged"
        is_quiet = NotificationPreferences.of(in_room).after_quiet_hours(in_room.now) > in_room.now
        if is_standup and (is_quiet or turn.now >= invitation.ask_at + STANDUP_LENGTH):
            invitation.step = "missed" if is_first else "nudged"
        elif not (is_silent or await self.service.reach.has_blocked(person, turn.person)):
            invitation.ask_at = turn.now if is_first else invitation.ask_at
            key = "polls.cannot_write_first" if poll.room else "reach.undelivered"
            undelivered = outgoing_text(turn, turn.t(key, name=person.name)) if is_first else None
            say(theirs, formatting.invitation(theirs, tally, invitation), Delivery(if_undelivered=undelivered))
        return None

    async def ask_again(self, turn: Turn) -> bool:
        """Repeats in private what waits for the person, since Kith may not have been able to write to them first."""
        private, waiting = turn.in_private_chat(), await self.service.waiting_for(turn.person)
        for tally, invitation in waiting:
            anew = invitation.model_copy(update={"ask_at": turn.now, "step": "asked"})
            say(private, formatting.invitation(private, tally, anew))
        return bool(waiting)
