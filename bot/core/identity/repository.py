"""Stored people, accounts, rooms and workspaces."""

from collections.abc import Sequence
from typing import Any

from cachetools import LRUCache, TTLCache
from pymongo import IndexModel
from pymongo.collation import Collation, CollationAlternate, CollationStrength

from adapters.events import Account, Place
from bot.core.identity.models import ErasedAccount, OpenQuestion, Person, Room
from bot.infra.i18n import Language
from bot.infra.jobs.job import opaque
from bot.infra.owned import new_id
from memory.storage.store import Collection, Document, Store

_SAME_NAME = Collation("en", strength=CollationStrength.PRIMARY, alternate=CollationAlternate.SHIFTED)
PEOPLE = Collection(
    "people",
    "_id",
    [
        IndexModel("rooms"),
        IndexModel("chats"),
        IndexModel("merged_into", sparse=True),
        IndexModel("name", collation=_SAME_NAME),
    ],
)
ACCOUNTS = Collection("accounts", "_id")
ROOMS = Collection("rooms", "_id")
WORKSPACES = Collection("workspaces", "_id")

_MOST_OPEN_QUESTIONS = 20
_CACHED_ACCOUNTS = 10_000
_OWNER_ZONE_SECONDS = 60


class PersonRepository:
    """A `Person` never changes, so a method that changes one returns the new version."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._people = store[PEOPLE]
        self._accounts = store[ACCOUNTS]
        self._last_holder = LRUCache[str, str](_CACHED_ACCOUNTS)
        self._owner_zone: TTLCache[tuple[str, ...], str | None] = TTLCache(1, _OWNER_ZONE_SECONDS)

    async def anyone_paired(self) -> bool:
        return await self._people.find_one({"paired": True}) is not None

    async def owners(self, accounts: Sequence[str]) -> list[Person]:
        """Returns the owners. `accounts` are the keys of those whom the settings name."""
        named = [person.id for key in accounts if (person := await self.by_account(key))]
        query = {"$or": [{"paired": True}, {"accounts.platform": "terminal"}, {"_id": {"$in": named}}]}
        return [_person(document) async for document in self._people.find(query)]

    async def get(self, id: str) -> Person | None:
        """Follows a person who has been linked into another, so that ids in waiting jobs stay good."""
        document = await self._people.find_one({"_id": id})
        if document and "merged_into" in document:
            return await self.get(document["merged_into"])
        return _person(document) if document else None

    async def by_account(self, key: str) -> Person | None:
        """A cache of each account's person saves a query. It is checked, since the account may have been unlinked."""
        person = await self.get(hint) if (hint := self._last_holder.get(key)) else None
        if person is None or all(account.key != key for account in person.accounts):
            account = await self._accounts.find_one({"_id": key})
            person = await self.get(account["person"]) if account else None
        if person:
            self._last_holder[key] = person.id
        return person

    async def by_chat(self, key: str) -> Person | None:
        document = await self._people.find_one({"chats": key})
        return _person(document) if document else None

    async def everyone(self, room: str | None = None, limit: int = 0) -> list[Person]:
        query: Document = {"rooms": room} if room else {"merged_into": {"$exists": False}}
        return [_person(document) async for document in self._people.find(query).limit(limit)]

    async def members(self, rooms: Sequence[str]) -> list[str]:
        """Returns the ids of the people who are or were in any of these rooms."""
        return [document["_id"] async for document in self._people.find({"rooms": {"$in": rooms}}, {"_id": 1})]

    async def known_accounts(self, platform: str, room: str | None, limit: int) -> list[Account]:
        """Returns people's accounts on a platform: of those who are or were in a room, or with None, of anyone."""
        found = self._people.find({"accounts.platform": platform} | ({"rooms": room} if room else {}), {"accounts": 1})
        accounts = [Account.model_validate(each) async for row in found.limit(limit) for each in row["accounts"]]
        return [account for account in accounts if account.platform == platform]

    async def by_accounts(self, keys: Sequence[str]) -> dict[str, Person]:
        """Returns the people who hold these accounts, by each account's key."""
        ids = [row["person"] async for row in self._accounts.find({"_id": {"$in": list(keys)}})] if keys else []
        return {account.key: person for person in await self.some(ids) for account in person.accounts}

    async def some(self, ids: Sequence[str]) -> list[Person]:
        where = {"_id": {"$in": list(ids)}, "merged_into": {"$exists": False}}
        return [_person(document) async for document in self._people.find(where)] if ids else []

    async def rooms_with_namesake(self, person: Person) -> list[str]:
        """Returns those of the person's rooms in which someone else has their name, whatever its case and accents."""
        where = {"name": person.name, "_id": {"$ne": person.id}}
        found = self._people.find(where, {"rooms": 1}, collation=_SAME_NAME) if person.rooms else None
        return [room async for row in found for room in row["rooms"] if room in person.rooms] if found else []

    async def linked_accounts(self) -> dict[str, Sequence[Account]]:
        """Returns all the accounts of each person who has several, by the key of each."""
        people = [_person(document) async for document in self._people.find({"accounts.1": {"$exists": True}})]
        return {account.key: person.accounts for person in people for account in person.accounts}

    async def erased_account(self, key: str) -> ErasedAccount:
        return ErasedAccount.model_validate(await self._accounts.find_one({"_id": opaque(key)}) or {})

    async def admit(self, account: Account, rooms: Sequence[str] = ()) -> Person:
        """Returns the account's person, and creates one if there is none. A new one's private use rests on `rooms`."""

        async def admit() -> Person:
            if known := await self.by_account(account.key):
                return known
            language: Language = "zh" if (account.language or "").startswith("zh") else "en"
            earlier = ErasedAccount.model_validate(
                await self._accounts.find_one_and_delete({"_id": opaque(account.key)}) or {}
            )
            person = Person(
                name=account.shown_name, accounts=[account], language=language, rooms=rooms, **earlier.model_dump()
            )
            await self._accounts.replace_one({"_id": account.key}, {"person": person.id}, upsert=True)
            await self._people.insert_one({"_id": person.id} | person.model_dump(exclude={"id"}))
            return person

        return await self._store.transaction(admit)

    async def stored(self, person: Person) -> Person:
        return person if person.is_stored else await self.admit(person.accounts[0], person.rooms)

    async def update(self, person: Person, **changes: Any) -> Person:
        if changes.keys() & {"zone", "accounts", "paired"}:
            self._owner_zone.clear()
        changed = person.model_copy(update=changes)
        await self._people.update_one({"_id": person.id}, {"$set": changed.model_dump(include=set(changes))})
        return changed

    async def add_rooms(self, person: Person, rooms: Sequence[str]) -> Person:
        new = [room for room in rooms if room not in person.rooms]
        return await self.update(person, rooms=[*person.rooms, *new]) if new else person

    async def follow_owner_zone(self, person: Person, owner_accounts: tuple[str, ...]) -> Person:
        """Gives someone whose zone is not known an owner's, as a guess."""
        zone = self._owner_zone.get(owner_accounts, "")
        if zone == "":
            owners = await self.owners(owner_accounts)
            zone = self._owner_zone[owner_accounts] = next((one.known_zone for one in owners if one.known_zone), None)
        return person if zone == person.owner_zone else await self.update(person, owner_zone=zone)

    async def prefer(self, person: Person, feature: str, preference: Any) -> Person:
        await self._people.update_one({"_id": person.id}, {"$set": {f"preferences.{feature}": preference}})
        return person.model_copy(update={"preferences": {**person.preferences, feature: preference}})

    async def add_open_question(self, id: str, question: OpenQuestion) -> None:
        added = {"$each": [question.model_dump()], "$slice": -_MOST_OPEN_QUESTIONS}
        await self._people.update_one({"_id": id}, {"$push": {"open_questions": added}})

    async def remove_open_questions(self, id: str, questions: list[str]) -> None:
        await self._people.update_one({"_id": id}, {"$pull": {"open_questions": {"id": {"$in": questions}}}})

    async def attach(self, person: Person, account: Account) -> Person:
        await self._accounts.replace_one({"_id": account.key}, {"person": person.id}, upsert=True)
        others = [each for each in person.accounts if each.key != account.key]
        return await self.update(person, accounts=[*others, account])

    async def detach(self, person: Person, account: Account) -> Person:
        await self._accounts.delete_one({"_id": account.key})
        accounts = [each for each in person.accounts if each.key != account.key]
        chats = [chat for chat in person.chats if not chat.startswith(f"{account.platform}:")]
        chat_of = {key: chat for key, chat in person.chat_of.items() if key != account.key}
        return await self.update(person, accounts=accounts, chats=chats, chat_of=chat_of)

    async def merge(self, keep: Person, other: Person) -> None:
        for account in other.accounts:
            keep = await self.attach(keep, account)
        await self.update(
            keep,
            paired=keep.paired or other.paired,
            invited=keep.invited or other.invited,
            zone=keep.zone or other.zone,
            rooms=list(dict.fromkeys([*keep.rooms, *other.rooms])),
            chats=[*keep.chats, *other.chats],
            chat_of={**keep.chat_of, **other.chat_of},
            not_overheard=keep.not_overheard or other.not_overheard,
            open_questions=[*keep.open_questions, *other.open_questions],
            preferences={**other.preferences, **keep.preferences},
        )
        await self._people.update_many({"merged_into": other.id}, {"$set": {"merged_into": keep.id}})
        await self._people.replace_one({"_id": other.id}, {"merged_into": keep.id})

    async def former_ids(self, person: Person) -> list[str]:
        return [document["_id"] async for document in self._people.find({"merged_into": person.id})]

    async def erase(self, person: Person) -> None:
        kept = ErasedAccount(removed=person.removed, not_overheard=person.not_overheard)
        for account in person.accounts if kept != ErasedAccount() else ():
            await self._accounts.replace_one({"_id": opaque(account.key)}, kept.model_dump(), upsert=True)
        await self._accounts.delete_many({"_id": {"$in": [account.key for account in person.accounts]}})
        await self._people.delete_many({"_id": {"$in": [person.id, *await self.former_ids(person)]}})


