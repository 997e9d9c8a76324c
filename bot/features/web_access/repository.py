"""Stored keys, and the address of the running web server."""

from datetime import timedelta

from pymongo import IndexModel
from pymongo.errors import DuplicateKeyError

from bot.features.web_access.models import KeyPurpose, SentForm, WebKey
from bot.infra.repository import PURGE, OwnedRepository, owned_collection, purge_after
from memory.storage.store import Collection, Store

WEB_KEYS = owned_collection("web_keys", IndexModel("id"), PURGE)
SENT_FORMS = owned_collection("sent_forms", PURGE)
WEB_ADDRESSES = Collection("web_address", None)


class WebKeyRepository(OwnedRepository[WebKey]):
    collection = WEB_KEYS
    model = WebKey

    async def by_digest(self, digest: str, purpose: KeyPurpose) -> WebKey | None:
        return await self._find_one({"id": digest, "purpose": purpose})

    async def newest_first(self, person: str, purpose: KeyPurpose) -> list[WebKey]:
        return await self._find({"person": person, "purpose": purpose}, sort="-_id")

    async def spend(self, key: WebKey) -> bool:
        """Deletes the key. Returns True to only one of the callers that try at once."""
        return (await self._documents.delete_one({"person": key.person, "id": key.id})).deleted_count > 0

    async def revoke(self, person: str, *purposes: KeyPurpose) -> None:
        await self._documents.delete_many({"person": person, "purpose": {"$in": purposes}})

    async def set_notice(self, key: WebKey, notice: str, undo_step: str = "") -> None:
        await self._documents.update_one(
            {"person": key.person, "id": key.id}, {"$set": {"notice": notice, "undo_step": undo_step}}
        )


class SentFormRepository(OwnedRepository[SentForm]):
    collection = SENT_FORMS
    model = SentForm

    async def claim(self, form: SentForm, keep: timedelta) -> bool:
        """Stores the form. Returns True to only the first caller."""
        try:
            await self._documents.insert_one(form.model_dump() | purge_after(keep))
        except DuplicateKeyError:
            return False
        return True


class WebAddressRepository:
    """Tells other processes where the page is served."""

    def __init__(self, store: Store) -> None:
        self._addresses = store[WEB_ADDRESSES]

    async def publish(self, url: str) -> None:
        await self._addresses.replace_one({"_id": "latest"}, {"url": url}, upsert=True)

    async def withdraw(self, url: str) -> None:
        await self._addresses.delete_one({"url": url})

    async def latest(self) -> str | None:
        document = await self._addresses.find_one()
        return document["url"] if document else None
