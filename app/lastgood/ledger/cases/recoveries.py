"""When a case is green again after a verdict's commits broke it."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lastgood.search.records import Goal
from lastgood.store.bulk import one_of
from lastgood.store.database import now
from lastgood.store.tables import Bisection
from lastgood.store.tables.ledger import CaseBisection, Entry, LedgerCase, LedgerPair, Mark, Status, UploadRecord


class Green(NamedTuple):
    commits: dict[str, str]
    # When it was uploaded.
    at: float


def first_green(session: Session, row: Bisection) -> Green | None:
    """The first upload after the bisection's bad pair in which its case passes."""
    if not (row.span and row.culprit and row.goal is Goal.BREAK):
        return None
    bad = {name: depths[1] for name, depths in row.span.items()}
    later = (
        select(Entry.mark, LedgerPair, UploadRecord.created_at)
        .join_from(Entry, LedgerPair)
        .join(CaseBisection, CaseBisection.case_id == Entry.case_id)
        .outerjoin(UploadRecord, UploadRecord.id == -Entry.source)
        .where(CaseBisection.bisection_id == row.id, LedgerPair.depth >= sum(bad.values()))
        .where(Entry.mark.in_((Mark.GOOD, Mark.ACCEPTED)), ~Entry.failed)
    )
    for mark, pair, at in session.execute(later.order_by(LedgerPair.depth, Entry.mark != Mark.ACCEPTED)):
        # Once a person has accepted the slowdown, nights that are as slow count as good.
        if mark is Mark.ACCEPTED:
            return None
        if at and pair.commits != row.bad and all(pair.depths.get(name, 0) >= depth for name, depth in bad.items()):
            return Green(pair.commits, at)
    return None


def look_for_recoveries(session: Session, case_ids: Collection[int], retracted: bool = False) -> None:
    """Has the verdicts of these cases look at the ledger again, after an upload or after one is `retracted`."""
    linked = select(CaseBisection.bisection_id).join(LedgerCase).where(one_of(session, LedgerCase.id, case_ids))
    if retracted:
        which = Bisection.id.in_(linked), Bisection.fixed_at.is_not(None)
    else:
        which = Bisection.id.in_(linked.where(LedgerCase.status == Status.RECOVERED)), Bisection.fixed_at.is_(None)
    blaming = update(Bisection).where(Bisection.culprit.is_not(None), *which)
    session.connection().execute(blaming.values(due_at=now(session), version=Bisection.version + 1))
