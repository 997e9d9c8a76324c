"""Calls to a homeserver. matrix-nio returns its failures, and here they are raised by kind."""

import logging
from collections.abc import Awaitable
from pathlib import Path
from typing import Any

import aiohttp
import nio

from adapters.channel import Misconfigured
from adapters.common.http import connection_errors, proxy_for, trusting_connector
from adapters.events import InDoubt, Refused, TryLater

PLATFORM = "matrix"
MatrixPayload = dict[str, Any]

logging.getLogger("nio").setLevel(logging.CRITICAL)  # its warnings quote events


class RoomClosed(Refused):
    """The homeserver answered that the room or its event does not exist, or that Kith may not see it."""


def new_client(homeserver: str, token: str, keys: Path | None = None) -> nio.AsyncClient:
    """Returns a client, which can encrypt if it has a folder for `keys`. It never retries, since the queue does."""
    config = nio.AsyncClientConfig(max_limit_exceeded=0, max_timeouts=0, encryption_enabled=keys is not None)
    client = nio.AsyncClient(homeserver, store_path=str(keys or ""), config=config, proxy=proxy_for(homeserver))
    client.client_session = aiohttp.ClientSession(connector=trusting_connector(), proxy=client.proxy)
    client.ssl, client.access_token = True, token
    return client


async def call(request: Awaitable[Any], *, checking_token: bool = False) -> Any:
    """Awaits a request and raises Kith's errors. A bad token is `TryLater`, unless the token is being checked."""
    with connection_errors("Matrix"):
        response = await request
    if not isinstance(response, nio.ErrorResponse):
        return response
    status, code = getattr(response.transport_response, "status", 0), response.status_code
    if status == 429:
        raise TryLater("Matrix asked to wait", (response.retry_after_ms or 1000) / 1000)
    if status == 401:
        reason = f"Matrix does not accept MATRIX_ACCESS_TOKEN ({code}). Sign Kith's account in again for a new one."
        raise (Misconfigured if checking_token else TryLater)(reason)
    if status in (502, 503):
        raise TryLater(f"the homeserver is away (HTTP {status})")
    if status >= 500:
        raise InDoubt(f"the homeserver failed (HTTP {status})")
    raise (RoomClosed if code in ("M_FORBIDDEN", "M_NOT_FOUND") else Refused)(f"Matrix refused: {code or status}")
