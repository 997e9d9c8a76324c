"""Stored questions, answers and attempts to answer."""

from collections.abc import Sequence
from datetime import datetime

from pymongo import IndexModel

from bot.features.answers.models import QUESTIONS_KEPT, AnswerAttempt, RoomAnswer, RoomQuestion
from bot.infra.repository import PURGE, OwnedRepository, owned_collection, purge_after

_BY_TIME = IndexModel([("room", 1), ("at", 1)])

ROOM_QUESTIONS = owned_collection("room_questions", _BY_TIME, PURGE)
ROOM_ANSWERS = owned_collection("room_answers", _BY_TIME, IndexModel([("room", 1), ("state", 1)]), PURGE)
ANSWER_ATTEMPTS = owned_collection("answer_attempts", _BY_TIME, IndexModel([("room", 1), ("source", 1)]), PURGE)


class RoomQuestionRepository(OwnedRepository[RoomQuestion]):
    collection = ROOM_QUESTIONS
    model = RoomQuestion

    async def since(self, room: str, moment: datetime) -> list[RoomQuestion]:
        return await self._find({"room": room, "at": {"$gte": moment}}, sort="at")


class RoomAnswerRepository(OwnedRepository[RoomAnswer]):
    collection = ROOM_ANSWERS
    model = RoomAnswer

    async def save(self, record: RoomAnswer, keep: object = None) -> None:
        """Only an accepted answer outlasts its question's record."""
        await super().save(record, None if record.state == "accepted" else QUESTIONS_KEPT)

    async def in_room(self, room: str, id: str) -> RoomAnswer | None:
        return await self._find_one({"room": room, "id": id})

    async def since(self, room: str, moment: datetime) -> list[RoomAnswer]:
        return await self._find({"room": room, "at": {"$gte": moment}}, sort="at")

    async def with_message(self, room: str, entry: str) -> list[RoomAnswer]:
        """Returns the answers that have this entry as their question or among their lines, the latest first."""
        return await self._find({"room": room, "$or": [{"question": entry}, {"entries": entry}]}, sort="-at")

    async def in_states(self, rooms: Sequence[str], *states: str) -> list[RoomAnswer]:
        return await self._find({"room": {"$in": list(rooms)}, "state": {"$in": states}}, sort="number")

    async def next_number(self, room: str) -> int:
        last = await self._find({"room": room, "state": {"$ne": "given"}}, sort="-number", limit=1)
        return last[0].number + 1 if last else 1


class AnswerAttemptRepository(OwnedRepository[AnswerAttempt]):
    collection = ANSWER_ATTEMPTS
    model = AnswerAttempt

    async def save(self, record: AnswerAttempt, keep: object = None) -> None:
        """A withdrawal is kept for good, so that the wrong answer is never given again."""
        expiry = {"purge_at": None} if record.withdrawn_at else purge_after(QUESTIONS_KEPT)
        await super().save(record.model_copy(update=expiry))

    async def in_room(self, room: str, id: str) -> AnswerAttempt | None:
        return await self._find_one({"room": room, "id": id})

    async def made_for(self, person: str, room: str, since: datetime) -> list[AnswerAttempt]:
        return await self._find({"person": person, "room": room, "at": {"$gte": since}})

    async def replies_since(self, room: str, moment: datetime) -> list[AnswerAttempt]:
        return await self._find({"room": room, "at": {"$gte": moment}, "has_replied": True})

    async def precedents(self, room: str, sources: Sequence[str], wording: str) -> list[AnswerAttempt]:
        """Returns the replies from these sources that were to the same question or were withdrawn, the latest first."""
        alike = [{"wording": wording}, {"withdrawn_at": {"$ne": None}}]
        return await self._find({"room": room, "source": {"$in": list(sources)}, "$or": alike}, sort="-at")

    async def count_withdrawn(self, room: str, since: datetime, by: str | None = None) -> int:
        where = {"room": room, "withdrawn_at": {"$gte": since}} | ({"withdrawn_by": by} if by else {})
        return await self._documents.count_documents(where)
