"""Holds back the bisections that start by themselves."""

from __future__ import annotations

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.search.records import Kind
from lastgood.store.database import now
from lastgood.store.statuses import Awaited, Wait
from lastgood.store.tables import Bisection, Run, State
from lastgood.store.tables.ledger import LedgerCase
from lastgood.store.tables.triage import Follower
from lastgood.store.tables.work import BUILD_QUEUE, UNFINISHED

_DAY = 86_400


def held_back(config: Config, session: Session, row: Bisection) -> Wait | None:
    """What the bisection must wait for, if anything."""
    if not row.automatic:
        return None
    followed = select(Bisection).join(Follower, Follower.canary_id == Bisection.id)
    followed = followed.join(LedgerCase, LedgerCase.id == Follower.case_id)
    canary = session.scalar(followed.where(LedgerCase.bisection_id == row.id, Bisection.id != row.id).limit(1))
    if canary and row.state is State.QUEUED and speaks_for_its_night(canary):
        return Wait(Awaited.CANARY, canary.id)
    spent = _spent_today(session) + (_promised(config, session) if row.state is State.QUEUED else 0)
    if spent < config.search.daily_budget:
        return None
    return Wait(Awaited.DAILY_BUDGET, spent=spent, budget=config.search.daily_budget)


def speaks_for_its_night(canary: Bisection) -> bool:
    """It has found the environment at fault, or may yet."""
    return canary.verdict_kind is Kind.ENVIRONMENT or (canary.state.is_active and canary.verdict_kind is None)


def _spent_today(session: Session) -> float:
    seconds = select(func.sum(Run.build_seconds + Run.test_seconds)).join(Bisection)
    return session.scalar(seconds.where(Bisection.automatic, Run.finished_at > now(session) - _DAY)) or 0.0


def _promised(config: Config, session: Session) -> float:
    """The stated cost of the runs under way. Without it, all of a night's bisections would start on one balance."""
    under_way = select(Bisection.test, Run.queue).join(Run).where(Bisection.automatic, Run.state.in_(UNFINISHED))
    build = (config.build and config.build.minutes) or 0
    tests = {name: rule.minutes or 0 for name, rule in config.tests.items()}
    runs = session.execute(under_way)
    return 60 * sum(tests.get(test, 0) + (build if queue == BUILD_QUEUE else 0) for test, queue in runs)
