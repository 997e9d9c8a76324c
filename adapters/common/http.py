"""What every platform needs round its HTTP calls."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager

import aiohttp
import truststore
from aiohttp.helpers import get_env_proxy_for_url
from yarl import URL

from adapters.channel import Misconfigured, TooLarge
from adapters.events import DeliveryError, InDoubt, Refused, TryLater

log = logging.getLogger(__name__)

_DOWNLOAD_SECONDS = 120


@asynccontextmanager
async def best_effort(what: str, seconds: float = 5) -> AsyncIterator[None]:
    """Wraps a call that messages can do without. A failure or a timeout in it is only logged."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except Exception as error:
        # Only Kith's own errors are known to hold no token or chat text.
        log.info("Could not %s: %s", what, error if isinstance(error, DeliveryError) else type(error).__name__)


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """Opens a task group that raises its first failure unwrapped, since callers catch errors by their type."""
    try:
        async with asyncio.TaskGroup() as tasks:
            yield tasks
    except ExceptionGroup as group:
        raise group.exceptions[0] from None


@contextmanager
def connection_errors(platform: str) -> Iterator[None]:
    """Raises `TryLater` for a request that never left, and `InDoubt` for one whose answer was lost."""
    try:
        yield
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        raise TryLater(f"{platform} cannot be reached ({type(error).__name__})") from None
    except aiohttp.InvalidURL:
        raise TryLater(f"the address of {platform}'s API is not a valid URL") from None
    except (aiohttp.ClientError, OSError) as error:
        raise InDoubt(f"{platform} did not answer ({type(error).__name__})") from None


@contextmanager
def signing_in() -> Iterator[None]:
    """Signing in changes nothing, so a lost answer is simply tried again, and a refusal means a wrong setting."""
    try:
        yield
    except InDoubt as error:
        raise TryLater(str(error)) from None
    except Refused as error:
        raise Misconfigured(f"{error}. Check the token, and the API URL if you set one.") from None


def check_size(size: int | None, limit: int) -> None:
    if size is not None and size > limit:
        raise TooLarge(f"the file is larger than {limit:,} bytes")


def system_trust() -> ssl.SSLContext:
    """Returns a context with the system's certificates, since Python on macOS may have none of its own."""
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def trusting_connector() -> aiohttp.TCPConnector:
    return aiohttp.TCPConnector(ssl=system_trust())


def proxy_for(url: str) -> str | None:
    """Returns the proxy that the environment names. aiohttp's `trust_env` would use a thread for each request."""
    try:
        proxy, login = get_env_proxy_for_url(URL(url))
    except (LookupError, ValueError):
        return None
    return str(proxy.with_user(login.login).with_password(login.password) if login else proxy)


async def fetch(platform: str, url: str, limit: int, headers: Mapping[str, str] | None = None) -> bytes:
    """Downloads a file, and raises `TooLarge` at the limit whatever size the platform announced."""
    timeout = aiohttp.ClientTimeout(total=_DOWNLOAD_SECONDS)
    with connection_errors(platform):
        async with (
            aiohttp.ClientSession(connector=trusting_connector(), timeout=timeout, trust_env=True) as session,
            session.get(url, headers=headers) as response,
        ):
            if response.status != 200:
                failure = TryLater if response.status == 429 or response.status >= 500 else Refused
                raise failure(f"{platform} did not give the file (HTTP {response.status})")
            check_size(response.content_length, limit)
            content = bytearray()
            async for chunk in response.content.iter_chunked(1 << 16):
                content += chunk
                check_size(len(content), limit)
            return bytes(content)
