"""Who may use the page: whoever has its printed address, from the page itself."""

import hmac
import ipaddress
import secrets
import socket

from aiohttp import web
from aiohttp.typedefs import Handler

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # so that no site can lay the buttons under its own
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Access:
    """The token is in no cookie, which a browser would send for any site, and on no topic and in no file."""

    def __init__(self) -> None:
        self._token = secrets.token_urlsafe(18)

    def address(self, host: str, port: int) -> str:
        bound = ipaddress.ip_address(host)
        name = socket.gethostname() if bound.is_unspecified else f"[{host}]" if bound.version == 6 else host
        return f"http://{name}:{port}/?token={self._token}"

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.query.get("token", "").encode(errors="replace")
        origin = request.headers.get("Origin")
        if not hmac.compare_digest(given, self._token.encode()):
            response: web.StreamResponse = _refusal("Open the whole address that this run of bo-tuner printed.")
        elif origin is not None and origin.partition("://")[2] != request.host:
            response = _refusal("Only the page itself may send requests.")
        else:
            response = await handler(request)
        response.headers.update(HEADERS)
        return response


def _refusal(text: str) -> web.Response:
    return web.Response(status=403, text=text)
