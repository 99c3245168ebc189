"""What people can do to a bisection. After a correction the search goes on from the runs that it has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from lastgood.bisections.corrections.steering import can_name, named_commits, steering_of, stretch_of
from lastgood.bisections.lifecycle import finish, resume
from lastgood.bisections.ranges.relations import need_no_rival
from lastgood.bisections.snapshots.candidates import Candidates, candidates_of
from lastgood.bisections.verdicts.publication import withdraw
from lastgood.errors import ConflictError
from lastgood.fleet.queues.broker import Task
from lastgood.notify import announce
from lastgood.search.records import Kind, Outcome, split_patches
from lastgood.service import Service
from lastgood.store.builds import drop_builds, forget_failed_builds
from lastgood.store.database import now
from lastgood.store.runs import cancel_runs, unfinished_runs
from lastgood.store.statuses import StopKind
from lastgood.store.tables import Bisection, Run, RunState, State
from lastgood.views.bisection import find_bisection, find_run
from lastgood.views.verdict import WORTH_A_RETRY, VerdictView


def cancel(service: Service, number: int) -> None:
    with _correcting(service, number) as (session, row):
        if row.state.is_active:
            # With a verdict out, only the follow-ups are left to stop.
            finish(service, session, row, State.DONE if row.verdict else State.CANCELLED)
        elif row.state is not State.CANCELLED:
            raise ConflictError(f"Bisection {row.id} has ended ({row.state}), so there is nothing to cancel.")


def set_priority(service: Service, number: int, priority: int) -> None:
    with _correcting(service, number) as (session, row):
        # Somebody wants it, so it no longer waits for the daily budget.
        row.priority, row.automatic = priority, False
        row.touch(now(session))


def reopen(service: Service, number: int, wrong: bool = False, afresh: bool = False) -> None:
    """Go on with a new budget. After a `wrong` verdict, or `afresh`, no run so far counts."""
    with _correcting(service, number) as (session, row):
        if row.state.is_active and not (row.verdict or afresh):
            raise ConflictError(f"Bisection {row.id} is still searching, so there is nothing to reopen.")
        row.corrections = replace(row.corrections, budget_from=session.scalar(select(func.max(Run.id))) or 0)
        wrong = wrong and row.verdict_kind not in (None, Kind.INCONCLUSIVE)
        if wrong:
            blamed = set(" ".join([row.culprit or "", *(row.second_culprits or ())]).split())
            row.corrections = replace(row.corrections, doubted=_changed(row.corrections.doubted, blamed, undo=False))
        if wrong or afresh:
            cancel_runs(session, unfinished_runs(session, row))
            done = update(Run).where(Run.bisection_id == row.id, Run.state == RunState.DONE)
            session.execute(done.values(retracted=True))
            forget_failed_builds(session, Run.bisection_id == row.id)
            _drop_proofs_builds(session, row)
        if (row.verdict or {}).get("stopped_by") in WORTH_A_RETRY:
            _try_again(session, row)
        if row.verdict and (wrong or afresh or row.verdict_kind is Kind.INCONCLUSIVE):
            withdraw(service, session, row)
        _resume(session, row)


def _drop_proofs_builds(session: Session, row: Bisection) -> None:
    verdict = VerdictView.model_validate(row.verdict) if row.verdict else None
    proof = [it.run for cause in (verdict, *verdict.second_causes) for it in cause.proof] if verdict else []
    builds = (run.provenance for run in session.scalars(select(Run).where(Run.id.in_(proof))))
    keys = {key for build in builds if build for key in build.keys}
    drop_builds(session, lambda build: bool(build.keys & keys))


def retract(service: Service, run_number: int) -> int:
    """Strike a run from the evidence. Returns its bisection's id."""
    with service.database.read() as session:
        number = find_run(session, run_number).bisection_id
    with _correcting(service, number) as (session, row):
        run = find_run(session, run_number)
        if run.state is not RunState.DONE:
            raise ConflictError(f"Run {run.id} has no outcome to retract: it is {run.state}.")
        if not run.retracted:
            run.retracted = True
            forget_failed_builds(session, Run.id == run.id)
            if row.verdict and VerdictView.model_validate(row.verdict).rests_on(run.id):
                withdraw(service, session, row)
            if row.state is not State.CANCELLED:
                _resume(session, row)
    return number


def name_suspects(service: Service, number: int, written: Sequence[str], undo: bool = False) -> None:
    """Try these commits sooner, or no longer."""
    candidates = _candidates(service, number, written)
    named = {change.sha for change in named_commits(candidates, written)}
    with _steering(service, number, candidates, named) as (_, row):
        row.corrections = replace(row.corrections, suspects=_changed(row.corrections.suspects, named, undo))


def skip(service: Service, number: int, first: str, last: str = "", undo: bool = False) -> None:
    """Try no pair at these commits of one repository, from `first` to `last`; or allow them again."""
    candidates = _candidates(service, number, (first, last))
    stretch = stretch_of(candidates, (first, last))
    with _steering(service, number, candidates, stretch) as (session, row):
        row.corrections = replace(row.corrections, skipped=_changed(row.corrections.skipped, stretch, undo))
        for run in () if undo else unfinished_runs(session, row):
            if any(split_patches(revision)[0] in stretch for revision in run.pair.values()):
                cancel_runs(session, [run])


def _changed(shas: Sequence[str], named: set[str], undo: bool) -> tuple[str, ...]:
    return tuple(sorted({*shas} - named if undo else {*shas} | named))


@contextmanager
def _steering(
    service: Service, number: int, candidates: Candidates, shas: set[str]
) -> Iterator[tuple[Session, Bisection]]:
    with _correcting(service, number) as (session, row):
        yield session, row
        row.opened_pins = sorted({*(row.opened_pins or ()), *candidates.with_their_bumps(shas) - shas}) or None
        row.steering = [steer.model_dump() for steer in steering_of(candidates, row.corrections)]
        if row.state is not State.CANCELLED:
            _resume(session, row)


@contextmanager
def _correcting(service: Service, number: int) -> Iterator[tuple[Session, Bisection]]:
    with service.database.write() as session:
        row = find_bisection(session, number)
        yield session, row
        announce(service.config, session, row)
    service.broker.wake(Task.ADVANCE, Task.NOTIFY)


def _resume(session: Session, row: Bisection) -> None:
    need_no_rival(session, row)
    # After a mismatch, the other failure is known to be there, and the search goes on past it.
    if row.state is State.ERROR and not (row.stop and row.stop.kind is StopKind.MISMATCH):
        _try_again(session, row)
    row.automatic = False
    resume(row, now(session))


def _try_again(session: Session, row: Bisection) -> None:
    """Or the runs that stopped the search would stop it again at once, whatever has been repaired since."""
    inconclusive = Run.bisection_id == row.id, Run.outcome.in_((Outcome.OTHER, Outcome.UNBUILDABLE, Outcome.SKIP))
    session.execute(update(Run).where(*inconclusive).values(retracted=True))


def _candidates(service: Service, number: int, written: Sequence[str]) -> Candidates:
    """With the commits inside its pins too, if a commit is named that the range itself does not hold."""
    with service.database.read() as session:
        row = find_bisection(session, number)
    if row.span is None:
        raise ConflictError(f"The range of bisection {row.id} is not known yet. Try again once it runs.")
    candidates = candidates_of(service, row)
    while not can_name(candidates, written) and (closed := candidates.closed_bumps):
        candidates = candidates_of(service, row, opened={*candidates.inside, *closed})
    return candidates
