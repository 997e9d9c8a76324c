"""What opens the web page: sign-in links, sessions and calendar feeds. Only a hash of each token is stored."""

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Literal

from pymongo import IndexModel

from adapters.events import Account
from bot.core.container import Core
from bot.core.context import Asker
from bot.infra.records import PURGE, Owned, Records, owned

WEB_KEYS = owned("web_keys", IndexModel("id"), PURGE)

Purpose = Literal["link", "session", "feed"]
LIFETIME: dict[Purpose, timedelta | None] = {"link": timedelta(minutes=15), "session": timedelta(days=14), "feed": None}
_AT_ONCE: dict[Purpose, int] = {"link": 3, "session": 10, "feed": 1}


class Key(Owned):
    """Its id is the hash."""

    purpose: Purpose
    account: Account  # unlinking it ends the key
    made_at: datetime
    notice: str = ""  # for a session's next page


class Keys:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._keys = Records(core.store, WEB_KEYS, Key)

    async def issue(self, asker: Asker, purpose: Purpose) -> str:
        """The oldest of its kind makes way for it."""
        for old in (await self.of(asker, purpose))[_AT_ONCE[purpose] - 1 :]:
            await self._keys.delete(old)
        token = secrets.token_hex(24)
        key = Key(id=_digest(token), person=asker.person.id, purpose=purpose, account=asker.account, made_at=asker.now)
        await self._keys.save(key, keep=LIFETIME[purpose])
        return token

    async def open(self, token: str, purpose: Purpose) -> tuple[Key, Asker] | None:
        """Whose it is, if it is good and they are still let in. This spends nothing."""
        for key in await self._keys.find({"id": _digest(token), "purpose": purpose}, limit=1):
            person = await self._core.people.by_account(key.account.key)
            if person and person.id == key.person and not person.removed and self._lasts(key):
                return key, Asker(self._core, person, key.account)
        return None

    async def spend(self, key: Key) -> bool:
        """True for only one of those who try at once."""
        return (await self._keys.collection.delete_one({"person": key.person, "id": key.id})).deleted_count > 0

    async def of(self, asker: Asker, purpose: Purpose) -> list[Key]:
        """The newest first."""
        keys = await self._keys.find({"person": asker.person.id, "purpose": purpose}, sort="-_id")
        return [key for key in keys if self._lasts(key)]

    async def revoke(self, asker: Asker, *purposes: Purpose) -> None:
        await self._keys.collection.delete_many({"person": asker.person.id, "purpose": {"$in": purposes}})

    async def leave_notice(self, key: Key, notice: str) -> None:
        await self._keys.collection.update_one({"person": key.person, "id": key.id}, {"$set": {"notice": notice}})

    def _lasts(self, key: Key) -> bool:
        lifetime = LIFETIME[key.purpose]
        return lifetime is None or self._core.clock.now() < key.made_at + lifetime


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
