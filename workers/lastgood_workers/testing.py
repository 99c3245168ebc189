"""A test job: run the case on its build and its device, and judge the output."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from lastgood.config.schema import Config, TestRule
from lastgood.config.scripts import script_rule
from lastgood.fleet.commands.shell import CommandError, allowed_environment
from lastgood.fleet.jobs.outcomes import BuildLost, Ending, Judged, Troubled
from lastgood.fleet.jobs.records import MOST_FILES, USED_FILE, TestJob
from lastgood.logs import FailureKind, finding_as_json, finding_from_json, mask
from lastgood.logs.machine import finds_no_device
from lastgood.logs.rewording import is_reworded
from lastgood.search.records import Outcome
from lastgood_workers.build_folder import LostBuildError, empty
from lastgood_workers.judge import Judgement, fails_without_words, judge_own_output, judge_test, margin_of
from lastgood_workers.workspace import Output, Workspace

# A diagnosis runs the test again and again, so it gets this many times its timeout.
_DIAGNOSIS_RUNS = 4


def test(job: TestJob, workspace: Workspace) -> Ending:
    config, slot = workspace.config, workspace.slot
    slot.need_health(workspace.lease.stop)
    if job.build is None:
        slot.build.clear()
    folders = {f"LASTGOOD_BUILD_{config.repo(name).variable}": slot.package_builds[name] for name in job.packages}
    builds = [(job.build, slot.build), *zip(job.packages.values(), folders.values(), strict=True)]
    for build, folder in builds:
        try:
            if build:
                workspace.lay_out(build, folder)
        except LostBuildError as error:
            assert build
            workspace.lease.warn("build_lost", f"will be built again: {error}")
            return BuildLost(file=build.file)
    rule, variables = rule_for(job, config, slot.folder)
    reported = finding_from_json(job.reported) if job.reported else None
    variables |= {f"LASTGOOD_{name.upper()}": value or "" for name, value in asdict(job.case).items()}
    variables["LASTGOOD_KIND"] = reported.kind if reported else ""
    variables |= {name: str(folder.path) for name, folder in folders.items()}
    if job.case.test_id or (reported and reported.test_id):
        # pytest then names the tests that passed, which shows whether this one is among them.
        variables["PYTEST_ADDOPTS"] = f"-rfEpxX {allowed_environment(config).get('PYTEST_ADDOPTS', '')}".strip()
    # Recording what the test uses takes time, which would distort a measurement.
    if not (reported and reported.kind is FailureKind.PERFORMANCE):
        variables["LASTGOOD_USED"] = str(slot.out / USED_FILE)
    command, timeout = rule.command, rule.timeout
    if job.layers:
        command, variables["LASTGOOD_LAYERS"] = rule.layers or command, "1"
    if job.diagnose:
        command, timeout = rule.diagnose or command, _DIAGNOSIS_RUNS * timeout
    environment = _environment(workspace, variables)

    def attempt() -> tuple[Output, Judgement | Troubled]:
        with slot.result_files.watching() as leftovers:
            output = workspace.run(command, timeout, variables)
        return judge_own_output(
            output, leftovers, lambda it: judge_test(it, rule, config.log_rules, job.case, reported)
        )

    def has_told(result: tuple[Output, Judgement | Troubled]) -> bool:
        output, judgement = result
        is_told = isinstance(judgement, Judgement) and (
            judgement.outcome in (Outcome.PASS, Outcome.FAIL)
            or is_reworded(reported.cause if reported else None, judgement.cause)
        )
        return is_told or (output.succeeded and (job.layers or job.diagnose))

    output, judgement = workspace.with_the_cache_it_needs(
        attempt, has_told, lambda result: fails_without_words(result[1], reported)
    )
    # A card that failed during the test could have caused any failure or slowdown.
    slot.need_health(workspace.lease.stop)
    workspace.keep_log(output.text)
    if isinstance(judgement, Troubled):
        return judgement
    workspace.keep_files()
    # A test that finds no device has met trouble with the machine, even if it then skips itself.
    if judgement.outcome in (Outcome.SKIP, Outcome.OTHER) and judgement.cause and finds_no_device(judgement.cause):
        return Troubled(cause=judgement.cause, by_test=True)
    return Judged(
        outcome=judgement.outcome,
        cause=judgement.cause,
        finding=finding_as_json(judgement.finding) if judgement.finding else None,
        value=judgement.value,
        margin=margin_of(output, judgement.outcome, reported),
        environment=environment,
        lasting_cache=workspace.has_lasting_cache,
        read_nothing=workspace.read_nothing,
        unreverted=workspace.checkouts.unreverted[:MOST_FILES],
    )


def _environment(workspace: Workspace, variables: Mapping[str, str]) -> str | None:
    if not (command := workspace.config.environment.command):
        return None
    try:
        return mask(workspace.ask("environment.command", command, variables))
    except CommandError as error:
        return str(error)


def rule_for(job: TestJob, config: Config, folder: Path) -> tuple[TestRule, dict[str, str]]:
    """The job's test, and the variables that it needs beside the usual ones. A script is written under `folder`."""
    if job.script is None:
        return config.tests[job.test], {}
    # The service checks this too, but a worker does not rely on the service for it.
    if not config.scripts.allow:
        raise PermissionError("This worker runs no scripts. Set scripts.allow in its config.")
    # Python imports from a script's folder first, so nothing else lies there.
    path = folder / "script" / "repro.py"
    empty(path.parent)
    path.write_text(job.script.replace("\r\n", "\n"), encoding="utf-8")
    path.chmod(0o700)
    return script_rule(config, job.script), {"LASTGOOD_SCRIPT": str(path)}
