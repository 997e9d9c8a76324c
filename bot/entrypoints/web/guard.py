"""Middleware for every request: it limits the body, refuses cross-site posts, and adds security headers."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MAX_BODY_BYTES = 2**20
_HEADERS = {
    # Only Kith's own files may run, so stored text could not even if it were left unescaped.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, max_file_bytes: int) -> None:
        self._max_file_bytes = max_file_bytes
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received, limit = 0, _MAX_BODY_BYTES
        if scope["path"].startswith("/edit/"):  # The editor sends its page twice, before and after the edit.
            limit += _MAX_BODY_BYTES
        elif scope["path"] == "/chat":
            limit += self._max_file_bytes

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if scope["path"].startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": caching})
            await send(message)

        is_cross_site = Headers(scope=scope).get("sec-fetch-site", "none") not in ("same-origin", "none")
        refused = scope["method"] == "POST" and is_cross_site
        app = PlainTextResponse("This came from another site.", 403) if refused else self._app
        await app(scope, receive_within_limit, send_with_headers)
