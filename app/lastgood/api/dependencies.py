"""What routes ask for: the service, the address that links start with, and a scope."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer

from lastgood.service import Service
from lastgood.service.callers import ANONYMOUS
from lastgood.store.tokens import Scope

# The middleware has checked the token. This only tells the OpenAPI page of it.
_BEARER = HTTPBearer(auto_error=False)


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

    return [Depends(check)]


# For a route's `dependencies`.
READ, SUBMIT, ADMIN, WORK = (_needing(scope) for scope in Scope)
