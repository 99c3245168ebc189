"""A red night: one case, the canary, is tried on its good pair first, and its verdict is passed on to the others."""

from __future__ import annotations

from contextlib import suppress

from sqlalchemy import delete, or_, select, update
from sqlalchemy.orm import Session

from lastgood.bisections.intake.start import start_or_join
from lastgood.bisections.lifecycle import hand_over
from lastgood.errors import BusyError
from lastgood.fleet.queues.broker import Task
from lastgood.fleet.scheduling.daily_budget import speaks_for_its_night
from lastgood.ledger.cases.links import link
from lastgood.ledger.cases.replay import regressions_of
from lastgood.ledger.cases.verdicts import excuse_cases
from lastgood.ledger.triage.starting import Planned, plan_bisections, unfollow
from lastgood.ledger.triage.unanswered import Unanswered
from lastgood.search.records import Kind
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.bisections import ACTIVE
from lastgood.store.tables.ledger import CaseBisection, LedgerCase
from lastgood.store.tables.triage import Follower, RedNight

_BATCH = 250


def choose_canary(service: Service, one: Unanswered) -> tuple[int | None, bool]:
    """The canary of this case's night, and whether it is this case's bisection. A night sent in parts shares one."""
    [plan] = plan_bisections(service, [one], canary=True)
    if not (isinstance(plan, Planned) and plan.range):
        return None, False
    case, request = one.case, plan.request
    machine = Bisection.device == case.device, Bisection.hardware == case.hardware
    alike = Bisection.range_key == plan.range.key, Bisection.measures == request.measures, *machine
    with suppress(BusyError), service.database.write() as session:
        for earlier in session.scalars(select(Bisection).join(RedNight).where(*alike)):
            if speaks_for_its_night(earlier) and earlier.identity != request.identity:
                return earlier.id, False
        [(row, _)] = start_or_join(session, service.config, [(request, plan.range)])
        if not session.get(RedNight, row.id):
            session.add(RedNight(canary_id=row.id, created_at=now(session)))
        link(session, session.get_one(LedgerCase, case.id), row.id, *plan.ends)
        unfollow(session, [case.id])
        return row.id, True
    return None, False


def settle_red_night(service: Service) -> bool:
    """Deal with one batch of cases. False when none is left."""
    with service.database.read() as session:
        if not _next_canary(session):
            return False
    with service.database.write() as session:
        if canary := _next_canary(session):
            (_answer if speaks_for_its_night(canary) else _release)(session, canary)
    service.broker.wake(Task.ADVANCE)
    return True


def _next_canary(session: Session) -> Bisection | None:
    """A canary that has ended, and whose followers have yet to be given its verdict or released."""
    followed = select(Bisection).join(Follower, Follower.canary_id == Bisection.id)
    followed = followed.join(LedgerCase, LedgerCase.id == Follower.case_id)
    unanswered = LedgerCase.bisection_id.is_distinct_from(Bisection.id)
    environment = Bisection.verdict_kind == Kind.ENVIRONMENT
    ended_otherwise = Bisection.verdict_kind != Kind.ENVIRONMENT
    ended_without = Bisection.verdict_kind.is_(None) & Bisection.state.not_in(ACTIVE)
    return session.scalar(followed.where(or_(environment & unanswered, ended_otherwise, ended_without)).limit(1))


def _answer(session: Session, canary: Bisection) -> None:
    """Gives the canary's `environment` verdict to a batch of its followers."""
    waiting = Follower.canary_id == canary.id, LedgerCase.bisection_id.is_distinct_from(canary.id)
    answered = []
    for case in session.scalars(select(LedgerCase).join(Follower).where(*waiting).limit(_BATCH)).all():
        own = session.get(Bisection, case.bisection_id) if case.bisection_id else None
        if own and not (own.automatic and own.state is State.QUEUED):
            # Its own bisection has begun, or a person has asked for it.
            unfollow(session, [case.id])
            continue
        if own:
            hand_over(session, own, canary)
        newest = next(reversed(regressions_of(case.regressions)), None)
        link(session, case, canary.id, *((newest.start_id, newest.end_id) if newest else (None, None)))
        answered.append(case.id)
    excuse_cases(session, canary, answered)


def _release(session: Session, canary: Bisection) -> None:
    """Lets each follower have its own bisection: the canary has no `environment` verdict, or no longer."""
    others = Bisection.joined_id == canary.id, Bisection.identity != canary.identity
    session.execute(update(Bisection).where(*others).values(joined_id=None))
    followers = select(Follower.case_id).where(Follower.canary_id == canary.id)
    following = LedgerCase.id.in_(followers)
    held = Bisection.id.in_(select(LedgerCase.bisection_id).where(following)), Bisection.state == State.QUEUED
    session.execute(update(Bisection).where(*held).values(due_at=now(session)))
    answered = update(LedgerCase).where(following, LedgerCase.bisection_id == canary.id)
    session.execute(answered.values(bisection_id=None, needs_bisection=True))
    linked = CaseBisection.bisection_id == canary.id, CaseBisection.case_id.in_(followers)
    session.execute(delete(CaseBisection).where(*linked))
    session.execute(delete(Follower).where(Follower.canary_id == canary.id))
