"""Files that are being imported, and imported notes that wait to become facts."""

from datetime import timedelta

from bot.features.transfer.models import EventImport, UploadChunk, WaitingNote
from bot.infra.repository import PURGE, OwnedRepository, owned_collection

UPLOADS = owned_collection("uploads", PURGE)
WAITING_NOTES = owned_collection("waiting_notes")

_KEPT = timedelta(days=1)
_CHUNK_BYTES = 4 * 2**20
EVENT_IMPORTS = owned_collection("event_imports")


class EventImportRepository(OwnedRepository[EventImport]):
    collection = EVENT_IMPORTS
    model = EventImport


class UploadRepository(OwnedRepository[UploadChunk]):
    collection = UPLOADS
    model = UploadChunk

    async def write(self, person: str, file: str, content: bytes) -> None:
        for start in range(0, len(content), _CHUNK_BYTES):
            part = content[start : start + _CHUNK_BYTES]
            await self.save(UploadChunk(id=f"{file}:{start:012}", person=person, file=file, content=part), keep=_KEPT)

    async def read(self, person: str, file: str) -> bytes:
        return b"".join(chunk.content for chunk in await self._find({"person": person, "file": file}, sort="id"))

    async def discard(self, person: str, file: str) -> None:
        await self._documents.delete_many({"person": person, "file": file})


class WaitingNoteRepository(OwnedRepository[WaitingNote]):
    collection = WAITING_NOTES
    model = WaitingNote

    async def count(self, person: str) -> int:
        return await self._documents.count_documents({"person": person})

    async def oldest(self, person: str, limit: int) -> list[WaitingNote]:
        return await self._find({"person": person}, limit=limit)
