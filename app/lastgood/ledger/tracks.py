"""Loads and saves standings. A night has thousands, and the table's own objects would take most of its time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from lastgood.ledger.standing import Standing, Track
from lastgood.store.bulk import insert_rows, one_of, update_rows
from lastgood.store.cases import Case
from lastgood.store.tables.ledger import LedgerCase

_STANDING = [getattr(LedgerCase, name) for name in Standing._fields]


def tracks_where(session: Session, condition: ColumnElement[bool]) -> list[Track]:
    return list(_by_key(session, condition).values())


def tracks_of(session: Session, cases: Iterable[Case]) -> list[Track]:
    """In the order given. Cases that the ledger has not heard of are added."""
    wanted = {case.key: case for case in cases}
    known = _by_key(session, one_of(session, LedgerCase.key, wanted))
    if new := {key: vars(case) | {"key": key} for key, case in wanted.items() if key not in known}:
        insert_rows(session, LedgerCase, list(new.values()))
        known |= _by_key(session, one_of(session, LedgerCase.key, new))
    return [known[key] for key in wanted]


def save_tracks(session: Session, tracks: Sequence[Track], **for_all: object) -> None:
    rows = [
        {"id": it.id, "higher_is_better": it.higher_is_better, "tolerance": it.tolerance, **it.standing._asdict()}
        for it in tracks
    ]
    update_rows(session, LedgerCase, rows, **for_all)


def _by_key(session: Session, condition: ColumnElement[bool]) -> dict[str, Track]:
    query = select(LedgerCase.key, LedgerCase.id, LedgerCase.higher_is_better, LedgerCase.tolerance, *_STANDING)
    rows = session.connection().execute(query.where(condition)).all()
    return {key: Track(number, higher, tolerance, Standing(*rest)) for key, number, higher, tolerance, *rest in rows}
