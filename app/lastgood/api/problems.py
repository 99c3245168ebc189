"""Every refusal has one shape: a sentence that names the cause and the next step."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from lastgood.errors import BusyError, InputError, describe_faults

log = logging.getLogger(__name__)

_RETRY_AFTER = {"Retry-After": "10"}


class Problem(BaseModel):
    detail: str


def responses(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem} for status in statuses}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status, headers)


def word_errors(api: FastAPI) -> None:
    @api.exception_handler(InputError)
    def refused(_: Request, error: InputError) -> JSONResponse:
        return problem(error.status, str(error), _RETRY_AFTER if isinstance(error, BusyError) else None)

    @api.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, f"{describe_faults(error.errors())} See /docs for the fields.")

    @api.exception_handler(OSError)
    @api.exception_handler(PoolTimeoutError)
    @api.exception_handler(OperationalError)
    def unreachable(_: Request, error: Exception) -> JSONResponse:
        return unavailable(error)


def unavailable(error: Exception) -> JSONResponse:
    log.warning("A request cannot be served: %s", getattr(error, "orig", error))
    cause = (
        f"The service's disk or file store fails ({error.strerror})"
        if isinstance(error, OSError)
        else "The database is unreachable"
    )
    return problem(503, f"{cause}. Send the request again shortly; a repeat does no harm.", _RETRY_AFTER)
