"""What holds for every request and every answer, whichever page it is."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MOST_BYTES = 2**20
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
    def __init__(self, app: ASGIApp, most_file_bytes: int) -> None:
        self._most_file_bytes = most_file_bytes
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def bounded() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            for_a_page = _MOST_BYTES * scope["path"].startswith("/edit/")  # the editor sends its page twice
            if received > _MOST_BYTES + for_a_page + self._most_file_bytes * (scope["path"] == "/chat"):
                raise HTTPException(413)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if scope["path"].startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": caching})
            await send(message)

        from_elsewhere = Headers(scope=scope).get("sec-fetch-site", "none") not in ("same-origin", "none")
        refused = scope["method"] == "POST" and from_elsewhere
        app = PlainTextResponse("This came from another site.", 403) if refused else self._app
        await app(scope, bounded, with_headers)
