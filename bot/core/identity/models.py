"""The groups and channels that Kith has been let into."""

from pydantic import BaseModel

from adapters.events import Place
from memory.storage.store import Collection, Store

ROOMS = Collection("rooms", "_id")
WORKSPACES = Collection("workspaces", "_id")


class Room(BaseModel):
    id: str  # the key of its first place; a platform may move it to another
    place: Place
    admitted: bool | None = None  # None: as its workspace is
    listening: bool = False
    zone: str | None = None  # that of its first speaker to have one: a guess for those who have not given theirs

    @property
    def title(self) -> str:
        return self.place.title or self.place.chat


class Rooms:
    def __init__(self, store: Store) -> None:
        self._rooms = store[ROOMS]
        self._workspaces = store[WORKSPACES]

    async def get(self, id: str) -> Room | None:
        document = await self._rooms.find_one({"_id": id})
        if document and "continues" in document:
            return await self.get(document["continues"])
        return Room.model_validate(document | {"id": document["_id"]}) if document else None

    async def all(self) -> list[Room]:
        return [
            Room.model_validate(each | {"id": each["_id"]}) async for each in self._rooms.find({"place": {"$ne": None}})
        ]

    async def save(self, room: Room) -> None:
        await self._rooms.replace_one({"_id": room.id}, room.model_dump(exclude={"id"}), upsert=True)

    async def guess_zone(self, room: Room, zone: str) -> None:
        room.zone = zone
        await self._rooms.update_one({"_id": room.id}, {"$set": {"zone": zone}})

    async def move(self, old: Place, new: Place) -> None:
        if (room := await self.get(old.key)) and room.id != new.key:
            await self._rooms.replace_one({"_id": new.key}, {"continues": room.id}, upsert=True)
            await self.save(room.model_copy(update={"place": new}))

    async def is_admitted(self, room: Room) -> bool:
        return await self.in_admitted_workspace(room.place) if room.admitted is None else room.admitted

    async def in_admitted_workspace(self, place: Place) -> bool:
        return bool(place.workspace and await self._workspaces.find_one({"_id": _workspace(place)}))

    async def admit_workspace(self, place: Place, admitted: bool) -> None:
        if admitted:
            await self._workspaces.replace_one({"_id": _workspace(place)}, {}, upsert=True)
        else:
            await self._workspaces.delete_one({"_id": _workspace(place)})


def new_room(place: Place) -> Room:
    return Room(id=place.key, place=place.model_copy(update={"thread": None}))


def _workspace(place: Place) -> str:
    return f"{place.platform}:{place.workspace}"
