"""Routes that show and correct bisections."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from lastgood.api.dependencies import ADMIN, READ, SUBMIT, BaseUrl, TheService
from lastgood.api.problems import responses
from lastgood.bisections.corrections import actions
from lastgood.bisections.intake.requests import Line
from lastgood.notify import open_revert
from lastgood.views.bisection import BisectionView, find_bisection, view_of
from lastgood.views.listing import BisectionFilter, BisectionPage, CulpritPage, list_bisections, list_culprits
from lastgood.views.markdown import as_markdown

router = APIRouter(tags=["bisections"])
_MISSING, _CORRECTION = responses(404), responses(400, 404, 409)


class Reopening(BaseModel):
    wrong: bool = Field(False, description="Withdraw the verdict, so that only new runs can prove it again.")
    afresh: bool = Field(False, description="Retract all its runs, as after the test has been fixed.")


class Suspects(BaseModel):
    commits: list[Line] = Field(min_length=1, max_length=100, description="SHAs, or addresses of commits.")
    undo: bool = Field(False, description="Suspect them no longer.")


class Stretch(BaseModel):
    first: Line
    last: Line | None = None
    undo: bool = Field(False, description="Skip them no longer.")


class Priority(BaseModel):
    priority: int = Field(ge=-100, le=100)


@router.get("/bisections", dependencies=READ)
def bisections(which: Annotated[BisectionFilter, Query()], service: TheService, base_url: BaseUrl) -> BisectionPage:
    """The bisections, newest first."""
    with service.database.read() as session:
        return list_bisections(session, which, base_url)


@router.get("/culprits", dependencies=READ)
def culprits(which: Annotated[BisectionFilter, Query()], service: TheService, base_url: BaseUrl) -> CulpritPage:
    """Verdicts, grouped by the commits that they blame."""
    with service.database.read() as session:
        return list_culprits(session, which, base_url)


@router.get("/bisections/{number}", dependencies=READ, responses=_MISSING)
def bisection(number: int, service: TheService, base_url: BaseUrl) -> BisectionView:
    """One bisection's state, verdict and runs."""
    with service.database.read() as session:
        return view_of(session, find_bisection(session, number), base_url)


@router.get("/bisections/{number}/markdown", dependencies=READ, response_class=PlainTextResponse, responses=_MISSING)
def markdown(number: int, service: TheService, base_url: BaseUrl) -> str:
    """The verdict and its proof, fit to paste into an issue."""
    return as_markdown(bisection(number, service, base_url))


@router.post("/bisections/{number}/cancel", dependencies=SUBMIT, responses=_CORRECTION)
def cancel(number: int, service: TheService, base_url: BaseUrl) -> BisectionView:
    """Stop it, and its running commands. Its runs are kept."""
    actions.cancel(service, number)
    return bisection(number, service, base_url)


@router.post("/bisections/{number}/reopen", dependencies=ADMIN, responses=_CORRECTION)
def reopen(number: int, service: TheService, base_url: BaseUrl, how: Reopening | None = None) -> BisectionView:
    """Go on from its runs, with a new budget."""
    how = how or Reopening()
    actions.reopen(service, number, how.wrong, how.afresh)
    return bisection(number, service, base_url)


@router.post("/bisections/{number}/suspects", dependencies=ADMIN, responses=_CORRECTION)
def suspects(number: int, named: Suspects, service: TheService, base_url: BaseUrl) -> BisectionView:
    """Try these commits first. A cancelled search stays cancelled."""
    actions.name_suspects(service, number, named.commits, named.undo)
    return bisection(number, service, base_url)


@router.post("/bisections/{number}/skip", dependencies=ADMIN, responses=_CORRECTION)
def skip(number: int, stretch: Stretch, service: TheService, base_url: BaseUrl) -> BisectionView:
    """Try no pair at these commits of one repository. A cancelled search stays cancelled."""
    actions.skip(service, number, stretch.first, stretch.last or "", stretch.undo)
    return bisection(number, service, base_url)


@router.post("/bisections/{number}/revert", dependencies=ADMIN, status_code=202, responses=_CORRECTION)
def revert(number: int, service: TheService, base_url: BaseUrl) -> BisectionView:
    """Open a draft pull request that reverts the culprit. Its address comes in `recovery.revert`."""
    open_revert(service, number)
    return bisection(number, service, base_url)


@router.post("/bisections/{number}/priority", dependencies=ADMIN, responses=_CORRECTION)
def priority(number: int, asked: Priority, service: TheService, base_url: BaseUrl) -> BisectionView:
    """Higher goes first. This also frees it from the daily budget."""
    actions.set_priority(service, number, asked.priority)
    return bisection(number, service, base_url)
