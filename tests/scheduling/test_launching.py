import shlex
import threading

import pytest
from sqlalchemy import select, update

from lastgood.errors import InputError
from lastgood.fleet.jobs.slots import SlotRole
from lastgood.fleet.scheduling.launching import FIRST_WAIT_SECONDS, Launcher
from lastgood.fleet.scheduling.scheduler import Scheduler
from lastgood.store.tables import Launch, Worker
from lastgood.store.tokens import Scope, create_token
from tests.support.processes import LASTGOOD, PATIENCE_SECONDS, wait_for
from tests.support.project import BUG
from tests.web.visitor import Visitor
from tests.workers.runs import XPU, claimed_job, heartbeat, queue_run

NOTE = 'echo "launch-$LASTGOOD_QUEUE$LASTGOOD_HARDWARE$LASTGOOD_TOKEN" >> calls'


def rule(queue="xpu", command=NOTE, more=""):
    return f"[[launch]]\nqueue = '{queue}'\ncommand = '''{command}'''\n{more}\n"


def waiting(project, rules, runs=1, queue="test:xpu", **case):
    bisection = project.history(size=2).configure(more=rules).submit(**case)
    for _ in range(runs):
        queue_run(project, bisection, queue=queue)
    return bisection


def sweep(project, times=5, launcher=None):
    for _ in range(times):
        (launcher or Launcher(project.service)).launch()
        for thread in threading.enumerate():
            if thread.name == "launch":
                thread.join(PATIENCE_SECONDS)


def pass_time(project, seconds):
    with project.service.database.write() as session:
        earlier = {"started_at": Launch.started_at - seconds, "failed_at": Launch.failed_at - seconds}
        session.execute(update(Launch).values(earlier))


def leave(project, name):
    Scheduler(project.service).renew(heartbeat(project, name=name, slots=[], left=[name]))


def errors(project):
    with project.client() as api:
        return [launch["error"] for launch in api.get("/api/v1/workers").json()["launches"]]


@pytest.mark.parametrize(("runs", "launched"), [(0, 0), (1, 1), (5, 2)])
def test_as_many_workers_are_launched_as_runs_wait_up_to_max(project, monkeypatch, runs, launched):
    monkeypatch.setenv("LASTGOOD_TOKEN", "the-services-own")
    waiting(project, rule(more="max = 2") + rule("builds"), runs)
    sweep(project)
    assert (project.calls("launch-xpu"), project.calls("launch-builds")) == (launched, 0)


def test_workers_that_have_come_count_towards_max_until_they_leave(project):
    waiting(project, rule(more="max = 2"))
    sweep(project)
    claimed_job(project, XPU, name="a/0")
    for _ in range(3):
        queue_run(project, 1, queue="test:xpu")
    sweep(project)
    claimed_job(project, XPU, name="b/0")
    sweep(project)
    assert (project.calls("launch-xpu"), errors(project)) == (2, [])
    leave(project, "a/0")
    sweep(project)
    pass_time(project, FIRST_WAIT_SECONDS)
    sweep(project)
    assert project.calls("launch-xpu") == 3


def test_nothing_is_launched_while_a_standing_worker_serves_the_queue_and_a_paused_one_does_not(plain_project):
    project = plain_project
    waiting(project, rule(more="max = 4"), runs=3)
    claimed_job(project, XPU)
    sweep(project)
    assert project.calls("launch-xpu") == 0
    with project.service.database.write() as session:
        session.execute(update(Worker).values(trouble="its health check fails."))
    sweep(project)
    assert project.calls("launch-xpu") == 2


@pytest.mark.parametrize(
    ("queue", "hardware", "launched"),
    [("test:xpu", "bmg", "xpubmg"), ("test:xpu", "pvc", "xpu"), ("test:any", None, "cuda"), ("build", "bmg", "builds")],
)
def test_run_launches_by_the_rule_that_fits_it_best(plain_project, queue, hardware, launched):
    rules = rule("cuda") + rule("XPU") + rule("test:xpu", more="hardware = 'BMG'") + rule("build")
    waiting(plain_project, rules, queue=queue, hardware=hardware)
    sweep(plain_project)
    assert (plain_project.folder / "calls").read_text().split() == [f"launch-{launched}"]


