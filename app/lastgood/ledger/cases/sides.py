"""Finds the other end of a range."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.ledger.cases.places import Place
from lastgood.store.cases import Case
from lastgood.store.tables.ledger import Entry, LedgerCase, LedgerPair, Mark


def newest_before(
    session: Session, case_id: int, marks: Sequence[Mark], depths: Mapping[str, int] | None
) -> LedgerPair | None:
    """The case's newest pair with one of these marks that is an ancestor, in every repository, of that at `depths`."""
    marked = select(LedgerPair).join(Entry).where(Entry.case_id == case_id, Entry.mark.in_(marks))
    if depths:
        marked = marked.where(LedgerPair.depth < sum(depths.values()))
    pairs = session.scalars(marked.order_by(LedgerPair.depth.desc(), LedgerPair.key.desc())).all()
    return next((pair for pair in pairs if not depths or pair.lies_within(depths)), None)


def newest_before_place(
    session: Session, case: LedgerCase, marks: Sequence[Mark], place: Place | None
) -> LedgerPair | None:
    """The same on the case's own branch, or else on the main one before the place's was cut."""
    own = (
        newest_before(session, case.id, marks, place.depths if place else None)
        if not place or case.branch == place.branch
        else None
    )
    return own or (before_fork(session, case, marks, place.fork) if place and place.fork else None)


def on_main_branch(session: Session, case: LedgerCase) -> LedgerCase | None:
    """The same case there."""
    return session.scalar(select(LedgerCase).where(LedgerCase.key == Case.of(case, case.test).key))


def before_fork(
    session: Session, case: LedgerCase, marks: Sequence[Mark], fork: Mapping[str, int]
) -> LedgerPair | None:
    """The case's newest pair with one of these marks on the main branch, up to where another was cut."""
    main = on_main_branch(session, case)
    marked = select(LedgerPair).join(Entry).where(Entry.case_id == (main and main.id), Entry.mark.in_(marks))
    pairs = session.scalars(marked.order_by(LedgerPair.depth.desc(), LedgerPair.key.desc())).all()
    return next((pair for pair in pairs if pair.lies_within(fork)), None)
