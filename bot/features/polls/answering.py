"""Takes a person's written answer to a stand-up or to /ask."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from bot.core import Choice, Dismiss, NotHandled, Question, Turn, log_message, say
from bot.core.events import RequestEdited
from bot.core.identity.models import Contact
from bot.core.questions.repository import QuestionRepository
from bot.core.services.reaching.formatting import passed_on_words, why_unreachable
from bot.core.services.reaching.service import ReachService
from bot.features.polls import formatting
from bot.features.polls.models import (
    LONGEST_ANSWER,
    AboutPoll,
    DeclinePoll,
    Invitation,
    PollRefused,
    SetBlocked,
    StartPollAnswer,
    SubmitPollAnswer,
    Tally,
    WrittenPollAnswer,
)
from bot.features.polls.screening import AnswerScreening
from bot.features.polls.service import PollService
from memory.memory import Memory

_ANSWER_WITHIN = timedelta(minutes=15)


@dataclass
class PollAnswering:
    service: PollService
    reach: ReachService
    questions: QuestionRepository
    screening: AnswerScreening
    memory: Memory

    async def running_standups(self, turn: Turn) -> list[Tally]:
        """Returns those that the person can answer from here. Call it outside a transaction."""
        rooms, asking = await self.reach.membership.rooms_here(turn), await self.service.asking(turn.person)
        return [tally for tally in asking if tally.poll.kind == "standup" and tally.room in rooms]

    async def add_to_standup(
        self, turn: Turn, running: Sequence[Tally], text: str, sources: Sequence[str] = ()
    ) -> None:
        """Adds words to the person's answer, or asks which stand-up they are for. Call it in a transaction."""
        await log_message(turn, "command", text)
        words = SubmitPollAnswer(poll=running[0].poll.id, text=text, derived_from=[*sources, *turn.derived_from])
        if running[1:]:
            return say(turn, formatting.where_to_post(turn, running, words))
        return await self._try(turn, words, lambda tally: self._add(turn, tally, words))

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
            await self._add(turn, tally, given)
            for other, invitation in await self._unanswered_standups(turn):
                say(turn, formatting.invitation(turn, other, invitation))

        await self._with_poll(turn, given, store)

    async def written(self, turn: Turn, asked: WrittenPollAnswer) -> None:
        text, tally = turn.text.strip(), await self.service.tally(asked.poll)
        if not text:
            raise NotHandled
        reply = await self.screening.screen(turn, tally, asked.asked_at)
        if turn.work.finished:  # It was a request, which has been carried out.
            return
        is_blocked = asked.is_blocked or reply.is_blocked
        is_standup = tally and tally.poll.kind == "standup"
        candidates = (
            [each for each, _ in await self._unanswered_standups(turn)] if asked.asked_at and is_standup else []
        )

        async def store(tally: Tally) -> None:
            await log_message(turn, "command")
            if len(candidates) <= 1 and not reply.is_doubtful:
                return await self._store(turn, tally, text, turn.derived_from, is_blocked=is_blocked)
            await self.questions.stop_waiting_for(turn.person, WrittenPollAnswer.stored_as)
            words = SubmitPollAnswer(poll="", text=text, is_blocked=is_blocked, derived_from=turn.derived_from)
            return say(turn, formatting.where_to_post(turn, candidates or [tally], words))

        await self._with_poll(turn, asked, store)

    async def edited(self, event: RequestEdited) -> bool:
        """A stand-up's answer follows its message until it is posted."""
        turn, ids = event.turn, {entry.id for entry in event.entries}
        for tally in await self.service.asking(turn.person) if ids else ():
            if (
                tally.poll.kind == "standup"
                and (old := tally.answer_of(turn.person))
                and old.said_in
                and ids >= {*old.said_in}
            ):
                first, text = event.entries[0], turn.text.strip()
                where = turn.scope, first.conversation, first.message_id
                if len(text) <= LONGEST_ANSWER and (new := await self.memory.log.edit(*where, text, role="command")):
                    await self._store(turn, tally, text, [new.id], is_blocked=old.is_blocked)
                    return True
        return False

    async def _unanswered_standups(self, turn: Turn) -> list[tuple[Tally, Invitation]]:
        waiting = await self.service.waiting_for(turn.person)
        return [(tally, each) for tally, each in waiting if tally.poll.kind == "standup" and each.step != "missed"]

    async def _add(self, turn: Turn, tally: Tally, words: SubmitPollAnswer) -> None:
        old = tally.answer_of(turn.person) if tally.poll.kind == "standup" else None
        text = f"{old.text}\n{words.text}".strip() if old else words.text
        sources, is_blocked = [*(old.said_in if old else ()), *words.derived_from], bool(old and old.is_blocked)
        await self._store(turn, tally, text, sources, is_blocked=is_blocked or words.is_blocked)

    async def _store(
        self, turn: Turn, tally: Tally, text: str, sources: Sequence[str], *, is_blocked: bool = False
    ) -> None:
        await self._stop_waiting(turn, tally)
        if tally.poll.kind == "ask":
            return await self._pass_on(turn, tally, text, sources)
        answer = await self.service.answer(turn, tally, sources, text=text, is_blocked=is_blocked)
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
        await turn.work.commit_and_finish(lambda: self._try(turn, about, act))

    async def _try(self, turn: Turn, about: AboutPoll, act: Callable[[Tally], Awaitable[None]]) -> None:
        """Acts if the person may still answer, and otherwise says why not."""
        try:
            await act(await self.service.to_answer(turn, about.poll))
        except PollRefused as refused:
            say(turn, formatting.refusal(turn, refused))
