"""A bisection, and the two parts of its page that are loaded afterwards."""

from __future__ import annotations

from http import HTTPStatus
from typing import Annotated

from fastapi import Query, Response
from sqlalchemy import exists, func, select

from lastgood.errors import InputError
from lastgood.ledger.cases.links import cases_of
from lastgood.store.tables import Bisection, ReportLink
from lastgood.views.bisection import LARGEST_ID, find_bisection, view_of
from lastgood.views.markdown import as_markdown
from lastgood.views.milestones import milestones_of
from lastgood.views.proof import cards_of
from lastgood.web.comparison import compare_logs, compared_runs
from lastgood.web.pictures.lanes import panels_of
from lastgood.web.pictures.layers import layers_plot
from lastgood.web.pictures.metric import metric_plot
from lastgood.web.rendering import render
from lastgood.web.replay import moment_at, replayed
from lastgood.web.routing import go_to, page_router
from lastgood.web.visits import Reader, Visit

router = page_router()


@router.get("/bisections/{number}")
def bisection(visit: Reader, number: int) -> Response:
    # The runs of a tryout link here too.
    with visit.service.database.read() as session:
        tryout = session.scalar(select(Bisection.tryout_id).where(Bisection.id == min(abs(number), LARGEST_ID)))
    return go_to(f"/tryouts/{tryout}") if tryout else bisection_page(visit, number)


def bisection_page(
    visit: Visit, number: int, problem: InputError | None = None, fix_problem: InputError | None = None
) -> Response:
    """With a problem, the steering form or the fix's is shown as it was sent."""
    with visit.service.database.read() as session:
        row = find_bisection(session, number)
        view = view_of(session, row, visit.base_url)
        blaming = Bisection.blamed_text.contains((row.culprit or "").partition(" ")[0])
        sharing = session.scalar(select(func.count()).where(blaming, Bisection.id != row.id)) if row.culprit else 0
        cases, milestones = cases_of(session, row), milestones_of(session, row, view.recovery)
        has_report = session.scalar(select(exists().where(ReportLink.bisection_id == row.id)))
    layers = view.verdict and view.verdict.layers
    return render(
        visit,
        "bisection/page.html",
        status=refusal.status if (refusal := problem or fix_problem) else HTTPStatus.OK,
        view=view,
        own_address=refusal and f"/bisections/{number}",
        version=row.version,
        cards=cards_of(view),
        sharing=sharing,
        cases=cases,
        milestones=milestones,
        has_report=has_report,
        steps=sum(run.outcome is not None for run in replayed(view.steps)),
        compared=compared_runs(view),
        layers_plot=layers and layers_plot(layers),
        markdown=as_markdown(view),
        problem=problem and str(problem),
        fix_problem=fix_problem and str(fix_problem),
    )


@router.get("/bisections/{number}/search")
def search_picture(visit: Reader, number: int, step: Annotated[int | None, Query(ge=0)] = None) -> Response:
    with visit.service.database.read() as session:
        row = find_bisection(session, number)
    moment = moment_at(visit.service, row, step)
    name, unit = visit.service.config.metric_of(row.test)
    pictures = [(frame, panels_of(frame), metric_plot(frame)) for frame in moment.frames]
    return render(visit, "bisection/search.html", moment=moment, pictures=pictures, metric_name=name, unit=unit)


@router.get("/comparison")
def comparison(visit: Reader, passing: int, failing: int) -> Response:
    return render(visit, "bisection/comparison.html", comparison=compare_logs(visit.service, passing, failing))
