"""People, and the accounts that are theirs."""

from collections.abc import Collection as Names
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from pymongo import IndexModel

from adapters.common.recent import Recent
from adapters.events import Account
from bot.infra.i18n import Language
from bot.infra.records import new_id
from memory.storage.store import Collection, Document, Store

PEOPLE = Collection("people", "_id", [IndexModel("rooms"), IndexModel("chats"), IndexModel("merged_into", sparse=True)])
ACCOUNTS = Collection("accounts", "_id")


class Awaited(BaseModel):
    """A question that the person's next message may answer."""

    action: str
    arguments: dict[str, Any]
    conversation: str | None  # None: in any of their private chats
    until: datetime


class Person(BaseModel):
    id: str = Field(default_factory=new_id)
    name: str
    accounts: list[Account]
    paired: bool = False  # became an owner with the code printed at start
    removed: bool = False
    pending: bool = False  # came with a link code, and may do nothing but confirm it
    language: Language = "en"
    zone: str | None = None  # as they gave it; a platform's own is on the account
    zone_asked: bool = False
    rooms: list[str] = []  # where they have spoken, the latest first
    chats: list[str] = []  # their private chats
    awaited: Awaited | None = None
    preferences: dict[str, Any] = {}  # by feature

    @property
    def known_zone(self) -> str | None:
        return self.zone or next((account.timezone for account in self.accounts if account.timezone), None)

    @property
    def region(self) -> str | None:
        tags = ((account.language or "").replace("_", "-").split("-") for account in self.accounts)
        return next((tag[-1].upper() for tag in tags if len(tag) > 1 and len(tag[-1]) == 2), None)

    def account_on(self, platform: str) -> Account:
        return next((account for account in self.accounts if account.platform == platform), self.accounts[0])


class Directory:
    def __init__(self, store: Store, owners: Names[str]) -> None:
        self._store = store
        self._people = store[PEOPLE]
        self._accounts = store[ACCOUNTS]
        self._owners = owners
        self._last_holder = Recent[str]()

    def is_owner(self, person: Person) -> bool:
        return person.paired or any(map(self.owns, person.accounts))

    def owns(self, account: Account) -> bool:
        """Whoever has the terminal has the database too."""
        return account.key in self._owners or account.platform == "terminal"

    async def needs_pairing(self) -> bool:
        return not self._owners and await self._people.find_one({"paired": True}) is None

    async def get(self, id: str) -> Person | None:
        """Follows a person who has been linked into another, so that ids in waiting jobs stay good."""
        document = await self._people.find_one({"_id": id})
        if document and "merged_into" in document:
            return await self.get(document["merged_into"])
        return _person(document) if document else None

    async def by_account(self, key: str) -> Person | None:
        """Whose it was last time is only a hint, which the person's own record has to confirm."""
        person = await self.get(hint) if (hint := self._last_holder.get(key)) else None
        if person is None or all(account.key != key for account in person.accounts):
            account = await self._accounts.find_one({"_id": key})
            person = await self.get(account["person"]) if account else None
        if person:
            self._last_holder.put(key, person.id)
        return person

    async def by_chat(self, key: str) -> Person | None:
        document = await self._people.find_one({"chats": key})
        return _person(document) if document else None

    async def everyone(self, room: str | None = None, limit: int = 10_000) -> list[Person]:
        query: Document = {"rooms": room} if room else {"merged_into": {"$exists": False}}
        return [_person(document) async for document in self._people.find(query).limit(limit)]

    async def admit(self, account: Account) -> Person:
        """The account's person, made if there is none."""

        async def admit() -> Person:
            if known := await self.by_account(account.key):
                return known
            language: Language = "zh" if (account.language or "").startswith("zh") else "en"
            person = Person(name=account.name or account.handle or account.id, accounts=[account], language=language)
            await self._accounts.replace_one({"_id": account.key}, {"person": person.id}, upsert=True)
            await self._people.insert_one({"_id": person.id} | person.model_dump(exclude={"id"}))
            return person

        return await self._store.transaction(admit)

    async def update(self, person: Person, **changes: Any) -> None:
        for name, value in changes.items():
            setattr(person, name, value)
        await self._people.update_one({"_id": person.id}, {"$set": person.model_dump(include=set(changes))})

    async def prefer(self, person: Person, feature: str, preference: Any) -> None:
        person.preferences[feature] = preference
        await self._people.update_one({"_id": person.id}, {"$set": {f"preferences.{feature}": preference}})

    async def attach(self, person: Person, account: Account) -> None:
        await self._accounts.replace_one({"_id": account.key}, {"person": person.id}, upsert=True)
        await self.update(person, accounts=[*(each for each in person.accounts if each.key != account.key), account])

    async def detach(self, person: Person, account: Account) -> None:
        await self._accounts.delete_one({"_id": account.key})
        accounts = [each for each in person.accounts if each.key != account.key]
        chats = [chat for chat in person.chats if not chat.startswith(f"{account.platform}:")]
        await self.update(person, accounts=accounts, chats=chats)

    async def merge(self, keep: Person, other: Person) -> None:
        for account in other.accounts:
            await self.attach(keep, account)
        await self.update(
            keep,
            paired=keep.paired or other.paired,
            zone=keep.zone or other.zone,
            rooms=list(dict.fromkeys(keep.rooms + other.rooms)),
            chats=keep.chats + other.chats,
            preferences=other.preferences | keep.preferences,
        )
        await self._people.update_many({"merged_into": other.id}, {"$set": {"merged_into": keep.id}})
        await self._people.replace_one({"_id": other.id}, {"merged_into": keep.id})

    async def former_ids(self, person: Person) -> list[str]:
        return [document["_id"] async for document in self._people.find({"merged_into": person.id})]

    async def erase(self, person: Person) -> None:
        await self._accounts.delete_many({"_id": {"$in": [account.key for account in person.accounts]}})
        await self._people.delete_many({"_id": {"$in": [person.id, *await self.former_ids(person)]}})


def _person(document: Document) -> Person:
    return Person.model_validate(document | {"id": document["_id"]})
