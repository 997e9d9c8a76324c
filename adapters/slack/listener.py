"""Take Slack's requests through Bolt, over a socket or HTTP, and acknowledge each only once it is stored."""

import asyncio
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any
from weakref import WeakValueDictionary

from slack_bolt import BoltResponse
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from adapters.channel import Inbox
from adapters.common.http import proxy_for, system_trust
from adapters.common.inbound import skipping_unreadable
from adapters.common.outage import store_or_apologise
from adapters.events import Command, TryLater
from adapters.slack.api import SlackPayload, translate_errors
from adapters.slack.history import SlackHistory
from adapters.slack.reading import MESSAGES, SlackReader

_CONNECT_SECONDS = 30
_CHECK_SECONDS = 0.5


class SlackListener:
    def __init__(
        self,
        api_url: str,
        reader: SlackReader,
        inbox: Inbox,
        signing_secret: str | None,
        history: SlackHistory | None = None,
    ) -> None:
        """Only a socket has a `history`. Over HTTP no process sees every event, so none may move a cursor."""
        self.inbox, self._reader, self._history = inbox, reader, history
        self.is_connected = False
        self._turns = WeakValueDictionary[str, asyncio.Lock]()
        client = AsyncWebClient(base_url=api_url, ssl=system_trust())
        client.proxy = proxy_for(api_url)
        self._app = AsyncApp(
            name="kith",
            client=client,
            authorize=_authorize,
            signing_secret=signing_secret,
            request_verification_enabled=bool(signing_secret),
            ignoring_self_events_enabled=False,
        )
        # Bolt acknowledges an event before a listener runs. Middleware runs before that, and a failure withholds it.
        self._app.use(self._store)

    async def hold_socket(self, app_token: str) -> None:
        handler = AsyncSocketModeHandler(self._app, app_token)
        handler.client.proxy = self._app.client.proxy
        handler.client.message_listeners.append(self._notice_connection)
        try:
            while True:
                # Left alone, the SDK notices a dropped socket late, and retries a bad token or address for ever.
                self.is_connected = await handler.client.is_connected()
                if not self.is_connected:
                    with translate_errors("SLACK_APP_TOKEN"):
                        try:
                            async with asyncio.timeout(_CONNECT_SECONDS):
                                await handler.client.connect_to_new_endpoint()
                        except TimeoutError:
                            raise TryLater("Slack's socket cannot be reached") from None
                    self.is_connected = await handler.client.is_connected()
                await asyncio.sleep(_CHECK_SECONDS)
        finally:
            self.is_connected = False
            await handler.close_async()  # type: ignore[no-untyped-call]

    async def receive(self, headers: Mapping[str, str], body: bytes) -> tuple[int, bytes]:
        try:
            request = AsyncBoltRequest(body=body.decode(), headers=dict(headers))
        except (ValueError, TypeError, AttributeError):
            return 400, b""
        response = await self._app.async_dispatch(request)
        return response.status, response.body.encode()

    async def _notice_connection(self, _client: Any, frame: SlackPayload, _raw: str | None) -> None:
        if self._history and frame.get("type") == "hello":
            self._history.mark_gap()

    async def _store(self, body: SlackPayload) -> BoltResponse:
        # Each request has a task of its own, so a channel's events take turns to keep their order. A command or a
        # press fails unless it is acknowledged in three seconds, so it waits for no history.
        said = body.get("event", {})
        turn = said.get("item", said).get("channel") or f"command:{body.get('channel_id')}:{body.get('user_id')}"
        async with (
            self._turns.setdefault(str(turn), asyncio.Lock()),
            self._history.storing_live_event(said) if self._history and said.get("type") in MESSAGES else nullcontext(),
        ):
            event = None
            with skipping_unreadable("Slack"):
                event = await self._reader.read(body)
            if isinstance(event, Command) and event.concealed:  # Slack shows the body to whoever typed it
                return BoltResponse(status=200, body=await store_or_apologise(self.inbox, event) or "")
            if event:
                await self.inbox.store(event)
        return BoltResponse(status=200)


async def _authorize(enterprise_id: Any, team_id: Any) -> AuthorizeResult:
    """Kith signed in when it opened the channel; Bolt need not ask Slack again."""
    return AuthorizeResult(enterprise_id=enterprise_id, team_id=team_id)
