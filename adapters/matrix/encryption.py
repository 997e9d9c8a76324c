"""Kith's device, which encrypts and decrypts through matrix-nio.

matrix-nio is shown only what it needs, a piece at a time, so that a piece which it fails on costs no other.
"""

import asyncio
import itertools
import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

import nio

from adapters.common.http import best_effort
from adapters.events import Refused, TryLater
from adapters.matrix.api import MatrixPayload, call, endpoint, object_at, request
from adapters.matrix.cross_signing import NOT_CROSS_SIGNED, CrossSigning, IdentityNeedsApproval, SigningState
from adapters.matrix.key_folder import KeyFolder
from adapters.matrix.rooms import RoomState

_MEGOLM = "m.megolm.v1.aes-sha2"
_LARGEST_INTEGER = 2**53 - 1
_EXCHANGE_SECONDS = 15

log = logging.getLogger(__name__)


class MatrixDevice:
    def __init__(self, client: nio.AsyncClient, keys: Path) -> None:
        """The client has its user and device ids, and has not loaded its store."""
        self._client = client
        self._folder, self._signing = KeyFolder(keys, client.user_id), CrossSigning(client, keys)
        self._is_signing_settled = False
        self._pieces = itertools.count()
        self._querying = asyncio.Lock()
        self._sending = WeakValueDictionary[str, asyncio.Lock]()

    async def start(self) -> None:
        """Loads the device's keys, or makes and publishes them."""
        client = self._client
        is_published = await self._signing.is_device_published()
        await asyncio.to_thread(self._folder.create)
        client.load_store()
        await asyncio.to_thread(self._folder.protect_store, client.device_id)
        client.olm.account.shared = is_published
        if not is_published:
            await self._publish_keys()

    async def maintain_keys(self) -> None:
        """A step that fails is tried again after the next sync, and holds up no message."""
        client = self._client
        if not self._is_signing_settled:
            async with best_effort("cross-sign Kith's Matrix device", _EXCHANGE_SECONDS):
                await self._cross_sign()
        async with best_effort("publish one-time keys on Matrix", _EXCHANGE_SECONDS):
            if client.should_upload_keys:
                await self._publish_keys()
        async with best_effort("exchange keys on Matrix", _EXCHANGE_SECONDS):
            await self._query_devices(client.users_for_key_query)
            if client.should_claim_keys:
                await call(client.keys_claim(client.get_users_for_key_claiming()))
            await client.send_to_device_messages()

    async def follow(self, sync: MatrixPayload) -> None:
        """Takes from a sync who is in each room, whose devices have changed, and the keys that were sent to Kith."""
        for room, news in object_at(sync, "rooms", "join").items():
            events = [event for part in ("state", "timeline") for event in object_at(news, part).get("events", ())]
            await self._show(
                rooms={"join": {room: {"state": {"events": list(filter(None, map(_essentials, events)))}}}}
            )
        await self._show(device_lists=object_at(sync, "device_lists"))
        for event in object_at(sync, "to_device").get("events", ()):
            await self._show(to_device={"events": [event]})
        if "device_one_time_keys_count" in sync:  # matrix-nio ignores a count of 0, and would never publish more.
            self._client.olm.uploaded_key_count = sync["device_one_time_keys_count"].get("signed_curve25519", 0)

    def decrypted(self, room: str, event: MatrixPayload) -> MatrixPayload:
        """Returns the decrypted event. It stays an `m.room.encrypted` if its key has not arrived, or it is damaged."""
        content = object_at(event, "content")
        if event.get("type") != "m.room.encrypted" or "state_key" in event:
            return event
        with suppress(Exception):  # matrix-nio raises many kinds of error for a damaged message.
            megolm = nio.MegolmEvent.from_dict(event | {"content": self._with_sender_key(room, content)})
            megolm.room_id = room
            inner = _storable(self._client.decrypt_event(megolm).source)
            # The homeserver checks who may send a redaction, and cannot see an encrypted one.
            kind = "" if inner["type"] == "m.room.redaction" else inner["type"]
            relation = {name: content[name] for name in content.keys() & {"m.relates_to"}}  # It may be only outside.
            return event | {"type": kind, "content": relation | inner["content"]}
        return event

    def check_members(self, room: RoomState) -> None:
        """Raises `TryLater` while a removed member could get the key, or a new one could lack it."""
        known = self._client.rooms.get(room.id)
        present = {user for user in room.members if room.membership_of(user) in ("join", "invite")}
        if not (known and known.encrypted and set(known.users) == present):
            raise TryLater("Kith has not yet caught up with the room's members", 0.5)

    async def send(self, room: str, content: MatrixPayload, transaction: str) -> str:
        """Encrypts and sends a message. People seldom verify a bot, so all of the members' devices get the key."""
        client = self._client
        await self._query_devices(client.rooms[room].users)
        async with self._sending.setdefault(room, asyncio.Lock()):
            try:
                sent = await call(
                    client.room_send(room, "m.room.message", content, transaction, ignore_unverified_devices=True)
                )
            finally:  # After a failed claim of keys, matrix-nio would make the room's next message wait for ever.
                client.sharing_session.pop(room, None)
        return str(sent.event_id)

    async def _cross_sign(self) -> None:
        try:
            if await self._signing.sign_device() is SigningState.OTHER_IDENTITY:
                log.warning("%s Its account has an identity whose keys Kith lacks. Run `kith setup`.", NOT_CROSS_SIGNED)
        except IdentityNeedsApproval:
            log.warning("%s The homeserver wants approval for that. Run `kith setup`.", NOT_CROSS_SIGNED)
        except Refused as refusal:
            log.warning("%s The cause: %s.", NOT_CROSS_SIGNED, refusal)
        self._is_signing_settled = True

    async def _publish_keys(self) -> None:
        """matrix-nio saves new keys only once they are published, so a crash would leave some that nobody can use."""
        olm = self._client.olm
        keys = olm.share_keys()
        olm.save_account()
        counts = (await request(self._client, "POST", endpoint("keys", "upload"), keys))["one_time_key_counts"]
        olm.handle_response(nio.KeysUploadResponse(0, counts.get("signed_curve25519", 0)))

    async def _query_devices(self, among: Iterable[str]) -> None:
        """Asks for the devices of those whose list may have changed."""
        client = self._client
        async with self._querying:
            if not (users := client.users_for_key_query.intersection(among)):
                return
            # A change that a sync reports during the request then leads to another.
            client.users_for_key_query.difference_update(users)
            try:
                body = {"device_keys": dict.fromkeys(users, ())}
                found = object_at(await request(client, "POST", endpoint("keys", "query"), body), "device_keys")
            except BaseException:
                client.users_for_key_query.update(users)
                raise
            again = set(client.users_for_key_query) | (users - found.keys())
            for user, devices in found.items():
                with _skipping("someone's devices"):
                    await client.receive_response(nio.KeysQueryResponse({user: devices}, {}))
            client.users_for_key_query.update(again)

    async def _show(self, **piece: MatrixPayload) -> None:
        with _skipping("a part of a sync"):
            # matrix-nio ignores a sync with the same position as the last.
            sync = nio.SyncResponse.from_dict({"next_batch": str(next(self._pieces)), **piece})
            await self._client.receive_response(sync)

    def _with_sender_key(self, room: str, content: MatrixPayload) -> MatrixPayload:
        """Matrix 1.3 deprecated `sender_key` and `device_id`, which matrix-nio requires."""
        by_sender = self._client.olm.inbound_group_store[room]
        sender_key = next((key for key, sessions in by_sender.items() if content["session_id"] in sessions), "unknown")
        return {"sender_key": sender_key, "device_id": ""} | content


@contextmanager
def _skipping(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning("Skipped %s on Matrix that could not be read (%s)", what, type(error).__name__)


def _essentials(event: MatrixPayload) -> MatrixPayload | None:
    """Returns a state event that bears on encryption, without the fields that a member can fill with anything."""
    if event.get("type") == "m.room.member" and "state_key" in event:
        content = {"membership": object_at(event, "content").get("membership")}
    elif event.get("type") == "m.room.encryption" and event.get("state_key") == "":
        content = {"algorithm": _MEGOLM}
    else:
        return None
    kept = {name: event.get(name) for name in ("type", "state_key", "sender", "event_id")}
    return kept | {"content": content, "origin_server_ts": 0}


def _storable(event: MatrixPayload) -> MatrixPayload:
    """The homeserver refuses broken Unicode and huge numbers, as a database does, but cannot see encrypted ones."""
    text = json.dumps(event, ensure_ascii=False).encode(errors="replace")
    return dict(json.loads(text, parse_int=lambda digits: max(-_LARGEST_INTEGER, min(int(digits), _LARGEST_INTEGER))))
