"""The ledger as a table: a row for each model or unit test, a column for each machine and way of running it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.ledger.cases.filters import CaseFilter
from lastgood.ledger.cases.listing import CaseView, case_views, cases_where
from lastgood.store.tables.ledger import LedgerCase, Status

ROWS_PER_PAGE = 50
_NAME = func.coalesce(LedgerCase.test_id, LedgerCase.model, LedgerCase.test)
_URGENCY = case((LedgerCase.status == Status.FAILING, 2), (LedgerCase.status == Status.FLAKY, 1), else_=0)


class Column(NamedTuple):
    """In the order that puts two cards side by side."""

    device: str
    mode: str
    dtype: str
    variant: str
    hardware: str


@dataclass(frozen=True)
class Matrix:
    columns: list[Column]
    # A cell holds several cases when they differ only in test or suite.
    rows: dict[str, dict[Column, list[CaseView]]]
    all_rows: int
    statuses: dict[Status | None, int]


def matrix_of(session: Session, config: Config, which: CaseFilter, page: int) -> Matrix:
    """Rows and columns with a failure come first, where they are seen without scrolling."""
    conditions = which.conditions(session)
    names = session.scalars(
        select(_NAME).where(*conditions).group_by(_NAME).order_by(func.max(_URGENCY).desc(), _NAME)
    ).all()
    rows: dict[str, dict[Column, list[CaseView]]] = {
        name: {} for name in names[(page - 1) * ROWS_PER_PAGE : page * ROWS_PER_PAGE]
    }
    failures: Counter[Column] = Counter()
    for view in case_views(session, config, cases_where(*conditions, _NAME.in_(rows)).order_by(LedgerCase.test)):
        column = Column._make(getattr(view, name) or "" for name in Column._fields)
        rows[view.test_id or view.model or view.test].setdefault(column, []).append(view)
        failures[column] += view.status is Status.FAILING
    counts = session.execute(select(LedgerCase.status, func.count()).where(*conditions).group_by(LedgerCase.status))
    # A device's columns stay together, and so do those that differ only in hardware.
    worst = {part: failures[it] for it in sorted(failures, key=failures.__getitem__) for part in (it[:1], it[:-1])}
    columns = sorted(failures, key=lambda it: (-worst[it[:1]], it.device, -worst[it[:-1]], it))
    return Matrix(columns, rows, len(names), {row.status: row[1] for row in counts})
