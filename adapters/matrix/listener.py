"""Follows the homeserver's stream of events. Its position is saved only once all before it is stored."""

import asyncio
import logging
from datetime import UTC, datetime

import nio

from adapters.channel import Inbox
from adapters.common.catch_up import MAX_MISSED_PER_CHAT
from adapters.common.http import connection_errors
from adapters.common.inbound import skipping_unreadable
from adapters.common.recent import Recent
from adapters.events import Place, ReadersChanged, Refused, RoomMoved, TryLater
from adapters.matrix.api import PLATFORM, MatrixPayload, call
from adapters.matrix.reading import MatrixReader, decrypted
from adapters.matrix.rooms import MatrixRooms, RoomState

_POSITION = "sync"
_WAIT_MILLISECONDS = 30_000
_PAGE = 100
_FILTER = {"presence": {"types": []}, "room": {"ephemeral": {"types": []}, "timeline": {"limit": _PAGE}}}

log = logging.getLogger(__name__)


class MatrixListener:
    def __init__(self, client: nio.AsyncClient, rooms: MatrixRooms, inbox: Inbox) -> None:
        self.client = client
        self.is_current = asyncio.Event()  # Once it is set, the client knows every room and can encrypt for it.
        self._rooms, self._inbox = rooms, inbox
        self._reader = MatrixReader(client)
        self._states = Recent[RoomState]()
        self._last_private = Recent[str]()
        self._exchanging_keys = asyncio.Lock()

    async def run(self) -> None:
        since = (await self._inbox.cursors(PLATFORM)).get(_POSITION)
        while True:
            await self.exchange_keys()
            is_first = not self.is_current.is_set()
            wait = 0 if is_first else _WAIT_MILLISECONDS
            news = await call(self.client.sync(wait, _FILTER, since, full_state=is_first or None), checking_token=True)
            for room in news.rooms.invite:
                await self._join(room)
            for room, joined in news.rooms.join.items() if since else ():  # The first sync holds only earlier talk.
                await self._store_room(room, joined, since or "")
            for room in news.rooms.leave if since else ():
                place = Place(platform=PLATFORM, chat=room, private=False)
                await self._inbox.store(ReadersChanged(id=f"left:{since}", place=place, at=datetime.now(UTC)))
            if news.next_batch != since:
                await self._inbox.save_cursor(PLATFORM, _POSITION, since := news.next_batch)
            self.is_current.set()

    async def exchange_keys(self) -> None:
        client = self.client
        async with self._exchanging_keys:
            if client.should_upload_keys:
                await call(client.keys_upload())
            if client.should_query_keys:
                await call(client.keys_query())
            if client.should_claim_keys:
                await call(client.keys_claim(client.get_users_for_key_claiming()))
            with connection_errors("Matrix"):
                await client.send_to_device_messages()

    async def _join(self, room: str) -> None:
        """Accepts an invitation. Whom Kith answers in the room is decided later, for each message."""
        while True:
            try:
                await call(self.client.join(room))
            except Refused as refusal:
                log.info("Could not join a Matrix room: %s", refusal)
            except TryLater as error:  # an invitation is not sent twice
                if error.seconds:
                    await asyncio.sleep(error.seconds)
                    continue
                raise
            return

    async def _store_room(self, room: str, joined: nio.RoomInfo, since: str) -> None:
        try:
            events = await self._since(room, joined.timeline, since)
            if joined.state or any("state_key" in event for event in events):
                self._states.pop(room)
            for event in events:
                state = self._states.get(room) or self._states.put(room, await self._rooms.state(room))
                await self._store(state, event)
        except Refused:  # Kith has been removed meanwhile
            return

    async def _store(self, state: RoomState, event: MatrixPayload) -> None:
        incoming = None
        with skipping_unreadable("Matrix"):
            incoming = await self._reader.read(state, event)
        if isinstance(incoming, RoomMoved):
            await self._join(incoming.to.chat)
        if incoming and state.private_with and self._last_private.get(state.private_with) != state.id:
            await self._rooms.note_private(state)
            self._last_private.put(state.private_with, state.id)
        if incoming:
            await self._inbox.store(incoming)

    async def _since(self, room: str, timeline: nio.Timeline, since: str) -> list[MatrixPayload]:
        """Returns the events after `since`, oldest first. In a newly joined room they start at the invitation."""
        events, start = [decrypted(self.client, room, each) for each in timeline.events], timeline.prev_batch
        has_gap = timeline.limited
        while len(events) < MAX_MISSED_PER_CHAT:
            mine = [
                (place, each["content"].get("membership")) for place, each in enumerate(events) if self._is_mine(each)
            ]
            if invited := [place for place, membership in mine if membership == "invite"]:
                return events[invited[-1] :]
            is_new = any(
                events[place].get("unsigned", {}).get("prev_content", {}).get("membership") != "join"
                for place, _ in mine
            )
            if not start or not (has_gap or is_new):
                break
            page = await call(self.client.room_messages(room, start, None if is_new else since, limit=_PAGE))
            events[:0] = [decrypted(self.client, room, each) for each in reversed(page.chunk)]
            start = page.end if page.chunk else None
        joins = [
            place
            for place, each in enumerate(events)
            if self._is_mine(each) and "prev_content" not in each.get("unsigned", {})
        ]
        return events[joins[-1] :] if joins else events  # The room needed no invitation.

    def _is_mine(self, event: MatrixPayload) -> bool:
        return event.get("type") == "m.room.member" and event.get("state_key") == self.client.user_id
