"""What needs attention, and the list of all bisections."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query, Response
from sqlalchemy import ColumnElement, Select, and_, func, or_, select
from sqlalchemy.orm import Session

from lastgood.ledger.cases.filters import CaseFilter
from lastgood.ledger.cases.listing import count_cases
from lastgood.notify import failure_count
from lastgood.search.records import Kind
from lastgood.store.database import now
from lastgood.store.tables import Bisection, Run, State
from lastgood.store.tables.bisections import ACTIVE, BLAMELESS
from lastgood.store.tables.ledger import Status
from lastgood.views.bisection import SUCCESSOR, BisectionSummary, summary_of
from lastgood.views.listing import list_bisections
from lastgood.views.statuses import mishap_view
from lastgood.views.tryouts import current_tryouts
from lastgood.web.culprits import culprit_cards
from lastgood.web.filters import CHOOSABLE, DAY, Days, Filters, filter_choices
from lastgood.web.rendering import render
from lastgood.web.routing import page_router
from lastgood.web.visits import Reader

router = page_router()

_MOST_CULPRITS = 12
_MOST_ROWS = 6
_MOST_MISHAPS = 5
# An error before the range was known is for its sender to correct.
_FAILED = and_(Bisection.state == State.ERROR, Bisection.span.is_not(None), SUCCESSOR.is_(None))
_STUCK = and_(
    or_(_FAILED, Bisection.stalled, Bisection.verdict_kind == Kind.INCONCLUSIVE), Bisection.superseded_by.is_(None)
)
_UNDER_WAY = and_(Bisection.state.in_(ACTIVE), ~Bisection.stalled)
_BLAMELESS = Bisection.verdict_kind.in_(BLAMELESS)


class _RecentFilters(Filters):
    days: Days = 7


@dataclass(frozen=True)
class _Group:
    """The first few bisections of a kind, and how many there are."""

    first: list[BisectionSummary]
    total: int


@router.get("/")
def overview(visit: Reader, filters: Annotated[_RecentFilters, Query()]) -> Response:
    shown = filters.conditions()
    with visit.service.database.read() as session:

        def group(*conditions: ColumnElement[bool]) -> _Group:
            return _group(session, select(Bisection).where(*shown, *conditions), visit.base_url)

        culprits, culprit_count = culprit_cards(session, shown, now(session) - DAY, _MOST_CULPRITS)
        spent = select(func.sum(Run.build_seconds + Run.test_seconds)).join(Bisection).where(*shown)
        return render(
            visit,
            "overview.html",
            filters=filters,
            choices=filter_choices(session, Bisection),
            is_empty=session.scalar(select(Bisection.id).limit(1)) is None,
            failing=_failing_cases(session, filters),
            undelivered=failure_count(session),
            stuck=group(_STUCK),
            searching=group(_UNDER_WAY),
            tryouts=current_tryouts(session, _MOST_ROWS),
            blameless=group(_BLAMELESS),
            mishaps=_mishaps(session, shown),
            most_mishaps=_MOST_MISHAPS,
            culprits=culprits,
            culprit_count=culprit_count,
            seconds=session.scalar(spent.where(Run.created_at >= filters.since)) or 0.0,
        )


@router.get("/bisections")
def all_bisections(visit: Reader, filters: Annotated[Filters, Query()]) -> Response:
    with visit.service.database.read() as session:
        listed, choices = list_bisections(session, filters, visit.base_url), filter_choices(session, Bisection)
    return render(visit, "bisections.html", filters=filters, choices=choices, listed=listed, states=State, kinds=Kind)


def _failing_cases(session: Session, filters: Filters) -> int:
    """CI's word, which counts before any bisection has started."""
    which = CaseFilter(**filters.model_dump(include=set(CHOOSABLE)), search=filters.q, status=Status.FAILING)
    return count_cases(session, which.conditions(session))


def _mishaps(session: Session, shown: list[ColumnElement[bool]]) -> dict[str, list[int]]:
    """The bisections that met each, newest first."""
    met = select(Bisection.id, Bisection.mishaps).where(*shown, Bisection.mishaps.is_not(None))
    found: dict[str, list[int]] = {}
    for number, mishaps in session.execute(met.order_by(Bisection.id.desc())):
        for summary in dict.fromkeys(mishap_view(mishap).summary for mishap in mishaps or ()):
            found.setdefault(summary, []).append(number)
    return found


def _group(session: Session, query: Select[Bisection], base_url: str) -> _Group:
    # The oldest leads its range, so it is the one that moves.
    order = Bisection.superseded_by.is_not(None), Bisection.state == State.QUEUED, Bisection.priority.desc()
    first = session.scalars(query.order_by(*order, Bisection.id).limit(_MOST_ROWS)).all()
    total = session.scalar(query.with_only_columns(func.count())) if len(first) == _MOST_ROWS else len(first)
    return _Group([summary_of(row, base_url) for row in first], total or 0)
