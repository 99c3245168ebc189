"""A build job: compile the pair, lay it over a base, or fetch it."""

from __future__ import annotations

from dataclasses import replace

from lastgood.config.schema import Build
from lastgood.fleet.jobs.outcomes import BuildFailed, BuildLost, Built, Ending, Skipped, Troubled
from lastgood.fleet.jobs.records import Base, BuildJob
from lastgood.logs import FailureKind, Subject, finding_as_json, finding_of, read
from lastgood.search.records import Source
from lastgood_workers.build_folder import LostBuildError
from lastgood_workers.fetching import Origin, fetch
from lastgood_workers.judge import last_line
from lastgood_workers.workspace import SKIP_STATUS, Output, Workspace


def build(job: BuildJob, workspace: Workspace) -> Ending:
    origin, overlaid = Origin(), False
    try:
        if job.ready:
            output, origin = fetch(job, job.ready, workspace)
        else:
            output, overlaid = workspace.with_the_cache_it_needs(
                lambda: _make(job, workspace), lambda made: made[0].succeeded
            )
    except LostBuildError:
        assert job.base
        return BuildLost(file=job.base.build.file)
    workspace.keep_log(output.text)
    reading = None if output.succeeded else read(output.text, workspace.config.log_rules)
    if reading and reading.machine_trouble and job.source is Source.BUILT:
        return Troubled(cause=reading.machine_trouble)
    workspace.keep_files()
    if reading is None:
        return Built(
            archive=workspace.keep_build(),
            overlaid=overlaid,
            lasting_cache=workspace.has_lasting_cache,
            toolchain=origin.toolchain,
            binary=origin.binary,
        )
    if output.ending.status == SKIP_STATUS and job.source is Source.BUILT:
        return Skipped(cause=last_line(output))
    findings = reading.findings or [finding_of(FailureKind.BUILD, last_line(output), Subject())]
    return BuildFailed(findings=[finding_as_json(finding) for finding in findings])


def _make(job: BuildJob, workspace: Workspace) -> tuple[Output, bool]:
    """The last command's output, and whether that laid the pair over its base."""
    config = workspace.config
    if job.package:
        own = config.repo(job.package).build
        assert own
        return _fill(workspace, own.command, own.timeout), False
    assert config.build
    if job.base and ((output := _overlay(workspace, config.build, job.base)).succeeded or job.base.mixed):
        return output, True
    if job.clean:
        return _fill(workspace, config.build.command, config.build.timeout), False
    return _compile(workspace, config.build), False


def _fill(workspace: Workspace, command: str, timeout: float) -> Output:
    workspace.slot.build.clear()
    workspace.checkouts.compiles = True
    return workspace.run(command, timeout)


def _compile(workspace: Workspace, rule: Build) -> Output:
    first = _fill(workspace, rule.command, rule.timeout)
    if first.succeeded or first.ending.status == SKIP_STATUS or not rule.clean:
        return first
    # Cleaning cannot fix a fault of the machine, such as its network, and would make the next build a full one.
    if read(first.text, workspace.config.log_rules).machine_trouble:
        return first
    # What an incremental build leaves behind can fail a pair that is sound.
    workspace.run(rule.clean, rule.timeout)
    again = _fill(workspace, rule.command, rule.timeout)
    note = f"[lastgood cleaned and built again, after: {last_line(first)}]\n" if again.succeeded else ""
    return replace(again, text=note + again.text)


def _overlay(workspace: Workspace, rule: Build, base: Base) -> Output:
    workspace.lay_out(base.build, workspace.slot.build)
    variables = {}
    for name, paths in base.changed.items():
        listing = workspace.slot.folder / f"changed-{name}.txt"
        listing.write_text("".join(f"{path}\n" for path in paths))
        variables[f"LASTGOOD_CHANGED_{workspace.config.repo(name).variable}"] = str(listing)
    return workspace.run(rule.overlay or "true", rule.timeout, variables)
