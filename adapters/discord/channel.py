import asyncio
import base64
import hashlib
import io
import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import discord
from discord.http import Route

from adapters.channel import Inbox, Membership, MenuEntry, Misconfigured, MissingRight, Readers
from adapters.common.catch_up import Cursor, record_opened_chat
from adapters.common.http import best_effort, check_size, fetch, signing_in
from adapters.common.outbound import parts_of
from adapters.common.recent import Recent
from adapters.discord.api import WRONG_TOKEN, Missing, NoSuchInteraction, call, signed_in
from adapters.discord.directory import DiscordDirectory
from adapters.discord.forums import ForumPosts
from adapters.discord.listener import DiscordListener
from adapters.discord.readers import DiscordReaders
from adapters.discord.reading import PLATFORM
from adapters.discord.rendering import PRIVATELY, TEXT_LIMIT, measure, message_body
from adapters.events import Account, Attachment, BadFormatting, Outgoing, Place, Refused, Upload

_API = Route.BASE
_NONCE_LENGTH = 25
_ACKNOWLEDGE_SECONDS = 3
_VOICE_MESSAGE = 1 << 13
_EVEN_WAVEFORM = base64.b64encode(bytes([128] * 64)).decode()  # Discord requires one, but only draws it.


class DiscordChannel:
    platform = PLATFORM
    deletable_for: timedelta | None = None

    def __init__(self, token: str, api_url: str | None = None, *, shards: int = 1, inbox: Inbox | None = None) -> None:
        """With `inbox`, a private chat that Kith opens is caught up on even if nobody was listening at the time."""
        self._inbox = inbox
        self._token, self._api, self._shards = token.strip(), (api_url or _API).rstrip("/"), shards
        self._private_chats = Recent[str](seconds=86_400)
        self._new_chats: dict[str, Cursor] = {}
        self._connected_shards: set[int] = set()

    @property
    def is_listening(self) -> bool:
        return len(self._connected_shards) == self._shards

    async def open(self) -> str:
        if not (self._token.isascii() and self._token.isprintable()):
            raise Misconfigured(WRONG_TOKEN)
        # The SDK has one address for the whole process, and warns on start of voice libraries that Kith does not need.
        Route.BASE = self._api
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        with signing_in():
            self._client, self._me = await signed_in(self._token, intents=discord.Intents(guilds=True))
        self._readers = DiscordReaders(self._client, str(self._me["id"]))
        self._directory = DiscordDirectory(self._client, str(self._me["id"]))
        self._forums = ForumPosts(self._client, self._me)
        return str(self._me["username"])

    async def close(self) -> None:
        if hasattr(self, "_client"):
            await self._client.close()

    async def listen(self, inbox: Inbox, menu: Sequence[MenuEntry]) -> None:
        self._inbox = inbox
        await DiscordListener(
            self._client, str(self._me["id"]), inbox, self._new_chats, self._readers, self._directory
        ).run(self._token, self._shards, menu, self._connected_shards)

    def split(self, message: Outgoing) -> list[Outgoing]:
        return parts_of(message, measure, TEXT_LIMIT)

    async def send(self, part: Outgoing) -> str:
        try:
            return await self._send(part)
        except Refused as refusal:
            if isinstance(refusal, BadFormatting) or part.replaces or not isinstance(part.to, Place):
                raise
            if part.to.thread is None and self._forums.forget(part.to):
                return await self._send(part)
            if part.upload or not (part.reply_url or "").startswith(f"{self._api}/webhooks/"):
                raise
            return await self._follow_up(part)

    async def _follow_up(self, part: Outgoing) -> str:
        """A command can be used where Kith may not post. Only the person who used it sees this answer."""
        application, token = (part.reply_url or "").split("/")[-2:]
        route = Route("POST", "/webhooks/{webhook_id}/{webhook_token}", webhook_id=application, webhook_token=token)
        body = message_body(part)
        body["flags"] |= PRIVATELY
        for _ in range(_ACKNOWLEDGE_SECONDS * 2):
            with suppress(NoSuchInteraction):  # The answer may be ready before the listener's acknowledgement arrives.
                return str((await call(self._client, route, json=body))["id"])
            await asyncio.sleep(0.5)
        raise Refused("Discord was not told in time that the command had arrived")

    async def _send(self, part: Outgoing) -> str:
        channel, body = await self._channel_for(part.to), message_body(part)
        if part.replaces:
            route = Route("PATCH", "/channels/{channel_id}/messages/{id}", channel_id=channel, id=part.replaces)
            await call(self._client, route, json=body)
            return part.replaces
        # For some minutes, Discord answers a repeat of this nonce with the first message.
        once = {"nonce": hashlib.sha256(part.key.encode()).hexdigest()[:_NONCE_LENGTH], "enforce_nonce": True}
        if part.reply_to:
            body["message_reference"] = {"message_id": part.reply_to, "fail_if_not_exists": False}
        route = Route("POST", "/channels/{channel_id}/messages", channel_id=channel)
        sent = await (
            self._upload(route, once, part.upload) if part.upload else call(self._client, route, json=body | once)
        )
        return str(sent["id"])

    def draft_interval(self, place: Place) -> float:
        return 1.5  # a channel allows five edits in five seconds, and the finished reply needs one

    async def show_draft(self, draft: Outgoing) -> str:
        return await self._send(draft)

    async def end_draft(self, draft: Outgoing) -> None:
        """Does nothing, since the finished reply is just one more edit."""

    async def delete(self, to: Place | Account, message_id: str) -> None:
        channel = await self._channel_for(to)
        with suppress(Missing):
            await call(
                self._client, Route("DELETE", "/channels/{channel_id}/messages/{id}", channel_id=channel, id=message_id)
            )

    async def show_typing(self, place: Place, message_id: str) -> None:
        async with best_effort("show typing on Discord"):
            await call(
                self._client, Route("POST", "/channels/{channel_id}/typing", channel_id=place.thread or place.chat)
            )

    async def membership(self, room: Place, account: Account) -> Membership:
        return await self._readers.membership(room, account)

    async def readers(self, room: Place, known: Sequence[Account]) -> Readers:
        return await self._readers.of(room)

    async def belongs_to_workspace(self, room: Place, account: Account) -> bool:
        return await self._readers.belongs_to_server(room, account)

    async def missing_rights(self, room: Place) -> list[MissingRight]:
        return await self._readers.missing_rights(room)

    def forget_lookups(self, room: Place, *, whole_workspace: bool) -> None:
        self._readers.forget(room.workspace or "")

    def link(self, place: Place, message_id: str) -> str | None:
        address = f"https://discord.com/channels/{place.workspace or '@me'}/{place.thread or place.chat}/{message_id}"
        return address if message_id.isdecimal() else None

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        check_size(attachment.size, limit)
        return await fetch("Discord", attachment.reference, limit)

    async def _channel_for(self, to: Place | Account) -> str:
        if isinstance(to, Place):
            return to.thread or (await self._forums.own_post(to) if await self._directory.is_forum(to) else to.chat)
        if known := self._private_chats.get(to.id):
            return known
        opened = await call(self._client, Route("POST", "/users/@me/channels"), json={"recipient_id": to.id})
        if self._inbox:
            await record_opened_chat(self._inbox, PLATFORM, str(opened["id"]))
        return self._private_chats.put(to.id, str(opened["id"]))

    async def _upload(self, route: Route, body: dict[str, Any], upload: Upload) -> Any:
        described: dict[str, Any] = {"id": "0", "filename": upload.name}
        voice = upload.kind == "voice"
        if voice:
            described |= {"duration_secs": upload.seconds or 1, "waveform": _EVEN_WAVEFORM}
        payload = body | {"attachments": [described], "flags": _VOICE_MESSAGE * voice}
        file = discord.File(io.BytesIO(upload.content), upload.name)
        media_type = "audio/ogg" if voice else "application/octet-stream"
        form = [
            {"name": "payload_json", "value": json.dumps(payload)},
            {"name": "files[0]", "value": file.fp, "filename": upload.name, "content_type": media_type},
        ]
        try:
            return await call(self._client, route, files=[file], form=form)
        except Refused:
            if not voice:
                raise
        # Voice messages need a permission of their own.
        return await self._upload(route, body, upload.model_copy(update={"kind": "file"}))
