"""Starts polls, takes their answers and ends them. Call the methods that change something in a transaction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from bot.core import Person, PersonRepository, Room, Scheduler, Turn, UserContext
from bot.core.context import Address
from bot.core.identity.models import Contact
from bot.core.identity.repository import RoomRepository
from bot.core.ports import SharedThing
from bot.core.services.reaching.models import Unreachable
from bot.core.services.reaching.service import ReachService
from bot.core.services.shared.models import (
    IRREVERSIBLE,
    PRIVATE,
    Denial,
    Fields,
    JournalEntry,
    ProposedChange,
    ThingChange,
)
from bot.core.services.shared.reverters import ChangedSince, RecordReverter, Reversal, Reverter
from bot.core.services.shared.service import SharedThingService
from bot.features.polls.models import (
    LONGEST_ANSWER,
    LONGEST_LENGTH,
    LONGEST_OPTION,
    LONGEST_QUESTION,
    MOST_OPTIONS,
    AdvancePoll,
    ClosePoll,
    Invitation,
    Poll,
    PollAnswer,
    PollRefused,
    Tally,
)
from bot.features.polls.repository import PollAnswerRepository, PollRepository
from bot.infra.jobs import pools
from memory.text.normalization import fold

_MOST_OPEN = 10
_MOST_OPEN_BY_A_MEMBER = 2  # This limit is for those who are not admins of a moderated room.


def new_poll(turn: Turn, question: str, **fields: Any) -> Poll:
    """Returns an unsaved poll whose result goes to the turn's place."""
    place = {"person": turn.person.id, "room": turn.scope.room, "to": turn.to}
    return Poll(question=question, shown=turn.work.shown, **place, **fields)


def is_shut_out(maker: Person, room: Room | None) -> bool:
    """Whether the person's timers wait, and with them their polls."""
    return maker.removed or (room is not None and room.bans(maker.accounts))


@dataclass(frozen=True)
class PollStarted:
    poll: Poll
    asked: Sequence[str]  # These are the names of those who were invited. If all were refused, nothing has started.
    refusals: Sequence[Unreachable]


