"""Only the process that listens holds the keys of Kith's device, so only it can write in an encrypted room."""

import asyncio
import hashlib
import io
import json
import mimetypes
import re
from collections.abc import Collection, Sequence
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote

import nio
from nio.crypto.attachments import decrypt_attachment, encrypt_attachment

from adapters.channel import CLOSED_ROOM, Inbox, Membership, MenuEntry, Misconfigured, MissingRight, Readers
from adapters.common.http import best_effort, check_size, fetch, signing_in, task_group
from adapters.common.outbound import parts_of
from adapters.common.recent import Recent
from adapters.events import Account, Attachment, Outgoing, Place, Refused, TryLater, Upload
from adapters.matrix.api import PLATFORM, MatrixPayload, RoomClosed, call, new_client
from adapters.matrix.cross_signing import CrossSigning
from adapters.matrix.encryption import MatrixDevice
from adapters.matrix.listener import MatrixListener
from adapters.matrix.readers import readers_in
from adapters.matrix.rendering import TEXT_LIMIT, in_thread, measure, message_content, upload_content
from adapters.matrix.rights import missing_in, not_joined
from adapters.matrix.rooms import MatrixRooms, RoomState

_TYPING_MILLISECONDS = 6000


class MatrixChannel:
    platform = PLATFORM
    deletable_for: timedelta | None = None

    def __init__(self, homeserver: str, token: str, keys: Path, bridge_bots: Collection[str] = ()) -> None:
        """`keys` is a folder that must outlive a restart, and that one process uses at a time."""
        self._homeserver, self._token, self._keys = homeserver.rstrip("/"), token.strip(), keys
        self._bridge_bots = bridge_bots
        self._listener: MatrixListener | None = None
        self._typing = Recent[bool](seconds=_TYPING_MILLISECONDS / 1000)

    @property
    def is_listening(self) -> bool:
        return bool(self._listener and self._listener.is_current.is_set())

    @property
    def cross_signing(self) -> CrossSigning:
        """It needs `open` but not `listen`."""
        return CrossSigning(self._client, self._keys)

    async def open(self) -> str:
        self._client = new_client(self._homeserver, self._token)
        try:
            with signing_in():
                me = await call(self._client.whoami(), checking_token=True)
            if not me.device_id:
                raise Misconfigured("MATRIX_ACCESS_TOKEN has no device. Run `kith setup` to sign in.")
        except BaseException:
            await self.close()
            raise
        self._client.user_id, self._client.device_id = me.user_id, me.device_id
        self._server_name = me.user_id.partition(":")[2]
        self._rooms = MatrixRooms(self._client, self._bridge_bots)
        return str(me.user_id)

    async def close(self) -> None:
        if hasattr(self, "_client"):
            await self._client.close()

    async def listen(self, inbox: Inbox, menu: Sequence[MenuEntry]) -> None:
        """Stores events until it is cancelled. Matrix has no menu of commands, so `menu` is not used."""
        client = new_client(self._homeserver, self._token, self._keys)
        client.user_id, client.device_id = self._client.user_id, self._client.device_id
        try:
            async with task_group() as tasks:
                self._listener = MatrixListener(client, MatrixDevice(client, self._keys), self._rooms, inbox, tasks)
                await self._listener.run()
        finally:
            self._listener = None
            await client.close()

    def split(self, message: Outgoing) -> list[Outgoing]:
        return parts_of(message, measure, TEXT_LIMIT)

    async def send(self, part: Outgoing) -> str:
        room = await self._destination(part)
        device = self._device() if room.is_encrypted else None
        if device:
            device.check_members(room)
        content = await self._upload(part.upload, room) if part.upload else message_content(part)
        if isinstance(part.to, Place) and part.to.thread:
            content = in_thread(content, part.to.thread)
        # The homeserver drops a repeat of the same transaction.
        transaction = hashlib.sha256(f"{part.key}{part.replaces}{part.text}".encode(errors="replace")).hexdigest()
        if device:
            sent = await device.send(room.id, content, transaction)
        else:
            sent = (await call(self._client.room_send(room.id, "m.room.message", content, transaction))).event_id
        if self._typing.pop(room.id):
            async with best_effort("stop typing on Matrix", 2):
                await self._client.room_typing(room.id, False)
        return part.replaces or sent

    async def delete(self, to: Place | Account, message_id: str) -> None:
        room = to.chat if isinstance(to, Place) else (await self._rooms.private_chat(to.id)).id
        await call(self._client.room_redact(room, message_id))

    async def show_typing(self, place: Place, message_id: str) -> None:
        async with best_effort("show typing on Matrix"):
            self._typing.put(place.chat, True)
            await self._client.room_typing(place.chat, True, _TYPING_MILLISECONDS)

    async def membership(self, room: Place, account: Account) -> Membership:
        state = await self._rooms.state(room.chat)
        # Once Kith is out, the homeserver gives the state as it was then.
        if any(state.membership_of(user) != "join" for user in (account.id, self._client.user_id)):
            return Membership.ABSENT
        return Membership.ADMIN if account.id in state.admins else Membership.MEMBER

    async def readers(self, room: Place, known: Sequence[Account]) -> Readers:
        try:
            return readers_in(await self._rooms.state(room.chat), self._client.user_id)
        except RoomClosed:
            return CLOSED_ROOM

    async def missing_rights(self, room: Place) -> list[MissingRight]:
        try:
            return missing_in(await self._rooms.state(room.chat), self._client.user_id)
        except RoomClosed:
            return [not_joined(self._client.user_id)]

    async def belongs_to_workspace(self, room: Place, account: Account) -> bool:
        """Matrix has no workspaces. Being in a space lets nobody read its rooms."""
        return False

    def thread_under(self, place: Place, message_id: str) -> Place:
        return place.model_copy(update={"thread": place.thread or message_id})

    def link(self, place: Place, message_id: str) -> str | None:
        room, event, server = (quote(part, safe="") for part in (place.chat, message_id, self._server_name))
        return f"https://matrix.to/#/{room}/{event}?via={server}" if message_id.startswith("$") else None

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        check_size(attachment.size, limit)
        file = json.loads(attachment.reference)
        if not (address := re.fullmatch(r"mxc://(\w[\w.:\[\]-]*)/([\w-]+)", str(file.get("url")))):
            raise Refused("the file is kept outside Matrix")
        url = f"{self._homeserver}/_matrix/client/v1/media/download/{quote(address[1])}/{address[2]}"
        content = await fetch("Matrix", url, limit, {"Authorization": f"Bearer {self._token}"})
        if "key" not in file:
            return content
        try:
            return await asyncio.to_thread(  # type: ignore[no-any-return]
                decrypt_attachment, content, file["key"]["k"], file["hashes"]["sha256"], file["iv"]
            )
        except (nio.EncryptionError, KeyError, TypeError):
            raise Refused("the file cannot be decrypted") from None

    async def _destination(self, part: Outgoing) -> RoomState:
        """Returns the room to send to.

        If someone else was invited into a private chat, private words go to a new one.
        """
        if isinstance(part.to, Account):
            return await self._rooms.private_chat(part.to.id)
        room = await self._rooms.state(part.to.chat)
        is_still_private = room.private_with and room.membership_of(room.private_with) in ("join", "invite")
        if not part.to.private or is_still_private:
            return room
        if part.addressee is None or part.replaces:
            raise Refused("that chat is no longer private")
        return await self._rooms.private_chat(part.addressee.id)

    def _device(self) -> MatrixDevice:
        if not (self._listener and self.is_listening):
            raise TryLater("only the process that listens to Matrix can encrypt, once it has caught up", 0.5)
        return self._listener.device

    async def _upload(self, upload: Upload, room: RoomState) -> MatrixPayload:
        media_type = (
            "audio/ogg"
            if upload.kind == "voice"
            else mimetypes.guess_type(upload.name)[0] or "application/octet-stream"
        )
        content, keys = (
            await asyncio.to_thread(encrypt_attachment, upload.content) if room.is_encrypted else (upload.content, None)
        )

        async def send() -> nio.Response:
            kind = "application/octet-stream" if keys else media_type
            return (await self._client.upload(io.BytesIO(content), kind, filesize=len(content)))[0]

        return upload_content(upload, media_type, (await call(send())).content_uri, keys)
