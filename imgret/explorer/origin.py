"""Keeping the page's server closed to other sites in the browser, and to other users."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
_REFUSAL = "This server answers only its own page. Open the address that imgret explore printed."
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; "
        "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class OwnOriginOnly:
    """Every path starts with the `token`. A cookie would go to the host's other ports too."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        token, _, path = scope["path"].removeprefix("/").partition("/")
        has_token = secrets.compare_digest(token.encode(errors="replace"), self._token)
        if not (has_token and _is_own(Headers(scope=scope), f"/{path}")):
            await JSONResponse({"error": _REFUSAL}, 403)(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self.app(scope, receive, send_with_headers)


def _is_own(headers: Headers, path: str) -> bool:
    """DNS rebinding shows itself by a foreign Host, and another site's script by its Origin."""
    host = headers.get("host", "")
    # Any port will do, since the page may be reached through an SSH tunnel.
    own_host = host.partition(":")[0] in (HOST, "localhost")
    own_origin = headers.get("origin", f"http://{host}") == f"http://{host}"
    own_site = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    is_link_to_page = path == "/"
    return own_host and own_origin and (own_site or is_link_to_page)