@dataclass
class PollService:
    polls: PollRepository
    answers: PollAnswerRepository
    people: PersonRepository
    rooms: RoomRepository
    reach: ReachService
    shared: SharedThingService
    scheduler: Scheduler

    async def start(self, turn: Turn, poll: Poll, contacts: Sequence[Contact]) -> PollStarted:
        """Raises `PollRefused`. The poll's timer posts it, and asks the contacts."""
        if not poll.takes_words:
            await self._check(turn, poll)
        if poll.is_secret and sum(contact.person.id != turn.person.id for contact in contacts) == 1:
            raise PollRefused("too_few_for_secret")
        invitations, asked, refusals = [], [], []
        for contact in contacts:
            is_a_message = poll.asks_in_private and contact.person.id != turn.person.id
            if refusal := await self.reach.refusal(turn, contact) if is_a_message else None:
                refusals.append(refusal)
            else:
                invitations.append(Invitation(person=contact.person.id, room=contact.room.id, ask_at=turn.now))
                asked.append(contact.person.name)
        poll = poll.model_copy(update={"invitations": invitations})
        if asked or not contacts:
            await self.add(turn, poll)
        return PollStarted(poll, asked, refusals)

    async def add(self, turn: Turn, poll: Poll) -> None:
        await self.save(poll, turn.now)
        if poll.kind == "ask":
            return await self.shared.record_irreversible(turn, "sent_message")
        change = ThingChange(poll.thing, "add", {"state": "cancelled"}, {"state": "open"}, reverter="poll")
        await self.shared.record(turn, change)

    async def save(self, poll: Poll, advance_at: datetime | None) -> None:
        """Everything that a poll says by itself comes from its one timer, so its tallies are posted in order."""
        await self.polls.save(poll)
        if advance_at:
            address, job = Address(person=poll.person, to=poll.to, room=poll.room), AdvancePoll(poll=poll.id)
            await self.scheduler.schedule(address, f"poll:{poll.id}", job, advance_at, pool=pools.TIMED)

    async def delete(self, poll: Poll) -> None:
        for answer in await self.answers.to_poll(poll.id):
            await self.answers.delete(answer)
        await self.polls.delete(poll)

    async def tally(self, id: str) -> Tally | None:
        """Returns None if the poll is gone. Someone who has linked two accounts counts once, with their last answer."""
        poll = await self.polls.by_id(id)
        if poll is None or (asker := await self.people.get(poll.person)) is None:
            return None
        invited = [(person, each) for each in poll.invitations if (person := await self.people.get(each.person))]
        answers = {answer.person: answer for answer in await self.answers.to_poll(id)}
        people = {person.id: person for person in await self.people.some(list(answers))}
        return Tally(
            poll,
            asker,
            await self.rooms.get(poll.room) if poll.room else None,
            list({person.id: (person, each) for person, each in invited}.values()),
            [(people[id], answer) for id, answer in answers.items() if id in people],
        )

    async def tallies(self, polls: Sequence[Poll]) -> list[Tally]:
        return [tally for poll in polls if (tally := await self.tally(poll.id))]

    async def open_here(self, user: UserContext) -> list[Tally]:
        """In private, it also returns those of the person's rooms. Call it outside a transaction."""
        rooms = [room.id for room in await self.reach.membership.rooms_here(user)]
        return await self.tallies(await self.polls.open_in(user.scope, rooms))

    async def asking(self, person: Person) -> list[Tally]:
        """Returns the open polls that ask the person in private."""
        polls = await self.polls.asking([person.id, *await self.people.former_ids(person)])
        return await self.tallies([poll for poll in polls if poll.asks_in_private])

    async def waiting_for(self, person: Person) -> list[tuple[Tally, Invitation]]:
        """Returns what the person has been asked in private, by people in their rooms, and has not answered."""
        waiting = []
        for tally in await self.asking(person):
            invitation = tally.invitation_of(person)
            is_awaited = invitation and invitation.step != "waiting" and not tally.answer_of(person)
            if invitation and is_awaited and await self.is_in_room(person, invitation.room):
                waiting.append((tally, invitation))
        return waiting

    async def is_in_room(self, person: Person, id: str) -> bool:
        room = await self.rooms.get(id)
        return room is not None and not person.removed and await self.reach.membership.includes(room, person)

    async def to_answer(self, user: UserContext, id: str) -> Tally:
        """Raises `PollRefused` unless the person may answer now. What /ask has asked can still be answered late."""
        tally = await self.tally(id)
        states = ("open", "closed") if tally and tally.poll.kind == "ask" else ("open",)
        if tally is None or tally.poll.state not in states or is_shut_out(tally.asker, tally.room):
            raise PollRefused("ended")
        poll, invitation = tally.poll, tally.invitation_of(user.person)
        is_open_to_them = not poll.takes_words and (not poll.invitations or user.person.id == poll.person)
        if not (invitation or is_open_to_them):
            raise PollRefused("not_invited", name=user.person.name)
        room = invitation.room if invitation else poll.room
        if room and room != user.scope.room and not await self.is_in_room(user.person, room):
            raise PollRefused("left")
        return tally

    async def vote(self, turn: Turn, tally: Tally, chosen: Collection[int], withdrawn: Collection[int]) -> PollAnswer:
        """A new option replaces the person's earlier one, whereas a time is added to theirs."""
        earlier = tally.answer_of(turn.person)
        kept = earlier.choices if earlier and (tally.poll.slots or not chosen) else []
        return await self.answer(turn, tally, choices=sorted({*kept, *chosen} - {*withdrawn}))

    async def answer(self, turn: Turn, tally: Tally, sources: Sequence[str] = (), **given: Any) -> PollAnswer:
        """Replaces the person's answer. `sources` are the messages that hold its words."""
        poll, earlier = tally.poll, tally.answer_of(turn.person)
        answer = PollAnswer(person=turn.person.id, poll=poll.id, at=turn.now, derived_from=[poll.id, *sources], **given)
        if len(answer.text) > LONGEST_ANSWER:
            raise PollRefused("long_answer", limit=f"{LONGEST_ANSWER:,}")
        answer.id = earlier.id if earlier else answer.id
        await self.answers.save(answer)
        await self.save(poll.model_copy(update={"answered_at": turn.now}), turn.now)
        if poll.kind == "ask":
            await self.shared.record_irreversible(turn, "sent_message")
        else:
            thing = poll.thing.model_copy(update={"kind": "poll_answer", "room": PRIVATE, "maker": None})
            await self.shared.record(turn, ThingChange(thing, "change" if earlier else "add", earlier, answer))
        return answer

    async def end(self, turn: Turn, poll: Poll, *, cancels: bool) -> Poll | Denial:
        """Ends a poll before its deadline. The caller announces the result."""
        request = ClosePoll(poll=poll.id, cancels=cancels)
        proposal = ProposedChange("remove" if cancels else "close", request)
        if denial := await self.shared.check(turn, poll.thing, proposal):
            return denial
        ended = poll.model_copy(update={"state": "cancelled" if cancels else "closed"})
        await self.save(ended, turn.now)
        states = {"state": poll.state}, {"state": ended.state}
        # Comparing two results of a secret poll would show how those in between had voted.
        reverter = IRREVERSIBLE if poll.is_secret and not cancels else "poll"
        await self.shared.record(turn, ThingChange(poll.thing, proposal.action, *states, reverter=reverter))
        return ended

    async def read_state(self, _: Turn, thing: SharedThing) -> Fields:
        poll = await self.polls.by_id(thing.id)
        return {"state": poll.state if poll else "closed"}

    async def write_state(self, turn: Turn, thing: SharedThing, fields: Fields) -> None:
        if (poll := await self.polls.by_id(thing.id)) is None:
            raise ChangedSince
        await self.save(poll.model_copy(update={**fields, "answered_at": turn.now}), turn.now)

    async def _check(self, turn: Turn, poll: Poll) -> None:
        if len(poll.question) > LONGEST_QUESTION or any(len(option) > LONGEST_OPTION for option in poll.options):
            raise PollRefused("too_long", question=LONGEST_QUESTION, option=LONGEST_OPTION)
        if not poll.slots and not 2 <= len({*map(fold, poll.options)}) == len(poll.options) <= MOST_OPTIONS:
            raise PollRefused("bad_options", limit=MOST_OPTIONS)
        if not timedelta() < poll.deadline - turn.now <= LONGEST_LENGTH:
            raise PollRefused("bad_deadline", days=LONGEST_LENGTH.days)
        running = [each for each in await self.polls.open_in(turn.scope) if not each.takes_words]
        if len(running) >= _MOST_OPEN:
            raise PollRefused("too_many", limit=_MOST_OPEN)
        has_most = sum(each.person == turn.person.id for each in running) >= _MOST_OPEN_BY_A_MEMBER
        if has_most and await self.shared.members_among(turn.room, [turn.person.id]):
            raise PollRefused("too_many_of_yours", limit=_MOST_OPEN_BY_A_MEMBER)


@dataclass
class PollAnswerReverter(Reverter):
    service: PollService

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        for entry in entries:
            poll = await self.service.polls.by_id(entry.thing.id) if entry.thing else None
            if poll is None or poll.state != "open":
                raise ChangedSince(entry)
            await self.service.save(poll.model_copy(update={"answered_at": turn.now}), turn.now)
        return await RecordReverter(self.service.answers).revert(turn, entries)
