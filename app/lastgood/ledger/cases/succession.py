"""Finds the case whose place a new one takes, by having a hardware or a variant."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby, product
from typing import Any

from sqlalchemy import ColumnElement, Row, or_, select
from sqlalchemy.orm import aliased

from lastgood.ledger.cases.inheritance import inherit
from lastgood.ledger.cases.tracks import key_on
from lastgood.store.bulk import batches, one_of, update_rows
from lastgood.store.cases import SUBJECT_FIELDS, Case
from lastgood.store.database import Database
from lastgood.store.tables.ledger import LedgerCase

# Cases to a transaction. Each may copy a whole history.
_BATCH = 200

_Row = Row[*tuple[Any, ...]]


@cache
def superseded() -> ColumnElement[bool]:
    """Uploads have moved on from the case to a successor. One more of its own brings it back."""
    old, new = aliased(LedgerCase), aliased(LedgerCase)
    moved_on = old.last_depth <= new.first_depth, old.last_depth < new.last_depth
    return LedgerCase.id.in_(select(old.id).join(new, new.predecessor_id == old.id).where(*moved_on))


def settle_successors(database: Database, depth: int, changed: Collection[int] | None = None) -> None:
    """After these cases, or any, have gained or lost entries at a depth. An ordinary night leaves it nothing to do."""
    may_succeed = LedgerCase.hardware.is_not(None), LedgerCase.variant.is_not(None)
    began_since = (LedgerCase.first_depth >= depth) & or_(*may_succeed)
    emptied = LedgerCase.first_depth.is_(None) & LedgerCase.predecessor_id.is_not(None)
    own = LedgerCase.id, LedgerCase.key, LedgerCase.test, LedgerCase.first_depth
    with database.read() as session:
        subject = (getattr(LedgerCase, name) for name in SUBJECT_FIELDS)
        query = select(*own, LedgerCase.branch, LedgerCase.predecessor_id, *subject)
        heirs = session.execute(query.where(began_since | emptied)).all()
        if not heirs:
            return
        distinct = select(LedgerCase.hardware, LedgerCase.variant).distinct()
        kinds = set(map(tuple, session.execute(distinct)))
        keys = {heir.id: list(_former_keys(heir, kinds)) for heir in heirs}
        named = one_of(session, LedgerCase.key, {key for some in keys.values() for key in some})
        known = {row.key: row for row in session.execute(select(*own).where(named))}
    chosen = []
    for heir in heirs:
        former = [known[key] for key in keys[heir.id] if key in known]
        # One that began on the same night has no history to leave, but may have been replaced all the same.
        possible = (row for row in former if _precedes(row, heir))
        predecessor = min(possible, key=lambda row: row.first_depth == heir.first_depth, default=None)
        if (predecessor or heir.predecessor_id) and (
            changed is None or any(it.id in changed for it in (heir, *former))
        ):
            words = bool(heir.hardware) + len((heir.variant or "").replace("+", " ").split())
            chosen.append((words, heir.id, predecessor and predecessor.id))
    # The more a case says of itself, the later its turn, since it may inherit from one that inherits.
    for _, alike in groupby(sorted(chosen), lambda choice: choice[0]):
        for batch in batches(list(alike), _BATCH):
            with database.write() as session:
                update_rows(session, LedgerCase, [{"id": heir, "predecessor_id": former} for _, heir, former in batch])
                inherit(session, [heir for _, heir, _ in batch])


def _former_keys(heir: _Row, kinds: Collection[tuple[str | None, ...]]) -> Iterator[str]:
    """Of the cases that it may have been, the nearest first. `kinds` are the ledger's (hardware, variant)."""
    case = Case.of(heir, heir.test)
    # An eager latency keeps that word when it gains another.
    eager = "eager" if "eager" in (case.variant or "").split("+") else None
    variants = dict.fromkeys((case.variant, eager, None))
    for hardware, variant in product(dict.fromkeys((case.hardware, None)), variants):
        if (hardware, variant) != (case.hardware, case.variant) and (hardware, variant) in kinds:
            yield key_on(heir.branch, replace(case, hardware=hardware, variant=variant).key)


def _precedes(former: _Row, heir: _Row) -> bool:
    return bool(former.first_depth and heir.first_depth and former.first_depth <= heir.first_depth)
