import asyncio
import html
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from adapters.channel import Inbox, Membership, MenuEntry, Misconfigured, MissingRight, Readers
from adapters.common.http import (
    best_effort,
    check_size,
    connection_errors,
    fetch,
    proxy_for,
    signing_in,
    system_trust,
    task_group,
)
from adapters.common.outage import RetryingInbox
from adapters.common.outbound import parts_of
from adapters.common.rate_limits import ONE_A_SECOND, Pace, Rate
from adapters.common.recent import Recent
from adapters.events import Account, Attachment, BadFormatting, DeliveryError, Outgoing, Place, Refused, TryLater
from adapters.slack import rights
from adapters.slack.api import StillStreaming, call, translate_errors
from adapters.slack.directory import PLATFORM, SlackDirectory
from adapters.slack.history import SlackHistory
from adapters.slack.listener import SlackListener
from adapters.slack.reader_changes import SlackReaderChanges
from adapters.slack.readers import SlackReaders
from adapters.slack.reading import SlackReader
from adapters.slack.rendering import TEXT_LIMIT, measure, message_arguments

_WORKING = "eyes"  # Slack has no typing sign for apps, so a reaction stands in until the answer is sent
_API = AsyncWebClient.BASE_URL
_HISTORY_PAUSE = 1.5  # This many seconds pass between chats, since Slack allows about 50 reads of history a minute.
_SWEEP_SECONDS = 3600
# Of the workspace's 20 streams and 50 edits a minute, some are left for finished replies.
_STREAMS, _DRAFTS = Rate(15, 60), Rate(30, 60)


