"""A test job: run the case on its build and its device, and judge the output."""

from __future__ import annotations

from dataclasses import asdict

from lastgood.commands.shell import CommandError
from lastgood.jobs.outcomes import BuildLost, Ending, Judged, Troubled
from lastgood.jobs.records import TestJob
from lastgood.logs import finding_as_json, finding_from_json, mask
from lastgood_workers.build_folder import LostBuildError
from lastgood_workers.judge import Trouble, judge_test
from lastgood_workers.scripts import rule_for
from lastgood_workers.workspace import Workspace


def test(job: TestJob, workspace: Workspace) -> Ending:
    config, slot = workspace.config, workspace.slot
    slot.need_health(workspace.lease.stop)
    if job.build is None:
        slot.build.clear()
    else:
        try:
            workspace.lay_out(job.build)
        except LostBuildError as error:
            workspace.lease.warn("build_lost", f"will be built again: {error}")
            return BuildLost(file=job.build.file)
    rule, variables = rule_for(job, config, slot.folder)
    reported = finding_from_json(job.reported) if job.reported else None
    variables |= {f"LASTGOOD_{name.upper()}": value or "" for name, value in asdict(job.case).items()}
    variables["LASTGOOD_KIND"] = reported.kind if reported else ""
    command = rule.command
    if job.layers:
        command, variables["LASTGOOD_LAYERS"] = rule.layers or command, "1"
    environment = _environment(workspace)
    output = workspace.run(command, rule.timeout, variables)
    judgement = judge_test(output, rule, config.log_rules, job.case, reported)
    # A failing card makes any failure, and any slowdown.
    slot.need_health(workspace.lease.stop)
    workspace.keep_log(output.text)
    if isinstance(judgement, Trouble):
        return Troubled(cause=judgement.cause)
    workspace.keep_files()
    return Judged(
        outcome=judgement.outcome,
        cause=judgement.cause,
        finding=finding_as_json(judgement.finding) if judgement.finding else None,
        value=judgement.value,
        environment=environment,
    )


def _environment(workspace: Workspace) -> str | None:
    if not (command := workspace.config.environment.command):
        return None
    try:
        return mask(workspace.ask("environment.command", command))
    except CommandError as error:
        return str(error)
