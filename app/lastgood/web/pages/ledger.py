"""The last known good pair of every case, each case's history, and the uploads that they come from."""

from __future__ import annotations

from typing import Annotated

from fastapi import Query, Response

from lastgood.ledger.cases.corrections import set_accepted, set_retired
from lastgood.ledger.cases.filters import CASE_FIELDS
from lastgood.ledger.cases.green import all_green
from lastgood.ledger.cases.history import case_history
from lastgood.ledger.cases.listing import count_cases, list_cases
from lastgood.ledger.triage.regressions import correct_case
from lastgood.ledger.uploads.listing import list_uploads, upload_view
from lastgood.ledger.uploads.retract import retract_upload
from lastgood.store.tables.ledger import LedgerCase, Status, UploadState
from lastgood.web.filters import CHOOSABLE, LedgerFilters, PageNumber, filter_choices
from lastgood.web.matrix import ROWS_PER_PAGE, matrix_of
from lastgood.web.pictures.series import series_plot
from lastgood.web.rendering import render
from lastgood.web.routing import go_to, page_router
from lastgood.web.spreadsheet import as_csv
from lastgood.web.visits import AdminsForm, Reader

router = page_router()

_MOST_PENDING = 3
# The filters that have no control of their own. The form keeps them, and the page names them.
_UNSEEN = (*(it for it in CASE_FIELDS if it not in CHOOSABLE), "days", "ignore_never_passed", "holding_back", "retired")


@router.get("/last-known-good")
def last_known_good(visit: Reader, filters: Annotated[LedgerFilters, Query()]) -> Response:
    config = visit.service.config
    which = filters.cases(config)
    with visit.service.database.read() as session:
        return render(
            visit,
            "ledger.html",
            filters=filters,
            unseen={name: value for name in _UNSEEN if (value := getattr(filters, name))},
            branch=which.branch,
            choices=filter_choices(session, LedgerCase),
            statuses=Status,
            matrix=matrix_of(session, config, which, filters.page),
            per_page=ROWS_PER_PAGE,
            green=all_green(session, config, which),
            retired=count_cases(session, which.model_copy(update={"retired": True}).fitting(session)),
            pending=list_uploads(session, UploadState.PENDING, _MOST_PENDING).items,
        )


@router.get("/last-known-good.csv")
def export(visit: Reader, filters: Annotated[LedgerFilters, Query()]) -> Response:
    config = visit.service.config
    with visit.service.database.read() as session:
        cases = list_cases(session, config, filters.cases(config), limit=None).items
    saved_as = {"Content-Disposition": 'attachment; filename="last-known-good.csv"'}
    return Response(as_csv(cases, config.repo_names), media_type="text/csv", headers=saved_as)


@router.get("/last-known-good/{number}")
def history(visit: Reader, number: int, page: PageNumber = 1) -> Response:
    with visit.service.database.read() as session:
        found = case_history(session, visit.service.config, number, ROWS_PER_PAGE, (page - 1) * ROWS_PER_PAGE)
    plot = found.series and series_plot(found.series)
    return render(visit, "case.html", history=found, plot=plot, page=page, per_page=ROWS_PER_PAGE)


@router.post("/last-known-good/{number}/retire")
def retire(visit: AdminsForm, number: int) -> Response:
    correct_case(visit.service, number, set_retired, True)
    return go_to(f"/last-known-good/{number}")


@router.post("/last-known-good/{number}/restore")
def restore(visit: AdminsForm, number: int) -> Response:
    correct_case(visit.service, number, set_retired, False)
    return go_to(f"/last-known-good/{number}")


@router.post("/last-known-good/{number}/accept")
def accept_slowdown(visit: AdminsForm, number: int, undo: bool = False) -> Response:
    correct_case(visit.service, number, set_accepted, not undo)
    return go_to(f"/last-known-good/{number}")


@router.get("/uploads")
def uploads(visit: Reader, page: PageNumber = 1) -> Response:
    with visit.service.database.read() as session:
        found = list_uploads(session, None, ROWS_PER_PAGE, (page - 1) * ROWS_PER_PAGE)
    return render(visit, "uploads.html", uploads=found.items, total=found.total, page=page, per_page=ROWS_PER_PAGE)


@router.get("/uploads/{number}")
def upload(visit: Reader, number: int) -> Response:
    with visit.service.database.read() as session:
        return render(visit, "upload.html", upload=upload_view(session, number))


@router.post("/uploads/{number}/retract")
def retract(visit: AdminsForm, number: int) -> Response:
    retract_upload(visit.service, number)
    return go_to(f"/uploads/{number}")
