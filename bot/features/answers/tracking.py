"""Notes who asked, who answered and who thanked, as a topic of each reading of a room's talk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import time, timedelta

from pydantic import BaseModel

from adapters.common.inbound import own_words
from bot.core import PersonRepository, Scheduler, Turn
from bot.core.services.people.notifications import NotificationPreferences, next_time
from bot.core.turn_log import REPLIES_TO
from bot.features.answers import signals
from bot.features.answers.models import QUESTIONS_KEPT, RoomAnswer, RoomQuestion, SendQuestionDigest
from bot.features.answers.repository import AnswerAttemptRepository, RoomAnswerRepository, RoomQuestionRepository
from bot.features.answers.service import AnswerService
from bot.infra.i18n import shortened
from bot.infra.models.reader.formatting import quoted
from bot.infra.models.reader.topics import ReadingTopic
from bot.infra.owned import fingerprint
from bot.infra.prompts import prompt
from memory import Entry, Passage
from memory.memory import Memory

_OPEN_FOR = timedelta(days=7)
_MOST_OPEN = 15  # A reading is shown this many questions, and those that its lines reply to.
_THANKED_WITHIN = 30  # A bare thumbs-up counts among this many messages after an answer.
_DIGEST_AT = time(9)


class HelpReport(BaseModel):
    question_line: int = 0
    open_question: int = 0
    answer_lines: list[int] = []
    reusable: bool = False
    thanks_line: int = 0


class HelpReports(BaseModel):
    help: list[HelpReport] = []


@dataclass
class QuestionTracker:
    """Apart from `topic`, call its methods in a transaction."""

    questions: RoomQuestionRepository
    answers: RoomAnswerRepository
    attempts: AnswerAttemptRepository
    service: AnswerService
    people: PersonRepository
    scheduler: Scheduler
    memory: Memory

    async def topic(self, turn: Turn, passage: Passage) -> ReadingTopic | None:
        if not (turn.room and turn.room.answers_unasked):
            return None
        await self.service.membership.admins(turn.room)  # The platform's answer is then at hand in the transaction.
        shown = [] if passage.lines_only else await self._open(turn, passage.messages)
        answered = {each.question for each in await self.answers.since(turn.room.id, turn.now - _OPEN_FOR)}
        answered |= {each.question for each in await self.attempts.replies_since(turn.room.id, turn.now - _OPEN_FOR)}
        replies = {line.details.get(REPLIES_TO): number for number, line in enumerate(passage.lines, 1)}
        lines = [
            f"Q{number}. {quoted(shortened(each.speaker, 60))} asked {quoted(shortened(each.text, 200))}"
            + (" (has had an answer)" if each.id in answered else "")
            + (f" (line {replies[each.message_id]} replies to it)" if each.message_id in replies else "")
            for number, each in enumerate(shown, 1)
        ]

        async def apply(reports: HelpReports) -> None:
            reading = replace(turn, work=await turn.work.for_open_transaction())
            for report in reports.help:
                await self._apply(reading, passage, shown, report)
            await reading.work.flush()

        sections, ids = {"OPEN QUESTIONS": lines}, [each.id for each in shown]
        return ReadingTopic(prompt(__package__, "track"), HelpReports, sections, ids, lambda _: False, apply)

    async def guess(self, turn: Turn, entries: Sequence[Entry]) -> None:
        """With no model, the form of each message stands in for a reading. Nothing is accepted on a guess."""
        for entry in entries:
            asked = await self._open(turn, [entry])
            if question := next((each for each in reversed(asked) if signals.responds_to(entry, each)), None):
                await self._note_answer(turn, question, [entry], is_reusable=True)
            elif signals.looks_like_a_question(own_words(entry.text)) and not signals.is_for_someone(entry, ()):
                await self.note_question(turn, entry)

    async def note_question(self, turn: Turn, entry: Entry) -> None:
        assert turn.room
        if not await self.is_question(entry):
            question = RoomQuestion(
                id=fingerprint("question", entry.id),
                person=entry.person,
                room=turn.room.id,
                entry=entry.id,
                at=entry.at,
                noted_at=turn.now,
                derived_from=[entry.id],
            )
            await self.questions.save(question, keep=QUESTIONS_KEPT)
            await self.plan_digests(turn)

    async def is_question(self, entry: Entry) -> bool:
        return await self.questions.get(entry.person, fingerprint("question", entry.id)) is not None

    async def plan_digests(self, turn: Turn) -> None:
        """Sets each admin's timer for their next digest. A day without news has none."""
        assert turn.room
        for admin in await self.service.admins(turn.room, only_known=True):
            theirs = turn.privately_to(admin)
            preferences = NotificationPreferences.of(theirs)
            due = next_time(preferences.digest_at or _DIGEST_AT, theirs.now)
            job = SendQuestionDigest(room=turn.room.id, since=due - timedelta(days=1))
            timer = f"question_digest:{turn.room.id}:{admin.id}:{due.date()}"
            await self.scheduler.schedule(theirs.address, timer, job, preferences.after_quiet_hours(due))

    async def review_thumbs_up(self, turn: Turn, asker: str) -> None:
        """Proposes the answers to which this person, who had asked, has given a thumbs-up."""
        assert turn.room
        for answer in await self.answers.since(turn.room.id, turn.now - _OPEN_FOR):
            if answer.asker == asker and answer.state == "given" and await self._has_thumbs_up(turn, answer):
                await self._propose(turn, answer)

    async def _propose(self, turn: Turn, answer: RoomAnswer) -> None:
        await self.service.propose(turn, answer)
        await self.plan_digests(turn)

    async def _has_thumbs_up(self, turn: Turn, answer: RoomAnswer) -> bool:
        reactions = await self.memory.reactions.to(turn.scope, answer.entries)
        later = await self.memory.log.overheard_since(turn.scope, answer.at, _THANKED_WITHIN)
        next_line = [each for each in later if each.person == answer.asker and each.at > answer.at][:1]
        theirs = [*next_line, *(each for each in reactions if each.person == answer.asker)]
        return any(signals.THUMBS_UP.fullmatch(each.text) for each in theirs)

    async def _open(self, turn: Turn, new: Sequence[Entry]) -> list[Entry]:
        assert turn.room
        since = turn.now - _OPEN_FOR
        settled = {each.question for each in await self.answers.since(turn.room.id, since) if each.state != "given"}
        ids = {each.entry for each in await self.questions.since(turn.room.id, since)} - settled
        asked = await self.memory.log.get(turn.scope, ids - {entry.id for entry in new})
        older = [each for each in asked[:-_MOST_OPEN] if any(signals.responds_to(entry, each) for entry in new)]
        return [*older[-_MOST_OPEN:], *asked[-_MOST_OPEN:]]

    async def _apply(self, turn: Turn, passage: Passage, shown: Sequence[Entry], report: HelpReport) -> None:
        assert turn.room
        said = {number: each for number, each in enumerate(passage.lines, 1) if each.role == "person"}
        question = dict(enumerate(shown, 1)).get(report.open_question) or said.get(report.question_line)
        named = [said[number] for number in sorted(set(report.answer_lines)) if number in said]
        # The reading has taken a while, in which an earlier line may have been erased.
        current = await self.memory.log.get(turn.scope, [each.id for each in (question, *named) if each])
        intact = {each.id for each in current if not each.superseded and own_words(each.text) == each.text.rstrip()}
        if question is None or question.id not in intact:
            return
        if question in passage.messages and not question.addressed:
            await self.note_question(turn, question)
        lines = [each for each in named if each.id in intact and each.person != question.person]
        lines = [each for each in lines if each.person == lines[0].person and each.at >= question.at]
        if any(each in passage.messages for each in lines):
            answer = await self._note_answer(turn, question, lines, is_reusable=report.reusable)
            admin = await self.people.get(answer.person)
            is_by_admin = admin and await self.service.membership.is_admin(admin, turn.room)
            if admin and is_by_admin and answer.is_reusable and answer.state == "given":
                await self.service.accept_admins_own(turn.for_person(admin), answer)
        thanks = said.get(report.thanks_line)
        if thanks and thanks in passage.messages and thanks.person == question.person:
            given = [
                each for each in await self.answers.with_message(turn.room.id, question.id) if each.at <= thanks.at
            ]
            for answer in [each for each in given if not lines or lines[0].id in each.entries][:1]:
                await self._propose(turn, answer)
        await self.review_thumbs_up(turn, question.person)

    async def _note_answer(
        self, turn: Turn, question: Entry, lines: Sequence[Entry], *, is_reusable: bool
    ) -> RoomAnswer:
        answer = RoomAnswer.of(question, lines).model_copy(update={"is_reusable": is_reusable})
        if known := await self.answers.get(answer.person, answer.id):
            return known
        await self.answers.save(answer)
        return answer
