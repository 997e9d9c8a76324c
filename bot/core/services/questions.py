"""Matches a button press or a message to the question that it answers."""

import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TypeVar

from bot.core.context import UserContext
from bot.core.identity.models import OpenQuestion
from bot.core.identity.repository import PersonRepository
from bot.core.payloads import Payload, StoredPayload
from bot.core.questions.models import Confirmation, PendingQuestion, StoredChoice, question_id, shared_owner
from bot.core.questions.repository import QuestionRepository
from bot.core.registry import PluginRegistry
from bot.core.replies import Reply
from bot.core.services.people.visibility import VisibilityService
from bot.core.speaking import say
from bot.core.turn import NotHandled, Turn
from bot.core.turn_factory import TurnFactory
from bot.infra.i18n import Markup
from memory.memory import Memory
from memory.text.normalization import plain
from memory.types import Entry

_CONFIRM_WITHIN = timedelta(minutes=15)
_LONGEST_LABEL = 60
_YES = re.compile(
    r"(?:y|yes|yeah|yep|sure|ok|okay|go ahead|do it)(?:,? (?:please|pls|plz|thanks))?|是的?|好的?|对|确认|确定|可以"
)
_NO = re.compile(r"(?:n|no|nope|cancel|don['’]?t|never ?mind)(?:,? thanks)?|不|不要|不用|取消|算了")

P = TypeVar("P", bound=Payload)


