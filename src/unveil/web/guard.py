"""Keeps other sites, and on a network other people, away from the server."""

import ipaddress
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    """Whether a name or address, with no port or brackets, can only mean this computer."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """Asks for `token`, or if there is none for a loopback Host, and always for our own Origin."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = self._intercept(Request(scope)) if scope["type"] == "http" else None
        await (answer or self.app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return _refuse(403, "Other sites may not use this server; open its own page.")

        name, _, port = (host + ":" if host.endswith("]") or ":" not in host else host).rpartition(
            ":"
        )
        if self.token is None:
            # A site can point its own name at 127.0.0.1, and would then be its own Origin.
            ours = is_loopback(name.strip("[]"))
            return None if ours else _refuse(403, "That Host is not this server; use localhost.")

        cookie = f"unveil-{port if port.isdecimal() else ''}"  # browsers share them among ports
        if request.scope["path"] == "/" and self._opens(request.query_params.get("token")):
            welcome = RedirectResponse("./", 303)  # takes the token out of the address bar
            welcome.set_cookie(cookie, self.token, httponly=True)
            return welcome
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._opens(bearer) or self._opens(request.cookies.get(cookie)):
            return None
        message = "This server needs its token; open the whole address that `unveil serve` printed."
        return _refuse(401, message, {"WWW-Authenticate": "Bearer"})

    def _opens(self, given: str | None) -> bool:
        return bool(
            given and self.token and secrets.compare_digest(given.encode(), self.token.encode())
        )


def _refuse(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": message}, status, headers)
