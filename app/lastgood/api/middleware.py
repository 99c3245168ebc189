"""What is checked before a body is read: the token, the rate of requests, and the body's size."""

from __future__ import annotations

import gzip
import math
import tempfile
import time
import zlib
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from anyio.to_thread import run_sync
from fastapi import HTTPException
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from sqlalchemy.exc import OperationalError
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lastgood.api.dependencies import in_threads_for
from lastgood.api.problems import problem, unavailable
from lastgood.logs import MAX_LOG_BYTES
from lastgood.service import Service
from lastgood.service.callers import Caller, identify
from lastgood.store import tokens

# The largest log, and room for a report's other fields.
MAX_BODY_BYTES = MAX_LOG_BYTES + 2**16
_TOO_LARGE = (
    f"The body is over the limit of {MAX_LOG_BYTES >> 20} MiB, counted unpacked. Send the part that holds the failure."
)
_TOKEN_ADVICE = (
    "Send `Authorization: Bearer TOKEN`, or for a command set LASTGOOD_TOKEN. `lastgood token create NAME` makes one."
)
_GUARDED = ("/api/", "/metrics")
# Exempt from the limits on size and rate: builds take gigabytes, and heartbeats must never be refused.
WORKER_ROUTES = "/api/v1/work/"
_BLOCK_BYTES = 2**20
_IDENTIFYING_THREADS = 8


class AdmissionMiddleware:
    def __init__(self, app: ASGIApp, service: Service, trusted: Caller | None) -> None:
        """With `trusted`, every request is taken to come from that caller. That is for calls from this process."""
        self._app = app
        self._service = service
        self._trusted = trusted
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        refusal = await self._admit(scope, headers) if scope["path"].startswith(_GUARDED) else None
        caller = scope.get("state", {}).get("caller")
        length = headers.get("content-length", "")
        if refusal or (caller and _is_working(scope, caller) and scope["method"] == "PUT"):
            await (refusal or self._app)(scope, receive, send)
        elif length.isascii() and length.isdigit() and int(length) > MAX_BODY_BYTES:
            await problem(413, _TOO_LARGE)(scope, receive, send)
        # Only a known caller may have us unpack anything.
        elif caller and headers.get("content-encoding", "").lower() == "gzip":
            async with aclosing(_unpacked(Request(scope, _limited(receive)))) as messages:
                await self._app(scope, _limited(messages.__anext__), send)
        else:
            await self._app(scope, _limited(receive), send)

    async def _admit(self, scope: Scope, headers: Headers) -> Response | None:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        bearer = secret.strip() if scheme.lower() == "bearer" else None
        try:
            look_up = partial(identify, self._service, bearer)
            caller = self._trusted or await in_threads_for("callers", look_up, _IDENTIFYING_THREADS)
        except OperationalError as error:
            return unavailable(error)
        if caller is None:
            cause = "The token is unknown or revoked" if secret else "A token is needed"
            return problem(401, f"{cause}. {_TOKEN_ADVICE}", {"WWW-Authenticate": "Bearer"})
        limit = RateLimitItemPerMinute(self._service.config.limits.requests_per_minute)
        counted = not (self._trusted or _is_working(scope, caller))
        if counted and not self._limiter.hit(limit, caller.name):
            wait = max(1, math.ceil(self._limiter.get_window_stats(limit, caller.name).reset_time - time.time()))
            detail = f"Over {limit.amount:,} requests a minute. Wait {wait} s, or raise limits.requests_per_minute."
            return problem(429, detail, {"Retry-After": str(wait)})
        scope.setdefault("state", {})["caller"] = caller
        return None


def _is_working(scope: Scope, caller: Caller) -> bool:
    return scope["path"].startswith(WORKER_ROUTES) and caller.scope is tokens.Scope.WORK


def _limited(receive: Receive) -> Receive:
    size = 0

    async def limited() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return limited


async def _unpacked(request: Request) -> AsyncGenerator[Message, None]:
    with tempfile.TemporaryFile() as packed:
        async for chunk in request.stream():
            packed.write(chunk)
        packed.seek(0)
        try:
            with gzip.open(packed) as body:
                while block := await run_sync(body.read, _BLOCK_BYTES):
                    yield {"type": "http.request", "body": block, "more_body": True}
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise HTTPException(
                400, "The body is not whole gzip data. Pack it again, or drop Content-Encoding."
            ) from None
    yield {"type": "http.request"}
    # After the body, ASGI's next message is the client's disconnect.
    yield await request.receive()
