"""Which regressions no bisection answers for yet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, load_only

from lastgood.bisections.snapshots.ranges import overlap
from lastgood.ledger.cases.known import known_issues
from lastgood.ledger.cases.places import pairs_by_id
from lastgood.ledger.cases.replay import regressions_of
from lastgood.ledger.cases.standing import Regression, fail_alike
from lastgood.store.bulk import one_of
from lastgood.store.cases import Case
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.bisections import BLAMELESS
from lastgood.store.tables.ledger import CaseBisection, LedgerCase, LedgerPair


class Unanswered(NamedTuple):
    case: LedgerCase
    regression: Regression
    # No start: the case is on a further branch, and has passed only on the main one.
    start: LedgerPair | None
    end: LedgerPair


def unanswered(session: Session, *which: ColumnElement[bool], retrying: Collection[int]) -> list[Unanswered]:
    """By case, the oldest first. A cancelled bisection still answers for its case, unless that is in `retrying`."""
    red = select(LedgerCase).where(*which, LedgerCase.bad_id.is_not(None)).order_by(LedgerCase.id)
    cases = _once_good(session, session.scalars(red).all())
    known = known_issues(session, cases)
    cases = [case for case in cases if case.id not in known]
    regressions = [(case, it) for case in cases for it in regressions_of(case.regressions) if it.is_open]
    pairs = pairs_by_id(session, (pair for _, it in regressions for pair in (it.start_id, it.end_id)))
    links = _links(session, {case.id for case, _ in regressions})
    found = (Unanswered(case, it, pairs.get(it.start_id), pairs[it.end_id]) for case, it in regressions)
    return [it for it in found if not any(_answers(*link, it, it.case.id in retrying) for link in links[it.case.id])]


def _once_good(session: Session, cases: Sequence[LedgerCase]) -> list[LedgerCase]:
    """Those that have passed before. For a further branch, a pass on the main one will do."""
    on_main = {Case.of(case, case.test).key: case.id for case in cases if case.branch and not case.good_id}
    passed = select(LedgerCase.key).where(one_of(session, LedgerCase.key, on_main), LedgerCase.good_id.is_not(None))
    passed_on_main = {on_main[key] for key in session.scalars(passed)}
    return [case for case in cases if case.good_id or case.id in passed_on_main]


def _links(session: Session, ids: Collection[int]) -> dict[int, list[tuple[Bisection, int | None]]]:
    """By case, the bisections that can answer for it, each with the red pair that started it.

    One that blames nobody cannot: it has excused its own bad pair in the ledger, and says nothing about any other.
    Nor can one whose bad pair was lost in a force-push.
    """
    linked = select(CaseBisection.case_id, Bisection, CaseBisection.bad_id).select_from(CaseBisection).join(Bisection)
    linked = linked.outerjoin(LedgerPair, LedgerPair.id == CaseBisection.bad_id).where(
        one_of(session, CaseBisection.case_id, ids),
        ~CaseBisection.retracted,
        LedgerPair.on_branch.is_not(False),
        Bisection.state != State.ERROR,
        Bisection.verdict_kind.is_(None) | Bisection.verdict_kind.not_in(BLAMELESS),
    )
    needed = load_only(Bisection.state, Bisection.finding, Bisection.span, Bisection.blamed_span)
    links = defaultdict(list)
    for case_id, row, bad_id in session.execute(linked.options(needed)):
        links[case_id].append((row, bad_id))
    return links


def _answers(row: Bisection, bad_id: int | None, one: Unanswered, is_retrying: bool) -> bool:
    """Whether it is about the same failure, and searches the regression's commits or has blamed some of them."""
    if row.state is State.CANCELLED and (is_retrying or row.id != one.case.bisection_id):
        return False
    span = {name: [one.start.depths.get(name, 0) if one.start else 0, end] for name, end in one.end.depths.items()}
    is_alike = bad_id == one.end.id or fail_alike(row.finding, one.regression.finding)
    return is_alike and overlap(span, row.blamed_span or row.span or {})
