"""What is checked before a body is read: the token, the rate of requests, and the body's size."""

from __future__ import annotations

import math
import time
import zlib
from dataclasses import dataclass, field

from fastapi import HTTPException
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lastgood.api.problems import problem, unavailable
from lastgood.logs import MAX_LOG_BYTES
from lastgood.service import Service
from lastgood.service.callers import Caller, identify

# The largest log, and room for a report's other fields.
MAX_BODY_BYTES = MAX_LOG_BYTES + 2**16
_TOO_LARGE = (
    f"The body is over the limit of {MAX_LOG_BYTES >> 20} MiB, counted unpacked. Send the part that holds the failure."
)
_TOKEN_ADVICE = (
    "Send `Authorization: Bearer TOKEN`, or for a command set LASTGOOD_TOKEN. `lastgood token create NAME` makes one."
)
_GUARDED = ("/api/", "/metrics")
_GZIP = 16 + zlib.MAX_WBITS
_MINUTE = 60.0


@dataclass
class _Allowance:
    """A minute's requests, refilled evenly."""

    per_minute: int
    used: float = 0.0
    at: float = field(default_factory=time.monotonic)

    def seconds_to_wait(self) -> int:
        """0 if one more request is allowed, which is then counted."""
        moment = time.monotonic()
        self.used, self.at = max(0.0, self.used - (moment - self.at) * self.per_minute / _MINUTE), moment
        if self.used + 1 > self.per_minute:
            return math.ceil((self.used + 1 - self.per_minute) * _MINUTE / self.per_minute)
        self.used += 1
        return 0


class AdmissionMiddleware:
    def __init__(self, app: ASGIApp, service: Service, trusted: Caller | None) -> None:
        """Every request is `trusted`'s, when the API is called from within its own process."""
        self._app = app
        self._service = service
        self._trusted = trusted
        self._allowances: dict[str, _Allowance] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        refusal = await self._admit(scope, headers) if scope["path"].startswith(_GUARDED) else None
        length = headers.get("content-length", "")
        if not refusal and length.isascii() and length.isdigit() and int(length) > MAX_BODY_BYTES:
            refusal = problem(413, _TOO_LARGE)
        # Only a known caller may have us unpack anything.
        packed = "caller" in scope.get("state", {}) and headers.get("content-encoding", "").lower() == "gzip"
        await (refusal or self._app)(scope, _limited(receive, packed), send)

    async def _admit(self, scope: Scope, headers: Headers) -> Response | None:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        try:
            caller = self._trusted or await run_in_threadpool(
                identify, self._service, secret.strip() if scheme.lower() == "bearer" else None
            )
        except OperationalError as error:
            return unavailable(error)
        if caller is None:
            cause = "The token is unknown or revoked" if secret else "A token is needed"
            return problem(401, f"{cause}. {_TOKEN_ADVICE}", {"WWW-Authenticate": "Bearer"})
        limit = self._service.config.limits.requests_per_minute
        if not self._trusted and (
            wait := self._allowances.setdefault(caller.name, _Allowance(limit)).seconds_to_wait()
        ):
            detail = f"Over {limit:,} requests a minute. Wait {wait} s, or raise limits.requests_per_minute."
            return problem(429, detail, {"Retry-After": str(wait)})
        scope.setdefault("state", {})["caller"] = caller
        return None


def _limited(receive: Receive, packed: bool) -> Receive:
    size = 0
    unpacker = zlib.decompressobj(_GZIP) if packed else None

    async def limited() -> Message:
        nonlocal size
        message = await receive()
        if message["type"] != "http.request":
            return message
        body = message.get("body", b"")
        if unpacker:
            try:
                body = unpacker.decompress(body, MAX_BODY_BYTES - size + 1)
                whole = unpacker.eof and not unpacker.unused_data
            except zlib.error:
                whole = False
                message["more_body"] = False
            if size + len(body) <= MAX_BODY_BYTES and not whole and not message.get("more_body"):
                raise HTTPException(
                    400, "The body is not one whole gzip stream. Pack it again, or drop Content-Encoding."
                )
        size += len(body)
        if size > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return {**message, "body": body}

    return limited
