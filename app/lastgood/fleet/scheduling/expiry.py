"""Removes what is old. Verdicts stay, and so do the logs of the runs that prove them."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta

from sqlalchemy import delete, exists, or_, select, update

from lastgood.service import Service
from lastgood.store.builds import evict, excess_bytes
from lastgood.store.database import now
from lastgood.store.tables import Bisection, Build, BuildState, Launch, Report, Run, Worker
from lastgood.views.verdict import VerdictView

_BATCH = 500
# After this long, half-written files and the rows of workers that have gone are removed.
_ABANDONED = timedelta(days=1)


def expire(service: Service) -> bool:
    """Expire one batch. True when there may be more."""
    with service.database.read() as session:
        limit = now(session) - service.config.store.keep_logs
    counts = _expire_runs(service, limit), _expire_reports(service, limit)
    with service.database.write() as session:
        failed = delete(Build).where(Build.state == BuildState.FAILED, Build.used_at < limit)
        logs = set(session.scalars(failed.returning(Build.log)))
        abandoned = now(session) - _ABANDONED.total_seconds()
        session.execute(delete(Worker).where(Worker.seen_at < abandoned))
        is_alive = exists().where(Worker.process == Launch.process)
        session.execute(delete(Launch).where(Launch.started_at < abandoned, ~is_alive))
        archives = set(session.scalars(select(Build.file)))
    _evict(service)
    _remove_build_logs(service, logs)
    service.files.remove_abandoned("builds", archives, _ABANDONED)
    return _BATCH in counts


def make_room(service: Service) -> None:
    """Each finished build evicts too, but once something else has filled the disk, no build gets that far."""
    with service.database.read() as session:
        excess = excess_bytes(session, service.config.store.cache_size, service.files)
    if excess > 0:
        _evict(service)


def _evict(service: Service) -> None:
    with service.database.write() as session:
        evicted = evict(session, service.config.store.cache_size, service.files)
    for file in evicted:
        service.files.remove(file)


def _expire_runs(service: Service, limit: float) -> int:
    with service.database.read() as session:
        old = select(Run.id, Run.build_log, Bisection.verdict).join(Bisection).where(Bisection.finished_at < limit)
        runs = session.execute(old.where(~Run.expired).limit(_BATCH)).all()
    proofs = {run.id for run in runs if run.verdict and run.id in _proof(VerdictView.model_validate(run.verdict))}
    for run in runs:
        if run.id not in proofs:
            service.files.remove(f"runs/{run.id}")
    with service.database.write() as session:
        batch = update(Run).where(Run.id.in_([run.id for run in runs]))
        session.execute(batch.values(expired=True, proves=Run.id.in_(proofs)))
    _remove_build_logs(service, {run.build_log for run in runs})
    return len(runs)


def _remove_build_logs(service: Service, logs: set[str | None]) -> None:
    """Runs share builds, so a build's log goes with the last run that needs it."""
    with service.database.read() as session:
        needed = select(Run.build_log).where(Run.build_log.in_(logs), or_(~Run.expired, Run.proves))
        unneeded = logs - set(session.scalars(needed))
    for log in filter(None, unneeded):
        service.files.remove(log)


def _expire_reports(service: Service, limit: float) -> int:
    with service.database.read() as session:
        # Reports with the same log share its file.
        needed = select(Report.log).where(Report.created_at >= limit, Report.log.is_not(None))
        old = select(Report.log).where(Report.created_at < limit, Report.log.is_not(None), Report.log.not_in(needed))
        logs = session.scalars(old.limit(_BATCH)).all()
    for log in filter(None, logs):
        service.files.remove(log)
    with service.database.write() as session:
        session.execute(update(Report).where(Report.log.in_(logs)).values(log=None))
    return len(logs)


def _proof(verdict: VerdictView) -> Iterator[int]:
    yield from (proof.run for proof in verdict.proof)
    for second in verdict.second_causes:
        yield from _proof(second)
