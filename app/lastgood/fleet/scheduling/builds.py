"""Which builds a run uses: those from the cache, and those that it makes. No build is made twice at once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.fleet.jobs.judging import judge_failed_build
from lastgood.fleet.jobs.outcomes import BuildFailed, Built, JobOutcome
from lastgood.fleet.jobs.records import ARCHIVE, StoredBuild, file_key
from lastgood.fleet.jobs.slots import BUILD_QUEUE
from lastgood.fleet.scheduling.leases import conclude, put_back
from lastgood.fleet.scheduling.stalls import missing_worker
from lastgood.logs import finding_as_json
from lastgood.search import records
from lastgood.search.records import Outcome, RunRequest, Source
from lastgood.store.builds import build_key, edits_to_build, package_recipe, part_of, recipe_of, varied_package
from lastgood.store.database import now
from lastgood.store.runs import abandon_build, cancel_runs, device_queue, release, release_waiting
from lastgood.store.tables import Bisection, Build, BuildState, Run, RunState

_LOST = "Its build is missing or corrupt. If that recurs, check that all workers on the database share one store.url."


def stored_build(session: Session, key: str | None) -> StoredBuild | None:
    build = session.get(Build, key) if key else None
    if not (build and build.state is BuildState.READY and build.file and build.sha256):
        return None
    return StoredBuild(key=build.key, file=build.file, sha256=build.sha256)


def keys_of(run: Run) -> dict[str | None, str]:
    """The builds that its test needs: the framework's under None, and the packages' under their names."""
    main: dict[str | None, str] = {None: run.build} if run.build else {}
    return main | dict((run.packages or {}).items())


def has_builds(session: Session, run: Run) -> bool:
    return all(stored_build(session, key) for key in keys_of(run).values())


def inputs_of(session: Session, run: Run) -> list[StoredBuild]:
    """The builds that the run's job may read."""
    keys = (
        [session.get_one(Build, run.awaits or run.build).base] if run.queue == BUILD_QUEUE else [*keys_of(run).values()]
    )
    return [build for key in keys if (build := stored_build(session, key))]


def queue_run(session: Session, config: Config, run: Run, recipe: str | None) -> None:
    """A run whose builds are at hand goes straight to its device, and never waits behind a build.

    `recipe` is the framework's, if it is known without a builder's fingerprint.
    """
    bisection = session.get_one(Bisection, run.bisection_id)
    run.state, run.queue = RunState.QUEUED, BUILD_QUEUE
    knows_all = not (config.build and config.build.fingerprint)
    keys = _keys(session, config, run, recipe, "" if knows_all else None)
    is_at_hand = all(stored_build(session, key) for key in keys.values())
    if is_at_hand and not bisection.fails_to_build:
        _assign(run, keys)
        _use_all(session, config, run)
        run.queue = device_queue(bisection, run)


def reserve(session: Session, config: Config, run: Run, fingerprint: str) -> None:
    """Afterwards the run is to make a build, or has moved on: to its test, to waiting, or to its end."""
    abandon_build(session, run)
    session.flush()
    bisection = session.get_one(Bisection, run.bisection_id)
    request, subject = run.request, varied_package(config, run.pair)
    base = session.get(Build, request.base)
    if base and base.state is BuildState.MAKING:
        run.awaits = base.key
        release(run, RunState.WAITING)
        return
    if (request.build and not session.get(Build, request.build)) or (
        request.base and not stored_build(session, request.base)
    ):
        # It is evicted, lost or dropped, and the search may now prefer something else.
        cancel_runs(session, [run])
        bisection.touch(now(session))
        return
    edits = edits_to_build(bisection, run)
    recipe = run.recipe if run.source is Source.FETCHED else recipe_of(config, edits, fingerprint)
    _assign(run, _keys(session, config, run, recipe, fingerprint))
    for package, key in keys_of(run).items():
        if (build := session.get(Build, key)) and build.state is BuildState.READY:
            continue
        run.awaits = key
        if build:
            _go_on(session, config, run, build)
            return
        source, recipe = (
            (Source.BUILT, package_recipe(config, package, edits, fingerprint)) if package else (run.source, recipe)
        )
        build = Build(key=key, pair=_pair_of(config, run, package), source=source, recipe=recipe, package=package)
        build.state, build.run_id, build.used_at = BuildState.MAKING, run.id, now(session)
        build.base = (request.base or None) if package == subject else None
        under = base.provenance if base and build.base else None
        build.provenance = records.Build(build.pair, source, key, recipe, base=under)
        session.add(build)
        if not package and source is Source.BUILT:
            bisection.recipe = recipe
        return
    _go_on(session, config, run, None)


