"""The cases that fit a filter, and where each stands."""

from __future__ import annotations

import math
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.ledger.cases.filters import CaseFilter, Conditions
from lastgood.ledger.cases.known import known_issues
from lastgood.ledger.cases.places import pairs_by_id
from lastgood.ledger.cases.replay import series_of
from lastgood.ledger.cases.standing import nights_beyond_luck
from lastgood.store.cases import title_of
from lastgood.store.tables.ledger import LedgerCase, Status
from lastgood.store.tables.triage import Follower

PAGE = 500
_BY_NAME = ("model", "test_id", "device", "mode", "dtype", "suite", "test", "hardware", "variant")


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
    branch: str | None = Field(None, description="Null for the main branch.")
    status: Status | None = Field(description="Null while all its results are off the branch.")
    commits: dict[str, str] | None = Field(description="The last known good pair.")
    good_at: datetime | None = Field(description="When the newest commit of that pair was made.")
    first_bad: dict[str, str] | None = Field(description="The oldest pair after it that failed.")
    bad_at: datetime | None
    newest: dict[str, str] | None = Field(description="The newest pair that anything is known of.")
    uploaded_at: datetime | None = Field(description="Its latest upload. Null if only verdicts speak of it.")
    value: float | None = Field(description="The last good value of its metric.")
    unit: str | None = None
    latest: float | None = Field(None, description="Its newest value.")
    baseline: float | None = Field(None, description="What its values are held against.")
    change: float | None = Field(None, description="From the baseline to the newest value: 0.1 is 10% more.")
    noise: float | None = Field(None, description="Its values' standard deviation, as a share of the baseline.")
    passes_needed: int | None = Field(description="For a flaky case, how many more pairs must pass in a row.")
    bisection: int | None = Field(description="The bisection of its latest failure.")
    waiting: str | None = Field(description="What a failure without a bisection waits for.")
    known: str | None = Field(None, description="The open issue that lists its failure, which is then not bisected.")
    retired: bool = False


class CasePage(BaseModel):
    items: list[CaseView]
    total: int


class _Row(NamedTuple):
    """A case's columns. A named tuple is read in half the time of SQLAlchemy's own rows or objects."""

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
    needs_bisection: bool
    refusal: str | None
    branch: str | None
    series: str | None
    retired_at: float | None
    canary_id: int | None


def list_cases(
    session: Session, config: Config, which: CaseFilter, limit: int | None = PAGE, offset: int = 0
) -> CasePage:
    conditions = which.conditions(session)
    items = case_views(session, config, cases_where(*conditions).order_by(*_BY_NAME).limit(limit).offset(offset))
    return CasePage(items=items, total=count_cases(session, conditions))


def count_cases(session: Session, conditions: Conditions) -> int:
    return session.scalar(select(func.count(LedgerCase.id)).where(*conditions)) or 0


def cases_where(*conditions: ColumnElement[bool]) -> Select[Any]:
    own = (getattr(LedgerCase, name) for name in _Row._fields[:-1])
    return select(*own, Follower.canary_id).outerjoin(Follower).where(*conditions)


def case_views(session: Session, config: Config, query: Select[Any]) -> list[CaseView]:
    units = {name: config.metric_of(name)[1] or None for name, test in config.tests.items() if test.metric}
    rows = list(map(_Row._make, session.execute(query).all()))
    pairs = pairs_by_id(session, (pair for row in rows for pair in (row.good_id, row.bad_id, row.newest_id)))
    commits = {number: pair.commits for number, pair in pairs.items()}
    moments = {number: moment_of(pair.time) for number, pair in pairs.items()}
    known = known_issues(session, (row for row in rows if row.bad_id))
    return [
        CaseView(
            **row._asdict(),
            title=title_of(row),
            commits=commits.get(row.good_id),
            good_at=moments.get(row.good_id),
            first_bad=commits.get(row.bad_id),
            bad_at=moments.get(row.bad_id),
            newest=commits.get(row.newest_id),
            value=row.level,
            unit=units.get(row.test),
            **_measures(row.series),
            passes_needed=nights_beyond_luck(1 - row.rate) - row.streak if row.rate else None,
            bisection=row.bisection_id,
            waiting=_waiting(row) if row.bad_id else None,
            known=known.get(row.id),
            retired=bool(row.retired_at),
        )
        for row in rows
    ]


def moment_of(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def change_of(value: float, baseline: float) -> float | None:
    change = (value - baseline) / abs(baseline) if baseline else math.inf
    return change if math.isfinite(change) else None


def _measures(stored: str | None) -> dict[str, Any]:
    if not (series := series_of(stored)):
        return {}
    latest, baseline = series.recent[-1], series.baseline
    return {"latest": latest, "baseline": baseline, "change": change_of(latest, baseline), "noise": series.noise}


def _waiting(row: _Row) -> str | None:
    if not row.needs_bisection:
        return row.refusal and f"No bisection could start. {row.refusal}"
    if row.canary_id:
        return f"Waiting for bisection {row.canary_id}, which tries one case of a red night first."
    return "Waiting for room among the bisections that start by themselves."
