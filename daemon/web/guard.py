"""Decides who may read and who may act, before a request reaches any route."""

import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from specvigil.common.server import is_loopback
from specvigil.daemon.web.tokens import reading_token

MAX_BODY = 16_384  # bytes
# Plotly makes empty <style> elements and adds its rules through the DOM. The styles for its maps
# stay blocked, which the browser's console notes.
EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
HEADERS = {
    "content-security-policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {EMPTY_STYLE}; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
NEEDS_TOKEN = "this needs the token. Open the link that `specvigil page STATION.toml` prints"
NEEDS_TLS = "over a network this needs TLS. Give [web] a certificate and a key"
ALARM_PATHS = ("/api/acknowledge", "/api/shelve")  # all that may be done over plain HTTP


def _host_name(headers: Headers) -> str:
    try:
        return urlsplit("//" + headers.get("host", "")).hostname or ""
    except ValueError:
        return ""


class Guard:
    """Wraps the application. `local` says that only this computer can reach the listener."""

    def __init__(self, app: ASGIApp, token: str, local: bool) -> None:
        self._app, self._local = app, local
        self._roles = {"operator": token, "reader": reading_token(token)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, reading = Headers(scope=scope), scope["method"] in ("GET", "HEAD")
        scope["role"] = self._role(headers)
        peer, _ = scope.get("client") or ("", 0)
        scope["private"] = scope["scheme"] == "https" or is_loopback(peer)
        # The page's own files hold no data, and must load before the token can be offered.
        public = reading and (scope["path"] == "/" or scope["path"].startswith("/static/"))

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                cache = {"cache-control": "no-cache" if public else "no-store"}
                MutableHeaders(scope=message).update(HEADERS | cache)
            await send(message)

        app = self._app
        if refusal := self._refusal(scope, headers, reading, public):
            challenge = {"www-authenticate": "Bearer"} if refusal[0] == 401 else {}
            app = JSONResponse({"error": refusal[1]}, refusal[0], challenge)
        await app(scope, receive, send_with_headers)

    def _role(self, headers: Headers) -> str | None:
        offered = headers.get("authorization", "").encode()
        for role, token in self._roles.items():
            if hmac.compare_digest(offered, f"Bearer {token}".encode()):
                return role
        return "reader" if self._local else None

    def _refusal(
        self, scope: Scope, headers: Headers, reading: bool, public: bool
    ) -> tuple[int, str] | None:
        role = scope["role"]
        # Another site can point its own name at 127.0.0.1, and would then read as if it were us.
        # On a network it gains nothing that way, since reading needs the token.
        if self._local and not is_loopback(_host_name(headers)):
            return 403, "this page answers only to localhost and 127.0.0.1"
        origin = headers.get("origin")
        if origin is not None and origin.partition("://")[2] != headers.get("host"):
            return 403, "requests from other sites are refused"
        if not public and (role is None or not (reading or role == "operator")):
            return 401, NEEDS_TOKEN
        if not (reading or scope["private"] or scope["path"] in ALARM_PATHS):
            return 403, NEEDS_TLS
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY:
            return 413, f"a request must state its length, of at most {MAX_BODY} bytes"
        return None
