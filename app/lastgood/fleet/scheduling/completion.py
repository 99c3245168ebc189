"""Records a job's outcome. It is accepted only from the holder of the lease, and only once."""

from __future__ import annotations

from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.errors import InputError
from lastgood.fleet.jobs.outcomes import (
    BuildFailed,
    BuildLost,
    Built,
    JobOutcome,
    Judged,
    Receipt,
    Skipped,
    Stopped,
    Troubled,
)
from lastgood.fleet.jobs.records import ARCHIVE, BUILD_LOG, TEST_LOG, file_key, out_file
from lastgood.fleet.jobs.slots import BUILD_QUEUE
from lastgood.fleet.scheduling.blocked_runs import block, note_test_trouble
from lastgood.fleet.scheduling.builds import build_again, record_build
from lastgood.fleet.scheduling.leases import conclude, held_run, put_back, receipt_for, requeue
from lastgood.search.records import Outcome
from lastgood.service import Service
from lastgood.store.builds import evict
from lastgood.store.tables import Bisection, Build, Run, RunState


def complete_run(service: Service, outcome: JobOutcome, token: str | None) -> Receipt:
    with service.database.write() as session:
        run = held_run(session, outcome.run, outcome.lease, token)
        if run:
            _keep_spent(session, run, outcome)
        if run and run.state is RunState.RUNNING:
            dropped = _end(service, session, run, outcome)
            receipt = receipt_for(run)
        else:
            if run:
                run.lease = None
            dropped, receipt = _unused_archive(session, outcome), Receipt()
    for file in dropped:
        # Expiry removes what is left.
        with suppress(OSError):
            service.files.remove(file)
    return receipt


def _keep_spent(session: Session, run: Run, outcome: JobOutcome) -> None:
    spent, builds = outcome.spent, run.queue == BUILD_QUEUE
    if isinstance(outcome.ending, Troubled) and outcome.ending.by_test:
        # Or a weekend of tries would use up the bisection's budget.
        spent = spent.model_copy(update={"seconds": 0.0})
    log = file_key(run.id, outcome.lease, BUILD_LOG if builds else TEST_LOG) if spent.has_log else None
    if builds:
        run.build_seconds, run.build_log = run.build_seconds + spent.seconds, log or run.build_log
    else:
        run.test_seconds, run.test_log = run.test_seconds + spent.seconds, log or run.test_log
    files = {name: file_key(run.id, outcome.lease, out_file(place)) for place, name in enumerate(spent.files)}
    run.files = files if builds else run.files | files
    session.get_one(Bisection, run.bisection_id).seconds += spent.seconds


def _end(service: Service, session: Session, run: Run, outcome: JobOutcome) -> list[str]:
    """Returns the files that nothing needs any more."""
    builds = run.queue == BUILD_QUEUE
    match outcome.ending:
        case Built() | BuildFailed() as ending if builds:
            record_build(session, service.config, run, outcome, ending)
            return evict(session, service.config.store.cache_size, service.files)
        case Judged() as judged if not builds:
            run.value, run.finding, run.environment = judged.value, judged.finding, judged.environment
            run.lasting_cache, run.unreverted = judged.lasting_cache, judged.unreverted or None
            run.read_nothing, run.margin = judged.read_nothing, judged.margin
            conclude(session, run, judged.outcome, judged.cause)
            note_test_trouble(session, run, None)
        case BuildLost(file=file):
            return build_again(session, run, file)
        case Skipped(cause=cause):
            conclude(session, run, Outcome.SKIP, cause)
        case Troubled(cause=cause, by_test=True) if not builds:
            block(session, run, cause)
        case Troubled(cause=cause, counts=True):
            put_back(session, run, cause)
        case Troubled(cause=cause):
            requeue(session, run)
            run.cause = cause
        case Stopped():
            requeue(session, run)
        case ending:
            raise InputError(f'The job of run {run.id} cannot end as "{ending.kind}".')
    return []


def _unused_archive(session: Session, outcome: JobOutcome) -> list[str]:
    """The archive to remove after a refused outcome. It stays if a stored build or the present lease holder uses it."""
    file, run = file_key(outcome.run, outcome.lease, ARCHIVE), session.get(Run, outcome.run)
    if not isinstance(outcome.ending, Built) or (run and run.lease == outcome.lease):
        return []
    return [] if session.scalar(select(Build.key).where(Build.file == file)) else [file]
