"""Who may ask a service, and how much they may send."""

import hmac
import ipaddress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass(frozen=True)
class Access:
    token: str = field(repr=False)  # empty for none
    is_local: bool  # whether the service listens on a loopback address

    def has_token(self, headers: Headers) -> bool:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_equal = hmac.compare_digest(given.strip().encode("latin-1"), self.token.encode())
        return bool(self.token) and scheme.lower() == "bearer" and is_equal

    def require_token(self, request: Request) -> None:
        if self.token and not self.has_token(request.headers):
            problem = 'The token is missing or wrong. Send the header "Authorization: Bearer <TADL_TOKEN>".'
            raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})


class LocalHostOnly:
    """A web page can point its own name at 127.0.0.1 (DNS rebinding), but then its requests still carry that name."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        if scope["type"] != "http" or _is_local(headers.get("host", "")) or self.access.has_token(headers):
            return await self.app(scope, receive, send)
        problem = "The Host header must be localhost or a loopback address. Under another name, use a TADL_TOKEN."
        return await JSONResponse({"detail": problem}, 400)(scope, receive, send)


async def body_of(request: Request, most_bytes: int) -> bytes:
    """It stops reading at the limit, whatever length the request declares."""
    too_large = HTTPException(413, f"The body is over {most_bytes:,} bytes. Send fewer texts in each request.")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    try:
        async for piece in request.stream():
            body += piece
            if len(body) > most_bytes:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "The connection closed before the body ended.") from None
    return bytes(body)


def _is_local(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
