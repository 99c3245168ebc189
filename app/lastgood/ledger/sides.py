"""Finds the other end of a range."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.store.tables.ledger import Entry, LedgerPair, Mark


def newest_before(
    session: Session, case_id: int, marks: Sequence[Mark], depths: Mapping[str, int] | None
) -> LedgerPair | None:
    """The case's newest pair with one of these marks that is an ancestor, in every repository, of that at `depths`."""
    marked = select(LedgerPair).join(Entry).where(Entry.case_id == case_id, Entry.mark.in_(marks))
    if depths:
        marked = marked.where(LedgerPair.depth < sum(depths.values()))
    pairs = session.scalars(marked.order_by(LedgerPair.depth.desc(), LedgerPair.key.desc())).all()
    return next((pair for pair in pairs if not depths or pair.lies_within(depths)), None)
