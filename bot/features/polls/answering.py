"""Takes a person's vote or written answer."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from pydantic import BaseModel

from bot.core import Choice, Dismiss, NotHandled, Question, Turn, log_message, say
from bot.core.identity.models import Contact
from bot.core.questions.repository import QuestionRepository
from bot.core.registry import PluginRegistry
from bot.core.services.reaching.formatting import passed_on_words, why_unreachable
from bot.core.services.reaching.service import ReachService
from bot.features.polls import formatting
from bot.features.polls.models import (
    AboutPoll,
    CastVote,
    DeclinePoll,
    Invitation,
    PollRefused,
    SetBlocked,
    StartPollAnswer,
    SubmitPollAnswer,
    Tally,
    WrittenPollAnswer,
)
from bot.features.polls.service import PollService
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import ModelUnavailable

_ANSWER_WITHIN = timedelta(minutes=15)
_CLOCKS_DIFFER_BY = timedelta(seconds=2)  # Some platforms give a message's time in whole seconds.


class StandupReply(BaseModel):
    is_something_else: bool = False
    is_blocked: bool = False


@dataclass
class PollAnswering:
    service: PollService
    reach: ReachService
    questions: QuestionRepository
    registry: PluginRegistry
    models: Models

    async def vote(self, turn: Turn, button: CastVote) -> None:
        async def vote(tally: Tally) -> None:
            answer = await self.service.vote(turn, tally, button.option)
            if tally.poll.is_secret or (turn.room is None and turn.person.id != tally.poll.person):
                say(private := turn.in_private_chat(), formatting.vote_noted(private, tally.poll, answer))

        await self._with_poll(turn, button, vote)

    async def start_answer(self, turn: Turn, button: StartPollAnswer | SetBlocked) -> None:
        is_blocked = isinstance(button, SetBlocked) and button.is_blocked

        async def start(tally: Tally) -> None:
            if isinstance(button, SetBlocked) and (earlier := tally.answer_of(turn.person)) and earlier.text:
                return await self._store(turn, tally, earlier.text, earlier.said_in, is_blocked=is_blocked)
            await self._stop_waiting(turn, tally)
            key = "messages.write_it" if tally.room is None else "polls.what_blocks" if is_blocked else "polls.write_it"
            question = Question(
                turn.t(key, name=tally.room.title if tally.room else tally.asker.name),
                choices=[Choice(turn.t("turn.cancel"), Dismiss())],
                on_reply=WrittenPollAnswer(poll=button.poll, is_blocked=is_blocked),
                takes_words_for=_ANSWER_WITHIN,
            )
            return say(turn, question)

        await self._with_poll(turn, button, start)

    async def decline(self, turn: Turn, button: DeclinePoll) -> None:
        await self._with_poll(turn, button, lambda tally: self._store(turn, tally, "", ()))

    async def submit(self, turn: Turn, given: SubmitPollAnswer) -> None:
        async def store(tally: Tally) -> None:
            await self._store(turn, tally, given.text, given.derived_from, is_blocked=given.is_blocked)
            for other, invitation in await self._unanswered_standups(turn):
                say(turn, formatting.invitation(turn, other, invitation))

        await self._with_poll(turn, given, store)

    async def written(self, turn: Turn, asked: WrittenPollAnswer) -> None:
        """A message that follows a stand-up's question may be meant for Kith, and must then not reach the room."""
        text, tally = turn.text.strip(), await self.service.tally(asked.poll)
        is_earlier = asked.asked_at and turn.event and turn.event.at + _CLOCKS_DIFFER_BY < asked.asked_at
        has_file = turn.attachments and not turn.by_voice
        if not text or is_earlier or (asked.asked_at and (has_file or tally is None or tally.poll.state != "open")):
            raise NotHandled
        reply = await self._assess(turn, tally) if tally and tally.room else None
        if asked.asked_at and reply and reply.is_something_else:
            raise NotHandled
        if asked.asked_at and not reply and await self.registry.run_shortcut(turn, model_failed=True):
            return
        is_blocked = asked.is_blocked or bool(reply and reply.is_blocked)
        candidates = await self._unanswered_standups(turn) if asked.asked_at else []

        async def store(tally: Tally) -> None:
            await log_message(turn, "command")
            if len(candidates) <= 1:
                return await self._store(turn, tally, text, turn.derived_from, is_blocked=is_blocked)
            await self.questions.stop_waiting_for(turn.person, WrittenPollAnswer.stored_as)
            words = {"text": text, "is_blocked": is_blocked, "derived_from": turn.derived_from}
            rooms = [(each.room.title, each.poll.id) for each, _ in candidates if each.room]
            choices = [Choice(title, SubmitPollAnswer.model_validate({"poll": id, **words})) for title, id in rooms]
            cancel = Choice(turn.t("turn.cancel"), Dismiss())
            return say(turn, Question(turn.t("polls.which_standup"), choices=[*choices, cancel]))

        await self._with_poll(turn, asked, store)

    async def _assess(self, turn: Turn, tally: Tally) -> StandupReply | None:
        """Returns None if no full model can be asked."""
        with suppress(ModelUnavailable):
            if self.models.can.reason:
                request = f"QUESTION\n{tally.poll.question}\n\nMESSAGE\n{turn.text}"
                instructions = prompt(__package__, "standup")
                return await self.models.ask(
                    instructions, request, StandupReply, purpose="standup", person=turn.person.id
                )
        return None

    async def _unanswered_standups(self, turn: Turn) -> list[tuple[Tally, Invitation]]:
        waiting = await self.service.waiting_for(turn.person)
        return [(tally, each) for tally, each in waiting if tally.poll.kind == "standup" and each.step != "missed"]

    async def _store(
        self, turn: Turn, tally: Tally, text: str, sources: Sequence[str], *, is_blocked: bool = False
    ) -> None:
        if tally.poll.kind == "ask":
            return await self._pass_on(turn, tally, text, sources)
        answer = await self.service.answer(turn, tally, sources, text=text, is_blocked=is_blocked)
        await self._stop_waiting(turn, tally)
        return say(turn, formatting.answer_noted(turn, tally, answer))

    async def _pass_on(self, turn: Turn, tally: Tally, text: str, sources: Sequence[str]) -> None:
        invitation = tally.invitation_of(turn.person)
        assert invitation
        asker = await self.reach.still_shares(turn.person, invitation.model_copy(update={"person": tally.asker.id}))
        if asker is None:
            return say(turn, turn.t("messages.out_of_reach"))
        if refusal := await self.reach.refusal(turn, asker):
            return say(turn, why_unreachable(turn, refusal))
        answer, theirs = await self.service.answer(turn, tally, sources, text=text), turn.for_person(asker.person)
        if not text:
            say(theirs, theirs.t("polls.declined", name=turn.person.name))
            return say(turn, turn.t("polls.told_declined", name=asker.person.name))
        say(theirs, passed_on_words(theirs, Contact(turn.person, asker.room), text, answer.sources))
        return say(turn, formatting.answer_sent(turn, asker.person, answer))

    async def _stop_waiting(self, turn: Turn, tally: Tally) -> None:
        await self.questions.stop_waiting_for(turn.person, WrittenPollAnswer.stored_as, poll=tally.poll.id)

    async def _with_poll(self, turn: Turn, about: AboutPoll, act: Callable[[Tally], Awaitable[None]]) -> None:
        """Acts in the turn's last transaction, if the person may still answer."""

        async def work() -> None:
            try:
                await act(await self.service.to_answer(turn, about.poll))
            except PollRefused as refused:
                say(turn, formatting.refusal(turn, refused))

        await turn.work.commit_and_finish(work)
