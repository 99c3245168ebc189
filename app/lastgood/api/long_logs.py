"""Keeps large JSON bodies out of memory: a report's long log, and too many results."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Callable, Coroutine
from typing import Any, BinaryIO

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from lastgood.bisections.intake.requests import ReportRequest
from lastgood.ledger.uploads.requests import check_size
from lastgood.logs import MAX_RESULTS
from lastgood.logs.decoding import holds_more

# A stretch of a JSON string that can be decoded alone: it splits no character, escape or surrogate pair.
_STRETCH = rb'(?:[^"\\\0]{1,500}+[\x80-\xbf]*+|\\u[dD][89abAB]\w\w\\u\w{4}|\\u\w{4}|\\.){0,2000}+'
_NEXT_STRETCH = re.compile(_STRETCH)
# Only a value longer than one stretch matches, so the version of a repository named "log" does not.
_LONG_LOG = rb'"log"\s*+:\s*+"(%b)(?!")' % _STRETCH
_UP_TO_A_LONG_LOG = re.compile(rb'(?:[^"\0]++|(?!%b)"(?:[^"\\]++|\\.)*+")*+%b' % (_LONG_LOG, _LONG_LOG))


class _Shortened(Request):
    shortened: bytes

    async def body(self) -> bytes:
        return self.shortened


class LongLogRoute(APIRoute):
    """Its body is validated with only the start of a long log in it. `log_of` gives the whole."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def handle(original: Request) -> Response:
            request = _Shortened(original.scope, original.receive)
            with tempfile.TemporaryFile() as body, tempfile.TemporaryFile() as log:
                async for chunk in request.stream():
                    body.write(chunk)
                body.seek(0)
                request.shortened = await run_in_threadpool(lambda: shorten(body.read(), log))
                request.state.long_log = log if log.tell() else None
                log.seek(0)
                return await answer(request)

        return handle


class CountedRoute(APIRoute):
    """Refuses too many results before its body is parsed, which takes fifty times its size."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def handle(request: Request) -> Response:
            # The body itself and its commits are objects too.
            if await run_in_threadpool(holds_more, await request.body(), MAX_RESULTS + 2):
                check_size(MAX_RESULTS + 1)
            return await answer(request)

        return handle


def log_of(request: Request, report: ReportRequest) -> str | BinaryIO:
    return request.state.long_log or report.log


def shorten(body: bytes, whole: BinaryIO) -> bytes:
    """`body` with a long log cut short. The log's text is written to `whole`."""
    if not (found := _UP_TO_A_LONG_LOG.match(body)):
        return body
    at = found.start(2)
    while (stretch := _NEXT_STRETCH.match(body, at)) and stretch[0]:
        try:
            whole.write(json.loads(b'"%b"' % stretch[0]).encode(errors="replace"))
        except ValueError:
            raise HTTPException(
                422, "The log is no JSON string in UTF-8. Encode it with a JSON library, or send it to /reports/file."
            ) from None
        at = stretch.end()
    return body[: found.end()] + body[at:]
