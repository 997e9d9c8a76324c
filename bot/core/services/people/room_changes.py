"""Applies a platform's news that someone has joined or left, or that a room's readers have changed in another way."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from adapters.events import Account, ReadersChanged
from bot.core.event_bus import EventBus
from bot.core.events import MembersChanged
from bot.core.identity.members.repository import MemberRepository
from bot.core.identity.models import Room
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.services.people.readers import ReaderService
from bot.infra.jobs import JobAttempt


@dataclass
class RoomChanges:
    rooms: RoomRepository
    members: MemberRepository
    readers: ReaderService
    events: EventBus

    async def apply(self, attempt: JobAttempt, event: ReadersChanged) -> None:
        changes: list[MembersChanged] = []
        if event.whole_workspace:
            changes = await self._in_workspace(event)
        elif room := await self.rooms.get(event.place.key):
            changes = [await self._in_room(room, event.joined, event.left, event.at)]

        async def publish() -> None:
            for change in changes:
                await self.events.publish(change)

        await attempt.commit(publish, finish=True)

    async def _in_workspace(self, event: ReadersChanged) -> list[MembersChanged]:
        await self.rooms.note_workspace_changed(event.place)
        changes = [MembersChanged(None, left=event.left)]
        for room in await self.rooms.in_workspace(event.place) if event.joined or event.left else ():
            joined: list[Account] = []
            with suppress(PlatformOutage):  # The room's next list of members shows who was missed.
                if room.listening or not room.shows_history:
                    joined = [account for account in event.joined if await self.readers.is_member(room, account)]
            if joined or (event.left and room.latest_join):
                changes.append(await self._in_room(room, joined, event.left, event.at))
        return changes

    async def _in_room(
        self, room: Room, joined: Sequence[Account], left: Sequence[Account], at: datetime
    ) -> MembersChanged:
        """Newcomers are kept from earlier talk until the platform has said that it shows them its history."""
        hid_before = room.hidden_before
        await self.members.remove(room.id, left)
        await self.members.add(room.id, joined, at)
        room = await self.readers.refreshed(await self.readers.clear(room))
        if room.shows_history:
            await self.members.show_history(room.id, joined)
        room = await self.readers.with_latest_join(room)
        return MembersChanged(room, joined, left, began_to_hide=bool(room.hidden_before and not hid_before))
