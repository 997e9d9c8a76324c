"""/poll and /meet. The tools start polls through here too."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from bot.core import Reply, Turn, say
from bot.core.choosing import Option, which_one
from bot.core.identity.models import Contact
from bot.core.ports import FreeTimes
from bot.core.services.people.language import for_whole_room
from bot.core.services.reaching.formatting import why_unreachable
from bot.core.services.reaching.models import Unreachable
from bot.core.services.reaching.service import EVERYONE, ReachService
from bot.core.services.shared.formatting import denied
from bot.core.services.shared.models import Denial
from bot.core.turn_log import log_request
from bot.features.polls import formatting, parsing
from bot.features.polls.delivery import PollDelivery
from bot.features.polls.models import (
    MOST_OPTIONS,
    USUAL_LENGTH,
    ClosePoll,
    Poll,
    PollRefused,
    RecordPollResult,
    Tally,
    TimeSlots,
)
from bot.features.polls.results import PollResults
from bot.features.polls.service import PollService, new_poll
from bot.features.polls.slots import best_slots
from bot.infra.i18n import Markup, paragraphs, shortened
from memory.memory import Memory
from memory.text.lookup import look_up

_ENDINGS = {
    "close": False,
    "end": False,
    "结束": False,
    "cancel": True,
    "取消": True,
}  # Each word says whether it cancels.
_NOTICE = timedelta(hours=1)  # A poll for a time ends at least this long before the first of them.


@dataclass(frozen=True)
class PollDraft:
    poll: Poll
    contacts: Sequence[Contact]  # With none, anyone in the room may answer.
    note: Markup | None = None  # The asker is told this too.


@dataclass
class PollHandlers:
    """The `draft` methods ask the platform, and raise `PollRefused` or `Unreachable`."""

    service: PollService
    delivery: PollDelivery
    results: PollResults
    reach: ReachService
    free_times: FreeTimes
    memory: Memory

    async def poll(self, turn: Turn, arguments: str) -> None:
        if words := parsing.read_poll(arguments):
            return await self._run(turn, partial(self.draft_poll, turn, words))
        if await self._end_by_command(turn, arguments):
            return None
        for tally in (running := [] if arguments else await self.service.open_here(turn)):
            say(turn, (formatting.summary if tally.poll.takes_words else formatting.card)(turn, tally))
        is_asked = not (arguments or turn.room) and await self.delivery.ask_again(turn)
        if not (running or is_asked):
            say(turn, paragraphs(None if arguments else turn.t("polls.none_open"), turn.t("polls.how")))
        return None

    async def meet(self, turn: Turn, arguments: str) -> None:
        if parsing.around_colon(arguments)[1] or not await self._end_by_command(turn, arguments):
            await self._run(turn, lambda: self.draft_meeting(turn, parsing.read_meeting(turn, arguments)))

    async def ask(self, turn: Turn, contacts: Sequence[Contact], question: str, derived_from: Sequence[str]) -> Reply:
        poll = new_poll(turn.in_private_chat(), question, kind="ask", deadline=turn.now + USUAL_LENGTH)
        poll.derived_from = list(derived_from)
        return formatting.started(turn, await self.service.start(turn, poll, contacts))

    async def draft_poll(self, turn: Turn, words: parsing.PollWords) -> PollDraft:
        options = [" ".join(option.split()) for option in words.options if option.strip()]
        words = replace(words, who="") if turn.room and EVERYONE.fullmatch(words.who) else words
        fields = {"options": options, "is_secret": words.is_secret, "ends_early": not words.until}
        deadline = parsing.read_deadline(turn, words.until) if words.until else turn.now + USUAL_LENGTH
        poll = new_poll(turn, " ".join(words.question.split()), kind="vote", deadline=deadline, **fields)
        who = words.who or ("everyone" if turn.room and poll.asks_in_private else "")
        return PollDraft(poll, await self._contacts(turn, who))

    async def draft_meeting(self, turn: Turn, wish: parsing.MeetingWish) -> PollDraft:
        members = contacts = await self._contacts(turn, "" if turn.room and EVERYONE.fullmatch(wish.who) else wish.who)
        if turn.room and not contacts:
            try:
                members = [Contact(person, turn.room) for person in await self.reach.everyone_in(turn.room)]
            except Unreachable as refusal:
                raise PollRefused("large_meeting", **refusal.details) from None
        deadline = parsing.read_deadline(turn, wish.until) if wish.until else None
        (start, end), earliest = wish.period, (deadline or turn.now + _NOTICE) + _NOTICE
        free, length = (
            await self.free_times.find(turn, members, max(start, earliest), end),
            timedelta(minutes=wish.minutes),
        )
        starts = sorted({*wish.choices}) or best_slots(free.spans or (), length, free.zones, wish.earliest, wish.latest)
        if wish.choices and not (2 <= len(starts) <= MOST_OPTIONS and starts[0] >= earliest):
            raise PollRefused("bad_times", limit=MOST_OPTIONS)
        if not starts:
            raise PollRefused("no_slot", minutes=wish.minutes)
        slots = TimeSlots(starts=starts, minutes=wish.minutes, zones=list(free.zones), all_day=wish.all_day)
        slots.lacks_calendars = bool(free.not_counted) and not wish.choices
        poll = new_poll(
            turn,
            " ".join(wish.title.split()),
            kind="time",
            slots=slots,
            deadline=deadline or min(turn.now + USUAL_LENGTH, starts[0] - _NOTICE),
            ends_early=deadline is None,
        )
        cut = (
            turn.t("calendars.only_until", until=turn.moment(free.cut_at)) if free.cut_at and not wish.choices else None
        )
        return PollDraft(poll, contacts, cut)

    async def start(self, turn: Turn, draft: PollDraft, sources: Sequence[str]) -> Reply | None:
        """Returns what to tell the asker, if the posted poll does not say it all. Call it in a transaction."""
        poll = draft.poll.model_copy(update={"derived_from": list(dict.fromkeys([*sources, *turn.derived_from]))})
        started = await self.service.start(turn, poll, draft.contacts)
        told = formatting.started(turn, started) if poll.room is None or started.refusals else Reply("")
        text = paragraphs(told.text, draft.note)
        return replace(told, text=text) if text else None

    async def end_named(self, turn: Turn, running: Sequence[Tally], words: str, *, cancels: bool) -> Reply | None:
        """Ends the poll that the words name, or asks which one is meant. Call it in a transaction."""
        found = look_up(words, running, lambda tally: [tally.poll.question]) if words.strip() else None
        if meant := found.only if found else running[0] if len(running) == 1 else None:
            return await self._end(turn, meant.poll.id, cancels=cancels)
        options = [
            Option(shortened(each.poll.question, 80), ClosePoll(poll=each.poll.id, cancels=cancels), [each.poll.id])
            for each in (found and found.candidates) or running
        ]
        return which_one(turn, options) if options else Reply(turn.t("polls.none_open"))

    async def end_chosen(self, turn: Turn, button: ClosePoll) -> None:
        if reply := await self._end(turn, button.poll, cancels=button.cancels):
            say(turn, reply)

    async def record_result(self, turn: Turn, button: RecordPollResult) -> None:
        tally = await self.service.tally(button.poll)
        contact = await self.reach.still_shares(turn.person, tally.poll.invitations[0]) if tally else None
        if tally is None or tally.winner is None or contact is None:
            return say(turn, turn.t("polls.left"))
        return say(turn, await self.results.record_decision(turn, contact.room, tally, tally.winner))

    async def _end_by_command(self, turn: Turn, arguments: str) -> bool:
        async def end() -> None:
            if reply := await self.end_named(turn, running, which, cancels=_ENDINGS[verb.lower()]):
                say(turn, reply)

        verb, _, which = arguments.partition(" ")
        if verb.lower() in _ENDINGS:
            running = await self.service.open_here(turn)
            await turn.work.commit_and_finish(end)
        return verb.lower() in _ENDINGS

    async def _end(self, turn: Turn, id: str, *, cancels: bool) -> Reply | None:
        if (tally := await self.service.tally(id)) is None or tally.poll.state != "open":
            return Reply(turn.t("polls.ended"))
        ended = await self.service.end(turn, tally.poll, cancels=cancels)
        if isinstance(ended, Denial):
            return denied(turn, ended)
        if cancels:
            return Reply(turn.t("polls.cancelled", text=ended.question), [ended.id], undoable=True)
        if ended.kind == "ask":
            return formatting.summary(turn, tally)
        there = turn.in_room(tally.room) if tally.room and tally.room != turn.room else turn
        await self.results.announce(await for_whole_room(self.memory, there), replace(tally, poll=ended))
        return Reply(turn.t("polls.closed_in", room=there.room.title)) if there.room and there is not turn else None

    async def _contacts(self, turn: Turn, who: str) -> list[Contact]:
        """Returns those who are named. In a room, the asker is among them, and nobody need be named."""
        if not who and turn.room is None:
            raise PollRefused("whom")
        if not who:
            return []
        others = [each for each in await self.reach.resolve(turn, who) if each.person.id != turn.person.id]
        if not others:
            raise Unreachable("nobody")
        return [Contact(turn.person, turn.room), *others] if turn.room else others

    async def _run(self, turn: Turn, draft: Callable[[], Awaitable[PollDraft]]) -> None:
        async def start(drafted: PollDraft) -> None:
            await log_request(turn, turn.request)
            if reply := await self.start(turn, drafted, ()):
                say(turn, reply)
            elif turn.concealed:  # The platform waits for an answer to its slash command.
                say(turn.unlogged, turn.t("polls.posted"))

        try:
            await turn.work.commit_and_finish(partial(start, await draft()))
        except PollRefused as refused:
            say(turn, formatting.refusal(turn, refused))
        except Unreachable as refusal:
            say(turn, why_unreachable(turn, refusal))