class RoomRepository:
    def __init__(self, store: Store) -> None:
        self._rooms = store[ROOMS]
        self._workspaces = store[WORKSPACES]

    async def get(self, id: str) -> Room | None:
        document = await self._rooms.find_one({"_id": id})
        if document and "continues" in document:
            return await self.get(document["continues"])
        return _room(document) if document else None

    async def some(self, ids: Sequence[str]) -> list[Room]:
        """Returns the rooms in the order of the ids."""
        where = {"_id": {"$in": list(ids)}, "place": {"$ne": None}}
        found = {document["_id"]: _room(document) async for document in self._rooms.find(where)} if ids else {}
        return [found[id] for id in ids if id in found]

    async def all(self) -> list[Room]:
        return [_room(document) async for document in self._rooms.find({"place": {"$ne": None}})]

    async def add(self, room: Room) -> None:
        await self._rooms.update_one({"_id": room.id}, {"$setOnInsert": room.model_dump(exclude={"id"})}, upsert=True)

    async def ban(self, room: Room, accounts: Sequence[Account], *, banned: bool) -> None:
        hashes = [opaque(account.key) for account in accounts]
        update = {"$addToSet": {"banned": {"$each": hashes}}} if banned else {"$pullAll": {"banned": hashes}}
        await self._rooms.update_one({"_id": room.id}, update)

    async def in_workspace(self, place: Place) -> list[Room]:
        where = {"place.platform": place.platform, "place.workspace": place.workspace}
        return [_room(document) async for document in self._rooms.find(where)]

    async def note_workspace_changed(self, place: Place) -> None:
        where, revision = {"place.platform": place.platform, "place.workspace": place.workspace}, new_id()
        await self._rooms.update_many(where, {"$set": {"readers_revision": revision, "workspace_revision": revision}})

    async def update(self, room: Room, **changes: Any) -> Room:
        changed = room.model_copy(update=changes)
        await self._rooms.update_one({"_id": room.id}, {"$set": changed.model_dump(include=set(changes))})
        return changed

    async def move(self, old: Place, new: Place) -> None:
        if (room := await self.get(old.key)) and room.id != new.key:
            await self._rooms.replace_one({"_id": new.key}, {"continues": room.id}, upsert=True)
            await self.update(room, place=new, readers_revision=new_id())

    async def is_admitted(self, room: Room) -> bool:
        return await self.in_admitted_workspace(room.place) if room.admitted is None else room.admitted

    async def is_closed(self, room: Room, *, to_owners: bool) -> bool:
        """Whether it has been shut since its jobs were made. Owners may use a room that was never let in."""
        if room.admitted is None and room.place.workspace and not to_owners:
            return not await self.in_admitted_workspace(room.place)
        return room.admitted is False

    async def in_admitted_workspace(self, place: Place) -> bool:
        return bool(place.workspace and await self._workspaces.find_one({"_id": _workspace(place)}))

    async def admit_workspace(self, place: Place, admitted: bool) -> None:
        if admitted:
            await self._workspaces.replace_one({"_id": _workspace(place)}, {}, upsert=True)
        else:
            await self._workspaces.delete_one({"_id": _workspace(place)})


def _workspace(place: Place) -> str:
    return f"{place.platform}:{place.workspace}"


def _room(document: Document) -> Room:
    return Room.model_validate(document | {"id": document["_id"]})


def _person(document: Document) -> Person:
    return Person.model_validate(document | {"id": document["_id"]})
