"""Gives a run to a slot, as a job that names every build and commit that it needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from git import GitCommandError
from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.fleet.artifacts import NoArtifactError, ready_build
from lastgood.fleet.jobs.edits import Edit
from lastgood.fleet.jobs.outcomes import BuildFailed, JobOutcome, Receipt, Troubled
from lastgood.fleet.jobs.records import Base, BuildJob, Job, Stage, TestJob
from lastgood.fleet.jobs.slots import BUILD_QUEUE, Claim
from lastgood.fleet.scheduling.builds import build_again, has_builds, reserve, stored_build
from lastgood.fleet.scheduling.completion import complete_run
from lastgood.fleet.scheduling.leases import conclude, held_run, receipt_for, requeue
from lastgood.history.mirror import RemoteError
from lastgood.history.mirrors import Mirrors
from lastgood.logs import FailureKind, Subject, finding_as_json, finding_of, mask
from lastgood.notify.sending import DeliveryError
from lastgood.search.records import Outcome, Purpose, Source, split_patches
from lastgood.service import Service
from lastgood.store.builds import edits_to_build, part_of, source_with, varied_package
from lastgood.store.cases import SUBJECT_FIELDS
from lastgood.store.database import now
from lastgood.store.runs import LEASE_SECONDS, cancel_runs
from lastgood.store.tables import Bisection, Build, Run, RunState, Worker
from lastgood.store.waiting import can_take, waiting_runs

# After so many more tries at GitHub, the search does without that ready build.
_FETCH_RETRIES = 2


def claim_run(service: Service, claim: Claim, slot: Worker, token: str | None) -> Job | Receipt:
    """Returns a receipt when there is no job: the run is no longer available, or its build is cached already."""
    with service.database.write() as session:
        # A claim whose answer was lost comes again with the same lease.
        run = held_run(session, claim.run, claim.lease, token) or _take(session, service.config, claim, slot, token)
        if run is None:
            return Receipt()
        if run.state is not RunState.RUNNING:
            return receipt_for(run)
        common: dict[str, Any] = {"run": run.id, "bisection": run.bisection_id, "lease": run.lease}
        bisection = session.get_one(Bisection, run.bisection_id)
        if run.queue != BUILD_QUEUE:
            return _test_job(session, run, common | {"edits": [*(bisection.edits or ()), *(run.edits or ())]})
        common["edits"] = edits_to_build(bisection, run)
        build, config = session.get_one(Build, run.awaits or run.build), service.config
        base, base_row = stored_build(session, build.base), session.get(Build, build.base or "")
    # The framework's build does not depend on the packages that have their own, so it is not shown them.
    pair = {**(run.pins or {}), **run.pair}
    pair = pair if build.package else part_of(config, pair, None)
    clean = run.request.clean_build and build.package == varied_package(config, run.pair)
    job = BuildJob(**common, pair=pair, clean=clean, source=build.source, package=build.package)
    if job.source is Source.FETCHED:
        return _with_ready_build(service, job, run, token)
    if not (base and base_row):
        return job
    try:
        changed = changed_paths(service.mirrors, base_row.pair, run.pair, run.edits or ())
    except (GitCommandError, RemoteError, OSError) as error:
        trouble = Troubled(cause=mask(f"Cannot compare the pair with the build that it is laid over: {error}"))
        return complete_run(service, JobOutcome(run=run.id, lease=claim.lease, ending=trouble), token)
    return job.model_copy(update={"base": Base(build=base, changed=changed, mixed=bool(run.binary))})


def _with_ready_build(service: Service, job: BuildJob, run: Run, token: str | None) -> BuildJob | Receipt:
    """It may ask GitHub, so call it outside a transaction."""
    source = source_with(service.config, run.recipe)
    assert source
    ending: Troubled | BuildFailed
    try:
        service.mirrors.refresh_for(job.pair)
        return job.model_copy(update={"ready": ready_build(service.config, service.mirrors, source, job.pair)})
    except (NoArtifactError, DeliveryError, RemoteError) as error:
        cause = mask(str(error))
        if isinstance(error, DeliveryError) and error.wait_seconds:
            return _postpone(service, job, token, cause, error.wait_seconds)
        ending = Troubled(cause=cause)
        if isinstance(error, NoArtifactError) or run.troubles >= _FETCH_RETRIES:
            ending = BuildFailed(findings=[finding_as_json(finding_of(FailureKind.BUILD, cause, Subject()))])
    return complete_run(service, JobOutcome(run=job.run, lease=job.lease, ending=ending), token)


def _postpone(service: Service, job: Job, token: str | None, cause: str, seconds: float) -> Receipt:
    with service.database.write() as session:
        if not (run := held_run(session, job.run, job.lease, token)) or run.state is not RunState.RUNNING:
            return Receipt()
        requeue(session, run)
        run.cause, run.not_before = cause, now(session) + seconds
        return receipt_for(run)


def _take(session: Session, config: Config, claim: Claim, slot: Worker, token: str | None) -> Run | None:
    waiting = waiting_runs(session, run=claim.run)
    if not any(it.is_due and it.stage is claim.stage and can_take(slot, it) for it in waiting):
        return None
    run = session.get_one(Run, claim.run)
    bisection = session.get_one(Bisection, run.bisection_id)
    if not {*config.repo_names} <= {*run.pair, *(run.pins or ())} <= {repo.name for repo in config.repos}:
        # The config's repositories have changed. Advancing fits the range to them.
        cancel_runs(session, [run])
        bisection.touch(now(session))
        return run
    bisection.wait, bisection.stalled = None, False
    run.state, run.worker, run.cause = RunState.RUNNING, slot.name, None
    run.lease, run.token, run.lease_until = claim.lease, token, now(session) + LEASE_SECONDS
    run.started_at = run.started_at or now(session)
    if claim.stage is Stage.BUILD:
        run.source = run.source if source_with(config, run.recipe) else Source.BUILT
        if claim.fingerprint_fault and run.source is Source.BUILT:
            conclude(session, run, Outcome.SKIP, claim.fingerprint_fault)
        else:
            reserve(session, config, run, claim.fingerprint)
    elif not has_builds(session, run):
        build_again(session, run)
    elif bisection.measures:
        bisection.machine = slot.machine
    return run


def _test_job(session: Session, run: Run, common: dict[str, Any]) -> TestJob:
    bisection = session.get_one(Bisection, run.bisection_id)
    request, packages = run.request, (run.packages or {}).items()
    return TestJob(
        **common,
        pair={**(run.pins or {}), **run.pair},
        clean=request.clean_test,
        lasting_cache=request.lasting_cache,
        packages={name: build for name, key in packages if (build := stored_build(session, key))},
        diagnose=run.purpose is Purpose.DIAGNOSE,
        test=bisection.test,
        script=bisection.script,
        case=Subject(**{name: run.trying.get(name, getattr(bisection, name)) for name in SUBJECT_FIELDS}),
        reported=bisection.finding,
        build=stored_build(session, run.build),
        layers=run.purpose is Purpose.LAYERS,
        observe=not _is_observed_enough(session, run),
    )


def _is_observed_enough(session: Session, run: Run) -> bool:
    """Hints come from the first pass and the first failure. A verdict needs one clean test that read the pair."""
    judged = select(Run.outcome, Run.request, Run.read_nothing).where(
        Run.bisection_id == run.bisection_id, Run.outcome.in_([Outcome.PASS, Outcome.FAIL]), ~Run.retracted
    )
    alike = [it for it in session.execute(judged) if it.request.clean_test == run.request.clean_test]
    if run.request.clean_test:
        return any(it.read_nothing is False for it in alike)
    return {it.outcome for it in alike} == {Outcome.PASS, Outcome.FAIL}


def changed_paths(
    mirrors: Mirrors, base: Mapping[str, str], pair: Mapping[str, str], edits: Sequence[Edit] = ()
) -> dict[str, list[str]]:
    """The paths that differ between a pair and its base, by repository. Runs git, so call it outside a transaction."""
    changed: dict[str, list[str]] = {}
    for mirror in mirrors:
        (old, old_patches), (new, new_patches) = (split_patches(commits[mirror.name]) for commits in (base, pair))
        # For a worker on the database these are its own mirrors, which may not have the pair yet.
        if old != new and not (mirror.has(old) and mirror.has(new)):
            mirror.refresh()
            mirror.obtain(new)
        files = {edit.patch: edit.paths for edit in edits if edit.kind == "diff" and edit.repo == mirror.name}
        picked = ({*old_patches} ^ {*new_patches}) - files.keys()
        differing = ([(old, new)] if old != new else []) + [(f"{it.sha}^", it.sha) for it in picked]
        listings = (mirror.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", *ends) for ends in differing)
        changed[mirror.name] = sorted(set().union(*files.values(), *(listing.split("\0")[:-1] for listing in listings)))
    return changed
