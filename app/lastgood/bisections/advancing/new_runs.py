"""From the search's probes to queued runs."""

from __future__ import annotations

from dataclasses import replace

from sqlalchemy.orm import Session

from lastgood.bisections.snapshots.moved_tests import moved_tests
from lastgood.bisections.snapshots.packages import pins_of
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.config.schema import Config
from lastgood.fleet.jobs.edits import Edit, holds_code
from lastgood.fleet.scheduling.builds import queue_run
from lastgood.search.records import Build, Probe, Purpose, Source
from lastgood.service import Service
from lastgood.store.builds import edits_to_build, known_recipe, part_of, varied_package
from lastgood.store.database import now
from lastgood.store.tables import Run, RunState
from lastgood.views.bisection import How


def new_run(
    service: Service,
    snapshot: Snapshot,
    probe: Probe,
    purpose: Purpose,
    trying: dict[str, str],
    edits: tuple[Edit, ...] = (),
) -> Run:
    """It asks git what the pair pins, so no transaction may be open."""
    config, candidates = service.config, snapshot.candidates
    pair = candidates.commits(probe.pair)
    may_fetch = probe.source is Source.FETCHED and not edits
    recipe = snapshot.fetch_recipe(part_of(config, pair, None), probe.request) if may_fetch else ""
    probe = probe if recipe else replace(probe, source=Source.BUILT)
    purpose = probe.request.purpose if probe.request.purpose.is_comparison else purpose
    run = Run(bisection_id=snapshot.row.id, purpose=purpose, pair=pair, source=probe.source, trying=trying)
    run.pins, run.how = pins_of(service.mirrors, pair) or None, how_of(config, snapshot, probe)
    run.request, run.recipe = replace(probe.request, purpose=purpose), recipe
    run.edits = [*moved_tests(service, snapshot.row, candidates, pair), *edits] or None
    run.has_patch_file = holds_code(edits_to_build(snapshot.row, run))
    if varied_package(config, pair):
        run.build = _framework_build(config, snapshot, run)
    if probe.binary:
        run.binary = candidates.commits(probe.binary.pair)
        base = Build(run.binary, probe.binary.source, probe.request.base)
        run.provenance = Build(pair, probe.source, recipe=snapshot.settings.recipe, base=base, mixed=True)
    return run


def add_run(session: Session, config: Config, snapshot: Snapshot, run: Run) -> None:
    run.state, run.queue, run.created_at = RunState.QUEUED, "", now(session)
    session.add(run)
    session.flush()
    edits = edits_to_build(snapshot.row, run)
    queue_run(session, config, run, run.recipe or known_recipe(config, edits, snapshot.row.recipe))


def how_of(config: Config, snapshot: Snapshot, probe: Probe) -> How:
    request = probe.request
    if probe.binary:
        return "mix"
    if varied_package(config, snapshot.candidates.commits(probe.pair)):
        return "package"
    if probe.source is Source.FETCHED:
        return "ready"
    if not config.build or request.build:
        return "cached" if config.build else "none"
    return "overlay" if request.base else "clean build" if request.clean_build else "build"


def _framework_build(config: Config, snapshot: Snapshot, run: Run) -> str | None:
    """All runs that vary a package over one pair have the same build of it."""
    host = part_of(config, run.pair, None)
    alike = (it for it in snapshot.runs[::-1] if it.source is run.source and it.pair != host and it.packages)
    if earlier := next((it.build for it in alike if part_of(config, it.pair, None) == host), None):
        return earlier
    build = snapshot.review.evidence.prices.build_of(Probe(snapshot.candidates.pair(host), run.source))
    return build.key if build else None
