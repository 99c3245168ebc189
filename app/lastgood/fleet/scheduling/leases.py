"""A lease says who owns a run. These are the ways in which one ends."""

from __future__ import annotations

import logging

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.fleet.jobs.outcomes import Receipt
from lastgood.search.records import Outcome
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.runs import abandon_build, release
from lastgood.store.tables import Bisection, Run, RunState
from lastgood.store.tables.bisections import among

log = logging.getLogger(__name__)

# The waits before trying again after trouble with the machine. Past them a run is skipped, since a commit can cause
# the same messages.
TROUBLE_WAITS = (1, 4, 16, 64, 256)
# While the service or the database is unreachable every lease runs out. So an overdue one is taken back only after its
# holder has had this long, with both of them up, to renew it.
OVERDUE_SECONDS = 10.0


def held_run(session: Session, number: int, lease: str, token: str | None) -> Run | None:
    """The run, if this is its lease. A cancelled one keeps its lease until its log has come."""
    # After a restore from a backup, the run may be gone.
    run = session.get(Run, number)
    return run if run and run.lease == lease and run.token == token else None


def receipt_for(run: Run) -> Receipt:
    return Receipt(bisection=run.bisection_id, accepted=True, outcome=run.outcome, cause=run.cause)


def conclude(session: Session, run: Run, outcome: Outcome, cause: str | None) -> None:
    abandon_build(session, run)
    release(run, RunState.DONE)
    run.outcome, run.cause, run.finished_at = outcome, cause, now(session)
    session.get_one(Bisection, run.bisection_id).touch(now(session))


def requeue(session: Session, run: Run) -> None:
    abandon_build(session, run)
    release(run, RunState.QUEUED)
    # Its worker may have been the only one, and then the bisection is stalled.
    session.get_one(Bisection, run.bisection_id).due_at = now(session)


def put_back(session: Session, run: Run, cause: str, at_once: bool = False) -> None:
    """Queue the run again, unless it has met trouble too often."""
    if run.troubles >= len(TROUBLE_WAITS):
        conclude(session, run, Outcome.SKIP, f"Trouble with the machine, {run.troubles + 1} times: {cause}")
        return
    requeue(session, run)
    run.cause, run.not_before = cause, 0.0 if at_once else now(session) + TROUBLE_WAITS[run.troubles]
    run.troubles += 1


def bury(session: Session, run: Run) -> None:
    """A death counts against the run, or a commit that hangs machines would go round the fleet for ever."""
    fields = {"event": "worker_lost", "bisection": run.bisection_id, "run": run.id, "worker": run.worker}
    log.warning("Run %s is taken back from %s, which has died", run.id, run.worker, extra=fields)
    put_back(session, run, f"Its worker {run.worker} died.", at_once=True)


def take_back_leases(service: Service, only: frozenset[int] | None = None) -> None:
    running = select(Run).join(Bisection).where(Run.state == RunState.RUNNING, among(only))
    with service.database.read() as session:
        if not session.scalar(running.where(Run.lease_until < now(session)).limit(1)):
            return
    with service.database.write() as session:
        for run in session.scalars(running.where(Run.lease_until < now(session))).all():
            if run.overdue_since is None:
                run.overdue_since, run.lease_until = now(session), now(session) + OVERDUE_SECONDS
            else:
                bury(session, run)
