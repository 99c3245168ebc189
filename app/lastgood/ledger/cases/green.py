"""The newest pair on which every case passed: the one that a team pins."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.ledger.cases.filters import CaseFilter, Conditions, holding_back, pinned
from lastgood.ledger.cases.listing import CaseView, case_views, cases_where, count_cases, moment_of
from lastgood.store.bulk import one_of
from lastgood.store.tables.ledger import Entry, LedgerCase, LedgerPair, Mark

_MOST_SHOWN = 100
# When a pair is not all green, this many of the cases at fault are used to rule out older pairs in one query.
_WITNESSES = 20
_EXISTENCE = LedgerCase.first_depth, LedgerCase.inherited_from, LedgerCase.inherited_to


class AllGreen(BaseModel):
    commits: dict[str, str] | None = Field(description="Null if there is no such pair.")
    time: datetime | None = Field(description="When its newest commit was made.")
    cases: int = Field(description="How many cases fit the filter.")
    newer_cases: int = Field(0, description="How many of them were not yet tested on that pair's night.")
    newest: dict[str, str] | None = Field(description="The newest pair uploaded for any of them, or else tried.")
    held_back_by: list[CaseView] = Field(description="The first of the cases with no pass on the newest pair.")
    held_back_total: int


def all_green(session: Session, config: Config, which: CaseFilter) -> AllGreen:
    conditions = pinned(session, which.fitting(session))
    green, cases = _newest_green(session, conditions, which.branch), count_cases(session, conditions)
    newest, holding = holding_back(session, conditions)
    failing_first = cases_where(*holding).order_by(LedgerCase.bad_id.is_(None), LedgerCase.id)
    return AllGreen(
        commits=green and green.commits,
        time=green and moment_of(green.time),
        cases=cases,
        newer_cases=cases - count_cases(session, [*conditions, _existed_at(green.depth)]) if green else 0,
        newest=newest and newest.commits,
        held_back_by=case_views(session, config, failing_first.limit(_MOST_SHOWN)),
        held_back_total=count_cases(session, holding),
    )


def _existed_at(depth: int) -> ColumnElement[bool]:
    inherited = (LedgerCase.inherited_from <= depth) & (LedgerCase.inherited_to >= depth)
    return (func.coalesce(LedgerCase.first_depth, 0) <= depth) | inherited


def _newest_green(session: Session, conditions: Conditions, branch: str | None) -> LedgerPair | None:
    """Tries the pairs from the newest on. A case with no pass on one also rules out the others that it lacks."""
    began = func.min(func.coalesce(LedgerCase.inherited_from, LedgerCase.first_depth, 0))
    since = session.scalar(select(began).where(*conditions))
    if since is None:
        return None
    pairs = select(LedgerPair.id, LedgerPair.depth).where(LedgerPair.on_branch, LedgerPair.branch == branch)
    newest_first = pairs.where(LedgerPair.depth >= since).order_by(LedgerPair.depth.desc(), LedgerPair.key.desc())
    candidates = list(session.execute(newest_first))
    while candidates:
        pair_id, depth = candidates.pop(0)
        existing = select(LedgerCase.id, *_EXISTENCE).where(*conditions, _existed_at(depth))
        passed = exists().where(Entry.case_id == LedgerCase.id, Entry.pair_id == pair_id, Entry.mark == Mark.GOOD)
        witnesses = session.execute(existing.where(~passed).limit(_WITNESSES)).all()
        if not witnesses and session.scalar(existing.limit(1)):
            return session.get(LedgerPair, pair_id)
        passes = defaultdict(set)
        theirs = Entry.case_id.in_([case.id for case in witnesses]), Entry.mark == Mark.GOOD
        left = one_of(session, Entry.pair_id, (it.id for it in candidates))
        passing = select(Entry.case_id, Entry.pair_id).where(*theirs, left)
        for case_id, passed_on in session.connection().execute(passing):
            passes[case_id].add(passed_on)
        for case_id, *existence in witnesses:
            candidates = [it for it in candidates if it[0] in passes[case_id] or not _existed(it[1], *existence)]
    return None


def _existed(depth: int, first_depth: int | None, inherited_from: int | None, inherited_to: int | None) -> bool:
    return (first_depth or 0) <= depth or (inherited_from or 0) <= depth <= (inherited_to or 0)
