"""Codes that let someone in or join two accounts: single use, expiring, and stored only as a hash."""

import hashlib
import re
import secrets
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel
from pymongo import ReturnDocument

from adapters.events import Account
from bot.infra.records import PURGE, purge_after
from memory.clock import Clock
from memory.storage.store import Collection, Store

CODES = Collection("codes", "_id", [PURGE])

Purpose = Literal["owner", "invite", "link"]
LIFETIME: dict[Purpose, timedelta] = {
    "owner": timedelta(days=1),
    "invite": timedelta(days=7),
    "link": timedelta(minutes=15),
}
_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # nothing that reads as something else
_CODE = re.compile(rf"[{_ALPHABET}]{{5}}-[{_ALPHABET}]{{5}}", re.IGNORECASE)
_ATTEMPTS_AN_HOUR = 5


class TooManyAttempts(Exception):
    pass


class Grant(BaseModel):
    purpose: Purpose
    expires_at: datetime
    person: str | None = None  # who asked for it, and from which account
    account: Account | None = None


def code_in(text: str) -> str | None:
    """The code, if that is all there is."""
    text = text.strip(" `.\n")
    # An ordinary pair of words such as "thats-great" has no digit, and every code has one.
    return text if _CODE.fullmatch(text) and any(map(str.isdigit, text)) else None


class Codes:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._codes = store[CODES]
        self._clock = clock

    async def issue(self, purpose: Purpose, person: str | None = None, account: Account | None = None) -> str:
        letters = secrets.choice(_ALPHABET[:8]) + "".join(secrets.choice(_ALPHABET) for _ in range(9))
        grant = Grant(purpose=purpose, expires_at=self._clock.now() + LIFETIME[purpose], person=person, account=account)
        await self._codes.insert_one({"_id": _digest(letters)} | grant.model_dump() | purge_after(LIFETIME[purpose]))
        return f"{letters[:5]}-{letters[5:]}"

    async def redeem(self, code: str, by: Account) -> Grant | None:
        """Spend a code. Raises `TooManyAttempts`, even for a right one."""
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
