"""A build job: compile the pair, lay it over a base, or fetch it."""

from __future__ import annotations

from dataclasses import replace

from lastgood.config.schema import Build
from lastgood.jobs.outcomes import BuildFailed, Built, Ending, Skipped, Troubled
from lastgood.jobs.records import Base, BuildJob
from lastgood.logs import FailureKind, Subject, finding_as_json, finding_of, read
from lastgood.search.records import Source
from lastgood_workers.build_folder import LostBuildError
from lastgood_workers.judge import SKIP_STATUS, last_line
from lastgood_workers.workspace import Output, Workspace


def build(job: BuildJob, workspace: Workspace) -> Ending:
    if job.source is Source.FETCHED:
        output, overlaid = _fetch(workspace), None
    else:
        rule = workspace.config.build
        assert rule
        overlaid = _overlay(workspace, rule, job.base) if job.base else None
        output = overlaid or _compile(workspace, rule)
    workspace.keep_log(output.text)
    reading = None if output.succeeded else read(output.text, workspace.config.output_rules)
    if reading and reading.machine_trouble and job.source is Source.BUILT:
        return Troubled(cause=reading.machine_trouble)
    workspace.keep_files()
    if reading is None:
        return Built(archive=workspace.keep_build(), overlaid=overlaid is not None)
    if output.ending.status == SKIP_STATUS and job.source is Source.BUILT:
        return Skipped(cause=last_line(output))
    findings = reading.findings or [finding_of(FailureKind.BUILD, last_line(output), Subject())]
    return BuildFailed(findings=[finding_as_json(finding) for finding in findings])


def _fetch(workspace: Workspace) -> Output:
    rule = workspace.config.prebuilt
    assert rule
    workspace.slot.build.clear()
    return workspace.run(rule.fetch, rule.timeout)


def _compile(workspace: Workspace, rule: Build) -> Output:
    workspace.slot.build.clear()
    first = workspace.run(rule.command, rule.timeout)
    if first.succeeded or first.ending.status == SKIP_STATUS or not rule.clean:
        return first
    # Cleaning would cure no network, and the next build would start from nothing.
    if read(first.text, workspace.config.output_rules).machine_trouble:
        return first
    # What an incremental build leaves behind can fail a pair that is sound.
    workspace.run(rule.clean, rule.timeout)
    workspace.slot.build.clear()
    again = workspace.run(rule.command, rule.timeout)
    note = f"[lastgood cleaned and built again, after: {last_line(first)}]\n" if again.succeeded else ""
    return replace(again, text=note + again.text)


def _overlay(workspace: Workspace, rule: Build, base: Base) -> Output | None:
    """None if the pair has to be compiled after all."""
    try:
        workspace.lay_out(base.build)
    except LostBuildError:
        return None
    variables = {}
    for repo in workspace.config.repos:
        listing = workspace.slot.folder / f"changed-{repo.name}.txt"
        listing.write_text("".join(f"{path}\n" for path in base.changed[repo.name]))
        variables[f"LASTGOOD_CHANGED_{repo.variable}"] = str(listing)
    output = workspace.run(rule.overlay or "true", rule.timeout, variables)
    return output if output.succeeded else None
