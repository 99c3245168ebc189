"""Fills in from the ledger what a report leaves open."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlalchemy import or_, select

from lastgood.errors import InputError
from lastgood.history.ends import complete
from lastgood.history.mirrors import Commits
from lastgood.ledger.cases.places import Place, newest_before_place, place_of
from lastgood.ledger.cases.succession import superseded
from lastgood.search.records import Goal
from lastgood.service import Service
from lastgood.store.cases import SUBJECT_FIELDS, Case
from lastgood.store.tables.ledger import LedgerCase, Mark
from lastgood.views.words import pair_words

if TYPE_CHECKING:
    from lastgood.bisections.intake.bisection_request import BisectionRequest

# With more cases than this, a report is too vague for the ledger to say anything about it.
_MOST_FITTING = 100


def complete_from_ledger(service: Service, request: BisectionRequest) -> BisectionRequest:
    end = request.bad if request.goal is Goal.BREAK else request.good
    place = _place(service, end) if service.config.further_branches else None
    fitting = (place and place.branch and _fitting(service, request.case, place.branch)) or _fitting(
        service, request.case
    )
    failing = [case for case in fitting if case.bad_id]
    if not 0 < len(fitting) <= _MOST_FITTING:
        return request
    if len(failing) == 1:
        request, fitting = _filled(request, failing[0]), failing
    given = request.good if request.goal is Goal.BREAK else request.bad
    return request if given else _with_start(service, request, fitting)


def _fitting(service: Service, case: Case, branch: str | None = None) -> Sequence[LedgerCase]:
    conditions = [LedgerCase.test == case.test, LedgerCase.model == case.model, LedgerCase.test_id == case.test_id]
    conditions += LedgerCase.branch == branch, ~superseded()
    for name in set(SUBJECT_FIELDS) - {"model", "test_id"}:
        if value := getattr(case, name):
            conditions.append(or_(getattr(LedgerCase, name) == value, getattr(LedgerCase, name).is_(None)))
    with service.database.read() as session:
        fitting = select(LedgerCase).where(*conditions, LedgerCase.status.is_not(None)).limit(_MOST_FITTING + 1)
        rows = session.scalars(fitting).all()
    exact = [row for row in rows if Case.of(row, row.test) == case and row.uploaded_at]
    return exact or [row for row in rows if row.uploaded_at] or rows


def _filled(request: BisectionRequest, failing: LedgerCase) -> BisectionRequest:
    values = {name: value for name in SUBJECT_FIELDS if (value := getattr(failing, name))}
    values = {name: value for name, value in values.items() if not getattr(request.case, name)}
    if not values:
        return request
    words = ", ".join(f"{name} {value}" for name, value in values.items())
    note = f"Taken from the one failing case of the ledger that fits: {words}."
    return replace(request, case=request.case.filled(values), assumed=(*request.assumed, note))


def _with_start(service: Service, request: BisectionRequest, cases: Sequence[LedgerCase]) -> BisectionRequest:
    """Where several cases fit, the oldest of their pairs: the wider range cannot lose the culprit."""
    breaks = request.goal is Goal.BREAK
    end = _place(service, request.bad if breaks else request.good)
    marks = [Mark.GOOD] if breaks else [Mark.FAILED, Mark.SLOW]
    with service.database.read() as session:
        pairs = [pair for case in cases if (pair := newest_before_place(session, case, marks, end))]
    if not pairs:
        return request
    start = min(pairs, key=lambda pair: pair.order).commits
    start = {name: sha for name, sha in start.items() if name in service.config.repo_names}
    note = f"The {'good' if breaks else 'bad'} pair is the ledger's: {pair_words(start)}."
    request = replace(request, assumed=(*request.assumed, note))
    return replace(request, good=start) if breaks else replace(request, bad=start)


def _place(service: Service, versions: Commits) -> Place | None:
    """Never waits for a fetch: what the mirrors lack is newer than anything in the ledger."""
    if not versions or not all(mirror.path.exists() for mirror in service.mirrors):
        return None
    try:
        return place_of(service.mirrors, complete(service.mirrors, versions, "reported")[0])
    except InputError:
        return None
