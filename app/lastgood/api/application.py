"""Puts the routes and the pages together, for a server or for calls from inside this process."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterable
from importlib.metadata import version

import httpx
from fastapi import APIRouter, FastAPI
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel
from sqlalchemy import select
from starlette.types import ASGIApp

from lastgood.api import bisections, github, ledger, metrics, reports, runs, tryouts, work
from lastgood.api.dependencies import TheService
from lastgood.api.middleware import AdmissionMiddleware
from lastgood.api.problems import responses, word_errors
from lastgood.bisections.intake.accept import GIT_TIMEOUT_SECONDS
from lastgood.service import Service
from lastgood.service.callers import OPERATOR

_health = APIRouter(tags=["operations"])


class Health(BaseModel):
    ok: bool


@_health.get("/healthz", responses=responses(503))
def healthz(service: TheService) -> Health:
    """200 when the database answers. Needs no token."""
    with service.database.read() as session:
        session.execute(select(1))
    return Health(ok=True)


def create_api(service: Service, local: bool = False) -> FastAPI:
    """A `local` one is called only from its own process: it has no pages, needs no token, and waits for git."""
    api: FastAPI = FastAPIOffline(
        title="lastgood",
        summary="Finds the commit that broke a test, and proves it.",
        version=version("lastgood"),
        redoc_url=None,
        static_url="/docs/static",
    )
    api.state.service, api.state.git_timeout = service, None if local else GIT_TIMEOUT_SECONDS
    api.add_middleware(AdmissionMiddleware, service=service, trusted=OPERATOR if local else None)
    word_errors(api)
    api.include_router(_health)
    for module in (reports, bisections, tryouts, runs, ledger, work):
        api.include_router(module.router, prefix="/api/v1", responses=responses(401, 403, 422, 429, 503))
    api.include_router(metrics.router)
    api.include_router(github.router)
    if not local:
        # Imported here, so that a command does not wait for the pages.
        from lastgood import web

        web.mount(api)
    return api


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
