"""Which run a slot does next, and what becomes of a dead slot's run."""

from __future__ import annotations

import secrets
from functools import lru_cache

from sqlalchemy import BindParameter, Double, Select, and_, bindparam, false, func, or_, select, true
from sqlalchemy.orm import Session, aliased

from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.runs import LEASE_SECONDS
from lastgood.store.tables import Bisection, Run, RunState, Worker
from lastgood.store.tables.bisections import among
from lastgood.store.tables.work import BUILD_QUEUE, EVERY_DEVICE
from lastgood.views.words import pair_words
from lastgood_workers.leases import Lease, put_back, requeue

_MOMENT: BindParameter[float] = bindparam("moment", 0.0, Double())


def claim(service: Service, worker: Worker, only: frozenset[int] | None, takes_over: bool) -> Lease | None:
    """Take the most urgent run that this slot can do: a queued one, or if it `takes_over` a dead worker's too."""
    most_urgent = _most_urgent(tuple(worker.queues), worker.machine, only, takes_over)
    with service.database.read() as session:
        if session.scalar(most_urgent, {"moment": now(session)}) is None:
            return None
    with service.database.write() as session:
        if (run := session.scalar(most_urgent, {"moment": now(session)})) is None:
            return None
        if run.state is RunState.RUNNING:
            _bury(session, run)
            if run.outcome:
                return None
        bisection = session.get_one(Bisection, run.bisection_id)
        if bisection.measures and run.queue != BUILD_QUEUE:
            bisection.machine = worker.machine
        bisection.waiting, bisection.stalled = None, False
        token = secrets.token_hex(8)
        run.state, run.worker, run.cause = RunState.RUNNING, worker.name, None
        run.lease, run.lease_until, run.started_at = token, now(session) + LEASE_SECONDS, run.started_at or now(session)
    lease = Lease(service, run, bisection, token)
    lease.tell("claimed", f"is claimed, to {'build' if run.queue == BUILD_QUEUE else 'test'} {pair_words(run.pair)}")
    return lease


def give_up_leases(session: Session, worker: str, died: bool) -> None:
    """Free the runs of a slot that is known to have stopped."""
    for run in session.scalars(select(Run).where(Run.worker == worker, Run.state == RunState.RUNNING)).all():
        (_bury if died else requeue)(session, run)


def _bury(session: Session, run: Run) -> None:
    """A death counts against the run, or a commit that hangs machines would go round the fleet for ever."""
    put_back(session, run, f"Its worker {run.worker} died.", at_once=True)


@lru_cache
def _most_urgent(queues: tuple[str, ...], machine: str, only: frozenset[int] | None, takes_over: bool) -> Select[Run]:
    """Priority goes first, then the range that holds the fewest slots, then the oldest run."""
    other, sibling = aliased(Run), aliased(Bisection)
    held = and_(other.state == RunState.RUNNING, other.lease_until >= _MOMENT)
    free = or_(
        and_(Run.state == RunState.QUEUED, Run.not_before <= _MOMENT),
        and_(Run.state == RunState.RUNNING, Run.lease_until < _MOMENT) if takes_over else false(),
    )
    ours = or_(Run.queue.in_(queues), Run.queue != BUILD_QUEUE if EVERY_DEVICE in queues else false())
    # A kind of machine that has measured nothing, because it died or its card did, has no claim on the rest.
    measured = or_(and_(other.value.is_not(None), ~other.retracted), and_(held, other.queue != BUILD_QUEUE))
    right_machine = or_(
        Run.queue == BUILD_QUEUE,
        Bisection.machine.is_(None),
        Bisection.machine == machine,
        ~select(true()).where(other.bisection_id == Run.bisection_id, measured).exists(),
    )
    shares = (
        select(sibling.range_key, func.count().label("slots"))
        .join_from(other, sibling, other.bisection_id == sibling.id)
        .where(held)
        .group_by(sibling.range_key)
        .subquery()
    )
    return (
        select(Run)
        .join(Bisection)
        .outerjoin(shares, shares.c.range_key == Bisection.range_key)
        .where(free, ours, right_machine, among(only))
        .order_by(Bisection.priority.desc(), func.coalesce(shares.c.slots, 0), Run.id)
        .limit(1)
    )
