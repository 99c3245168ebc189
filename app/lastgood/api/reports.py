"""Routes that take in failures."""

from __future__ import annotations

import tempfile
from collections.abc import AsyncIterator
from typing import Annotated, Any, BinaryIO

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from lastgood.api.dependencies import READ, SUBMIT, BaseUrl, GitTimeout, TheService
from lastgood.api.long_logs import LongLogRoute, log_of
from lastgood.api.problems import responses
from lastgood.bisections.corrections.adopt import adopt
from lastgood.bisections.intake.accept import Accepted, accept_report
from lastgood.bisections.intake.plan import Plans, plan_report
from lastgood.bisections.intake.requests import FileFields, ReportRequest
from lastgood.store.tables import Report, State
from lastgood.store.tokens import Scope
from lastgood.views.bisection import BisectionView, find_bisection, find_row, url_of, view_of
from lastgood.views.logs import stored_file

router = APIRouter(tags=["reports"])
_json_router = APIRouter(route_class=LongLogRoute)


class Started(BaseModel):
    id: int
    url: str
    state: State
    joined: bool = Field(False, description="It was there already, for an earlier report.")
    assumed: list[str] = Field(description="How half-given input was completed.")


class ReportAnswer(BaseModel):
    id: int
    parsed: dict[str, Any] = Field(description="What `lastgood parse --json` prints for the log.")
    bisections: list[Started]
    sure: bool = Field(description="False if nothing starts until the report is sent again with `failed`.")
    question: str | None = Field(description="What is unclear, if it is not sure.")
    notes: list[str] = Field(description="Why the report, or one of its findings, started no bisection.")


_TAKEN = responses(400, 413) | {200: {"model": ReportAnswer, "description": "A repeat"}}
FILE_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}


def _answer(accepted: Accepted, base_url: str, response: Response) -> ReportAnswer:
    response.status_code = 201 if accepted.is_new else 200
    started = [
        Started(
            id=row.id,
            url=url_of(base_url, row.id),
            state=row.state,
            joined=row.id in accepted.joined,
            assumed=row.assumed,
        )
        for row in accepted.bisections
    ]
    question = accepted.remarks.question
    return ReportAnswer(
        id=accepted.report,
        parsed=accepted.parsed,
        bisections=started,
        sure=not question,
        question=question,
        notes=accepted.notes,
    )


@_json_router.post("/reports", status_code=201, dependencies=SUBMIT, responses=_TAKEN)
def submit_report(
    report: ReportRequest,
    service: TheService,
    base_url: BaseUrl,
    git_timeout: GitTimeout,
    request: Request,
    response: Response,
) -> ReportAnswer:
    """Read a log, and start or join a bisection for each failure in it."""
    if report.holds_code and not request.state.caller.scope.allows(Scope.ADMIN):
        raise HTTPException(403, "A script or a patch file is code for the workers to run, so it needs an admin token.")
    accepted = accept_report(service, report, log_of(request, report), report.name, git_timeout)
    return _answer(accepted, base_url, response)


async def spooled_body(request: Request) -> AsyncIterator[BinaryIO]:
    with tempfile.TemporaryFile() as file:
        async for chunk in request.stream():
            file.write(chunk)
        file.seek(0)
        yield file


@router.post("/reports/file", status_code=201, dependencies=SUBMIT, responses=_TAKEN, openapi_extra=FILE_BODY)
def submit_file(
    fields: Annotated[FileFields, Query()],
    log: Annotated[BinaryIO, Depends(spooled_body)],
    service: TheService,
    base_url: BaseUrl,
    git_timeout: GitTimeout,
    response: Response,
) -> ReportAnswer:
    """As POST /reports, with the log as the body: in any encoding, gzipped or not."""
    return _answer(accept_report(service, fields.report_fields(), log, fields.name, git_timeout), base_url, response)


@_json_router.post("/plans", dependencies=SUBMIT, responses=responses(400, 413))
def plan(report: ReportRequest, service: TheService, request: Request) -> Plans:
    """What a report would start. Nothing is stored or built."""
    return plan_report(service, report, log_of(request, report) or None, report.name).answer


@router.get("/reports/{number}/log", dependencies=READ, response_class=PlainTextResponse, responses=responses(404))
def report_log(number: int, service: TheService) -> PlainTextResponse:
    """The log as it is kept, with secrets masked."""
    missing = f"There is no report {number}. Use the id that its submission answered with."
    with service.database.read() as session:
        report = find_row(session, Report, number, missing)
    return PlainTextResponse(stored_file(service, report.log), headers={"X-Content-Type-Options": "nosniff"})


@router.post("/bisections/{number}/adopt", dependencies=SUBMIT, responses=responses(404, 409), tags=["bisections"])
def adopt_seen_failure(number: int, service: TheService, base_url: BaseUrl) -> BisectionView:
    """Where the bad pair fails steadily but not as reported, search for the failure that was seen."""
    adopt(service, number)
    with service.database.read() as session:
        return view_of(session, find_bisection(session, number), base_url)


router.include_router(_json_router)
