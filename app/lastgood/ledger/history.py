"""All that is known of one case."""

from __future__ import annotations

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lastgood.errors import NotFoundError
from lastgood.ledger.listing import PAGE, CaseView, case_views, cases_where, moment_of
from lastgood.store.tables.ledger import Entry, LedgerCase, LedgerPair, Mark
from lastgood.views.bisection import LARGEST_ID


class EntryView(BaseModel):
    commits: dict[str, str]
    time: datetime = Field(description="When the newest commit of the pair was made.")
    mark: Mark = Field(description="What it counts as.")
    passed: bool
    failed: bool
    value: float | None
    cause: str | None
    bisection: int | None = Field(description="The bisection whose verdict says so. Null for an upload.")
    source_url: str | None


class CaseHistory(BaseModel):
    case: CaseView
    items: list[EntryView] = Field(description="The newest pair first.")
    total: int


def case_history(session: Session, number: int, limit: int | None = PAGE, offset: int = 0) -> CaseHistory:
    found = case_views(session, cases_where(LedgerCase.id == number)) if 0 < number <= LARGEST_ID else []
    if not found:
        raise NotFoundError(f"The ledger has no case {number}. List them with `lastgood lkg`.")
    newest_first = LedgerPair.depth.desc(), LedgerPair.key.desc(), Entry.source
    entries = select(Entry, LedgerPair).join(LedgerPair).where(Entry.case_id == number).order_by(*newest_first)
    items = [
        EntryView(
            commits=pair.commits,
            time=moment_of(pair.time),
            mark=entry.mark,
            passed=entry.passed,
            failed=entry.failed,
            value=entry.value,
            cause=(entry.finding or {}).get("cause"),
            bisection=entry.source or None,
            source_url=entry.source_url,
        )
        for entry, pair in session.execute(entries.limit(limit).offset(offset))
    ]
    total = session.scalar(select(func.count()).where(Entry.case_id == number)) or 0
    return CaseHistory(case=found[0], items=items, total=total)
