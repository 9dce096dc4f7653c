"""Runs the service on uvicorn, until it is told to stop."""

import ipaddress
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import uvicorn
from fastapi import FastAPI
from pydantic import Field

from tadl.component import checked
from tadl.messages import TadlError, log
from tadl.settings.config import Config
from tadl.web.guards import Access
from tadl.web.served_run import ServedRun
from tadl.web.service import new_app
from tadl.workflows.run_config import saved_detector

MOST_CONNECTIONS, MOST_NEAREST = 1000, 100
SECONDS_TO_FINISH = 60  # after SIGTERM. A client that never ends its request must not keep the service up
IDLE_SECONDS = 75  # of a kept connection. Load balancers keep theirs for 60, and must be the ones to close it


def serve(options: Config) -> None:
    nearest = checked("nearest", options["nearest"], Annotated[int, Field(ge=0, le=MOST_NEAREST)])
    family, address = resolve(str(options["host"]), options["port"])
    access = Access(os.environ.get("TADL_TOKEN", "").strip(), ipaddress.ip_address(address[0]).is_loopback)
    if not access.is_local and not access.token:
        raise TadlError(
            f"host={options['host']} lets other machines in, so it needs a token. "
            "Set the environment variable TADL_TOKEN to a long random text."
        )
    run = ServedRun(Path(options["run"]).expanduser(), lambda: saved_detector(options))
    with listening(family, address) as listener, run.watching():
        url = url_of(listener)
        log.info(f"Serving {options['run']} at {url}/score. {url}/docs describes it, and Ctrl-C stops it.")
        run_server(new_app(run, access, nearest), listener)
    log.info("Stopped.")


def run_server(app: FastAPI, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,  # a URL may hold text
        proxy_headers=False,
        ws="none",
        limit_concurrency=MOST_CONNECTIONS,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
    )
    # Uvicorn finishes its requests, and then raises the signal again.
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def resolve(host: str, port: int | str) -> tuple[socket.AddressFamily, tuple]:
    """IPv4 comes first, as that is what most clients take localhost for."""
    port = checked("port", port, Annotated[int, Field(ge=0, lt=2**16)])
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise TadlError(f"host={host} is not an address. Give one such as 127.0.0.1 or 0.0.0.0.") from None
    family, *_, address = min(found, key=lambda each: each[0])
    return family, address


def listening(family: socket.AddressFamily, address: tuple) -> socket.socket:
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise TadlError(f"Cannot listen on {address[0]}:{address[1]}: {cause}. Choose another port=.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms for its header
    return listener
