"""The model's tools for polls, meeting times and stand-ups."""

from collections.abc import Awaitable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal

from pydantic import Field

from adapters.common.markdown import plain
from bot.core import Fault, Permission, Reply, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool_on_request
from bot.core.services.people.directory import PeopleDirectory, names_in
from bot.core.services.reaching.formatting import why_unreachable
from bot.core.services.reaching.models import Unreachable
from bot.core.tools import ClockTime
from bot.features.polls import formatting
from bot.features.polls.handlers import PollDraft, PollHandlers
from bot.features.polls.models import LONGEST_MEETING, SHORTEST_MEETING, PollRefused
from bot.features.polls.parsing import MeetingWish, PollWords
from bot.features.polls.standup_handlers import StandupHandlers
from bot.features.polls.voting import PollVoting, typed_vote
from memory.calendar import LocalTime

_MOST_NAMES = 50
_DAY_STARTS = time(9)
_WHO = Field("", description='Names as they said them, a room\'s name or "everyone". In a room, empty for all of it')
_UNTIL = Field("", description='Only if they gave a deadline. In English: "Friday 18:00", "in 2 hours"')


class VoteOrAnswer(ToolInput):
    """Cast or change this person's vote in an open poll, or add to their answer in today's stand-up."""

    choose: list[str] = Field(
        [], description="Labels of options. Several only for times, which add to their earlier ones"
    )
    take_back: list[str] = []
    standup_text: str = Field("", description="Their own words, unchanged")


class StartPoll(ToolInput):
    """Let people vote with buttons. Kith counts, and announces the winner. If no options were given or are known
    from the talk, ask for them, or collect open answers with pass_on. For dates, use propose_meeting_times."""

    question: str = Field(min_length=1)
    options: list[str]
    who: str = _WHO
    until: str = _UNTIL
    secret: bool = False


class ProposeMeetingTimes(ToolInput):
    """Find a few times that fit everyone's zone and calendar, or take the given ones, and let people tick those
    that suit. The winner becomes an event."""

    title: str = Field(min_length=1)
    first_day: date
    last_day: date
    choices: list[LocalTime] = Field([], description="Only if they named them: 2027-03-20, or 2027-03-20T18:00")
    minutes: int = Field(60, ge=SHORTEST_MEETING, le=LONGEST_MEETING)
    earliest_start: ClockTime | None = Field(None, description="For a dinner, say. In this person's zone")
    latest_end: ClockTime | None = None
    who: str = _WHO
    until: str = _UNTIL


class ReadPolls(ToolInput):
    """Read the open polls and questions, with their answers so far."""


class EndPoll(ToolInput):
    """Close a poll now and announce its result, or cancel it."""

    action: Literal["close", "cancel"]
    which: str = Field("", description="Words of its question. Empty if they named none")


class SetStandup(ToolInput):
    """Have Kith ask each member of this room in private and post one summary, stop that, or take only this person
    out of it or back in. A repeating one replaces the room's earlier one."""

    action: Literal["start", "stop", "leave", "join"]
    when: str = Field("", description='In English: "every weekday at 09:30", "now". Each member gets their own 09:30')
    question: str = Field("", description="In the room's language")


