"""Finds a homeserver, and signs in with a password. Kith asks for no refresh token, so its token usually never ends."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import nio

from adapters.channel import Misconfigured
from adapters.events import DeliveryError
from adapters.matrix.api import HomeserverAnswer, answer_to, endpoint, new_client, object_at
from adapters.matrix.cross_signing import CrossSigning
from adapters.matrix.key_folder import KeyFolder

_DISCOVERY_SECONDS = 10


@dataclass(frozen=True)
class MatrixLogin:
    token: str = field(repr=False)
    lifetime: timedelta | None  # With None, the token lasts until the device is signed out.


async def find_homeserver(origin: str) -> str | None:
    """Returns the homeserver that the web server of a user id's domain names, or that server itself if it is one."""
    with suppress(DeliveryError):
        named = object_at((await _get(origin, "/.well-known/matrix/client")).body, "m.homeserver").get("base_url")
        # The password goes to this address, so it must be as well protected as the one that named it.
        if isinstance(named, str) and named.startswith(("https://", f"{origin.partition(':')[0]}://")):
            return named.rstrip("/")
    with suppress(DeliveryError):
        if "versions" in (await _get(origin, "/_matrix/client/versions")).body:
            return origin
    return None


async def takes_passwords(homeserver: str) -> bool:
    """Raises `Misconfigured` if there is no homeserver at the address."""
    answer = await _get(homeserver, endpoint("login"))
    if answer.status == 429 or answer.status >= 500:
        answer.checked()
    if "flows" not in answer.body and "errcode" not in answer.body:
        raise Misconfigured(f"There is no Matrix homeserver at {homeserver}.")
    return any(flow.get("type") == "m.login.password" for flow in answer.body.get("flows", ()))


async def sign_in(homeserver: str, user: str, password: str, keys: Path, earlier_token: str = "") -> MatrixLogin:
    """Keeps the device of the earlier token if it can, so that what was sent to it meanwhile can still be read."""
    body = {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": user},
        "password": password,
        "initial_device_display_name": "Kith",
    }
    if earlier_token and (device := await _usable_device(homeserver, user, earlier_token, keys)):
        body["device_id"] = device
    async with _client(homeserver) as client:
        answer = await answer_to(client, "POST", endpoint("login"), body)
    if answer.status == 429:
        seconds = math.ceil(answer.body.get("retry_after_ms", 60_000) / 1000)
        raise Misconfigured(f"The homeserver has had too many sign-ins. Try again in {seconds} seconds.")
    if answer.body.get("errcode") == "M_USER_DEACTIVATED":
        raise Misconfigured(f"The account {user} has been deactivated.")
    if answer.body.get("errcode") == "M_FORBIDDEN":
        raise Misconfigured(f"The password is wrong, or {homeserver} has no account {user}.")
    login = answer.checked()
    lifetime = login.get("expires_in_ms")
    return MatrixLogin(login["access_token"], timedelta(milliseconds=lifetime) if lifetime else None)


async def _usable_device(homeserver: str, user: str, token: str, keys: Path) -> str | None:
    """A token that has only expired leaves its device in place. One that was signed out does not."""
    folder = KeyFolder(keys, user)
    async with _client(homeserver, token) as client:
        me = (await answer_to(client, "GET", endpoint("account", "whoami"))).body
        if me.get("soft_logout"):
            return await asyncio.to_thread(folder.last_device)
        if me.get("user_id") != user or not me.get("device_id"):
            return None
        client.user_id, client.device_id = user, me["device_id"]
        try:
            await CrossSigning(client, keys).state()
        except Misconfigured:
            return None
        return str(client.device_id)


async def _get(server: str, path: str) -> HomeserverAnswer:
    async with _client(server) as client:
        return await answer_to(client, "GET", path, seconds=_DISCOVERY_SECONDS)


@asynccontextmanager
async def _client(server: str, token: str = "") -> AsyncIterator[nio.AsyncClient]:
    client = new_client(server, token)
    try:
        yield client
    finally:
        await client.close()
