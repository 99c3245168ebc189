"""What a verdict's control held equal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.config.schema import Config
from lastgood.search.clock import split_lines
from lastgood.search.records import Kind, Source, Verdict
from lastgood.store.builds import source_with
from lastgood.store.tables.work import Provenance
from lastgood.views.verdict import ControlView

_MOST_LINES = 60
_LONGEST_TOOLCHAIN = 200


def control_view(config: Config, snapshot: Snapshot, verdict: Verdict) -> ControlView | None:
    """None for a verdict that needs none."""
    runs = [run for run in snapshot.runs if run.id in verdict.proof]
    if not (runs and (verdict.commits or verdict.kind is Kind.ENVIRONMENT)):
        return None
    builds = [build for run in runs if (build := run.provenance)]
    is_clean = bool(builds) and all(build.clean for build in builds)
    steady, unsteady = split_lines([run.environment for run in runs if run.environment is not None])
    view = ControlView(
        builder=" and ".join(dict.fromkeys(build.builder for build in builds)) if is_clean else None,
        tester=" and ".join(dict.fromkeys(run.worker or "a worker" for run in runs)),
        device=snapshot.row.device,
        build=("shared" if _share_a_binary(builds) else "clean") if is_clean else _unclean(builds),
        environment=steady[:_MOST_LINES],
        unsteady=unsteady[:_MOST_LINES],
        lasting_cache=any(run.lasting_cache for run in runs) or any(build.lasting_cache for build in builds),
        runs=[run.id for run in runs],
    )
    if len({(build.recipe, build.toolchain) for build in builds}) != 1 or not builds[0].toolchain:
        return view
    source, toolchain = source_with(config, builds[0].recipe), " ".join(builds[0].toolchain.split())
    workflow = f"{source.workflow} of {source.github}" if source and source.github else None
    return view.model_copy(update={"build": "ci", "workflow": workflow, "toolchain": toolchain[:_LONGEST_TOOLCHAIN]})


def _share_a_binary(builds: Sequence[Provenance]) -> bool:
    return any(build.base for build in builds)


def _unclean(builds: Sequence[Provenance]) -> Literal["none", "ready", "hermetic"]:
    return "none" if not builds else "ready" if builds[0].source is Source.FETCHED else "hermetic"
