"""Ends the transactions of workers that were killed. MongoDB would keep their locks for over a minute."""

import asyncio
import logging

from pymongo.errors import PyMongoError

from memory.storage.store import APP_NAME, Document, Store

_SILENT_SECONDS = 2
_OPEN_SECONDS = 5

log = logging.getLogger(__name__)


async def end_abandoned_transactions(store: Store) -> None:
    """End Kith's transactions that have made no call for a while. A worker that is still alive runs its own again."""
    try:
        if before := await _idle_transactions(store):
            await asyncio.sleep(_SILENT_SECONDS)
            if silent := [each["session"] for each in await _idle_transactions(store) if each in before]:
                await store.client.admin.command("killSessions", [{"id": id} for id in silent])
    except PyMongoError as error:
        log.warning("Abandoned transactions could not be ended (%s), and will expire.", type(error).__name__)


async def _idle_transactions(store: Store) -> list[Document]:
    is_old = {"transaction.timeOpenMicros": {"$gt": _OPEN_SECONDS * 10**6}}
    found = await store.client.admin.aggregate(
        [
            {"$currentOp": {"idleSessions": True, "localOps": True}},
            {"$match": {"type": "idleSession", "appName": APP_NAME} | is_old},
            {"$project": {"session": "$lsid.id", "worked": "$transaction.timeActiveMicros"}},
        ]
    )
    return await found.to_list()
