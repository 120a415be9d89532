"""The checks that keep other sites away from the server, and changes to those who have its token."""

import re
import secrets
from pathlib import PurePosixPath

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from writer_features.text import clean_text

LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
# Python asks the registry on Windows, which may call a script plain text. The browser would then refuse it.
STATIC_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
UPLOADS = "/api/uploads"  # They change no collection, and need no token.


def refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": clean_text(message)}, status)


def has_token(headers: Headers, token: str) -> bool:
    return secrets.compare_digest(headers.get("x-token", "").encode(), token.encode())


class Guard:
    """Middleware. Another name for this address is DNS rebinding, and another origin is some other site's script."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
                if message["status"] == 200 and not scope["path"].startswith("/api/"):
                    headers["Content-Type"] = STATIC_TYPES[PurePosixPath(scope["path"]).suffix or ".html"]
            await send(message)

        if scope["type"] == "http" and (reason := self._objection(scope)):
            await refusal(403, reason)(scope, receive, send_with_headers)
        else:
            await self.app(scope, receive, send_with_headers)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        foreign = scope["path"] != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if not LOOPBACK.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}" or foreign:
            return "Only this server's own page may use it."
        if scope["method"] not in ("GET", "HEAD") and scope["path"] != UPLOADS and not has_token(headers, self.token):
            return "To change the collection, open the whole address that `serve` printed."
        return None
