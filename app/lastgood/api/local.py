"""Calls the API inside this process, so that the command line needs no server."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterable

import httpx
from starlette.types import ASGIApp


class LocalTransport(httpx.BaseTransport):
    def __init__(self, api: ASGIApp) -> None:
        self._transport = httpx.ASGITransport(api)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return asyncio.run(self._call(request))

    async def _call(self, request: httpx.Request) -> httpx.Response:
        async def body() -> AsyncIterator[bytes]:
            assert isinstance(request.stream, Iterable)
            for chunk in request.stream:
                yield chunk

        forwarded = httpx.Request(request.method, request.url, headers=request.headers, content=body())
        response = await self._transport.handle_async_request(forwarded)
        return httpx.Response(response.status_code, headers=response.headers, content=await response.aread())
