"""Thins out old green nights, which are most of the ledger's size."""

from __future__ import annotations

from itertools import groupby
from operator import itemgetter

from sqlalchemy import delete, select, union
from sqlalchemy.orm import Session

from lastgood.store.bulk import batches, one_of
from lastgood.store.database import Database
from lastgood.store.tables.ledger import ACCEPTANCE, CaseBisection, Entry, LedgerCase, LedgerPair, Mark

_WEEK = 7 * 86_400
# Cases to a transaction. Each has all its old entries read.
_BATCH = 100


def thin_out(database: Database, before: float) -> int:
    """Of each case's passes on pairs committed before this time, keeps one a week. Returns how many were removed.

    A pass stays if it is next to anything but a pass, or if a case or a bisection rests on its pair.
    """
    with database.read() as session:
        ids = session.scalars(select(LedgerCase.id)).all()
        in_use = union(select(LedgerCase.good_id), select(LedgerCase.start_id), select(CaseBisection.good_id))
        kept = set(session.scalars(in_use))
    removed = 0
    for batch in batches(ids, _BATCH):
        with database.write() as session:
            removed += _thin_out(session, batch, before, kept)
    return removed


def _thin_out(session: Session, ids: list[int], before: float, kept: set[int | None]) -> int:
    is_pass = (Entry.mark == Mark.GOOD) & ~Entry.failed & (Entry.source < ACCEPTANCE)
    old = select(Entry.case_id, Entry.pair_id, LedgerPair.time, is_pass).join(LedgerPair)
    old = old.where(one_of(session, Entry.case_id, ids), LedgerPair.time < before, LedgerPair.on_branch)
    rows = session.connection().execute(old.order_by(Entry.case_id, LedgerPair.depth, LedgerPair.key)).all()
    removed = 0
    for case_id, entries in groupby(rows, itemgetter(0)):
        # By pair, its week; or None where anything but a pass is said of it.
        weeks: dict[int, float | None] = {}
        for _, pair_id, time, passed in entries:
            weeks[pair_id] = time // _WEEK if passed and weeks.get(pair_id, 0) is not None else None
        nights = list(weeks.items())
        spare = [
            pair_id
            for (_, previous), (pair_id, week), (_, following) in zip(nights, nights[1:], nights[2:], strict=False)
            if week is not None and week == previous and following is not None and pair_id not in kept
        ]
        theirs = delete(Entry).where(Entry.case_id == case_id, one_of(session, Entry.pair_id, spare))
        removed += session.connection().execute(theirs).rowcount if spare else 0
    return removed
