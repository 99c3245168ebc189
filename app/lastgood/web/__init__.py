"""The dashboard: pages over the same functions as the API."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

from fastapi import APIRouter, FastAPI
from fastapi.staticfiles import StaticFiles

from lastgood.web.pages import (
    bisection,
    corrections,
    ledger,
    notifications,
    overview,
    run,
    sign_in,
    submit,
    tryouts,
    workers,
)
from lastgood.web.rendering import STATIC, compile_templates
from lastgood.web.routing import no_such_page
from lastgood.web.sign_ins import sign_in_link

__all__ = ["mount", "sign_in_link"]


def mount(api: FastAPI) -> None:
    """Add the pages to `api`, outside its OpenAPI schema."""
    api.mount("/static", StaticFiles(directory=STATIC))
    for page in (overview, bisection, corrections, tryouts, run, ledger, submit, workers, notifications, sign_in):
        api.include_router(page.router)
    api.include_router(APIRouter(lifespan=_warming_up))
    api.exception_handler(HTTPStatus.NOT_FOUND)(no_such_page)


@asynccontextmanager
async def _warming_up(_: FastAPI) -> AsyncIterator[None]:
    """In a thread, so that the server answers at once."""
    threading.Thread(target=compile_templates, name="templates", daemon=True).start()
    yield
