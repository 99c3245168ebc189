"""The cases that fit a filter, and where each stands."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session

from lastgood.ledger.places import pairs_by_id
from lastgood.ledger.standing import passes_needed
from lastgood.store.cases import SUBJECT_FIELDS, title_of
from lastgood.store.database import now
from lastgood.store.tables.ledger import LedgerCase, Status
from lastgood.views.listing import Term

CASE_FIELDS = ("test", *SUBJECT_FIELDS)
PAGE = 500
_DAY = 86_400
_BY_NAME = (
    LedgerCase.model,
    LedgerCase.test_id,
    LedgerCase.device,
    LedgerCase.mode,
    LedgerCase.dtype,
    LedgerCase.suite,
    LedgerCase.test,
)


class CaseFilter(BaseModel):
    """What is left out fits anything."""

    model: Term | None = None
    device: Term | None = None
    dtype: Term | None = None
    mode: Term | None = None
    suite: Term | None = None
    test: Term | None = None
    test_id: Term | None = None
    hardware: Term | None = None
    variant: Term | None = None
    status: Status | None = None
    search: Term | None = Field(None, description="Part of a model's name or of a test's id, in any letter case.")
    days: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Only cases with an upload in this many days."
    )

    def conditions(self, session: Session) -> list[ColumnElement[bool]]:
        given = {name: value for name in (*CASE_FIELDS, "status") if (value := getattr(self, name))}
        conditions = [LedgerCase.status.is_not(None), *(getattr(LedgerCase, name) == given[name] for name in given)]
        if self.search:
            model, test_id = (name.icontains(self.search, autoescape=True) for name in _BY_NAME[:2])
            conditions.append(model | test_id)
        if self.days:
            conditions.append(LedgerCase.uploaded_at >= now(session) - self.days * _DAY)
        return conditions


class CaseView(BaseModel):
    id: int
    title: str
    test: str
    suite: str | None
    model: str | None
    device: str | None
    mode: str | None
    dtype: str | None
    test_id: str | None
    hardware: str | None
    variant: str | None
    status: Status | None = Field(description="Null while all its results are off the branch.")
    commits: dict[str, str] | None = Field(description="The last known good pair.")
    good_at: datetime | None = Field(description="When the newest commit of that pair was made.")
    first_bad: dict[str, str] | None = Field(description="The oldest pair after it that failed.")
    bad_at: datetime | None
    newest: dict[str, str] | None = Field(description="The newest pair that anything is known of.")
    uploaded_at: datetime | None = Field(description="Its latest upload. Null if only verdicts speak of it.")
    value: float | None = Field(description="The last good value of its metric.")
    passes_needed: int | None = Field(description="For a flaky case, how many more pairs must pass in a row.")
    bisection: int | None = Field(description="The bisection of its latest failure.")
    waiting: str | None = Field(description="What a failure without a bisection waits for.")


class CasePage(BaseModel):
    items: list[CaseView]
    total: int


class _Row(NamedTuple):
    """Thousands of these are read in half the time of SQLAlchemy's own rows or objects."""

    id: int
    test: str
    suite: str | None
    model: str | None
    device: str | None
    mode: str | None
    dtype: str | None
    test_id: str | None
    hardware: str | None
    variant: str | None
    status: Status | None
    good_id: int | None
    bad_id: int | None
    newest_id: int | None
    uploaded_at: float | None
    level: float | None
    rate: float | None
    streak: int
    bisection_id: int | None
    trial_id: int | None
    owed: bool
    refusal: str | None


def list_cases(session: Session, which: CaseFilter, limit: int | None = PAGE, offset: int = 0) -> CasePage:
    conditions = which.conditions(session)
    total = session.scalar(select(func.count(LedgerCase.id)).where(*conditions)) or 0
    items = case_views(session, cases_where(*conditions).order_by(*_BY_NAME).limit(limit).offset(offset))
    return CasePage(items=items, total=total)


def cases_where(*conditions: ColumnElement[bool]) -> Select[Any]:
    return select(*(getattr(LedgerCase, name) for name in _Row._fields)).where(*conditions)


def case_views(session: Session, query: Select[Any]) -> list[CaseView]:
    rows = list(map(_Row._make, session.execute(query).all()))
    pairs = pairs_by_id(session, (pair for row in rows for pair in (row.good_id, row.bad_id, row.newest_id)))
    commits = {number: pair.commits for number, pair in pairs.items()}
    moments = {number: moment_of(pair.time) for number, pair in pairs.items()}
    return [
        CaseView(
            id=row.id,
            title=title_of(row),
            test=row.test,
            suite=row.suite,
            model=row.model,
            device=row.device,
            mode=row.mode,
            dtype=row.dtype,
            test_id=row.test_id,
            hardware=row.hardware,
            variant=row.variant,
            status=row.status,
            commits=commits.get(row.good_id),
            good_at=moments.get(row.good_id),
            first_bad=commits.get(row.bad_id),
            bad_at=moments.get(row.bad_id),
            newest=commits.get(row.newest_id),
            uploaded_at=moment_of(row.uploaded_at) if row.uploaded_at else None,
            value=row.level,
            passes_needed=passes_needed(row.rate) - row.streak if row.rate else None,
            bisection=row.bisection_id,
            waiting=_waiting(row) if row.bad_id else None,
        )
        for row in rows
    ]


def moment_of(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _waiting(row: _Row) -> str | None:
    if not row.owed:
        return row.refusal and f"No bisection could start. {row.refusal}"
    if row.trial_id:
        return f"Waiting for bisection {row.trial_id}, which tries one case of a red night first."
    return "Waiting for room among the bisections that start by themselves."
