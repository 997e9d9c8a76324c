"""Stored codes and link requests."""

import hashlib
import re
import secrets
from datetime import timedelta

from pymongo import ReturnDocument

from adapters.events import Account
from bot.features.accounts.models import CODE_ALPHABET, Grant, LinkRequest, Purpose, TooManyAttempts
from bot.infra.repository import PURGE, OwnedRepository, owned_collection, purge_after
from memory.clock import Clock
from memory.storage.store import Collection, Store

CODES = Collection("codes", "_id", [PURGE])

LINKS = owned_collection("links", PURGE)
LIFETIME: dict[Purpose, timedelta] = {
    "owner": timedelta(days=1),
    "invite": timedelta(days=7),
    "link": timedelta(minutes=15),
}
_ATTEMPTS_AN_HOUR = 5


class LinkRepository(OwnedRepository[LinkRequest]):
    collection = LINKS
    model = LinkRequest


class CodeRepository:
    """A code works once, expires, and is stored only as a hash."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._codes = store[CODES]
        self._clock = clock

    async def issue(self, purpose: Purpose, person: str | None = None, account: Account | None = None) -> str:
        letters = secrets.choice(CODE_ALPHABET[:8]) + "".join(secrets.choice(CODE_ALPHABET) for _ in range(9))
        grant = Grant(purpose=purpose, expires_at=self._clock.now() + LIFETIME[purpose], person=person, account=account)
        await self._codes.insert_one({"_id": _digest(letters)} | grant.model_dump() | purge_after(LIFETIME[purpose]))
        return f"{letters[:5]}-{letters[5:]}"

    async def redeem(self, code: str, by: Account) -> Grant | None:
        """Spends a code. Raises `TooManyAttempts`, even if the code is right."""
        now = self._clock.now()
        tally = await self._codes.find_one_and_update(
            {"_id": _digest(f"attempts {by.key} {now:%F %H}")},
            {"$inc": {"attempts": 1}, "$set": purge_after(timedelta(hours=1))},
            upsert=True,
            return_document=ReturnDocument.AFTER,
        )
        if tally and tally["attempts"] > _ATTEMPTS_AN_HOUR:
            raise TooManyAttempts
        spent = await self._codes.find_one_and_delete({"_id": _digest(code), "expires_at": {"$gt": now}})
        return Grant.model_validate(spent) if spent else None

    async def waiting(self, purpose: Purpose) -> int:
        return await self._codes.count_documents({"purpose": purpose, "expires_at": {"$gt": self._clock.now()}})

    async def revoke(self, *, purpose: Purpose | None = None, person: str | None = None) -> None:
        await self._codes.delete_many({"purpose": purpose} if purpose else {"person": person or ""})


def _digest(code: str) -> str:
    return hashlib.sha256(re.sub(r"[\s`-]", "", code).upper().encode(errors="replace")).hexdigest()
