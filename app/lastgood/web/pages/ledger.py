"""The last known good pair of every case, and each case's history."""

from __future__ import annotations

from typing import Annotated

from fastapi import Query, Response
from sqlalchemy import select

from lastgood.ledger import all_green, case_history, list_cases
from lastgood.store.tables.ledger import LedgerCase, PendingUpload, Status
from lastgood.web.filters import LedgerFilters, PageNumber, filter_choices
from lastgood.web.matrix import ROWS_PER_PAGE, matrix_of
from lastgood.web.rendering import render
from lastgood.web.routing import page_router
from lastgood.web.spreadsheet import as_csv
from lastgood.web.visits import Reader

router = page_router()

_MOST_UPLOADS = 3


@router.get("/last-known-good")
def last_known_good(visit: Reader, filters: Annotated[LedgerFilters, Query()]) -> Response:
    # A pair that is green only because the failing cases are filtered out would mislead.
    any_status = filters.cases.model_copy(update={"status": None})
    with visit.service.database.read() as session:
        green = strictly_green = all_green(session, any_status)
        if not green.commits:
            green = all_green(session, any_status, ignore_never_passed=True)
        return render(
            visit,
            "ledger.html",
            filters=filters,
            choices=filter_choices(session, LedgerCase),
            statuses=Status,
            matrix=matrix_of(session, filters.cases, filters.page),
            per_page=ROWS_PER_PAGE,
            green=green,
            never_passed=strictly_green.cases - green.cases,
            pending=session.scalars(
                select(PendingUpload).order_by(PendingUpload.created_at.desc()).limit(_MOST_UPLOADS)
            ).all(),
        )


@router.get("/last-known-good.csv")
def export(visit: Reader, filters: Annotated[LedgerFilters, Query()]) -> Response:
    with visit.service.database.read() as session:
        cases = list_cases(session, filters.cases, limit=None).items
    saved_as = {"Content-Disposition": 'attachment; filename="last-known-good.csv"'}
    return Response(as_csv(cases, visit.service.config.repo_names), media_type="text/csv", headers=saved_as)


@router.get("/last-known-good/{number}")
def history(visit: Reader, number: int, page: PageNumber = 1) -> Response:
    with visit.service.database.read() as session:
        found = case_history(session, number, ROWS_PER_PAGE, (page - 1) * ROWS_PER_PAGE)
    return render(visit, "case.html", history=found, page=page, per_page=ROWS_PER_PAGE)
