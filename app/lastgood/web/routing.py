"""What every page shares: its visitor, its headers, and errors that are pages too."""

from __future__ import annotations

import logging
from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException

from lastgood.errors import InputError, fault_words
from lastgood.web.rendering import render
from lastgood.web.visits import SignInNeededError, Visit, visit_of

log = logging.getLogger(__name__)

_DATABASE_UNREACHABLE = "The database is unreachable. Reload the page shortly."
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def answered(request: Request) -> Response:
            visit = request.state.visit = await run_in_threadpool(visit_of, request)
            try:
                return await answer(request)
            except SignInNeededError:
                return _to_sign_in(request)
            except InputError as error:
                return _problem(visit, error.status, str(error))
            except RequestValidationError as error:
                fault = error.errors()[0]
                return _problem(
                    visit, InputError.status, f'The address has a wrong "{fault["loc"][-1]}": {fault_words(fault)}.'
                )

        async def page(request: Request) -> Response:
            try:
                response = await answered(request)
            except (OperationalError, PoolTimeoutError) as error:
                log.warning("A page cannot be served: %s", getattr(error, "orig", error))
                stranger = Visit(request, request.app.state.service, scope=None)
                response = _problem(stranger, HTTPStatus.SERVICE_UNAVAILABLE, _DATABASE_UNREACHABLE)
            response.headers.update(_HEADERS)
            return response

        return page


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute, include_in_schema=False)


async def no_such_page(request: Request, error: HTTPException) -> Response:
    """A page for a browser. Programs keep their JSON."""
    if "text/html" not in request.headers.get("accept", "") or request.url.path.startswith("/api/"):
        return await http_exception_handler(request, error)
    response = _problem(await run_in_threadpool(visit_of, request), error.status_code, "No page has this address.")
    response.headers.update(_HEADERS)
    return response


def go_to(path: str) -> Response:
    return RedirectResponse(path, HTTPStatus.SEE_OTHER)


def _to_sign_in(request: Request) -> Response:
    wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
    return go_to(f"/sign-in?{urlencode({'next': wanted})}" if request.method == "GET" and wanted != "/" else "/sign-in")


def _problem(visit: Visit, status: int, text: str) -> Response:
    heading = "Not found" if status == HTTPStatus.NOT_FOUND else "That did not work"
    return render(visit, "problem.html", status=status, heading=heading, text=text)
