"""Carry the SDK's requests over aiohttp, like the other platforms'. Its own httpx takes far more processor time."""

from http import HTTPStatus
from typing import Any

import aiohttp
from telegram.request import BaseRequest, RequestData

from adapters.common.http import connection_errors, proxy_for, trusting_connector
from adapters.events import InDoubt, Refused

_CONNECT_SECONDS, _READ_SECONDS, _UPLOAD_SECONDS = 10, 20, 300


class Transport(BaseRequest):
    def __init__(self, api_url: str) -> None:
        self._session = aiohttp.ClientSession(connector=trusting_connector(), proxy=proxy_for(api_url))

    @property
    def read_timeout(self) -> float:
        return _READ_SECONDS

    async def initialize(self) -> None:
        pass

    async def shutdown(self) -> None:
        await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = None,
        write_timeout: Any = None,
        connect_timeout: Any = None,
        pool_timeout: Any = None,
    ) -> tuple[int, bytes]:
        """Raises a `DeliveryError` where the SDK's own errors would hide what happened."""
        form = aiohttp.FormData(request_data.json_parameters if request_data else {}, quote_fields=False)
        for field, (name, content, media_type) in (request_data.multipart_data if request_data else {}).items():
            form.add_field(field, content, filename=name, content_type=media_type)
        seconds = read_timeout if isinstance(read_timeout, int | float) else _READ_SECONDS
        timeout = aiohttp.ClientTimeout(
            total=_UPLOAD_SECONDS if form.is_multipart else _CONNECT_SECONDS + seconds, connect=_CONNECT_SECONDS
        )
        with connection_errors("Telegram"):
            async with self._session.request(method, url, data=form, timeout=timeout) as response:
                status, body = response.status, await response.read()
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise Refused("Telegram refused: the file is too large")
        if status in (HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT):
            raise InDoubt(f"Telegram did not answer (HTTP {status})")
        return status, body