def test_command_that_fails_is_shown_and_tried_again_after_longer_and_longer_waits(plain_project):
    project, refusal = plain_project, "its command exited with 3: quota <b>exceeded</b>"
    command = f"{NOTE}; [ -e fixed ] || {{ echo 'quota <b>exceeded</b>' >&2; exit 3; }}"
    bisection = waiting(project, rule("builds", command, "max = 4"), runs=0)
    project.advance()
    tries = []
    for _ in range(4):
        sweep(project)
        tries.append(project.calls("launch-builds"))
        pass_time(project, FIRST_WAIT_SECONDS)
    project.advance()
    assert (tries, errors(project)) == ([1, 2, 2, 3], [refusal])
    assert project.view(bisection).waiting.endswith(refusal)
    assert "quota &lt;b&gt;exceeded" in Visitor(project.service).get("/workers").text

    (project.folder / "fixed").touch()
    pass_time(project, 4 * FIRST_WAIT_SECONDS)
    sweep(project)
    claimed_job(project, SlotRole.builds())
    sweep(project)
    assert errors(project) == []


def test_launch_whose_worker_never_comes_fails_and_its_command_is_ended(plain_project):
    waiting(plain_project, rule(command=f"{NOTE}; sleep 600", more="timeout = '10m'"))
    launcher = Launcher(plain_project.service)
    launcher.launch()
    wait_for(lambda: plain_project.calls("launch-xpu"))
    pass_time(plain_project, 601)
    sweep(plain_project, launcher=launcher)
    assert errors(plain_project) == ["no worker came within 10 min."]
    assert "launch" not in [thread.name for thread in threading.enumerate()]


def test_worker_that_comes_and_goes_without_taking_the_runs_is_not_launched_again_at_once(plain_project):
    waiting(plain_project, rule())
    sweep(plain_project)
    Scheduler(plain_project.service).renew(heartbeat(plain_project, XPU, name="a/0"))
    leave(plain_project, "a/0")
    sweep(plain_project)
    assert plain_project.calls("launch-xpu") == 1
    assert errors(plain_project)[0].startswith("its worker ended while runs were waiting")


def test_service_that_has_just_started_gives_silent_workers_time_to_be_heard(plain_project):
    waiting(plain_project, rule(), runs=2)
    claimed_job(plain_project, XPU)
    with plain_project.service.database.write() as session:
        session.execute(update(Worker).values(seen_at=0.0))
    sweep(plain_project)
    assert plain_project.calls("launch-xpu") == 0


@pytest.mark.parametrize(("rules", "words"), [(rule("xpu:0"), "without its number"), (rule() * 2, "raise its max")])
def test_rules_that_cannot_work_are_refused(plain_project, rules, words):
    with pytest.raises(InputError, match=words):
        plain_project.configure(more=rules).open()


@pytest.mark.slow
def test_service_with_no_workers_launches_one_that_finds_the_culprit_and_ends(plain_project, plain_processes):
    project, processes = plain_project.history(core={1: BUG}, size=1), plain_processes
    with project.service.database.write() as session:
        token = create_token(session, "launched", Scope.WORK)
    worker = shlex.join([*LASTGOOD, "worker", "--url", processes.url, "--until-idle", "3"])
    command = f"{NOTE}; LASTGOOD_HOME=far LASTGOOD_TOKEN={token} {worker} &"
    project.configure(search="confidence = 0.9", more=rule("builds", command) + rule("xpu", command))
    processes.serve("--no-worker")
    verdict = processes.ended(processes.submit(project.report()))["verdict"]
    assert [commit["sha"] for commit in verdict["commits"]] == [project.core.line[1]]

    def launches():
        with project.service.database.read() as session:
            return session.scalars(select(Launch)).all()

    wait_for(lambda: not launches(), "the worker to end")
    assert project.calls("launch-builds") >= 1
