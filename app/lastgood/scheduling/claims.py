"""Gives a run to a slot, as a job that says all that it is to use."""

from __future__ import annotations

from typing import Any

from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.jobs.outcomes import Receipt
from lastgood.jobs.records import BuildJob, Job, Stage, TestJob
from lastgood.jobs.slots import BUILD_QUEUE, Claim
from lastgood.logs import Subject
from lastgood.scheduling.bases import choose_base
from lastgood.scheduling.builds import build_again, reserve, stored_build
from lastgood.scheduling.leases import conclude, held_run, receipt_for
from lastgood.search.records import Outcome, Source
from lastgood.service import Service
from lastgood.store.cases import SUBJECT_FIELDS
from lastgood.store.database import now
from lastgood.store.runs import LEASE_SECONDS, cancel_runs
from lastgood.store.tables import Bisection, Purpose, Run, RunState, Worker
from lastgood.store.waiting import can_take, waiting_runs


def claim_run(service: Service, claim: Claim, slot: Worker, token: str | None) -> Job | Receipt:
    """A receipt stands for nothing to do: the run is not to be had, or has moved on without a job."""
    with service.database.write() as session:
        # A claim whose answer was lost comes again with the same lease.
        run = held_run(session, claim.run, claim.lease, token) or _take(session, service.config, claim, slot, token)
        if run is None:
            return Receipt()
        if run.state is not RunState.RUNNING:
            return receipt_for(run)
        common: dict[str, Any] = {"run": run.id, "bisection": run.bisection_id, "lease": run.lease, "pair": run.pair}
        if run.queue != BUILD_QUEUE:
            return _test_job(session, run, common)
    return BuildJob(**common, source=run.source, base=choose_base(service, run))


def _take(session: Session, config: Config, claim: Claim, slot: Worker, token: str | None) -> Run | None:
    waiting = waiting_runs(session, Run.id == claim.run)
    if not any(it.is_due and it.stage is claim.stage and can_take(slot, it) for it in waiting):
        return None
    run = session.get_one(Run, claim.run)
    bisection = session.get_one(Bisection, run.bisection_id)
    if run.pair.keys() != set(config.repo_names):
        # The config's repositories have changed. Advancing fits the range to them.
        cancel_runs(session, [run])
        bisection.touch(now(session))
        return run
    bisection.waiting, bisection.stalled = None, False
    run.state, run.worker, run.cause = RunState.RUNNING, slot.name, None
    run.lease, run.token, run.lease_until = claim.lease, token, now(session) + LEASE_SECONDS
    run.started_at = run.started_at or now(session)
    if claim.stage is Stage.BUILD:
        run.source = run.source if config.prebuilt else Source.BUILT
        if claim.fingerprint_fault and run.source is Source.BUILT:
            conclude(session, run, Outcome.SKIP, claim.fingerprint_fault)
        else:
            reserve(session, config, run, claim.fingerprint)
    elif run.build and not stored_build(session, run.build):
        build_again(session, run)
    elif bisection.measures:
        bisection.machine = slot.machine
    return run


def _test_job(session: Session, run: Run, common: dict[str, Any]) -> TestJob:
    bisection = session.get_one(Bisection, run.bisection_id)
    return TestJob(
        **common,
        test=bisection.test,
        script=bisection.script,
        case=Subject(**{name: run.trying.get(name, getattr(bisection, name)) for name in SUBJECT_FIELDS}),
        reported=bisection.finding,
        build=stored_build(session, run.build),
        layers=run.purpose is Purpose.LAYERS,
    )
