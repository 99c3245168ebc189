"""Passes the verdict of a red night's trial on to the cases that wait for it."""

from __future__ import annotations

from sqlalchemy import or_, select, update
from sqlalchemy.orm import Session

from lastgood.bisections.lifecycle import hand_over
from lastgood.ledger.verdicts import clear_slowdowns
from lastgood.queues.broker import Task
from lastgood.scheduling.daily_budget import speaks_for_its_night
from lastgood.search.records import Kind
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.bisections import ACTIVE
from lastgood.store.tables.ledger import LedgerCase

_BATCH = 250


def settle_red_night(service: Service) -> bool:
    """Deal with one batch of cases. False when none is left."""
    with service.database.read() as session:
        if not _next_trial(session):
            return False
    with service.database.write() as session:
        if trial := _next_trial(session):
            (_answer if speaks_for_its_night(trial) else _release)(session, trial)
    service.broker.wake(Task.ADVANCE)
    return True


def _next_trial(session: Session) -> Bisection | None:
    """One whose cases do not yet agree with its verdict."""
    followed = select(Bisection).join(LedgerCase, LedgerCase.trial_id == Bisection.id)
    unanswered = LedgerCase.bisection_id.is_distinct_from(Bisection.id)
    environment = Bisection.verdict_kind == Kind.ENVIRONMENT
    ended_otherwise = Bisection.verdict_kind != Kind.ENVIRONMENT
    ended_without = Bisection.verdict_kind.is_(None) & Bisection.state.not_in(ACTIVE)
    return session.scalar(followed.where(or_(environment & unanswered, ended_otherwise, ended_without)).limit(1))


def _answer(session: Session, trial: Bisection) -> None:
    """The environment is at fault, so the one verdict answers for all."""
    waiting = LedgerCase.trial_id == trial.id, LedgerCase.bisection_id.is_distinct_from(trial.id)
    answered = []
    for case in session.scalars(select(LedgerCase).where(*waiting).limit(_BATCH)).all():
        own = session.get(Bisection, case.bisection_id) if case.bisection_id else None
        if own and not (own.automatic and own.state is State.QUEUED):
            # Somebody has taken it in hand.
            case.trial_id = None
            continue
        if own:
            hand_over(session, own, trial)
        case.link(trial.id, trial.id)
        answered.append(case)
    if trial.measures:
        clear_slowdowns(session, trial, answered)


def _release(session: Session, trial: Bisection) -> None:
    """The trial speaks for itself alone, also where an environment verdict was taken back."""
    others = Bisection.joined_id == trial.id, Bisection.identity != trial.identity
    session.execute(update(Bisection).where(*others).values(joined_id=None))
    following = LedgerCase.trial_id == trial.id
    held = Bisection.id.in_(select(LedgerCase.bisection_id).where(following)), Bisection.state == State.QUEUED
    session.execute(update(Bisection).where(*held).values(due_at=now(session)))
    answered = update(LedgerCase).where(following, LedgerCase.bisection_id == trial.id)
    session.execute(answered.values(bisection_id=None, owed=True))
    session.execute(update(LedgerCase).where(following).values(trial_id=None))