def record_build(session: Session, config: Config, run: Run, outcome: JobOutcome, ending: Built | BuildFailed) -> None:
    build = session.get_one(Build, run.awaits or run.build)
    build.log, build.seconds = run.build_log, outcome.spent.seconds
    if isinstance(ending, Built):
        build.state, build.file = BuildState.READY, file_key(run.id, outcome.lease, ARCHIVE)
        build.sha256, build.size = ending.archive.sha256, ending.archive.size
    else:
        build.state, build.findings = BuildState.FAILED, ending.findings
    is_mix = bool(build.base and run.binary)
    if not (is_mix or (isinstance(ending, Built) and ending.overlaid)):
        build.base = None
        run.fetches += build.source is Source.FETCHED
        run.builds += build.source is Source.BUILT and not build.package
    request = run.request if build.package == varied_package(config, run.pair) else RunRequest()
    base = session.get(Build, build.base) if build.base else None
    build.provenance = replace(
        build.provenance,
        builder=run.worker or "",
        clean=request.clean_build,
        beside=request.beside,
        base=base.provenance if base else build.provenance.base if build.base else None,
        mixed=is_mix,
        lasting_cache=isinstance(ending, Built) and ending.lasting_cache,
    )
    if isinstance(ending, Built) and build.source is Source.FETCHED:
        made = replace(build.provenance, toolchain=ending.toolchain)
        binary = {name: ending.binary.get(name, sha) for name, sha in build.pair.items()}
        build.provenance = replace(made, base=replace(made, pair=binary) if binary != build.pair else None)
    if run.how == "overlay" and not build.base and not build.package:
        run.how = "build"
    if request.clean_build:
        session.get_one(Bisection, run.bisection_id).touch(now(session))
    release_waiting(session, build.key)
    _go_on(session, config, run, build)


def build_again(session: Session, run: Run, lost_file: str | None = None) -> list[str]:
    """Send back a run whose build is gone. Returns the files to remove."""
    spoilt = [build for build in inputs_of(session, run) if build.file == lost_file]
    for build in spoilt:
        session.delete(session.get_one(Build, build.key))
    run.queue = BUILD_QUEUE
    put_back(session, run, _LOST, at_once=True)
    return [build.file for build in spoilt]


def _keys(
    session: Session, config: Config, run: Run, recipe: str | None, fingerprint: str | None
) -> dict[str | None, str | None]:
    """As `keys_of`, for a run that has none yet. A key that depends on a fingerprint still unknown is None."""
    request, subject = run.request, varied_package(config, run.pair)
    commits = {**(run.pins or {}), **run.pair}
    edits = edits_to_build(session.get_one(Bisection, run.bisection_id), run)
    recipes: dict[str | None, str | None] = {} if recipe == "" else {None: recipe}
    for repo in config.packages:
        if repo.build and repo.name in commits:
            is_known = fingerprint is not None
            recipes[repo.name] = package_recipe(config, repo.name, edits, fingerprint or "") if is_known else None
    # What a control makes is its own, and no other run's that happens to have the same pair.
    apart = [run.id] if request.clean_build or request.whole else [request.base] if request.base else []

    def key(package: str | None, recipe: str | None) -> str | None:
        if package == subject and request.build:
            return request.build
        if (held := keys_of(run).get(package)) and stored_build(session, held):
            return held
        source = Source.BUILT if package else run.source
        return recipe and build_key(
            _pair_of(config, run, package), source, recipe, *(apart if package == subject else ())
        )

    return {package: key(package, recipe) for package, recipe in recipes.items()}


def _pair_of(config: Config, run: Run, package: str | None) -> dict[str, str]:
    pinned = {package: run.pins[package]} if run.pins and package and package in run.pins else {}
    return pinned | part_of(config, run.pair, package)


def _assign(run: Run, keys: Mapping[str | None, str | None]) -> None:
    run.build = keys.get(None)
    run.packages = {package: key for package, key in keys.items() if package and key} or None


def _use_all(session: Session, config: Config, run: Run) -> None:
    for key in keys_of(run).values():
        _use(config, run, session.get_one(Build, key), now(session))


def _use(config: Config, run: Run, build: Build, moment: float) -> None:
    build.used_at = moment
    if not build.package:
        run.recipe = build.recipe
    if build.package == varied_package(config, run.pair):
        run.provenance, run.build_log = build.provenance, build.log


def _go_on(session: Session, config: Config, run: Run, build: Build | None) -> None:
    """`build` is the one that the run has made or met, if any."""
    bisection = session.get_one(Bisection, run.bisection_id)
    if build and build.state is BuildState.MAKING:
        release(run, RunState.WAITING)
    elif build and build.state is BuildState.FAILED and build.source is Source.FETCHED:
        # The search chooses again. Another source or a neighbour's ready build is cheaper than a build.
        release(run, RunState.QUEUED)
        cancel_runs(session, [run])
        run.cause, build.used_at = build.findings[0]["cause"], now(session)
        bisection.touch(now(session))
    elif build and build.state is BuildState.FAILED:
        _use(config, run, build, now(session))
        run.build_log = build.log
        outcome, finding = judge_failed_build(build.findings, bisection.finding)
        run.finding = finding_as_json(finding)
        conclude(session, run, outcome, finding.cause)
    elif not has_builds(session, run):
        release(run, RunState.QUEUED)
    elif bisection.fails_to_build:
        _use_all(session, config, run)
        conclude(session, run, Outcome.PASS, None)
    else:
        _use_all(session, config, run)
        release(run, RunState.QUEUED)
        run.queue = device_queue(bisection, run)
        if missing := missing_worker(session, bisection):
            bisection.wait, bisection.due_at = missing, now(session)