class SlackChannel:
    platform = PLATFORM
    deletable_for: timedelta | None = None

    def __init__(
        self, bot_token: str, app_token: str | None, api_url: str | None = None, *, signing_secret: str | None = None
    ) -> None:
        """With no `app_token`, Slack posts signed events, which the web server must pass to `receive`."""
        self._bot_token, self._app_token, self._signing_secret = (
            bot_token.strip(),
            (app_token or "").strip(),
            signing_secret,
        )
        self._api = (api_url or _API).rstrip("/") + "/"
        self._pace = Pace() if self._api == _API else None
        self._marked = Recent[str]()
        self._invited = Recent[bool](seconds=60)  # Slack would not answer a question before every send.
        self._streamed = Recent[str]()  # It holds the text so far of each open stream.
        self._listener: SlackListener | None = None
        self._socket: SlackListener | None = None
        self._is_sweeping = False

    @property
    def is_listening(self) -> bool:
        """Without a socket the web server takes the events, and `listen` only reads what it may have missed."""
        return bool(self._socket and self._socket.is_connected) if self._app_token else self._is_sweeping

    async def open(self) -> str:
        if not (self._app_token or self._signing_secret):
            raise Misconfigured("Slack needs SLACK_APP_TOKEN, an app-level token with the scope connections:write.")
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=60, connect=10, sock_read=20))
        # The SDK's own retry would post a message twice when only the answer was lost.
        self._client = AsyncWebClient(self._bot_token, self._api, session=self._session, retry_handlers=[])
        self._client.ssl, self._client.proxy = system_trust(), proxy_for(self._api)  # its own lookup ignores NO_PROXY
        self._directory = SlackDirectory(self._client)
        try:
            with signing_in(), translate_errors("SLACK_BOT_TOKEN"):
                me = await self._client.auth_test()
            if self._app_token:
                with suppress(DeliveryError), translate_errors("SLACK_APP_TOKEN"):
                    await self._client.apps_connections_open(app_token=self._app_token)
        except BaseException:
            await self.close()
            raise
        self._me, self._team = me["user_id"], me.get("team_id")
        headers = {name.lower(): value for name, value in me.headers.items()}
        self._scopes = set(re.findall(r"[^,\s]+", headers.get("x-oauth-scopes", "")))
        self._site = (me.get("url") or "https://slack.com").rstrip("/")
        self._readers = SlackReaders(self._client, self._me, self._team)
        changes = SlackReaderChanges(self._readers, self._directory)
        self._reader = SlackReader(self._directory, changes, self._me, me.get("bot_id"))
        self._listener = None
        return str(me.get("user") or me["user_id"])

    async def close(self) -> None:
        if hasattr(self, "_session"):
            await self._session.close()

    async def listen(self, inbox: Inbox, menu: Sequence[MenuEntry]) -> None:
        """Slack's one command is in the app's manifest, so there is no menu to publish."""
        inbox = RetryingInbox(inbox)
        async with task_group() as tasks:
            history = SlackHistory(self._client, self._reader, self._me, self._team, inbox, tasks)
            await history.start(_HISTORY_PAUSE if self._pace else 0)
            if self._app_token:
                self._socket = SlackListener(self._api, self._reader, inbox, None, history)
                await self._socket.hold_socket(self._app_token)
            self._is_sweeping = True
            try:
                while True:  # nothing tells this process when the web server was out of Slack's reach
                    history.mark_gap()
                    await asyncio.sleep(_SWEEP_SECONDS)
                    with suppress(DeliveryError), translate_errors("SLACK_BOT_TOKEN"):
                        await self._client.auth_test()  # nothing else may show that the token has been revoked
            finally:
                self._is_sweeping = False

    async def receive(self, inbox: Inbox, headers: Mapping[str, str], body: bytes) -> tuple[int, bytes]:
        """Answer one HTTP request: an event, a command or a press. Slack repeats an event unless the status is 200."""
        return await self._listening(inbox).receive(headers, body) if self._signing_secret else (401, b"")

    def split(self, message: Outgoing) -> list[Outgoing]:
        return parts_of(message, measure, TEXT_LIMIT)

    async def send(self, part: Outgoing) -> str:
        if isinstance(part.to, Account):
            # Posting to a user's id also reaches their private chat, though editing and uploading need its own id.
            return await self._send(await self._directory.private_chat(part.to.id) or part.to.id, None, part)
        try:
            await self._check_invited(part.to)
            sent = await self._send(part.to.chat, part.to.thread, part)
        except Refused as refusal:
            if isinstance(refusal, BadFormatting) or part.upload or not self._is_slack_url(part.reply_url or ""):
                raise
            return await self._respond(part)
        await self._unmark(part.to)
        return sent

    def draft_interval(self, place: Place) -> float:
        return 1.5

    async def show_draft(self, draft: Outgoing) -> str:
        """Slack streams into threads. Elsewhere a message is edited as it grows."""
        place, so_far = draft.to, self._streamed.get(draft.key)
        assert isinstance(place, Place) and draft.addressee
        text, starts = html.escape(draft.text, quote=False), place.thread and not draft.replaces
        if self._pace:
            await self._pace.admit({"drafts": _DRAFTS} | ({"streams": _STREAMS} if starts else {}), patience=0)
        if not draft.replaces:
            await self._check_invited(place)
        if starts:
            recipient = {"recipient_user_id": draft.addressee.id, "recipient_team_id": draft.addressee.workspace}
            where = {"channel": place.chat, "thread_ts": place.thread}
            id = str((await call(self._client.chat_startStream, **where, **recipient, markdown_text=text))["ts"])
        elif draft.replaces and so_far and text.startswith(so_far):
            id, more = draft.replaces, text[len(so_far) :]
            try:
                await call(self._client.chat_appendStream, channel=place.chat, ts=id, markdown_text=more)
            except Refused:  # Slack ends a stream by itself after some minutes. The message can then be edited.
                self._streamed.pop(draft.key)
                return await self._send(place.chat, place.thread, draft)
        else:
            await self.end_draft(draft)
            return await self._send(place.chat, place.thread, draft)
        self._streamed.put(draft.key, text)
        return id

    async def end_draft(self, draft: Outgoing) -> None:
        if self._streamed.pop(draft.key) and isinstance(draft.to, Place):
            async with best_effort("end a stream on Slack"):
                await call(self._client.chat_stopStream, channel=draft.to.chat, ts=draft.replaces)

    async def delete(self, to: Place | Account, message_id: str) -> None:
        channel = to.chat if isinstance(to, Place) else await self._directory.private_chat(to.id) or to.id
        with translate_errors():
            try:
                if message_id.startswith("F"):  # an upload is known by its file's id
                    await self._client.files_delete(file=message_id)
                else:
                    await self._client.chat_delete(channel=channel, ts=message_id)
            except SlackApiError as refusal:
                if refusal.response.get("error") not in ("message_not_found", "file_not_found", "file_deleted"):
                    raise

    async def show_typing(self, place: Place, message_id: str) -> None:
        if _is_message(message_id) and self._marked.get(place.conversation) != message_id:
            await self._unmark(place)
            self._marked.put(place.conversation, message_id)
            async with best_effort("react on Slack"):
                await self._client.reactions_add(channel=place.chat, timestamp=message_id, name=_WORKING)

    async def membership(self, room: Place, account: Account) -> Membership:
        return await self._readers.membership(room, account)

    async def readers(self, room: Place, known: Sequence[Account]) -> Readers:
        return await self._readers.of(room)

    async def belongs_to_workspace(self, room: Place, account: Account) -> bool:
        return await self._readers.belongs_to_workspace(account)

    async def missing_rights(self, room: Place) -> list[MissingRight]:
        missing = rights.missing_scopes(self._scopes)
        try:
            return missing + rights.missing_in_channel(await self._readers.describe(room.chat), self._me)
        except Refused:
            if not missing:  # Otherwise one of the missing scopes is the one for asking.
                raise
            return missing

    def forget_lookups(self, room: Place, *, whole_workspace: bool) -> None:
        self._invited.pop(room.chat)
        self._readers.forget(users=whole_workspace)

    def thread_under(self, place: Place, message_id: str) -> Place:
        return place.model_copy(update={"thread": place.thread or message_id})

    def link(self, place: Place, message_id: str) -> str | None:
        if not _is_message(message_id):
            return None
        in_thread = f"?thread_ts={place.thread}&cid={place.chat}" if place.thread else ""
        return f"{self._site}/archives/{place.chat}/p{message_id.replace('.', '')}{in_thread}"

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        check_size(attachment.size, limit)
        # A file linked from another service has that service's address, which must never see the token.
        if not self._is_slack_url(attachment.reference):
            raise Refused("the file is kept outside Slack")
        return await fetch("Slack", attachment.reference, limit, {"Authorization": f"Bearer {self._bot_token}"})

    async def _check_invited(self, place: Place) -> None:
        """This scope lets an app post in any public channel, where all would see an answer that is meant for one."""
        if "chat:write.public" in self._scopes and not place.private and place.chat not in self._invited:
            channel = await self._readers.describe(place.chat)
            if channel is None or channel.get("is_member") is False:
                raise Refused("Kith has not been invited to the Slack channel")
            self._invited.put(place.chat, True)

    def _is_slack_url(self, url: str) -> bool:
        address, api = urlsplit(url), urlsplit(self._api)
        return address.scheme == api.scheme and f".{address.hostname}".endswith(f".{api.hostname}")

    async def _respond(self, part: Outgoing) -> str:
        """A command can be typed where Kith is not a member. Only the person who typed it sees this answer."""
        body = message_arguments(part) | {"response_type": "ephemeral", "replace_original": False}
        network: dict[str, Any] = {"ssl": self._client.ssl, "proxy": self._client.proxy}
        with connection_errors("Slack"):
            async with self._session.post(part.reply_url or "", json=body, **network) as response:
                if not response.ok:
                    failure = TryLater if response.status == 429 or response.status >= 500 else Refused
                    raise failure(f"Slack did not take the answer to a command (HTTP {response.status})")
        return "ephemeral"

    def _listening(self, inbox: Inbox) -> SlackListener:
        if self._listener is None or self._listener.inbox is not inbox:
            self._listener = SlackListener(self._api, self._reader, inbox, self._signing_secret)
        return self._listener

    async def _send(self, channel: str, thread: str | None, part: Outgoing) -> str:
        if self._pace:
            await self._pace.admit({channel: ONE_A_SECOND})
        if part.replaces and not part.upload:
            return await self._edit(channel, part.replaces, part)
        with translate_errors():
            if upload := part.upload:
                shared = await self._client.files_upload_v2(
                    channel=channel, thread_ts=thread, filename=upload.name, content=upload.content
                )
                return str(shared["files"][0]["id"])
            sent = await self._client.chat_postMessage(
                channel=channel, thread_ts=thread, unfurl_links=False, unfurl_media=False, **message_arguments(part)
            )
            return str(sent["ts"])

    async def _edit(self, channel: str, id: str, part: Outgoing) -> str:
        try:
            await call(self._client.chat_update, channel=channel, ts=id, **message_arguments(part))
        except StillStreaming:  # The process that streamed has died, or Slack's limit kept it from stopping.
            await call(self._client.chat_stopStream, channel=channel, ts=id)
            await call(self._client.chat_update, channel=channel, ts=id, **message_arguments(part))
        return id

    async def _unmark(self, place: Place) -> None:
        if marked := self._marked.pop(place.conversation):
            async with best_effort("take back a reaction on Slack", 2):
                await self._client.reactions_remove(channel=place.chat, timestamp=marked, name=_WORKING)


def _is_message(id: str) -> bool:
    """A slash command has an id too, but leaves no message."""
    return re.fullmatch(r"\d+\.\d+", id) is not None
