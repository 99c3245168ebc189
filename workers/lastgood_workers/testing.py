"""The second stage of a run: test its build on the device, and judge the output."""

from __future__ import annotations

from collections.abc import Callable

from sqlalchemy.orm import Session

from lastgood.commands.shell import CommandError
from lastgood.logs import finding_as_json, mask
from lastgood.snapshots.candidates import finding_in, rule_of
from lastgood.store.cases import Case
from lastgood.store.tables import Build, BuildState, Purpose, Run
from lastgood.store.tables.work import BUILD_QUEUE
from lastgood_workers.cache import LostBuildError, empty, unpack
from lastgood_workers.judge import Trouble, judge_test
from lastgood_workers.leases import charge, conclude, put_back
from lastgood_workers.workspace import Workspace

_LONGEST_ENVIRONMENT = 64_000
_LOST = "Its build is missing or corrupt. If that recurs, check that all workers share one store.url."


def test(workspace: Workspace, device_trouble: Callable[[], str | None]) -> None:
    lease, config = workspace.lease, workspace.service.config
    if trouble := device_trouble():
        lease.retry(trouble, counts=False)
        return
    if not _lay_out_build(workspace):
        return
    rule, reported = rule_of(config, lease.bisection.test), finding_in(lease.bisection)
    case = Case.of(lease.bisection, lease.bisection.test).filled(lease.run.trying)
    variables = case.variables | {"LASTGOOD_KIND": reported.kind if reported else ""}
    command = rule.command
    if lease.run.purpose is Purpose.LAYERS:
        command, variables["LASTGOOD_LAYERS"] = rule.layers or command, "1"
    environment = _environment(workspace)
    output = workspace.run(command, rule.timeout, variables)
    judgement = judge_test(output, rule, config.log_rules, case, reported)
    # A failing card makes any failure, and any slowdown. It counts against the run, which may be what kills cards.
    if trouble := device_trouble():
        lease.retry(trouble)
        return
    log, files = workspace.keep_test_log(output.text), workspace.keep_files()
    if isinstance(judgement, Trouble):
        lease.change(lambda _, run: setattr(run, "test_log", log))
        lease.retry(judgement.cause)
        return

    def record(session: Session, run: Run) -> None:
        charge(session, run, lease.seconds)
        run.test_log, run.files, run.environment = log, run.files | files, environment
        run.value, run.finding = judgement.value, finding_as_json(judgement.finding) if judgement.finding else None
        conclude(session, run, judgement.outcome, judgement.cause)

    lease.change(record)


def _lay_out_build(workspace: Workspace) -> bool:
    """False if the build is lost, and the run has gone back to make it again."""
    key, files = workspace.lease.run.build, workspace.service.files
    if key is None:
        empty(workspace.build)
        return True
    with workspace.service.database.read() as session:
        build = session.get(Build, key)
    lost = None
    if build and build.state is BuildState.READY:
        try:
            unpack(files, build, workspace.build)
        except LostBuildError:
            lost = build.file
        else:
            return True

    def build_again(session: Session, run: Run) -> None:
        if lost and (known := session.get(Build, key)) and known.file == lost:
            session.delete(known)
        run.queue = BUILD_QUEUE
        put_back(session, run, _LOST, at_once=True)

    workspace.lease.change(build_again)
    workspace.lease.warn("build_lost", f"will be built again: {_LOST}")
    if lost:
        files.remove(lost)
    return False


def _environment(workspace: Workspace) -> str | None:
    command = workspace.service.config.environment.command
    if not command:
        return None
    try:
        return mask(
            workspace.shell.adding(workspace.check_out()).ask("environment.command", command)[:_LONGEST_ENVIRONMENT]
        )
    except CommandError as error:
        return str(error)
