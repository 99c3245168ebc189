"""Every change of a bisection's state. Each happens inside its caller's transaction."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lastgood.fleet.scheduling.range_leader import call_next
from lastgood.notify import announce
from lastgood.search.records import Kind
from lastgood.service import Service
from lastgood.store.builds import forget_failed_builds
from lastgood.store.database import now
from lastgood.store.runs import cancel_runs, unfinished_runs
from lastgood.store.tables import Bisection, Run, State, Tryout
from lastgood.store.tables.bisections import ACTIVE

FIRST_STATE = State.QUEUED


def begin(row: Bisection) -> None:
    """Its first runs are queued, or its follow-ups are next."""
    row.state = State.RUNNING


def resume(row: Bisection, moment: float) -> None:
    """Search on from its runs. A verdict that is out stays so, unless the search now comes to another."""
    if row.state is State.ERROR:
        row.superseded_by = None
    if not row.state.is_active:
        row.state = State.RUNNING
    row.found = row.error = row.stop = row.finished_at = None
    row.touch(moment)


def hand_over(session: Session, row: Bisection, other: Bisection) -> None:
    """From now on `other` answers for it."""
    row.touch(now(session))
    row.state, row.joined_id, row.due_at, row.wait = State.CANCELLED, other.id, None, None


def finish(service: Service, session: Session, row: Bisection, state: State, error: str | None = None) -> None:
    finish_all(service, session, [row], state, error)


def finish_all(
    service: Service, session: Session, rows: Sequence[Bisection], state: State, error: str | None = None
) -> None:
    """The hundreds of cases of a tryout take no more statements than one of them."""
    cancel_runs(session, unfinished_runs(session, *rows))
    if unproven := [row.id for row in rows if state is not State.DONE or row.verdict_kind is Kind.INCONCLUSIVE]:
        forget_failed_builds(session, Run.bisection_id.in_(unproven))
    for row in rows:
        row.touch(now(session))
        row.state, row.error, row.finished_at = state, error, now(session)
        row.due_at, row.wait, row.stalled = None, None, False
        if not row.tryout_id:
            announce(service.config, session, row)
            call_next(session, row)
    for number in {row.tryout_id for row in rows if row.tryout_id}:
        _finish_tryout(service, session, session.get_one(Tryout, number))


def _finish_tryout(service: Service, session: Session, tryout: Tryout) -> None:
    """It ends with its last case."""
    cases = select(Bisection.verifies_id).where(Bisection.tryout_id == tryout.id)
    if not session.scalar(select(cases.where(Bisection.state.in_(ACTIVE)).exists())):
        tryout.finished_at = now(session)
        # Those of one range and one source share their messages, so the first speaks for all.
        verified = select(func.min(Bisection.id)).where(Bisection.id.in_(cases.correlate(None)))
        for number in session.scalars(verified.group_by(Bisection.range_key, Bisection.source_url)).all():
            announce(service.config, session, session.get_one(Bisection, number))
