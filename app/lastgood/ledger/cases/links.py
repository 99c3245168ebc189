"""Which bisections are about which cases."""

from __future__ import annotations

from pydantic import BaseModel
from sqlalchemy import ColumnElement, and_, exists, func, or_, select
from sqlalchemy.orm import Session

from lastgood.store.cases import SUBJECT_FIELDS, Case, title_of
from lastgood.store.tables import Bisection
from lastgood.store.tables.bisections import IS_SEARCH
from lastgood.store.tables.ledger import CaseBisection, LedgerCase

# A red night's bisection can be linked to thousands of cases.
_MOST_CASES = 20


class CaseLink(BaseModel):
    id: int
    title: str
    branch: str | None

    @classmethod
    def of(cls, case: LedgerCase) -> CaseLink:
        return cls(id=case.id, title=title_of(case), branch=case.branch)


def link(session: Session, case: LedgerCase, bisection_id: int, good_id: int | None, bad_id: int | None) -> None:
    """Makes this the case's current bisection. `good_id` and `bad_id` are the uploaded pairs that started it."""
    case.bisection_id, case.needs_bisection, case.refusal = bisection_id, False, None
    known = mention(session, case.id, bisection_id)
    if bad_id:
        known.good_id, known.bad_id, known.retracted = good_id, bad_id, False


def mention(session: Session, case_id: int, bisection_id: int) -> CaseBisection:
    known = session.get(CaseBisection, (case_id, bisection_id))
    if known is None:
        session.add(known := CaseBisection(case_id=case_id, bisection_id=bisection_id, retracted=False))
    return known


def latest_bisection(session: Session, case: LedgerCase) -> int | None:
    """The newest one whose link to the case has not been retracted."""
    linked = CaseBisection.case_id == case.id, ~CaseBisection.retracted
    return session.scalar(select(func.max(CaseBisection.bisection_id)).where(*linked))


def bisections_of(session: Session, case: LedgerCase) -> list[Bisection]:
    """The bisections of the case and of its predecessors, the newest first."""
    about: list[ColumnElement[bool]] = []
    link_of = select(CaseBisection.bisection_id)
    while True:
        about.append(Bisection.id.in_(link_of.where(CaseBisection.case_id == case.id)))
        if not case.branch:
            # A bisection that a report started has no link until its verdict, so it is matched by its fields.
            same = (getattr(Bisection, name) == getattr(case, name) for name in ("test", *SUBJECT_FIELDS))
            about.append(and_(*same, ~exists(link_of.where(CaseBisection.bisection_id == Bisection.id))))
        if not case.predecessor_id:
            return list(session.scalars(select(Bisection).where(IS_SEARCH, or_(*about)).order_by(Bisection.id.desc())))
        case = session.get_one(LedgerCase, case.predecessor_id)


def cases_of(session: Session, row: Bisection) -> list[CaseLink]:
    """The ledger's cases that a bisection is about, its own first."""
    own = and_(*(getattr(LedgerCase, name).is_not_distinct_from(getattr(row, name)) for name in SUBJECT_FIELDS))
    known = select(LedgerCase).where(LedgerCase.status.is_not(None))
    linked = known.join(CaseBisection).where(CaseBisection.bisection_id == row.id)
    cases = session.scalars(linked.order_by(own.desc(), LedgerCase.id).limit(_MOST_CASES)).all()
    cases = cases or session.scalars(known.where(LedgerCase.key == Case.of(row, row.test).key)).all()
    return list(map(CaseLink.of, cases))
