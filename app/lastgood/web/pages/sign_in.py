"""Signing in and out."""

from __future__ import annotations

import re
from http import HTTPStatus
from typing import Annotated

from fastapi import Query, Response

from lastgood.service.callers import identify
from lastgood.store.tokens import Scope
from lastgood.web.rendering import render
from lastgood.web.routing import go_to, page_router
from lastgood.web.sign_ins import COOKIE_SECONDS, begin_sign_in, end_sign_in, redeem_link
from lastgood.web.visits import Anyone, AnyonesForm, Visit, cookie_name

router = page_router()

# Browsers read "//host" and "/\host" as another site.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
def sign_in_page(visit: Anyone, code: str = "", wanted: Annotated[str, Query(alias="next")] = "/") -> Response:
    if not code:
        return render(visit, "sign_in.html", wanted=wanted, problem=None)
    if cookie := redeem_link(visit.service, code):
        return _signed_in(visit, cookie, "/")
    if visit.cookie:
        return go_to("/")
    problem = "That link has been used, or has expired. Enter a token, or restart the service for a new link."
    return render(visit, "sign_in.html", HTTPStatus.FORBIDDEN, wanted="/", problem=problem)


@router.post("/sign-in")
def sign_in(visit: AnyonesForm) -> Response:
    token, wanted = visit.entered("token").strip(), visit.entered("next")
    caller = identify(visit.service, token) if token else None
    if caller and caller.scope.allows(Scope.READ):
        return _signed_in(visit, begin_sign_in(visit.service, caller.name, caller.scope, token), wanted)
    problem = "That token is unknown, or has been revoked. Check it, or make a new one."
    if caller:
        problem = "A work token is only for `lastgood worker --url`. Sign in with a read, submit or admin token."
    return render(visit, "sign_in.html", HTTPStatus.FORBIDDEN, wanted=wanted, problem=problem)


@router.post("/sign-out")
def sign_out(visit: AnyonesForm) -> Response:
    """Any tab may ask, however old its form is. Other sites may not."""
    end_sign_in(visit.service, visit.cookie or "")
    response = go_to("/sign-in")
    response.delete_cookie(cookie_name(visit.request))
    return response


def _signed_in(visit: Visit, cookie: str, wanted: str) -> Response:
    response = go_to(wanted if _OWN_PATH.fullmatch(wanted) else "/")
    # Behind a proxy that ends TLS, only the browser's Origin tells.
    secure = visit.request.url.scheme == "https" or visit.request.headers.get("origin", "").startswith("https:")
    # Lax and not strict, so that a link in Slack opens signed in.
    response.set_cookie(
        cookie_name(visit.request), cookie, max_age=COOKIE_SECONDS, httponly=True, samesite="lax", secure=secure
    )
    return response
