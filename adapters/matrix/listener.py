"""Follows the homeserver's stream of events. Its position is saved only once all before it is stored.

A room that cannot be read falls behind alone: its own position is saved, and it is read from its history.
"""

import asyncio
import json
import logging
from dataclasses import dataclass
from datetime import UTC, datetime

import nio

from adapters.channel import Inbox
from adapters.common.catch_up import MAX_MISSED_PER_CHAT
from adapters.common.recent import Recent
from adapters.events import DeliveryError, Place, ReadersChanged, RoomMoved
from adapters.matrix.api import PLATFORM, MatrixPayload, RoomClosed, answer_to, endpoint, object_at, request
from adapters.matrix.encryption import MatrixDevice
from adapters.matrix.invitations import MatrixInvitations
from adapters.matrix.reading import MatrixReader
from adapters.matrix.rooms import MatrixRooms, RoomState

_POSITION, _BEHIND = "sync", "behind"
_WAIT_MILLISECONDS = 30_000
_SYNC_SECONDS, _FIRST_SYNC_SECONDS = 45, 600
_ROOM_SECONDS = 5  # A room that takes longer is read beside the stream.
_LONGEST_PAUSE = 300
_PAGE = 100
_FILTER = json.dumps({"presence": {"types": []}, "room": {"ephemeral": {"types": []}, "timeline": {"limit": _PAGE}}})

log = logging.getLogger(__name__)


@dataclass
class _Gap:
    since: str
    until: str


class MatrixListener:
    def __init__(
        self, client: nio.AsyncClient, device: MatrixDevice, rooms: MatrixRooms, inbox: Inbox, tasks: asyncio.TaskGroup
    ) -> None:
        self.device = device
        self.is_current = asyncio.Event()  # Once it is set, the device knows every room and can encrypt for it.
        self._client, self._rooms, self._inbox, self._tasks = client, rooms, inbox, tasks
        self._reader = MatrixReader(client, device)
        self._invitations = MatrixInvitations(client, tasks)
        self._states = Recent[RoomState]()
        self._last_private = Recent[str]()
        self._gaps: dict[str, _Gap] = {}

    async def run(self) -> None:
        saved = await self._inbox.cursors(PLATFORM)
        since, behind = saved.get(_POSITION), saved.get(_BEHIND, "{}")
        await self.device.start()
        while True:
            await self.device.maintain_keys()
            news = await self._sync(since)
            await self.device.follow(news)
            position = news["next_batch"]
            if not self.is_current.is_set() and since:
                self._tasks.create_task(self._invitations.accept_earlier())
                for room, start in json.loads(behind).items():
                    self._fall_behind(room, _Gap(start, position))
            for room in object_at(news, "rooms", "invite"):
                await self._invitations.accept(room)
            if since:  # The first sync holds only earlier talk.
                await self._store_news(news, _Gap(since, position))
            if (gaps := json.dumps({room: gap.since for room, gap in self._gaps.items()})) != behind:
                await self._inbox.save_cursor(PLATFORM, _BEHIND, behind := gaps)
            if position != since:
                await self._inbox.save_cursor(PLATFORM, _POSITION, since := position)
            self.is_current.set()

    async def _sync(self, since: str | None) -> MatrixPayload:
        if self.is_current.is_set():
            path, seconds = endpoint("sync", filter=_FILTER, since=since, timeout=_WAIT_MILLISECONDS), _SYNC_SECONDS
        else:
            path, seconds = endpoint("sync", filter=_FILTER, since=since, full_state="true"), _FIRST_SYNC_SECONDS
        return (await answer_to(self._client, "GET", path, seconds=seconds)).checked(checking_token=True)

    async def _store_news(self, news: MatrixPayload, span: _Gap) -> None:
        for room, joined in object_at(news, "rooms", "join").items():
            if object_at(joined, "state").get("events"):
                self._states.pop(room)
            if gap := self._gaps.get(room):
                gap.until = span.until
            elif not await self._store_room(room, object_at(joined, "timeline"), span.since, _ROOM_SECONDS):
                self._fall_behind(room, _Gap(span.since, span.until))
        for room in object_at(news, "rooms", "leave"):
            place = Place(platform=PLATFORM, chat=room, private=False)
            await self._inbox.store(ReadersChanged(id=f"left:{span.since}", place=place, at=datetime.now(UTC)))

    def _fall_behind(self, room: str, gap: _Gap) -> None:
        self._gaps[room] = gap
        self._tasks.create_task(self._catch_up(room, gap))

    async def _catch_up(self, room: str, gap: _Gap) -> None:
        pause = 0.5
        while (until := gap.until) != gap.since:
            if await self._store_room(room, {"limited": True, "prev_batch": until}, gap.since):
                gap.since = until
            else:
                await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))
        del self._gaps[room]

    async def _store_room(self, room: str, timeline: MatrixPayload, since: str, seconds: float | None = None) -> bool:
        """Returns False if the room has to be read again."""
        try:
            async with asyncio.timeout(seconds):
                events = await self._since(room, timeline, since)
                if any("state_key" in event for event in events):
                    self._states.pop(room)
                for event in events:
                    state = self._states.get(room) or self._states.put(room, await self._rooms.state(room))
                    await self._store(state, self.device.decrypted(room, event))
        except RoomClosed:
            log.info("Kith was removed from the Matrix room %r before it had read all that was said there.", room)
        except Exception as error:
            cause = error if isinstance(error, DeliveryError) else type(error).__name__
            log.warning("The Matrix room %r could not be read (%s). Its messages wait for another try.", room, cause)
            return False
        return True

    async def _store(self, state: RoomState, event: MatrixPayload) -> None:
        if (incoming := await self._reader.read(state, event)) is None:
            return
        if isinstance(incoming, RoomMoved):
            await self._invitations.accept(incoming.to.chat, wait_seconds=_ROOM_SECONDS / 2)
            if not await self._rooms.may_replace(incoming.to.chat, state.id):
                log.warning("The Matrix room %r names a successor that does not continue it.", state.id)
                return
        if incoming.place.private and state.private_with and self._last_private.get(state.private_with) != state.id:
            await self._rooms.note_private(state)
            self._last_private.put(state.private_with, state.id)
        await self._inbox.store(incoming)

    async def _since(self, room: str, timeline: MatrixPayload, since: str) -> list[MatrixPayload]:
        """Returns the events after `since`, oldest first. In a newly joined room they start at the invitation."""
        events, start = list(timeline.get("events", ())), timeline.get("prev_batch")
        while True:
            mine = [place for place, each in enumerate(events) if self._is_mine(each)]
            if invited := [place for place in mine if events[place]["content"].get("membership") == "invite"]:
                return events[invited[-1] :]
            before = [object_at(events[place], "unsigned", "prev_content") for place in mine]
            is_new = any(each.get("membership") != "join" for each in before)
            if not start or not (timeline.get("limited") or is_new):
                break
            if len(events) >= MAX_MISSED_PER_CHAT:
                log.warning("Only the last %d events of the Matrix room %r are read.", len(events), room)
                break
            span = {"from": start, "to": None if is_new else since}
            page = await request(self._client, "GET", endpoint("rooms", room, "messages", dir="b", limit=_PAGE, **span))
            events[:0] = reversed(page["chunk"])
            start = page.get("end") if page["chunk"] else None
        joins = [place for place, earlier in zip(mine, before, strict=True) if not earlier]
        return events[joins[-1] :] if joins else events  # The room needed no invitation.

    def _is_mine(self, event: MatrixPayload) -> bool:
        return event.get("type") == "m.room.member" and event.get("state_key") == self._client.user_id
