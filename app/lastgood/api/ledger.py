"""Routes that take in results, and show the last known good."""

from __future__ import annotations

from typing import Annotated, Any, BinaryIO

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel, Field

from lastgood.api.dependencies import ADMIN, READ, SUBMIT, BaseUrl, GitTimeout, TheService
from lastgood.api.long_logs import CountedRoute
from lastgood.api.problems import responses
from lastgood.api.reports import FILE_BODY, spooled_body
from lastgood.bisections.intake.requests import CaseFields
from lastgood.ledger.cases.corrections import set_accepted, set_retired
from lastgood.ledger.cases.filters import CaseFilter
from lastgood.ledger.cases.green import AllGreen, all_green
from lastgood.ledger.cases.history import CaseHistory, case_history
from lastgood.ledger.cases.listing import PAGE, CasePage, CaseView, list_cases
from lastgood.ledger.triage.regressions import correct_case
from lastgood.ledger.uploads.accept import GIT_TIMEOUT_SECONDS, accept_results
from lastgood.ledger.uploads.files import upload_of_files
from lastgood.ledger.uploads.listing import UploadPage, UploadView, list_uploads, upload_view
from lastgood.ledger.uploads.lost_variants import restore_variants
from lastgood.ledger.uploads.receipt import Receipt
from lastgood.ledger.uploads.requests import ResultFileFields, ResultsRequest, Upload, upload_of
from lastgood.ledger.uploads.retract import Retracted, retract_upload
from lastgood.service import Service
from lastgood.store.tables.ledger import UploadState
from lastgood.views.bisection import LARGEST_ID

router = APIRouter(tags=["ledger"])
_json_router = APIRouter(route_class=CountedRoute)

_MOST_PER_PAGE = 10_000
_MARKDOWN = "text/markdown"
_TAKEN: dict[int | str, dict[str, Any]] = responses(400, 413) | {
    200: {"content": {_MARKDOWN: {}}},
    202: {"model": Receipt, "content": {_MARKDOWN: {}}, "description": "Kept until the commits are fetched"},
}
Accept = Annotated[str, Header(description=f"{_MARKDOWN} asks for a job summary.")]


class Paging(BaseModel):
    limit: int = Field(PAGE, ge=1, le=_MOST_PER_PAGE)
    offset: int = Field(0, ge=0, le=LARGEST_ID)


class GreenQuery(CaseFields, CaseFilter):
    """Spelled as uploads are. A misspelt name is refused, since it would fit every case."""


class CaseQuery(GreenQuery, Paging):
    pass


class UploadQuery(Paging):
    state: UploadState | None = None


def _accept(service: Service, upload: Upload, base_url: str, git_timeout: float | None, accept: str) -> Response:
    receipt = accept_results(service, upload, base_url, git_timeout and GIT_TIMEOUT_SECONDS)
    status = 202 if receipt.pending else 200
    if _MARKDOWN in accept:
        return PlainTextResponse(receipt.as_markdown(), status, media_type=_MARKDOWN)
    return JSONResponse(receipt.model_dump(mode="json"), status)


@_json_router.post("/results", dependencies=SUBMIT, response_model=Receipt, responses=_TAKEN)
def submit_results(
    results: ResultsRequest, service: TheService, base_url: BaseUrl, git_timeout: GitTimeout, accept: Accept = ""
) -> Response:
    """Enter the results of one pair. Pass to fail starts a bisection, and a repeat does no harm."""
    return _accept(service, upload_of(service.config, results), base_url, git_timeout, accept)


router.include_router(_json_router)


@router.post("/results/file", dependencies=SUBMIT, response_model=Receipt, responses=_TAKEN, openapi_extra=FILE_BODY)
def submit_result_files(
    fields: Annotated[ResultFileFields, Query()],
    body: Annotated[BinaryIO, Depends(spooled_body)],
    service: TheService,
    base_url: BaseUrl,
    git_timeout: GitTimeout,
    accept: Accept = "",
) -> Response:
    """As POST /results, from a log, a benchmark's CSV, JUnit XML or a tar archive of them, gzipped or not."""
    upload = upload_of_files(service.config, fields, body)
    if not fields.variant:
        with service.database.read() as session:
            restore_variants(session, upload)
    return _accept(service, upload, base_url, git_timeout, accept)


@router.get("/results/pending", dependencies=READ)
def pending_results(service: TheService) -> UploadPage:
    """The uploads that wait for their commits to be fetched, the oldest first."""
    with service.database.read() as session:
        page = list_uploads(session, UploadState.PENDING, None)
    return page.model_copy(update={"items": page.items[::-1]})


@router.get("/uploads", dependencies=READ)
def uploads(query: Annotated[UploadQuery, Query()], service: TheService) -> UploadPage:
    """The uploads, the newest first."""
    with service.database.read() as session:
        return list_uploads(session, query.state, query.limit, query.offset)


@router.get("/uploads/{number}", dependencies=READ, responses=responses(404))
def one_upload(number: int, service: TheService) -> UploadView:
    """One upload."""
    with service.database.read() as session:
        return upload_view(session, number)


@router.post("/uploads/{number}/retract", dependencies=ADMIN, responses=responses(404))
def retract(number: int, service: TheService) -> Retracted:
    """The ledger becomes what it would be without this upload, and its bisections stop. A pending one is dismissed."""
    return retract_upload(service, number)


@router.get("/last-known-good", dependencies=READ)
def last_known_good(query: Annotated[CaseQuery, Query()], service: TheService) -> CasePage:
    """Each case's last known good pair, first known bad pair and status."""
    with service.database.read() as session:
        return list_cases(session, service.config, query.checked(service.config), query.limit, query.offset)


@router.get("/last-known-good/all-green", dependencies=READ)
def newest_all_green(query: Annotated[GreenQuery, Query()], service: TheService) -> AllGreen:
    """The newest pair on which every case that fits passed, and the cases that hold back a newer one."""
    with service.database.read() as session:
        return all_green(session, service.config, query.checked(service.config))


@router.get("/last-known-good/{case}/history", dependencies=READ, responses=responses(404))
def history(case: int, paging: Annotated[Paging, Query()], service: TheService) -> CaseHistory:
    """All that is known of one case, the newest pair first."""
    with service.database.read() as session:
        return case_history(session, service.config, case, paging.limit, paging.offset)


@router.post("/last-known-good/{case}/retire", dependencies=ADMIN, responses=responses(404))
def retire(case: int, service: TheService) -> CaseView:
    """The case keeps its history, but is not listed, holds back no pair and starts no bisection."""
    return correct_case(service, case, set_retired, True)


@router.post("/last-known-good/{case}/restore", dependencies=ADMIN, responses=responses(404))
def restore(case: int, service: TheService) -> CaseView:
    """Bring a retired case back. If it is red, it is bisected."""
    return correct_case(service, case, set_retired, False)


@router.post("/last-known-good/{case}/accept", dependencies=ADMIN, responses=responses(404, 409))
def accept_slowdown(case: int, service: TheService, undo: bool = False) -> CaseView:
    """The slowdown is intended, so the case's newest value becomes its baseline. `undo` takes that back."""
    return correct_case(service, case, set_accepted, not undo)
