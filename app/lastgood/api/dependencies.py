"""What routes ask for: the service, the address that links start with, a scope, and threads of their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar
from fastapi import Depends, HTTPException, Request, Security
from fastapi.security import HTTPBearer

from lastgood.service import Service
from lastgood.service.callers import ANONYMOUS
from lastgood.store.tokens import Scope

T = TypeVar("T")

# The middleware has checked the token. This only tells the OpenAPI page of it.
_BEARER = HTTPBearer(auto_error=False)
# Heartbeats, uploads and token look-ups each get a pool of threads, since FastAPI's own may all be waiting for the
# database's writer. A limiter cannot wake a task of another event loop, so each loop has its own pools.
_POOLS: RunVar[dict[str, CapacityLimiter]] = RunVar("pools of threads")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]


async def _base_url(request: Request, service: TheService) -> str:
    return service.config.project.url or str(request.base_url)


BaseUrl = Annotated[str, Depends(_base_url)]


async def _git_timeout(request: Request) -> float | None:
    git_timeout: float | None = request.app.state.git_timeout
    return git_timeout


# How long to wait for git before answering; None is as long as it takes.
GitTimeout = Annotated[float | None, Depends(_git_timeout)]


def _needing(needed: Scope) -> list[Any]:
    async def check(request: Request, _: Annotated[object, Depends(_BEARER)]) -> None:
        caller = request.state.caller
        if not caller.scope.allows(needed):
            status = 401 if caller is ANONYMOUS else 403
            raise HTTPException(
                status,
                f"This needs a token with the {needed} scope. `lastgood token create NAME --scope {needed}` makes one.",
            )

    return [Security(check, scopes=[needed])]


# For a route's `dependencies`.
READ, SUBMIT, ADMIN, WORK = (_needing(scope) for scope in Scope)


async def in_threads_for(purpose: str, work: Callable[[], T], most: int = 32) -> T:
    if (pools := _POOLS.get(None)) is None:
        _POOLS.set(pools := {})
    if purpose not in pools:
        pools[purpose] = CapacityLimiter(most)
    return await to_thread.run_sync(work, limiter=pools[purpose])
