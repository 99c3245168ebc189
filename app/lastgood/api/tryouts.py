"""Routes that verify a fix."""

from __future__ import annotations

from fastapi import APIRouter, Request

from lastgood.api.dependencies import READ, SUBMIT, BaseUrl, TheService
from lastgood.api.problems import responses
from lastgood.bisections.verifying import Fix, cancel_tryout, verify_fix
from lastgood.store.tokens import Scope
from lastgood.views.tryouts import TryoutView, tryout_view

router = APIRouter(tags=["fixes"])


@router.post("/bisections/{number}/verify", dependencies=SUBMIT, status_code=202, responses=responses(400, 404, 409))
def verify(number: int, fix: Fix, request: Request, service: TheService, base_url: BaseUrl) -> TryoutView:
    """Try a fix on every case that the bisection's culprit broke. Unpublished code needs the admin scope."""
    is_admin = request.state.caller.scope.allows(Scope.ADMIN)
    return tryout(verify_fix(service, number, fix, is_admin), service, base_url)


@router.get("/tryouts/{number}", dependencies=READ, responses=responses(404))
def tryout(number: int, service: TheService, base_url: BaseUrl) -> TryoutView:
    """A verification, or a round of a watch: each case's answer and runs."""
    with service.database.read() as session:
        return tryout_view(session, number, base_url)


@router.post("/tryouts/{number}/cancel", dependencies=SUBMIT, responses=responses(404))
def cancel(number: int, service: TheService, base_url: BaseUrl) -> TryoutView:
    """Stop the cases that have no answer yet."""
    cancel_tryout(service, number)
    return tryout(number, service, base_url)
