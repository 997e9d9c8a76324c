"""Fetches from the web, and refuses addresses in the private network that Kith runs on."""

import asyncio
import re
import socket
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from bot.infra.decoding import decode
from bot.infra.settings import Settings

WEB_ADDRESS = r"(?:https?|webcal)://[^\s<>]+"

_MAX_REDIRECTS = 5
_TIMEOUT_SECONDS = 15
_NAT64 = ip_network("64:ff9b::/96")
_IPV4_COMPATIBLE = ip_network("::/96")
_USER_AGENT = "Kith (a self-hosted assistant)"
# Outlook answers 500 when a program that names no browser asks for a published calendar.
_CALENDAR_USER_AGENT = f"Mozilla/5.0 (Linux) Chrome/139 {_USER_AGENT}"


class FetchFailed(Exception):
    """The message names the cause, in English."""

    def __init__(self, cause: str, *, transient: bool = False, status: int | None = None) -> None:
        super().__init__(cause)
        self.transient = transient
        self.status = status  # This is set if a server has answered with an error.


@dataclass(frozen=True)
class HttpResponse:
    url: str  # This is the address after any redirects.
    status: int
    headers: Mapping[str, str]
    media_type: str
    content: bytes
    charset: str | None = None

    @property
    def text(self) -> str:
        try:
            return self.content.decode(self.charset) if self.charset else decode(self.content)
        except (LookupError, UnicodeDecodeError):
            return decode(self.content)


def address_in(words: str) -> str | None:
    if found := re.search(WEB_ADDRESS, words):
        return found[0].rstrip(".,;。，")
    return f"https://{words}" if re.fullmatch(r"www\.\S+|[\w-]+(?:\.[\w-]+)+/\S*", words) else None


def listener_url(host: str, port: int) -> str:
    """Returns the URL at which this machine reaches a server that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        wraps_ipv4 = address.ipv4_mapped or address in _NAT64 or address in _IPV4_COMPATIBLE
        if inner := IPv4Address(int(address) & 0xFFFFFFFF) if wraps_ipv4 else address.sixtofour:
            return is_public(inner)
        if address.is_site_local or address.is_reserved:
            return False
    return address.is_global and not address.is_multicast


def may_connect(host: str, port: int, addresses: Collection[str], allowed: Collection[str]) -> bool:
    """Returns whether all addresses are public, or the owner has `allowed` this host or host:port."""
    if {host, f"{host}:{port}"} & {entry.lower() for entry in allowed}:
        return True
    return bool(addresses) and all(is_public(ip_address(address.partition("%")[0])) for address in addresses)


class _PinnedResolver(AbstractResolver):
    """Resolves to the addresses that were checked, so that DNS cannot answer differently after the check."""

    def __init__(self, addresses: list[ResolveResult]) -> None:
        self._addresses = addresses

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        return self._addresses

    async def close(self) -> None:
        pass


async def fetch(
    address: str,
    settings: Settings,
    headers: Mapping[str, str] | None = None,
    *,
    configured: bool = False,
    method: str = "GET",
    body: str | None = None,
    trusts: Callable[[URL], bool] | None = None,
) -> HttpResponse:
    """Requests a page. The host of an address that the owner has `configured` needs no entry in KITH_ALLOWED_HOSTS.

    A redirect to another host is followed without the headers. With `trusts` it keeps them, or else is refused.
    """
    try:
        url = URL(address.strip().replace("webcal://", "https://", 1) if "://" in address else f"https://{address}")
        allowed = [*settings.allowed_hosts, *([f"{url.raw_host}:{url.port}"] if configured else [])]
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            for _ in range(_MAX_REDIRECTS + 1):
                page = await _request_once(url, headers or {}, allowed, settings.max_attachment_bytes, method, body)
                if "Location" not in page.headers or page.status < HTTPStatus.MULTIPLE_CHOICES:
                    return page
                url, previous = url.join(URL(page.headers["Location"])), url
                is_downgrade = (previous.scheme, url.scheme) == ("https", "http")
                if trusts and (is_downgrade or not trusts(url)):
                    raise FetchFailed("it redirects to another host; give me that host's address instead")
                if not trusts and (url.host != previous.host or is_downgrade):
                    headers = None
    except TimeoutError:
        raise FetchFailed(f"no answer within {_TIMEOUT_SECONDS} seconds") from None
    except socket.gaierror:
        raise FetchFailed("its host was not found") from None
    except ValueError:
        raise FetchFailed("it is not a web address") from None
    except (aiohttp.ClientError, OSError) as error:
        raise FetchFailed(f"the connection failed ({type(error).__name__})", transient=True) from None
    raise FetchFailed("it redirects too often")


async def _request_once(
    url: URL, headers: Mapping[str, str], allowed: Collection[str], limit: int, method: str, body: str | None
) -> HttpResponse:
    if url.scheme not in ("http", "https") or not url.raw_host or not url.port:
        raise ValueError
    addresses = await aiohttp.ThreadedResolver().resolve(url.raw_host, url.port, socket.AF_UNSPEC)
    if not may_connect(url.raw_host, url.port, [entry["host"] for entry in addresses], allowed):
        raise FetchFailed("it is a private address, which an owner would have to add to KITH_ALLOWED_HOSTS")
    connector = aiohttp.TCPConnector(resolver=_PinnedResolver(addresses))
    agent = _CALENDAR_USER_AGENT if method == "GET" and url.path.lower().endswith(".ics") else _USER_AGENT
    async with (
        aiohttp.ClientSession(connector=connector, headers={"User-Agent": agent}) as session,
        session.request(method, url, data=body, headers=headers, allow_redirects=False) as response,
    ):
        if response.status >= HTTPStatus.BAD_REQUEST:
            transient = response.status == HTTPStatus.TOO_MANY_REQUESTS or response.status >= 500
            raise FetchFailed(f"the server answered {response.status}", transient=transient, status=response.status)
        content = bytearray()
        async for chunk in response.content.iter_any():
            content += chunk
            if max(len(content), response.content_length or 0) > limit:
                raise FetchFailed(f"it is over the limit of {limit / 2**20:.3g} MB")
        return HttpResponse(
            str(url), response.status, response.headers, response.content_type, bytes(content), response.charset
        )


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
