"""The newest pair on which every case passed: the one that a team pins."""

from __future__ import annotations

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Exists, exists, func, select
from sqlalchemy.orm import Session

from lastgood.ledger.listing import CaseFilter, CaseView, case_views, cases_where, moment_of
from lastgood.store.tables.ledger import Entry, LedgerCase, LedgerPair, Mark

_MOST_SHOWN = 100
# How many of the cases that rule out one pair are asked which others they rule out.
_WITNESSES = 20

Conditions = list[ColumnElement[bool]]


class AllGreen(BaseModel):
    commits: dict[str, str] | None = Field(description="Null if there is no such pair.")
    time: datetime | None = Field(description="When its newest commit was made.")
    cases: int = Field(description="How many cases it speaks for.")
    newest: dict[str, str] | None = Field(description="The newest pair with a result for any of them.")
    held_back_by: list[CaseView] = Field(description="The first of the cases with no pass on the newest pair.")
    held_back_total: int


def all_green(session: Session, which: CaseFilter, ignore_never_passed: bool = False) -> AllGreen:
    conditions = which.conditions(session)
    if ignore_never_passed:
        conditions.append(LedgerCase.good_id.is_not(None))
    # CI never runs a case that only verdicts speak of, so that case would hold back every pair.
    uploaded = LedgerCase.uploaded_at.is_not(None)
    if cases := _count(session, [*conditions, uploaded]):
        conditions.append(uploaded)
    green = _newest_green(session, conditions)
    of_any = select(LedgerPair).where(LedgerPair.id.in_(select(LedgerCase.newest_id).where(*conditions)))
    newest = max(session.scalars(of_any), key=lambda pair: pair.order, default=None)
    holding = [*conditions, LedgerCase.good_id.is_distinct_from(newest and newest.id)]
    failing_first = cases_where(*holding).order_by(LedgerCase.bad_id.is_(None), LedgerCase.id)
    return AllGreen(
        commits=green and green.commits,
        time=green and moment_of(green.time),
        cases=cases or _count(session, conditions),
        newest=newest and newest.commits,
        held_back_by=case_views(session, failing_first.limit(_MOST_SHOWN)),
        held_back_total=_count(session, holding),
    )


def _count(session: Session, conditions: Conditions) -> int:
    return session.scalar(select(func.count(LedgerCase.id)).where(*conditions)) or 0


def _passed_on(pair_id: int) -> Exists:
    return exists().where(Entry.case_id == LedgerCase.id, Entry.pair_id == pair_id, Entry.mark == Mark.GOOD)


def _newest_green(session: Session, conditions: Conditions) -> LedgerPair | None:
    """Starts from the passes of the case that lags most, and lets each case that lacks one rule out more."""
    lagging = select(LedgerCase.id).outerjoin(LedgerPair, LedgerPair.id == LedgerCase.good_id).where(*conditions)
    laggard = session.scalar(lagging.order_by(func.coalesce(LedgerPair.depth, 0)).limit(1))
    passes = select(LedgerPair.id).join(Entry).where(Entry.case_id == laggard, Entry.mark == Mark.GOOD)
    candidates = list(session.scalars(passes.order_by(LedgerPair.depth.desc(), LedgerPair.key.desc())))
    while candidates:
        lacking = select(LedgerCase.id).where(*conditions, ~_passed_on(candidates[0])).limit(_WITNESSES)
        if not (witnesses := session.scalars(lacking).all()):
            return session.get(LedgerPair, candidates[0])
        theirs = select(Entry.pair_id).where(Entry.case_id.in_(witnesses), Entry.mark == Mark.GOOD)
        shared = theirs.group_by(Entry.pair_id).having(func.count(Entry.case_id.distinct()) == len(witnesses))
        possible = set(session.scalars(shared))
        candidates = [pair for pair in candidates if pair in possible]
    return None
