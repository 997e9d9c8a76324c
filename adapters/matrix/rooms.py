"""A room's state, and each person's private chat."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import nio

from adapters.common.recent import Recent
from adapters.events import Account, Place, Refused
from adapters.matrix.api import PLATFORM, MatrixPayload, account_data, call, endpoint, object_at, request
from adapters.matrix.power_levels import PowerLevels
from adapters.matrix.private_chats import BRIDGES, SERVICE_MEMBERS, only_person_in

_MODERATOR = 50  # This is a moderator's usual power level.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RoomState:
    id: str
    name: str
    members: dict[str, MatrixPayload]  # It holds the latest membership event of everyone who was ever invited.
    power_levels: PowerLevels
    is_encrypted: bool
    private_with: str | None  # In a direct chat, this is the only person who has ever been in it besides Kith.
    join_rule: str
    history: str  # This is the room's `history_visibility`.
    earlier_history: str  # This is what the visibility was before it was last set.
    is_bridged: bool
    bridge_bots: Collection[str]  # The owner has listed these accounts as bridges' bots.

    @classmethod
    def read(cls, id: str, events: list[MatrixPayload], me: str, bridge_bots: Collection[str] = ()) -> Self:
        members = {event["state_key"]: event for event in events if event["type"] == "m.room.member"}
        single = {event["type"]: event for event in events if event["state_key"] == ""}
        visibility = object_at(single, "m.room.history_visibility")
        has_bridge_bot = any(object_at(members, bot, "content").get("membership") == "join" for bot in bridge_bots)
        return cls(
            id,
            str(object_at(single, "m.room.name", "content").get("name") or ""),
            members,
            PowerLevels(object_at(single, "m.room.create"), object_at(single, "m.room.power_levels", "content")),
            "m.room.encryption" in single,
            only_person_in(events, me, bridge_bots),
            join_rule=str(object_at(single, "m.room.join_rules", "content").get("join_rule", "invite")),
            history=str(object_at(visibility, "content").get("history_visibility", "shared")),
            earlier_history=str(object_at(visibility, "unsigned", "prev_content").get("history_visibility", "shared")),
            is_bridged=has_bridge_bot or any(event["type"] in BRIDGES and event["content"] for event in events),
            bridge_bots=bridge_bots,
        )

    @property
    def admins(self) -> frozenset[str]:
        return frozenset(user for user in self.members if self.power_levels.of(user) >= _MODERATOR)

    def membership_of(self, user: str) -> str:
        return str(self.members.get(user, {}).get("content", {}).get("membership", "leave"))

    def account(self, user: str) -> Account:
        handle = user[1:].partition(":")[0]
        name = self.members.get(user, {}).get("content", {}).get("displayname")
        return Account(
            platform=PLATFORM, id=user, name=name if name and isinstance(name, str) else handle, handle=handle
        )

    def place(self, thread: str | None = None) -> Place:
        """Returns the room as a `Place`. All threads of a private chat count as one conversation."""
        private = self.private_with is not None
        return Place(
            platform=PLATFORM, chat=self.id, private=private, thread=None if private else thread, title=self.name
        )


class MatrixRooms:
    def __init__(self, client: nio.AsyncClient, bridge_bots: Collection[str]) -> None:
        self._client, self._bridge_bots = client, bridge_bots
        self._changing_directs = asyncio.Lock()
        self._checked_for_bridge = Recent[bool](seconds=86_400)

    async def state(self, room: str) -> RoomState:
        """Fetches the room's current state from the homeserver."""
        events = (await request(self._client, "GET", endpoint("rooms", room, "state")))["events"]
        state = RoomState.read(room, events, self._client.user_id, self._bridge_bots)
        if not state.private_with and not self._checked_for_bridge.get(room):
            self._checked_for_bridge.put(room, True)
            self._mention_unlisted_bridge_bot(room, events)
        return state

    async def may_replace(self, new: str, old: str) -> bool:
        """Any room can name any other as its successor. One that Kith is in must also name the old one."""
        try:
            creation = (await self.state(new)).power_levels.creation
        except Refused:
            return True
        return object_at(creation, "content", "predecessor").get("room_id") == old

    async def private_chat(self, user: str) -> RoomState:
        """Returns the user's private chat, and opens one if they never had any. Raises `Refused` if they left it."""
        async with self._changing_directs:
            directs, has_left = await self._direct_chats(), False
            for room in reversed(directs.get(user, [])):
                with suppress(Refused):
                    state = await self.state(room)
                    is_there = state.membership_of(user) in ("join", "invite")
                    if state.private_with == user and is_there and state.membership_of(self._client.user_id) == "join":
                        return state
                    has_left |= state.private_with == user
            if has_left:
                raise Refused("they have left their private chat with Kith")
            encryption = [nio.EnableEncryptionBuilder().as_dict()] if await self._can_decrypt(user) else []
            made = await call(self._client.room_create(is_direct=True, invite=[user], initial_state=encryption))
            await self._save_direct_chats(directs | {user: [*directs.get(user, []), made.room_id]})
        return await self.state(made.room_id)

    async def note_private(self, state: RoomState) -> None:
        """Lists the chat in `m.direct`, so that any process can find it. The one last written in goes last."""
        async with self._changing_directs:
            directs = await self._direct_chats()
            known = directs.get(state.private_with or "", [])
            if state.private_with and known[-1:] != [state.id]:
                await self._save_direct_chats(
                    directs | {state.private_with: [*(one for one in known if one != state.id), state.id]}
                )

    async def _direct_chats(self) -> dict[str, list[str]]:
        return await account_data(self._client, "m.direct")

    async def _save_direct_chats(self, directs: dict[str, list[str]]) -> None:
        await request(self._client, "PUT", endpoint("user", self._client.user_id, "account_data", "m.direct"), directs)

    async def _can_decrypt(self, user: str) -> bool:
        found = await request(self._client, "POST", endpoint("keys", "query"), {"device_keys": {user: []}})
        return bool(object_at(found, "device_keys", user))

    def _mention_unlisted_bridge_bot(self, room: str, state: list[MatrixPayload]) -> None:
        for bot in {event["sender"] for event in state if event["type"] in (*BRIDGES, *SERVICE_MEMBERS)}:
            if only_person_in(state, self._client.user_id, {bot, *self._bridge_bots}):
                log.warning(
                    "The Matrix room %r is not private, since %r can read it. "
                    "If that is the bot of a bridge that you trust, add it to KITH_MATRIX_BRIDGE_BOTS.",
                    room,
                    bot,
                )
