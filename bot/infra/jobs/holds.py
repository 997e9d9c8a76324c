"""While data is being erased or merged, a hold keeps all other work on it waiting, so nobody reads half of a change."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import BaseModel, Field
from pymongo import IndexModel

from bot.infra.jobs.attempt import Postpone
from bot.infra.owned import new_id
from memory.storage.store import Collection, Store

# It is nearly always empty, and is read whole. The index makes it exist, since a sharded transaction cannot create it.
HOLDS = Collection("holds", None, [IndexModel("since")])
_SHORTEST_WAIT, _LONGEST_WAIT = 0.25, 5.0


class Held(Postpone):
    """The work must wait, because what it would read is being erased or merged."""


class Hold(BaseModel):
    id: str = Field(default_factory=new_id)
    people: list[str]  # Their data is being changed.
    rooms: list[str]  # The data may have been seen there.
    members: list[str]  # They can search these rooms from a private chat.
    since: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def lane(self) -> str:
        """The lane of the job that makes the change. One person's changes, or one room's, are made in order."""
        return f"data:{[*self.people, *self.rooms][0]}"

    def covers(self, person: str | None, room: str | None, *, only_own: bool = False) -> bool:
        """Work that reads `only_own` records, such as a reminder falling due, need not wait for others' changes."""
        return person in self.people or (not only_own and (room in self.rooms if room else person in self.members))


@dataclass(frozen=True)
class Holds:
    all: list[Hold]

    def check(self, person: str | None, room: str | None, *, only_own: bool = False) -> None:
        """Raise `Held` if a hold covers this work."""
        for hold in self.all:
            if hold.covers(person, room, only_own=only_own):
                raise _held_by(hold)

    def check_rooms(self, rooms: Sequence[str]) -> None:
        """Raise `Held` if a hold covers any of these rooms, which the work is about to read from another place."""
        for hold in self.all:
            if any(room in rooms for room in hold.rooms):
                raise _held_by(hold)


def _held_by(hold: Hold) -> Held:
    """The longer the change has taken, the longer the work waits."""
    age = (datetime.now(UTC) - hold.since).total_seconds()
    return Held(min(_SHORTEST_WAIT + max(age, 0) / 10, _LONGEST_WAIT))


class HoldRepository:
    def __init__(self, store: Store) -> None:
        self._holds = store[HOLDS]

    async def current(self) -> Holds:
        return Holds([Hold.model_validate(document) async for document in self._holds.find()])

    async def place(self, hold: Hold) -> None:
        await self._holds.insert_one({"_id": hold.id} | hold.model_dump())

    async def get(self, id: str) -> Hold:
        return Hold.model_validate(await self._holds.find_one({"_id": id}))

    async def release(self, id: str) -> None:
        await self._holds.delete_one({"_id": id})