@dataclass
class AnswerRouter:
    questions: QuestionRepository
    people: PersonRepository
    plugins: PluginRegistry
    memory: Memory
    turns: TurnFactory
    visibility: VisibilityService

    async def answer_by_button(self, turn: Turn, button_data: str) -> bool:
        """Returns False if the question is someone else's, or has been answered."""
        # A button that anyone in the room may press names the person under whom its question is stored.
        owner_id = shared_owner(button_data) if turn.room else None
        owner = await self.people.get(owner_id) if owner_id else turn.person
        question = await self.questions.get(owner.id, question_id(button_data)) if owner else None
        if (
            question
            and question.person != turn.person.id
            and not (question.shared and question.room == turn.scope.room)
        ):
            return False
        choice = question.chosen(button_data) if question else None
        if question and choice:
            await self._answer(replace(turn, request=f"[{choice.label}]"), question, choice)
        return choice is not None

    async def answer_by_label(self, turn: Turn) -> bool:
        """Typing the label of a button of Kith's last message presses it. False if the message is no such label."""
        typed = plain(turn.text) if len(turn.text) <= _LONGEST_LABEL else ""
        window = await self.memory.log.window(turn.scope, turn.conversation, 2, with_hidden=True) if typed else []
        previous_message = [entry for entry in window if entry.id not in turn.derived_from][-1:]
        for question in await self.with_buttons(turn, previous_message):
            matching = [choice for choice in question.choices if typed == plain(choice.label)]
            if len(matching) == 1:
                await self._answer(replace(turn, request=turn.text), question, matching[0])
                return True
        return False

    async def with_buttons(self, user: UserContext, window: Sequence[Entry]) -> list[PendingQuestion]:
        """Returns the questions in the window that this person can still answer by button."""
        asked = [str(each.details["question"]) for each in window if "question" in each.details]
        return await self.questions.some(user.person.id, asked) if asked else []

    def needs_consent(self, question: PendingQuestion) -> bool:
        return any(self.plugins.actions[choice.action].consent for choice in question.choices)

    async def answer_in_words(self, turn: Turn) -> bool:
        """Offer the message to each open question, the newest first. False if it answers none."""
        open_before, skipped = turn.open_questions, list[OpenQuestion]()
        expired = [each.id for each in turn.person.open_questions if each.until <= turn.now]
        await self.questions.stop_waiting(turn.person.id, expired)
        if open_before:  # The review runs when the turn ends, by which time `skipped` is complete.
            turn.work.last_in_last_commit(lambda: self._review_open(turn, open_before, skipped))
        for listed in open_before:
            question = await self.questions.get(turn.person.id, listed.id)
            if question and (payload := question.on_reply or await self._typed_yes_or_no(turn, question)):
                with suppress(NotHandled):
                    await self._answer(replace(turn, request=turn.text), question, payload)
                    return True
            skipped.append(listed)
        return False

    async def confirm_in_words(self, turn: Turn) -> bool:
        """Takes only a typed yes or no, so no model is asked. False if the message is none that Kith waits for."""
        for listed in turn.open_questions:
            question = await self.questions.get(turn.person.id, listed.id)
            if question and (choice := await self._typed_yes_or_no(turn, question)):
                await self._answer(replace(turn, request=turn.text), question, choice)
                return True
        return False

    async def take_open(self, turn: Turn, kind: type[P]) -> list[P]:
        """Close the open questions of one kind, because their answer came another way. The oldest is first."""
        taken = []
        for listed in reversed(turn.open_questions):
            question = await self.questions.get(turn.person.id, listed.id) if listed.action == kind.stored_as else None
            if question and question.on_reply:
                await self.questions.close(question)
                taken.append(kind.model_validate(question.on_reply.arguments))
        return taken

    async def _answer(self, turn: Turn, question: PendingQuestion, payload: StoredPayload) -> None:
        closing = turn.work.first_in_last_commit(lambda: self.questions.close(question))
        with nullcontext() if question.shared else closing:
            await self.plugins.actions[payload.action].invoke(turn, payload.arguments)

    async def _review_open(self, turn: Turn, open_before: list[OpenQuestion], skipped: list[OpenQuestion]) -> None:
        """Decides what becomes of the questions that were open before this turn.

        If the turn asked a new one, they all stay. If not, those that the message did not answer take no more
        typed answers. If it answered one, Kith then repeats the earlier question that this one had interrupted.
        """
        still_open = (await self.turns.refreshed(turn)).open_questions
        if any(each not in open_before for each in still_open):
            return
        passed_over = [each.id for each in skipped if not each.stays_open]
        await self.questions.stop_waiting(turn.person.id, passed_over)
        if len(skipped) == len(open_before):  # The message answered none.
            return
        for listed in (each for each in still_open if each.id not in passed_over):
            question = await self.questions.get(turn.person.id, listed.id)
            if question and question.follow_up and await self._may_repeat(turn, question):
                say(turn, Reply(Markup(question.follow_up), [question.id]))
                return
            await self.questions.stop_waiting(turn.person.id, [listed.id])

    async def _may_repeat(self, turn: Turn, question: PendingQuestion) -> bool:
        """The room may have gained a reader since the question was asked."""
        scope = await self.visibility.scope(turn) if question.drawn_from else turn.scope
        return scope.may_show(turn.scope.room, question.asked_at or turn.now, question.drawn_from)

    async def _typed_yes_or_no(self, turn: Turn, question: PendingQuestion) -> StoredChoice | None:
        """Returns the choice that a typed yes or no makes."""
        if question.confirmation:
            said = turn.text.strip().rstrip(".!。！").casefold()
            for words, choice in zip((_YES, _NO), question.choices[:2], strict=True):
                if said == choice.label.casefold() or words.fullmatch(said):
                    return choice if await self._is_still_asking(turn, question.confirmation) else None
        return None

    async def _is_still_asking(self, turn: Turn, asked: Confirmation) -> bool:
        """Whether a yes can only mean this question, because nothing else has been said since it was asked."""
        # The person's yes is not in the log yet.
        latest = await self.memory.log.window(turn.scope, turn.conversation, 1, with_hidden=True)
        spoke_since = any(
            entry.at > asked.asked_at and not {*asked.request} & {entry.id, *entry.derived_from} for entry in latest
        )
        return turn.now - asked.asked_at < _CONFIRM_WITHIN and not spoke_since
