"""Stores the timeline, which is a single document."""

from datetime import datetime

from pymongo import IndexModel

from bot.runtime.clock_changes.models import Timeline
from memory.storage.store import Collection, Store

# The index makes the collection exist, since a sharded transaction cannot create it.
TIMELINE = Collection("timeline", None, [IndexModel("latest")])
_TIMELINE_ID = {"_id": "clock"}


class TimelineRepository:
    def __init__(self, store: Store) -> None:
        self._timeline = store[TIMELINE]

    async def get(self) -> Timeline | None:
        found = await self._timeline.find_one(_TIMELINE_ID)
        return Timeline.model_validate(found) if found else None

    async def save(self, timeline: Timeline) -> None:
        await self._timeline.replace_one(_TIMELINE_ID, timeline.model_dump(), upsert=True)

    async def extend(self, now: datetime) -> None:
        await self._timeline.update_one(_TIMELINE_ID, {"$max": {"latest": now}}, upsert=True)
