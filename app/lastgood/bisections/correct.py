"""What people can do to a bisection. After a correction the search goes on from the runs that it has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from lastgood.bisections.lifecycle import finish, resume
from lastgood.errors import ConflictError, InputError
from lastgood.history.changes import Change
from lastgood.notify import announce
from lastgood.queues.broker import Task
from lastgood.search.records import Kind
from lastgood.service import Service
from lastgood.snapshots.candidates import Candidates, candidates_of
from lastgood.snapshots.snapshot import Corrections
from lastgood.store.builds import forget_failed_builds
from lastgood.store.database import now
from lastgood.store.runs import cancel_runs, unfinished_runs
from lastgood.store.tables import Bisection, Run, RunState, State
from lastgood.store.tables.bisections import ABANDONED
from lastgood.verdicts.publication import withdraw
from lastgood.views.bisection import find_bisection, find_run

_SHORTEST_SHA = 4


def cancel(service: Service, number: int) -> None:
    with _correcting(service, number) as (session, row, _):
        if row.state.is_active:
            # With a verdict out, only the follow-ups are left to stop.
            finish(service, session, row, State.DONE if row.found else State.CANCELLED)
        elif row.state is not State.CANCELLED:
            raise ConflictError(f"Bisection {row.id} has ended ({row.state}), so there is nothing to cancel.")


def set_priority(service: Service, number: int, priority: int) -> None:
    with _correcting(service, number) as (session, row, _):
        # Somebody wants it, so it no longer waits for the daily budget.
        row.priority, row.automatic = priority, False
        row.touch(now(session))


def reopen(service: Service, number: int, wrong: bool = False, afresh: bool = False) -> None:
    """Go on with a new budget. A `wrong` verdict needs new runs to be proven again; `afresh`, no run so far counts."""
    with _correcting(service, number) as (session, row, corrections):
        if row.state.is_active and not (row.verdict or afresh):
            raise ConflictError(f"Bisection {row.id} is still searching, so there is nothing to reopen.")
        corrections.budget_from = session.scalar(select(func.max(Run.id))) or 0
        wrong = wrong and bool(row.verdict)
        if wrong:
            corrections.doubted |= dict.fromkeys((row.culprit or "").split(), corrections.budget_from)
        # With no commit to doubt, it is the runs that are said to be wrong.
        if afresh or (wrong and not row.culprit and row.verdict_kind is not Kind.INCONCLUSIVE):
            cancel_runs(session, unfinished_runs(session, row))
            done = update(Run).where(Run.bisection_id == row.id, Run.state == RunState.DONE)
            session.execute(done.values(retracted=True))
        if wrong or afresh:
            forget_failed_builds(session, Run.bisection_id == row.id)
        if row.verdict and (wrong or afresh or row.verdict_kind is Kind.INCONCLUSIVE):
            withdraw(service, session, row)
        _resume(session, row)


def retract(service: Service, run_number: int) -> int:
    """Strike a run from the evidence. Returns its bisection's id."""
    with service.database.read() as session:
        number = find_run(session, run_number).bisection_id
    with _correcting(service, number) as (session, row, _):
        run = find_run(session, run_number)
        if run.state is not RunState.DONE:
            raise ConflictError(f"Run {run.id} has no outcome to retract: it is {run.state}.")
        if not run.retracted:
            run.retracted = True
            forget_failed_builds(session, Run.id == run.id)
            if row.verdict and any(proof["run"] == run.id for proof in row.verdict["proof"]):
                withdraw(service, session, row)
            if row.state is not State.CANCELLED:
                _resume(session, row)
    return number


def name_suspects(service: Service, number: int, shas: Sequence[str]) -> None:
    candidates = _candidates(service, number)
    named = [_change(candidates, sha).sha for sha in shas]
    with _correcting(service, number) as (session, row, corrections):
        corrections.suspects = sorted({*corrections.suspects, *named})
        _resume(session, row)


def skip(service: Service, number: int, first: str, last: str) -> None:
    """Try no pair at these commits of one repository, from `first` to `last`."""
    candidates = _candidates(service, number)
    ends = [_change(candidates, sha) for sha in (first, last)]
    if ends[0].repo != ends[1].repo:
        raise InputError(
            f"{first} is of {ends[0].repo} and {last} of {ends[1].repo}. Give two commits of one repository."
        )
    line = [change for change in candidates.timeline.line if change.repo == ends[0].repo]
    low, high = sorted(line.index(candidates.timeline.landed_by(change)) for change in ends)
    skipped = {change.sha for change in (ends if ends[0] is ends[1] else (*ends, *line[low : high + 1]))}
    with _correcting(service, number) as (session, row, corrections):
        corrections.skipped = sorted({*corrections.skipped, *skipped})
        cancel_runs(session, [run for run in unfinished_runs(session, row) if skipped.intersection(run.pair.values())])
        _resume(session, row)


@contextmanager
def _correcting(service: Service, number: int) -> Iterator[tuple[Session, Bisection, Corrections]]:
    with service.database.write() as session:
        row = find_bisection(session, number)
        corrections = Corrections.model_validate(row.corrections)
        yield session, row, corrections
        row.corrections = corrections.model_dump()
        announce(service.config, session, row)
    service.broker.wake(Task.ADVANCE, Task.NOTIFY)


def _resume(session: Session, row: Bisection) -> None:
    same_search = Bisection.identity == row.identity, Bisection.range_key == row.range_key, Bisection.id != row.id
    if other := session.scalar(select(Bisection.id).where(*same_search, Bisection.state.not_in(ABANDONED))):
        raise ConflictError(f"Bisection {other} has taken over the search of bisection {row.id}. Use that one.")
    row.automatic = False
    resume(row, now(session))


def _candidates(service: Service, number: int) -> Candidates:
    with service.database.read() as session:
        row = find_bisection(session, number)
    if row.span is None:
        raise ConflictError(f"The range of bisection {row.id} is not known yet. Try again once it runs.")
    return candidates_of(service, row)


def _change(candidates: Candidates, written: str) -> Change:
    prefix = written.lower()
    found = [
        change for sha, change in candidates.changes.items() if len(prefix) >= _SHORTEST_SHA and sha.startswith(prefix)
    ]
    if len(found) != 1:
        problem = "is ambiguous in" if found else "is no commit of"
        raise InputError(
            f"{written[:100]!r} {problem} this bisection's range. Give the full SHA of a commit between its ends."
        )
    return found[0]
