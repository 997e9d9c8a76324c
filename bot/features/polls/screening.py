"""Decides whether the message after a question is its answer, since that goes to other people."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import BaseModel

from adapters.channel import DeletesMessages
from bot.core import NotHandled, Turn
from bot.core.registry import PluginRegistry
from bot.core.services.questions import AnswerRouter
from bot.features.polls.models import Tally
from bot.infra.jobs.outbox import Channels
from bot.infra.jobs.sent import SentRepository
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import ModelUnavailable
from memory.memory import Memory
from memory.text.speech import is_question, is_request, sentences

_CLOCKS_DIFFER_BY = timedelta(seconds=2)  # Some platforms give a message's time in whole seconds.
_RECENTLY = timedelta(minutes=30)
_RECENT_ENTRIES = 6


class _Verdict(BaseModel):
    is_answer: bool | None = None
    is_blocked: bool = False


@dataclass(frozen=True)
class ScreenedAnswer:
    is_blocked: bool = False
    is_doubtful: bool = False  # The person has to confirm that it is their answer.


def _only_asks(text: str) -> bool:
    return all(is_question(sentence) or is_request(sentence) for sentence in sentences(text))


@dataclass
class AnswerScreening:
    questions: AnswerRouter
    registry: PluginRegistry
    sent: SentRepository
    channels: Channels
    models: Models
    memory: Memory

    async def screen(self, turn: Turn, tally: Tally | None, asked_at: datetime | None) -> ScreenedAnswer:
        """Raises `NotHandled` if it is something else, or carries it out if it is a request that needs no model.

        With no `asked_at`, the person has pressed a button to answer, so only the blocker is looked for.
        """
        if asked_at and not (tally and await self._may_answer(turn, tally, asked_at)):
            raise NotHandled
        others = await self._other_questions(turn, asked_at) if asked_at else []
        is_standup = tally is not None and tally.poll.kind == "standup"
        try:
            verdict = await self._ask_model(turn, tally, others) if tally and (is_standup or asked_at) else None
            is_doubtful = verdict is None and bool(others or _only_asks(turn.text))
        except ModelUnavailable:
            verdict, is_doubtful = None, True
        is_answer, is_blocked = (verdict.is_answer, verdict.is_blocked) if verdict else (None, False)
        if asked_at is None:
            return ScreenedAnswer(is_blocked)
        # Only a stand-up's question has said that the next message is the answer.
        if is_answer is False or not (is_answer or is_standup):
            raise NotHandled
        if verdict is None:
            await self.registry.run_shortcut(turn, model_failed=True)
        return ScreenedAnswer(is_blocked, is_doubtful or not is_standup)

    async def _may_answer(self, turn: Turn, tally: Tally, asked_at: datetime) -> bool:
        """The question must have reached the person before they wrote."""
        is_earlier = turn.event is not None and turn.event.at + _CLOCKS_DIFFER_BY < asked_at
        has_file = bool(turn.attachments) and not turn.by_voice
        if is_earlier or has_file or tally.poll.state != "open" or not tally.invitation_of(turn.person):
            return False
        is_recorded = isinstance(self.channels.get(tally.poll.to.platform), DeletesMessages)
        return (
            tally.poll.kind == "ask" or not is_recorded or await self.sent.any_in_private(turn.person.id, tally.poll.id)
        )

    async def _other_questions(self, turn: Turn, asked_at: datetime) -> list[str]:
        """Returns what else Kith has asked lately, such as whether a medicine was taken, and has no answer to."""
        window = await self.memory.log.window(turn.scope, turn.conversation, _RECENT_ENTRIES)
        recent = [entry for entry in window if entry.at > asked_at - _RECENTLY]
        pending = await self.questions.with_buttons(turn, recent)
        ids = {each.id for each in pending if not each.choices[0].action.startswith("poll.")}
        return [entry.text for entry in recent if entry.details.get("question") in ids]

    async def _ask_model(self, turn: Turn, tally: Tally, others: list[str]) -> _Verdict | None:
        if not self.models.can.reason:
            return None
        also_asked = "".join(f"THE ASSISTANT HAS ALSO SAID\n{text}\n\n" for text in others)
        request = f"QUESTION\n{tally.poll.question}\n\n{also_asked}MESSAGE\n{turn.text}"
        return await self.models.ask(
            prompt(__package__, "standup"), request, _Verdict, purpose="standup", person=turn.person.id
        )
