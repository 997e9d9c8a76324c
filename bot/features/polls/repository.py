"""Stored polls, answers and stand-ups."""

from collections.abc import Sequence
from datetime import timedelta

from pymongo import IndexModel

from bot.features.polls.models import Poll, PollAnswer, Standup
from bot.infra.repository import PURGE, OwnedRepository, kept_in, owned_collection
from memory import Scope

POLLS = owned_collection(
    "polls", IndexModel("id"), *(IndexModel([(field, 1), ("state", 1)]) for field in ("room", "invitations.person"))
)
POLL_ANSWERS = owned_collection("poll_answers", PURGE, IndexModel("poll"))
STANDUPS = owned_collection("standups", IndexModel("room"))

_ANSWERS_KEPT = timedelta(days=90)


class PollRepository(OwnedRepository[Poll]):
    collection = POLLS
    model = Poll

    async def by_id(self, id: str) -> Poll | None:
        return await self._find_one({"id": id})

    async def open_in(self, scope: Scope, rooms: Sequence[str] = ()) -> list[Poll]:
        places = [kept_in(scope), {"room": {"$in": list(rooms)}}]
        return await self._find({"$or": places, "state": "open", "kind": {"$ne": "standup"}})

    async def asking(self, people: Sequence[str]) -> list[Poll]:
        return await self._find({"invitations.person": {"$in": list(people)}, "state": "open"})

    async def standups_in(self, room: str) -> list[Poll]:
        return await self._find({"room": room, "state": "open", "kind": "standup"})


class PollAnswerRepository(OwnedRepository[PollAnswer]):
    collection = POLL_ANSWERS
    model = PollAnswer

    async def save(self, record: PollAnswer, keep: timedelta | None = _ANSWERS_KEPT) -> None:
        await super().save(record, keep)

    async def to_poll(self, poll: str) -> list[PollAnswer]:
        return await self._find({"poll": poll}, sort="at")


class StandupRepository(OwnedRepository[Standup]):
    collection = STANDUPS
    model = Standup

    async def in_rooms(self, rooms: Sequence[str]) -> list[Standup]:
        return await self._find({"room": {"$in": list(rooms)}})

    async def of_room(self, room: str) -> Standup | None:
        return await self._find_one({"room": room})
