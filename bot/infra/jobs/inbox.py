"""Stores the events that adapters receive, before the platform is told that they arrived."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from cachetools import LRUCache
from pydantic import BaseModel, ConfigDict, Field

from adapters.events import BotMessage, Command, Edit, Incoming, Message, Place, Press
from bot.infra.jobs import pools
from bot.infra.jobs.job import NewJob
from bot.infra.jobs.queue import Queue
from bot.infra.metrics import EVENTS
from bot.infra.settings import Settings
from memory.clock import as_stored
from memory.storage.store import Collection

CURSORS = Collection("cursors", None)

_MINUTE = timedelta(minutes=1)
_OLDEST = timedelta(days=7)
_TRACKED_SENDERS = 20_000
_RECOUNT_SECONDS = 1
_SKIPPED_UNTIL = "skipped_until"


class Arrival(BaseModel):
    """A turn's payload. An event that exceeds a limit is stored without its text, and its turn refuses it."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    event: Incoming
    excess: Literal["length", "rate"] | None = None
    # A model has pressed this button for the person, because it took the message with this id as their answer.
    source_entry: str | None = Field(None, validation_alias="meant_by", serialization_alias="meant_by")
    cleared: tuple[str, ...] = ()  # The sender has confirmed that these values in the event are no secrets.


def turn_lane(place: Place) -> str:
    return f"turn:{place.conversation}"


def _lane_of(event: Incoming) -> str:
    """/stop must not wait behind the turn that it is to end."""
    return turn_lane(event.place) + (":stop" if isinstance(event, Command) and event.name == "stop" else "")


class RateLimit:
    """Counts messages by when they were sent, so that a backlog after downtime is not taken for a flood."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._recent = LRUCache[str, dict[str, datetime]](_TRACKED_SENDERS)
        self._warned = LRUCache[str, datetime](_TRACKED_SENDERS)

    def judge(self, sender: str, event: str, at: datetime) -> Literal["pass", "warn", "drop"]:
        recent = {id: then for id, then in self._recent.get(sender, {}).items() if abs(at - then) < _MINUTE}
        self._recent[sender] = recent
        if event in recent or len(recent) < self._per_minute:
            recent[event] = at
            return "pass"
        if sender in self._warned and abs(at - self._warned[sender]) < _MINUTE:
            return "drop"
        self._warned[sender] = at
        return "warn"


class JobInbox:
    def __init__(self, queue: Queue, settings: Settings) -> None:
        self._queue = queue
        self._settings = settings
        self._cursors = queue.store[CURSORS]
        self._rate = RateLimit(settings.max_messages_per_minute)
        self._skipped_until: dict[str, datetime] = {}
        self._had_room_at: dict[str, float] = {}
        self._counting = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def store(self, event: Incoming) -> None:
        await self.store_all([event])

    async def store_all(self, events: Sequence[Incoming]) -> None:
        """Store events in order. They must all come from one platform."""
        arrivals = list(filter(None, map(self._arrival, events)))
        if not arrivals:
            return
        pool = pools.turns(events[0].place.platform)
        await self._until_there_is_room(pool)
        jobs = [NewJob(_lane_of(each.event), "turn", each.model_dump(), pool, key=each.event.id) for each in arrivals]
        await self._queue.push_all(jobs)

    async def cursors(self, platform: str) -> dict[str, str]:
        """Returns how far an adapter has read. It asks before reading, so this also loads what a restore skips."""
        found = {saved["name"]: saved["position"] async for saved in self._cursors.find({"platform": platform})}
        if until := found.pop(_SKIPPED_UNTIL, None):
            # A clock that was ahead during the restore must not leave Kith deaf.
            await self.skip_history(platform, min(datetime.fromisoformat(until), self._queue.clock.now()))
        return found

    async def skip_history(self, platform: str, until: datetime) -> None:
        """Ignore what people said on a platform up to `until`, which a restored backup would answer again."""
        self._skipped_until[platform] = until
        await self.save_cursor(platform, _SKIPPED_UNTIL, until.isoformat())

    async def save_cursor(self, platform: str, name: str, position: str) -> None:
        fields = {"platform": platform, "name": name, "position": position}
        await self._cursors.update_one({"_id": f"{platform}:{name}"}, {"$set": fields}, upsert=True)

    def _arrival(self, event: Incoming) -> Arrival | None:
        EVENTS.labels(event.place.platform, event.kind).inc()
        until = self._skipped_until.get(event.place.platform)
        if until and as_stored(event.at) <= until and isinstance(event, Message | Command | Edit | Press):
            return None
        now = self._queue.clock.now()
        # Order and rate depend on the platform's date, so an impossible date is replaced by the present.
        is_believable = now - _OLDEST < event.at < now + _MINUTE
        return self._within_limits(event if is_believable else event.model_copy(update={"at": now}))

    def _within_limits(self, event: Incoming) -> Arrival | None:
        if isinstance(event, BotMessage) and len(event.text) > (most := self._settings.max_message_characters):
            return Arrival(event=event.model_copy(update={"text": f"{event.text[:most]}… [cut short]"}))
        if not isinstance(event, Message | Command | Edit | Press):
            return Arrival(event=event)
        field = {"command": "arguments", "press": "data"}.get(event.kind, "text")
        if len(getattr(event, field)) > self._settings.max_message_characters:
            return Arrival(event=event.model_copy(update={field: ""}), excess="length")
        if isinstance(event, Edit) or (isinstance(event, Message) and not event.addressed):
            return Arrival(event=event)
        match self._rate.judge(event.sender.key, f"{event.place.conversation}:{event.id}", event.at):
            case "pass":
                return Arrival(event=event)
            case "warn":
                return Arrival(event=event.model_copy(update={field: ""}), excess="rate")
            case "drop":
                return None

    async def _until_there_is_room(self, pool: str) -> None:
        """Wait while the pool is full. Until Kith acknowledges an event, the platform keeps the backlog."""
        limit = self._settings.max_waiting_messages
        async with self._counting[pool]:  # Events that arrive together need only one count.
            while time.monotonic() - self._had_room_at.get(pool, -_RECOUNT_SECONDS) >= _RECOUNT_SECONDS:
                if await self._queue.backlog(pool, limit) < limit:
                    self._had_room_at[pool] = time.monotonic()
                else:
                    await asyncio.sleep(_RECOUNT_SECONDS)