@dataclass
class PollTools:
    handlers: PollHandlers
    standups: StandupHandlers
    voting: PollVoting
    directory: PeopleDirectory

    def all(self) -> list[Tool]:
        return [
            tool_on_request("start_poll", StartPoll, self._start, Permission.CHANGE, confirms=True),
            tool_on_request("propose_meeting_times", ProposeMeetingTimes, self._meet, Permission.CHANGE, confirms=True),
            tool_on_request("vote_or_answer_standup", VoteOrAnswer, self._answer, Permission.CHANGE, confirms=True),
            tool_on_request("read_polls", ReadPolls, self._read, Permission.READ, untrusted=True),
            tool_on_request("close_poll", EndPoll, self._end, Permission.CHANGE, confirms=True),
            tool_on_request("set_standup", SetStandup, self._standup, Permission.CHANGE, confirms=True),
        ]

    async def _start(self, call: ToolContext, given: StartPoll) -> ToolResult:
        words = PollWords(given.question, given.options, given.who, given.until, given.secret)
        return await self._begin(call, self.handlers.draft_poll(call.turn, words), given.who)

    async def _meet(self, call: ToolContext, given: ProposeMeetingTimes) -> ToolResult:
        days, zone = (given.first_day, given.last_day + timedelta(1)), call.turn.now.tzinfo
        start, end = (datetime.combine(day, time.min, zone) for day in days)
        hours = given.earliest_start, given.latest_end
        all_day = bool(given.choices) and not any(isinstance(each, datetime) for each in given.choices)
        choices = [
            (each if isinstance(each, datetime) else datetime.combine(each, _DAY_STARTS)).replace(tzinfo=zone)
            for each in given.choices
        ]
        wish = MeetingWish(given.title, given.who, (start, end), given.minutes, given.until, *hours, choices, all_day)
        return await self._begin(call, self.handlers.draft_meeting(call.turn, wish), given.who)

    async def _begin(self, call: ToolContext, drafting: Awaitable[PollDraft], who: str) -> ToolResult:
        async def start() -> ToolResult:
            return _shown(call, await self.handlers.start(call.turn, draft, call.derived_from), "The poll is posted.")

        try:
            draft = await drafting
            if call.turn.room is None:
                call.require_approval_unless_said(draft.poll.question, *draft.poll.options, *names_in(who))
            return await call.commit(start)
        except PollRefused as refused:
            return call.show(formatting.refusal(call.turn, refused))
        except Unreachable as refusal:
            return call.show(why_unreachable(call.turn, refusal))

    async def _answer(self, call: ToolContext, given: VoteOrAnswer) -> ToolResult:
        turn, answering, text = call.turn, self.standups.answering, given.standup_text.strip()
        polls = [] if text else await self.voting.open_polls(turn)
        vote = typed_vote(turn, polls, given.choose, given.take_back)
        running = await answering.running_standups(turn) if text else []
        if text and not running:
            return call.show(turn.t("polls.no_running_standup"))
        if not (text or vote):
            labels = {tally.poll.question: formatting.labels(turn, tally.poll) for tally in polls}
            call.cite(tally.poll.id for tally in polls)
            call.note_outside_text()
            raise ToolFailed(Fault.LOGIC, f"No one poll has those options. The open polls have these: {labels}")
        call.require_approval_unless_said(text)

        async def answer() -> ToolResult:
            if vote:
                await self.voting.cast(turn, vote)
            else:
                await answering.add_to_standup(turn, running, text, call.derived_from)
            return ToolResult("Kith has told them the outcome.", shown_to_person=True)

        return await call.commit(answer)

    async def _read(self, call: ToolContext, _: ReadPolls) -> list[dict[str, object]]:
        found: list[dict[str, object]] = []
        for tally in await self.handlers.service.open_here(call.turn):
            poll, members = tally.poll, [person for person, _ in tally.invited]
            members = members or await self.directory.all_members(filter(None, [tally.room]))
            silent = [person.name for person in members if not tally.answer_of(person)]
            shown = (formatting.summary if poll.takes_words else formatting.card)(call.turn, tally)
            call.cite(shown.derived_from)
            found.append(
                {
                    "poll": plain(shown.text),
                    "not_answered": None if poll.is_secret else silent[:_MOST_NAMES],
                    "count_not_answered": len(silent),
                }
            )
        return found

    async def _end(self, call: ToolContext, given: EndPoll) -> ToolResult:
        async def end() -> ToolResult:
            reply = await self.handlers.end_named(call.turn, running, given.which, cancels=given.action == "cancel")
            return _shown(call, reply, "The poll is closed, and its result is posted.")

        running = await self.handlers.service.open_here(call.turn)
        return await call.commit(end)

    async def _standup(self, call: ToolContext, given: SetStandup) -> ToolResult:
        turn, handlers = call.turn, self.standups

        async def change() -> ToolResult:
            if given.action in ("leave", "join"):
                return call.show_privately(await handlers.set_left(turn, rooms, left=given.action == "leave"))
            return call.show(await (handlers.set(turn, draft, call.derived_from) if draft else handlers.stop(turn)))

        try:
            rooms = [room.id for room in await handlers.membership.rooms_here(turn)]
            draft = await handlers.draft(turn, given.when, given.question) if given.action == "start" else None
            return await call.commit(change)
        except PollRefused as refused:
            return call.show(formatting.refusal(turn, refused))


def _shown(call: ToolContext, reply: Reply | None, data: str) -> ToolResult:
    return call.show(reply) if reply else ToolResult(data, shown_to_person=True)
