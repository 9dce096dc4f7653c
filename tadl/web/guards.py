"""Who may ask a service, and how much they may send."""

import hmac
import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

_SOCKETS = Path("/proc/net/tcp"), Path("/proc/net/tcp6")  # a row each, with both addresses and the owner; see proc(5)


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


def require_own_page(request: Request, token: str) -> None:
    """Another site can make a browser send a request here, but cannot read the page's token or hide its origin."""
    own_origin = f"http://{request.headers.get('host')}"
    is_equal = hmac.compare_digest(request.headers.get("x-page-token", "").encode("latin-1"), token.encode())
    if not is_equal or request.headers.get("origin", own_origin) != own_origin:
        raise HTTPException(403, "This request is not from the present review's page. Reload the page.")


def is_another_user(request: Request) -> bool:
    """Every user of a machine reaches its loopback address. Linux tells who owns the other end of a connection."""
    if not (request.client and _SOCKETS[0].exists()):
        return False
    ends = f":{request.client.port:04X}", f":{request.scope['server'][1]:04X}"
    sockets = (line.split() for table in _SOCKETS if table.exists() for line in table.read_text().splitlines()[1:])
    owners = {int(fields[7]) for fields in sockets if (fields[1][-5:], fields[2][-5:]) == ends}
    return bool(owners - {0, os.geteuid()})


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
