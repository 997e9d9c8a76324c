"""Calls to a homeserver, with their failures raised by kind.

Events are read as plain JSON, since matrix-nio fails on a whole answer if one event in it is malformed.
"""

import json
import logging
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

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


@dataclass(frozen=True)
class HomeserverAnswer:
    status: int
    body: MatrixPayload

    def checked(self, *, checking_token: bool = False) -> MatrixPayload:
        """Returns the body, or raises Kith's errors. A bad token is `TryLater`, unless the token is being checked."""
        status, code = self.status, self.body.get("errcode")
        if status == 200:
            return self.body
        if status == 429:
            raise TryLater("Matrix asked to wait", (self.body.get("retry_after_ms") or 1000) / 1000)
        if code == "M_USER_LOCKED":  # The token works again once the account is unlocked.
            raise TryLater("the homeserver's admin has locked Kith's account")
        if status == 401:
            cause = "has expired" if self.body.get("soft_logout") else f"is not accepted ({code})"
            reason = f"MATRIX_ACCESS_TOKEN {cause}. Run `kith setup` to sign in again."
            raise (Misconfigured if checking_token else TryLater)(reason)
        if status in (502, 503):
            raise TryLater(f"the homeserver is away (HTTP {status})")
        if status >= 500:
            raise InDoubt(f"the homeserver failed (HTTP {status})")
        raise (RoomClosed if code in ("M_FORBIDDEN", "M_NOT_FOUND") else Refused)(f"Matrix refused: {code or status}")


def new_client(homeserver: str, token: str = "", keys: Path | None = None) -> nio.AsyncClient:
    """Returns a client, which can encrypt if it has a folder for `keys`. It never retries, since the queue does."""
    config = nio.AsyncClientConfig(max_limit_exceeded=0, max_timeouts=0, encryption_enabled=keys is not None)
    client = nio.AsyncClient(homeserver, store_path=str(keys or ""), config=config, proxy=proxy_for(homeserver))
    client.client_session = aiohttp.ClientSession(connector=trusting_connector(), proxy=client.proxy)
    client.ssl, client.access_token = True, token
    return client


def endpoint(*segments: str, **query: str | int | None) -> str:
    """Returns a path of the client API. A parameter that is None is left out."""
    path = "/".join(quote(segment, safe="") for segment in segments)
    parameters = urlencode({name: value for name, value in query.items() if value is not None})
    return f"/_matrix/client/v3/{path}{'?' * bool(parameters)}{parameters}"


async def answer_to(
    client: nio.AsyncClient, method: str, path: str, body: object = None, *, seconds: float = 60
) -> HomeserverAnswer:
    """Makes a request, and raises only if no answer comes. A state's list of events comes back under `events`."""
    headers = {"Content-Type": "application/json"}
    headers |= {"Authorization": f"Bearer {client.access_token}"} if client.access_token else {}
    data = None if body is None else json.dumps(body)
    with connection_errors("Matrix"):
        async with await client.send(method, path, data, headers, timeout=seconds) as response:
            content = await response.read()
    try:
        parsed = json.loads(content)
    except ValueError:
        if response.ok:
            raise InDoubt("the answer is not a Matrix homeserver's") from None
        parsed = {}
    parsed = parsed if isinstance(parsed, dict) else {"events": parsed}
    if (wait := response.headers.get("Retry-After", "")).isdecimal():  # The spec has deprecated `retry_after_ms`.
        parsed.setdefault("retry_after_ms", 1000 * int(wait))
    return HomeserverAnswer(response.status, parsed)


async def request(client: nio.AsyncClient, method: str, path: str, body: object = None) -> MatrixPayload:
    return (await answer_to(client, method, path, body)).checked()


async def account_data(client: nio.AsyncClient, kind: str) -> MatrixPayload:
    """Returns what Kith's account has stored on the homeserver under this type, which may be nothing."""
    answer = await answer_to(client, "GET", endpoint("user", client.user_id, "account_data", kind))
    return {} if answer.status == 404 else answer.checked()


async def call(sdk_request: Awaitable[Any], *, checking_token: bool = False) -> Any:
    """Awaits a request of matrix-nio's, which returns its failures, and raises them."""
    with connection_errors("Matrix"):
        response = await sdk_request
    if not isinstance(response, nio.ErrorResponse):
        return response
    body = {
        "errcode": response.status_code,
        "retry_after_ms": response.retry_after_ms,
        "soft_logout": response.soft_logout,
    }
    status = getattr(response.transport_response, "status", 0)
    HomeserverAnswer(status, body).checked(checking_token=checking_token)
    raise Refused("the homeserver's answer cannot be read")


def object_at(holder: Mapping[str, Any], *keys: str) -> MatrixPayload:
    """Returns the nested object, or an empty one. Nothing checks the shape of what people put in an event."""
    found: Any = holder
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else {}


def strings_at(holder: Mapping[str, Any], key: str) -> list[str]:
    found = holder.get(key)
    return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []
