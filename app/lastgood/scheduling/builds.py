"""Which build a run uses: one from the cache, or one that it makes. No build is made twice at once."""

from __future__ import annotations

from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.jobs.outcomes import BuildFailed, Built, JobOutcome
from lastgood.jobs.records import ARCHIVE, StoredBuild, file_key
from lastgood.jobs.slots import BUILD_QUEUE
from lastgood.logs import FailureKind, finding_as_json, finding_from_json, same_failure
from lastgood.scheduling.leases import conclude, put_back
from lastgood.scheduling.stalls import missing_worker
from lastgood.search.records import Outcome, Source
from lastgood.store.builds import build_key, recipe_of
from lastgood.store.database import now
from lastgood.store.runs import abandon_build, device_queue, release, release_waiting
from lastgood.store.tables import Bisection, Build, BuildState, Run, RunState

_LOST = "Its build is missing or corrupt. If that recurs, check that all workers on the database share one store.url."


def stored_build(session: Session, key: str | None) -> StoredBuild | None:
    build = session.get(Build, key) if key else None
    if not (build and build.state is BuildState.READY and build.file and build.sha256):
        return None
    return StoredBuild(key=build.key, file=build.file, sha256=build.sha256)


def inputs_of(session: Session, run: Run) -> list[StoredBuild]:
    """The builds that the run's job may read."""
    key = session.get_one(Build, run.build).base if run.queue == BUILD_QUEUE else run.build
    return [build] if (build := stored_build(session, key)) else []


def reserve(session: Session, config: Config, run: Run, fingerprint: str) -> None:
    """Afterwards the run is to make its build, or has moved on: to its test, to waiting, or to its end."""
    abandon_build(session, run)
    session.flush()
    run.recipe = recipe_of(config, run.source, fingerprint)
    run.build = build_key(run.pair, run.source, run.recipe) if run.recipe else None
    if run.source is Source.BUILT:
        session.get_one(Bisection, run.bisection_id).recipe = run.recipe
    if run.build is None:
        _to_test(session, run)
    elif known := session.get(Build, run.build):
        _use(session, run, known)
    else:
        making = Build(key=run.build, pair=run.pair, source=run.source, recipe=run.recipe, run_id=run.id)
        making.state, making.used_at = BuildState.MAKING, now(session)
        session.add(making)


def record_build(session: Session, run: Run, outcome: JobOutcome, ending: Built | BuildFailed) -> None:
    build = session.get_one(Build, run.build)
    build.log, build.seconds = run.build_log, outcome.spent.seconds
    if isinstance(ending, Built):
        build.state, build.file = BuildState.READY, file_key(run.id, outcome.lease, ARCHIVE)
        build.sha256, build.size = ending.archive.sha256, ending.archive.size
    else:
        build.state, build.findings = BuildState.FAILED, ending.findings
    if not (isinstance(ending, Built) and ending.overlaid):
        build.base = None
        run.fetches += run.source is Source.FETCHED
        run.builds += run.source is Source.BUILT
    release_waiting(session, build.key)
    _use(session, run, build)


def build_again(session: Session, run: Run, lost_file: str | None = None) -> list[str]:
    """Send back a run whose build is gone. Returns the files to remove."""
    spoilt = [build for build in inputs_of(session, run) if build.file == lost_file]
    for build in spoilt:
        session.delete(session.get_one(Build, build.key))
    run.queue = BUILD_QUEUE
    put_back(session, run, _LOST, at_once=True)
    return [build.file for build in spoilt]


def _use(session: Session, run: Run, build: Build) -> None:
    bisection = session.get_one(Bisection, run.bisection_id)
    build.used_at, run.build_log = now(session), build.log
    if build.state is BuildState.MAKING:
        release(run, RunState.WAITING)
    elif build.state is BuildState.READY and bisection.fails_to_build:
        conclude(session, run, Outcome.PASS, None)
    elif build.state is BuildState.READY:
        _to_test(session, run)
    elif build.source is Source.FETCHED:
        release(run, RunState.QUEUED)
        run.source = Source.BUILT
    else:
        _judge_failed(session, run, build, bisection)


def _judge_failed(session: Session, run: Run, build: Build, bisection: Bisection) -> None:
    """A failed build says nothing about a test, unless that build failure is what was reported."""
    findings = [finding_from_json(it) for it in build.findings]
    reported = finding_from_json(bisection.finding) if bisection.finding else None
    same = [it for it in findings if reported and reported.kind is FailureKind.BUILD and same_failure(reported, it)]
    finding = (same or findings)[0]
    run.finding = finding_as_json(finding)
    conclude(session, run, Outcome.FAIL if same else Outcome.UNBUILDABLE, finding.cause)


def _to_test(session: Session, run: Run) -> None:
    bisection = session.get_one(Bisection, run.bisection_id)
    release(run, RunState.QUEUED)
    run.queue = device_queue(bisection, run)
    if missing := missing_worker(session, bisection):
        bisection.waiting, bisection.due_at = missing, now(session)
