"""The messages and files of the page's chat. None is kept for long."""

from collections.abc import Sequence

from pymongo import IndexModel

from bot.features.web_chat.models import WebFilePart, WebMessage
from bot.infra.owned import DERIVED_FROM
from bot.infra.repository import PURGE, OwnedRepository, owned_collection
from memory.storage.store import Document

WEB_MESSAGES = owned_collection("web_messages", PURGE)
WEB_FILES = owned_collection("web_files", IndexModel("file"), PURGE)


class WebMessageRepository(OwnedRepository[WebMessage]):
    collection = WEB_MESSAGES
    model = WebMessage

    async def latest(self, person: str, limit: int) -> list[WebMessage]:
        """Returns the latest messages, the oldest first and without the content of files."""
        return await self._listed({"person": person}, limit)

    async def without_sources(self, people: Sequence[str]) -> list[WebMessage]:
        return await self._listed({"person": {"$in": list(people)}, DERIVED_FROM: []})

    async def _listed(self, query: Document, limit: int = 0) -> list[WebMessage]:
        rows = self._documents.find(query, {"upload.content": 0}, sort=[("_id", -1)], limit=limit)
        emptied = [row | {"upload": row["upload"] and row["upload"] | {"content": b""}} async for row in rows]
        return [WebMessage.model_validate(row) for row in reversed(emptied)]


class WebFileRepository(OwnedRepository[WebFilePart]):
    collection = WEB_FILES
    model = WebFilePart

    async def parts_of(self, file: str) -> list[WebFilePart]:
        return await self._find({"file": file})

    async def delete_all_but(self, person: str, files: Sequence[str]) -> None:
        await self._documents.delete_many({"person": person, "file": {"$nin": list(files)}})
