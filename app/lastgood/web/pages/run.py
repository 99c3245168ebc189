"""A run, with its log and its files."""

from __future__ import annotations

from typing import Annotated
from urllib.parse import quote

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse

from lastgood.errors import NotFoundError
from lastgood.store.tables import Bisection, RunState
from lastgood.store.tables.work import UNFINISHED
from lastgood.views.bisection import find_bisection, find_run, run_view, summary_of
from lastgood.views.logs import Part, load_run, run_log, stored_file
from lastgood.web.excerpts import excerpt_of
from lastgood.web.rendering import render
from lastgood.web.routing import page_router
from lastgood.web.visits import Reader

router = page_router()

_SHOWN_LINES = 1000


@router.get("/runs/{number}")
def run_page(
    visit: Reader, number: int, part: Part | None = None, line: Annotated[int | None, Query(ge=1)] = None
) -> Response:
    with visit.service.database.read() as session:
        run = find_run(session, number)
        row = session.get_one(Bisection, run.bisection_id)
        bisection = summary_of(row if row.tryout_id else find_bisection(session, row.id), visit.base_url)
    view = run_view(run)
    reached: Part = "test" if view.step == "test" else "build"
    part = part or reached
    cause = view.line if part == reached else None
    try:
        log, absence = run_log(visit.service, run, part), None
    except NotFoundError as error:
        log, absence = "", str(error)
    return render(
        visit,
        "run.html",
        run=view,
        bisection=bisection,
        is_of_tryout=bool(row.tryout_id),
        part=part,
        has_both_logs=bool(run.build_log) and reached == "test",
        is_unfinished=run.state in UNFINISHED,
        is_growing=run.state is RunState.RUNNING and part == reached,
        excerpt=excerpt_of(log, line or cause, _SHOWN_LINES),
        shown_lines=_SHOWN_LINES,
        cause=cause,
        absence=absence,
    )


@router.get("/runs/{number}/log")
def whole_log(visit: Reader, number: int, part: Part | None = None) -> Response:
    return PlainTextResponse(run_log(visit.service, load_run(visit.service, number), part))


@router.get("/runs/{number}/files/{name:path}")
def kept_file(visit: Reader, number: int, name: str) -> Response:
    if not (key := load_run(visit.service, number).files.get(name)):
        raise NotFoundError(f"Run {number} left no such file. Its page lists its files.")
    saved_as = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name.rpartition('/')[2])}"}
    return Response(stored_file(visit.service, key), media_type="application/octet-stream", headers=saved_as)
