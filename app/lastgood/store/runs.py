"""Changes of a run's state that both scheduling and advancing make."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lastgood.store.database import now
from lastgood.store.tables import Bisection, Build, BuildState, Run, RunState, Worker
from lastgood.store.tables.work import ANY_DEVICE, UNFINISHED

# Ten heartbeats. A slot that has been silent for so long counts as dead.
LEASE_SECONDS = 20.0


def device_queue(bisection: Bisection, run: Run) -> str:
    return f"test:{run.trying.get('device') or bisection.device or ANY_DEVICE}"


def live_workers(session: Session) -> list[Worker]:
    return list(session.scalars(select(Worker).where(Worker.seen_at > now(session) - LEASE_SECONDS)))


def unfinished_runs(session: Session, *bisections: Bisection) -> list[Run]:
    theirs = Run.bisection_id.in_(row.id for row in bisections)
    return list(session.scalars(select(Run).where(theirs, Run.state.in_(UNFINISHED))))


def release(run: Run, state: RunState) -> None:
    """End the run's lease. Later calls from its holder are refused."""
    run.state = state
    run.lease = run.lease_until = run.overdue_since = run.token = run.tail = None


def release_waiting(session: Session, build: str) -> None:
    """Send the runs that wait for a build through the build queue again, to use it or make it."""
    session.execute(update(Run).where(Run.awaits == build, Run.state == RunState.WAITING).values(state=RunState.QUEUED))


def abandon_build(session: Session, *runs: Run) -> None:
    theirs = Build.run_id.in_(run.id for run in runs)
    for build in session.scalars(select(Build).where(theirs, Build.state == BuildState.MAKING)):
        session.delete(build)
        release_waiting(session, build.key)


def cancel_runs(session: Session, runs: Sequence[Run]) -> None:
    """Those that are running keep their leases, so that their workers can still hand in the logs and the time."""
    for run in runs:
        run.state, run.finished_at = RunState.CANCELLED, now(session)
    if runs:
        abandon_build(session, *runs)
