"""Lists a room's questions that are waiting, and those that keep coming back. It calls no language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core import Room, Turn
from bot.core.services.origins import MessageLinks
from bot.core.services.people.visibility import VisibilityService
from bot.features.answers.models import QUESTIONS_KEPT, QuestionReport, wording_of
from bot.features.answers.repository import AnswerAttemptRepository, RoomAnswerRepository, RoomQuestionRepository
from memory import Entry
from memory.memory import Memory
from memory.text.pieces import gist

WAITING_FOR = timedelta(days=7)
MOST_COMPARED = 500
_ALIKE = 0.7


@dataclass
class QuestionLister:
    questions: RoomQuestionRepository
    answers: RoomAnswerRepository
    attempts: AnswerAttemptRepository
    visibility: VisibilityService
    links: MessageLinks
    memory: Memory

    async def report(self, turn: Turn, room: Room, news_since: datetime | None = None) -> QuestionReport:
        scope, since = await self.visibility.scope_of_one(turn, room), turn.now - QUESTIONS_KEPT
        noted = {each.entry: each.noted_at for each in await self.questions.since(room.id, since)}
        asked, replies = await self.memory.log.get(scope, noted), await self.attempts.replies_since(room.id, since)
        answers = await self.answers.since(room.id, since)
        sources = {each.question: each.source for each in replies if each.is_upheld or not each.withdrawn_at}
        answered = {each.question for each in answers} | sources.keys()
        waiting = [each for each in reversed(asked) if each.id not in answered and turn.now - each.at < WAITING_FOR]
        recurring = await self._recurring(asked[::-1][:MOST_COMPARED], sources)
        proposed = [each for each in answers if each.state == "proposed"]
        listed = [*waiting, *(group[0] for group in recurring)]
        noted |= {each.question: each.withdrawn_at for each in replies if each.withdrawn_at}
        changes = [*(noted[each.id] for each in listed), *(each.changed_at or each.at for each in proposed)]
        links = await self.links.to([room], [(room.id, each.message_id) for each in listed])
        has_news = news_since is not None and any(at >= news_since for at in changes)
        return QuestionReport(room, waiting, recurring, set(sources), len(proposed), links, has_news)

    async def _recurring(self, asked: Sequence[Entry], sources: dict[str, str]) -> list[list[Entry]]:
        """Groups the questions that have one wording, one source or nearly one meaning. The largest group is first."""
        vectors = await self.memory.encoder.embed([gist(each.text) for each in asked])
        keys = [sources.get(each.id) or wording_of(each) for each in asked]
        cosines = None if vectors is None else (vectors @ vectors.T).tolist()
        groups: dict[int, list[Entry]] = {}
        for at, question in enumerate(asked):
            alike = (first for first in groups if keys[first] == keys[at] or (cosines and cosines[first][at] >= _ALIKE))
            groups.setdefault(next(alike, at), []).append(question)
        shared = [group for group in groups.values() if len({each.person for each in group}) > 1]
        return sorted(shared, key=len, reverse=True)
