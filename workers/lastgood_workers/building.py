"""The first stage of a run: find its build in the cache, or make it. No build is made twice at once."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from lastgood.logs import FailureKind, Finding, Subject, finding_as_json, finding_from_json, finding_of, read
from lastgood.scheduling.range_leader import missing_worker
from lastgood.search.records import Outcome, Source
from lastgood.snapshots.candidates import finding_in
from lastgood.store.builds import build_key, evict, recipe_of
from lastgood.store.database import now
from lastgood.store.runs import abandon_build, device_queue, release, release_waiting
from lastgood.store.tables import Bisection, Build, BuildState, Run, RunState
from lastgood_workers.cache import Archive, LostBuildError, empty, unpack
from lastgood_workers.judge import SKIP_STATUS, judge_build, last_line
from lastgood_workers.leases import charge, conclude
from lastgood_workers.overlay import Base, find_base
from lastgood_workers.workspace import Output, Workspace


@dataclass(frozen=True)
class _Made:
    """The last command's output, with the text and the time of all that were needed."""

    output: Output
    overlaid: bool = False


def build(workspace: Workspace) -> None:
    lease, config = workspace.lease, workspace.service.config
    source = lease.run.source if config.prebuilt else Source.BUILT
    recipe = recipe_of(config, source, _fingerprint(workspace, source))
    base = find_base(workspace, recipe) if source is Source.BUILT and recipe else None
    if not lease.change(lambda session, run: _reserve(session, run, source, recipe, base)):
        return
    made = _fetch(workspace) if source is Source.FETCHED else _build(workspace, base)
    output = made.output
    findings: list[Finding] = []
    if not output.succeeded:
        reading = read(output.text, config.output_rules)
        if reading.machine_trouble and source is Source.BUILT:
            lease.retry(reading.machine_trouble)
            return
        findings = list(reading.findings) or [finding_of(FailureKind.BUILD, last_line(output), Subject())]
    log, files = workspace.keep_build_log(output.text), workspace.keep_files()
    archive = None if findings else workspace.keep_build()

    def store(session: Session, run: Run) -> list[str]:
        charge(session, run, lease.seconds)
        run.fetches += source is Source.FETCHED
        run.builds += source is Source.BUILT and not made.overlaid
        run.build_log, run.files = log, files
        if output.ending.status == SKIP_STATUS and source is Source.BUILT:
            conclude(session, run, Outcome.SKIP, last_line(output))
            return []
        _use(session, run, _record(session, run, made, archive, findings))
        return evict(session, config.store.cache_size)

    dropped = [archive.file] if archive else []
    try:
        dropped = lease.change(store)
        how = "fetch" if source is Source.FETCHED else "overlay" if made.overlaid else "build"
        lease.tell("built", f"{'made' if archive else 'failed'} its {how} in {lease.seconds:.0f} s")
    finally:
        for file in dropped:
            workspace.service.files.remove(file)


def _fingerprint(workspace: Workspace, source: Source) -> str:
    rule = workspace.service.config.build
    return (
        workspace.shell.ask("build.fingerprint", rule.fingerprint)
        if source is Source.BUILT and rule and rule.fingerprint
        else ""
    )


def _reserve(session: Session, run: Run, source: Source, recipe: str, base: Base | None) -> bool:
    """True if this run is to make the build. Otherwise it has moved on: to its test, to waiting, or to its end."""
    bisection = session.get_one(Bisection, run.bisection_id)
    abandon_build(session, run)
    session.flush()
    run.source, run.recipe, run.build = source, recipe, build_key(run.pair, source, recipe) if recipe else None
    if source is Source.BUILT:
        bisection.recipe = recipe
    if run.build is None:
        _to_test(session, run)
        return False
    if known := session.get(Build, run.build):
        _use(session, run, known)
        return False
    making = Build(key=run.build, pair=run.pair, source=source, recipe=recipe, state=BuildState.MAKING, run_id=run.id)
    making.base, making.used_at = base.build.key if base else None, now(session)
    session.add(making)
    return True


def _record(session: Session, run: Run, made: _Made, archive: Archive | None, findings: list[Finding]) -> Build:
    built = session.get_one(Build, run.build)
    built.state = BuildState.READY if archive else BuildState.FAILED
    built.log, built.seconds, built.findings = (
        run.build_log,
        made.output.ending.seconds,
        [finding_as_json(it) for it in findings],
    )
    if archive:
        built.file, built.sha256, built.size = archive.file, archive.sha256, archive.size
    if not made.overlaid:
        built.base = None
    release_waiting(session, built.key)
    return built


def _use(session: Session, run: Run, built: Build) -> None:
    bisection = session.get_one(Bisection, run.bisection_id)
    built.used_at, run.build_log = now(session), built.log
    if built.state is BuildState.MAKING:
        release(run, RunState.WAITING)
    elif built.state is BuildState.READY and bisection.fails_to_build:
        conclude(session, run, Outcome.PASS, None)
    elif built.state is BuildState.READY:
        _to_test(session, run)
    elif built.source is Source.FETCHED:
        release(run, RunState.QUEUED)
        run.source = Source.BUILT
    else:
        judgement = judge_build([finding_from_json(it) for it in built.findings], finding_in(bisection))
        run.finding = finding_as_json(judgement.finding) if judgement.finding else None
        conclude(session, run, judgement.outcome, judgement.cause)


def _to_test(session: Session, run: Run) -> None:
    bisection = session.get_one(Bisection, run.bisection_id)
    release(run, RunState.QUEUED)
    run.queue = device_queue(bisection, run)
    if missing := missing_worker(session, bisection):
        bisection.waiting, bisection.due_at = missing, now(session)


def _fetch(workspace: Workspace) -> _Made:
    rule = workspace.service.config.prebuilt
    assert rule
    empty(workspace.build)
    return _Made(workspace.run(rule.fetch, rule.timeout))


def _build(workspace: Workspace, base: Base | None) -> _Made:
    rule = workspace.service.config.build
    assert rule
    if base and (overlaid := _overlay(workspace, base, rule.overlay or "true", rule.timeout)):
        return _Made(overlaid, overlaid=True)
    empty(workspace.build)
    first = workspace.run(rule.command, rule.timeout)
    if first.succeeded or first.ending.status == SKIP_STATUS or not rule.clean:
        return _Made(first)
    # Cleaning would cure no network, and the next build would start from nothing.
    if read(first.text, workspace.service.config.output_rules).machine_trouble:
        return _Made(first)
    # What an incremental build leaves behind can fail a pair that is sound.
    cleaned = workspace.run(rule.clean, rule.timeout)
    empty(workspace.build)
    again = workspace.run(rule.command, rule.timeout)
    seconds = sum(output.ending.seconds for output in (first, cleaned, again))
    note = f"[lastgood cleaned and built again, after: {last_line(first)}]\n" if again.succeeded else ""
    return _Made(Output(replace(again.ending, seconds=seconds), note + again.text))


def _overlay(workspace: Workspace, base: Base, command: str, timeout: float) -> Output | None:
    try:
        unpack(workspace.service.files, base.build, workspace.build)
    except LostBuildError:
        return None
    variables = {}
    for repo in workspace.service.config.repos:
        listing = workspace.folder / f"changed-{repo.name}.txt"
        listing.write_text("".join(f"{path}\n" for path in base.changed[repo.name]))
        variables[f"LASTGOOD_CHANGED_{repo.variable}"] = str(listing)
    output = workspace.run(command, timeout, variables)
    return output if output.succeeded else None
