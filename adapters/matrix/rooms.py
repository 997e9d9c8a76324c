"""Who is in a room, and which rooms are private chats. Matrix has only rooms, so that is read from their state."""

import asyncio
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

import nio

from adapters.common.http import connection_errors
from adapters.events import Account, Place, Refused, TryLater
from adapters.matrix.api import PLATFORM, MatrixPayload, call

BRIDGES = ("m.bridge", "uk.half-shot.bridge")
_MODERATOR = 50  # This is a moderator's usual power level.
_CREATORS_HAVE_A_LEVEL = {str(version) for version in range(1, 12)}  # In later room versions, creators outrank all.


@dataclass(frozen=True)
class RoomState:
    id: str
    name: str
    members: dict[str, MatrixPayload]  # It holds the latest membership event of everyone who was ever invited.
    admins: frozenset[str]
    is_encrypted: bool
    private_with: str | None  # In a direct chat, this is the only person who has ever been in it besides Kith.
    join_rule: str
    history: str  # This is the room's `history_visibility`.
    earlier_history: str  # This is what the visibility was before it was last set.
    is_bridged: bool

    @classmethod
    def read(cls, id: str, events: list[MatrixPayload], me: str) -> Self:
        members = {event["state_key"]: event for event in events if event["type"] == "m.room.member"}
        single = {event["type"]: event for event in events if event["state_key"] == ""}
        name = str(single.get("m.room.name", {}).get("content", {}).get("name") or "")
        invitations = (event.get("unsigned", {}).get("prev_content", event["content"]) for event in members.values())
        # A group that so far has only its founder is no private chat, since those who join may read its past.
        is_direct = any(each.get("is_direct") for each in invitations) or not (
            name or "m.room.canonical_alias" in single
        )
        others = [user for user in members if user != me]
        private_with = others[0] if len(others) == 1 and is_direct else None
        visibility = single.get("m.room.history_visibility", {})
        return cls(
            id,
            name,
            members,
            _admins(single, members),
            "m.room.encryption" in single,
            private_with,
            join_rule=single.get("m.room.join_rules", {}).get("content", {}).get("join_rule", "invite"),
            history=visibility.get("content", {}).get("history_visibility", "shared"),
            earlier_history=visibility.get("unsigned", {}).get("prev_content", {}).get("history_visibility", "shared"),
            is_bridged=any(event["type"] in BRIDGES and event["content"] for event in events),
        )

    def membership_of(self, user: str) -> str:
        return str(self.members.get(user, {}).get("content", {}).get("membership", "leave"))

    def account(self, user: str) -> Account:
        handle = user[1:].partition(":")[0]
        name = self.members.get(user, {}).get("content", {}).get("displayname")
        return Account(platform=PLATFORM, id=user, name=name or handle, handle=handle)

    def place(self, thread: str | None = None) -> Place:
        """Returns the room as a `Place`. All threads of a private chat count as one conversation."""
        private = self.private_with is not None
        return Place(
            platform=PLATFORM, chat=self.id, private=private, thread=None if private else thread, title=self.name
        )


def _admins(state: dict[str, MatrixPayload], users: Iterable[str]) -> frozenset[str]:
    creation, levels = state["m.room.create"], state.get("m.room.power_levels", {}).get("content", {})
    default = levels.get("users_default", 0)
    admins = {user for user in users if int(levels.get("users", {}).get(user, default)) >= _MODERATOR}
    if creation["content"].get("room_version", "1") not in _CREATORS_HAVE_A_LEVEL:
        admins |= {creation["sender"], *creation["content"].get("additional_creators", ())}
    return frozenset(admins if levels else {*admins, creation["sender"]})


class MatrixRooms:
    def __init__(self, client: nio.AsyncClient) -> None:
        self._client = client
        self._changing_directs = asyncio.Lock()

    async def state(self, room: str) -> RoomState:
        """Fetches the room's current state from the homeserver."""
        return RoomState.read(room, (await call(self._client.room_get_state(room))).events, self._client.user_id)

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
        return await self._request("GET", self._directs_path)

    async def _save_direct_chats(self, directs: dict[str, list[str]]) -> None:
        await self._request("PUT", self._directs_path, directs)

    async def _can_decrypt(self, user: str) -> bool:
        return bool((await self._request("POST", "keys/query", {"device_keys": {user: []}}))["device_keys"].get(user))

    @property
    def _directs_path(self) -> str:
        return f"user/{quote(self._client.user_id)}/account_data/m.direct"

    async def _request(self, method: str, path: str, body: object = None) -> MatrixPayload:
        """Makes a request that the SDK has no call for. A thing that is not found comes back empty."""
        headers = {"Authorization": f"Bearer {self._client.access_token}"}
        data = None if body is None else json.dumps(body)
        with connection_errors("Matrix"):
            async with await self._client.send(method, f"/_matrix/client/v3/{path}", data, headers) as response:
                if response.status not in (200, 404):
                    raise TryLater(f"the homeserver did not answer (HTTP {response.status})")
                return dict(await response.json()) if response.ok else {}
