"""Routes for runs, their logs, and the workers that make them."""

from __future__ import annotations

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from lastgood.api.dependencies import ADMIN, READ, TheService
from lastgood.api.problems import responses
from lastgood.bisections.corrections import actions
from lastgood.errors import NotFoundError
from lastgood.views.bisection import RunView, run_view
from lastgood.views.logs import Part, load_run, run_log, stored_file
from lastgood.views.workers import Fleet, fleet_view

router = APIRouter(tags=["runs"])
# Whatever a command printed, a browser must not take it for a page.
_AS_IT_IS = {"X-Content-Type-Options": "nosniff"}


class Download(Response):
    media_type = "application/octet-stream"


@router.get("/runs/{number}", dependencies=READ, responses=responses(404))
def run(number: int, service: TheService) -> RunView:
    """One run."""
    return run_view(load_run(service, number))


@router.get("/runs/{number}/log", dependencies=READ, response_class=PlainTextResponse, responses=responses(404))
def log(number: int, service: TheService, part: Part | None = None) -> PlainTextResponse:
    """Its test's log or its build's; by default the last one reached. While the command runs, the log's end."""
    return PlainTextResponse(run_log(service, load_run(service, number), part), headers=_AS_IT_IS)


@router.get("/runs/{number}/files/{name:path}", dependencies=READ, response_class=Download, responses=responses(404))
def file(number: int, name: str, service: TheService) -> Download:
    """A file that the run left in $LASTGOOD_OUT."""
    if not (key := load_run(service, number).files.get(name)):
        raise NotFoundError(f"Run {number} left no such file. The run lists its files.")
    return Download(stored_file(service, key), headers=_AS_IT_IS)


@router.post("/runs/{number}/retract", dependencies=ADMIN, responses=responses(404, 409))
def retract(number: int, service: TheService) -> RunView:
    """Strike it from the evidence. Its bisection goes on from the other runs."""
    actions.retract(service, number)
    return run(number, service)


@router.get("/workers", dependencies=READ)
def workers(service: TheService) -> Fleet:
    """Every worker's slots, and the queues."""
    with service.database.read() as session:
        return fleet_view(session)
