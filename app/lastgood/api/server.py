"""Serves the API and the pages from a thread, so that its caller keeps the terminal and the signals."""

from __future__ import annotations

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from lastgood.api.application import create_api
from lastgood.errors import InputError
from lastgood.service import Service

_STOP_SECONDS = 5
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@contextmanager
def serving(service: Service, host: str, port: int) -> Iterator[str]:
    """Yields the server's address. Port 0 takes a free one."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --port or --host."
        ) from None
    # Accepted sockets inherit it; without it every answer on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    settings = uvicorn.Config(
        create_api(service), log_config=None, access_log=False, timeout_graceful_shutdown=_STOP_SECONDS
    )
    server = uvicorn.Server(settings)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    reachable = _WILDCARDS.get(host, host)
    name = f"[{reachable}]" if ":" in reachable else reachable
    try:
        yield f"http://{name}:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join(_STOP_SECONDS + 1)
