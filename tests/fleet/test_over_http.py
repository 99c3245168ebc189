"""A worker with only its config, a URL and a token, on a network that fails."""

import signal
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import pytest

from lastgood.api.server import serving
from lastgood.config.load import load_config
from lastgood.errors import InputError
from lastgood.fleet.jobs.slots import Roles, SlotRole
from lastgood.fleet.scheduling.leases import take_back_leases
from lastgood.search.records import Outcome
from lastgood.store.tables import RunState
from lastgood.store.tokens import Scope, create_token, revoke_token
from lastgood.views.logs import run_log
from lastgood.views.workers import fleet_view
from lastgood_workers.over_http import working_for
from tests.fleet.relay import Relay
from tests.support.processes import free_port, wait_for
from tests.support.project import BUG, TOKEN
from tests.workers.runs import Hold, builds, pass_time, queue_run, stored, work

MEGABYTE = 2**20
LARGE_BUILD = f'head -c {4 * MEGABYTE} /dev/zero > "$LASTGOOD_BUILD/weights"'


def work_token(project):
    with project.service.database.write() as session:
        return create_token(session, "worker", Scope.WORK)


@pytest.fixture
def project(plain_project):
    return plain_project.history(core={1: BUG}, size=2)


@pytest.fixture
def remote(project, monkeypatch):
    """`start()` starts the worker, in this process but in a home of its own. No search runs."""
    monkeypatch.setattr("lastgood_workers.workspace._STORE_WAITS", (0, 0, 0))
    monkeypatch.setattr("lastgood_workers.worker.HEARTBEAT_SECONDS", 0.1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    settings = replace(project.settings, home=project.folder / "far", database_url="", token=work_token(project))
    with ExitStack() as stack:
        url = stack.enter_context(serving(project.service, "127.0.0.1", 0))
        relay = stack.enter_context(Relay(int(url.rpartition(":")[2])))

        def start(config=project.service.config, shared_store=False, **changed):
            roles = Roles(slots=[SlotRole.everything()])
            return stack.enter_context(
                working_for(relay.url, config, replace(settings, **changed), roles, shared_store)
            )

        yield SimpleNamespace(start=start, relay=relay)


def judged(project, run):
    wait_for(lambda: stored(project, run).outcome, "the run to be judged")
    return stored(project, run)


def stored_files(project):
    return [path.name for path in (project.home / "store/builds").iterdir()]


@pytest.mark.parametrize("upwards", [True, False], ids=["upload", "download"])
def test_build_that_is_cut_off_on_its_way_is_sent_again_and_not_made_again(project, remote, upwards, monkeypatch):
    # As if another slot had built it.
    monkeypatch.setattr("lastgood_workers.build_folder.BuildFolder.holds", lambda *_: False)
    cuts = []

    def cut_once(going_up, passed, data):
        if going_up == upwards and passed > 2 * MEGABYTE and not cuts:
            cuts.append(passed)
            return None
        return data

    remote.relay.tamper = cut_once
    project.before("build.sh", LARGE_BUILD)
    project.before("test.sh", 'echo 0.3 > "$LASTGOOD_OUT/loss"')
    run = queue_run(project, project.submit())
    remote.start()
    done = judged(project, run)
    assert (len(cuts), done.outcome, done.troubles, project.calls("build")) == (1, Outcome.FAIL, 0, 1)
    assert stored_files(project) == [build.file.removeprefix("builds/") for build in builds(project)]
    assert "fail_accuracy" in run_log(project.service, done)
    assert project.service.files.read(done.files["loss"]) == b"0.3\n"
    assert not (project.folder / "far/store").exists()


@pytest.mark.slow
def test_build_that_is_changed_on_its_way_is_noticed_and_sent_again(project, remote):
    flips = []

    def flip_once(upwards, passed, data):
        if upwards and not flips and bytes(2000) in data:
            flips.append(passed)
            return data.replace(bytes(2000), b"!" + bytes(1999), 1)
        return data

    remote.relay.tamper = flip_once
    project.before("build.sh", LARGE_BUILD)
    run = queue_run(project, project.submit())
    remote.start()
    assert (judged(project, run).outcome, len(flips), project.calls("build")) == (Outcome.FAIL, 1, 1)


def test_worker_with_the_shared_store_sends_no_file_through_the_service(project, remote):
    remote.relay.tamper = lambda _upwards, _passed, data: None if b"/work/runs/" in data else data
    project.configure(more='[store]\nurl = "home/store"')
    run = queue_run(project, project.submit())
    remote.start(project.service.config, shared_store=True)
    assert "fail_accuracy" in run_log(project.service, judged(project, run))


def test_answers_that_are_lost_count_nothing_twice(project, remote, monkeypatch):
    monkeypatch.setattr("lastgood_workers.slot._RETRY_SECONDS", 0)
    to_lose = [b'"kind":"build"', b'"accepted":true', b'"kind":"test"', b'"outcome":"fail"']

    def lose_each_once(upwards, _, data):
        if not upwards and to_lose and to_lose[0] in data:
            del to_lose[0]
            return None
        return data

    remote.relay.tamper = lose_each_once
    run = queue_run(project, project.submit())
    remote.start()
    done = judged(project, run)
    wait_for(lambda: not to_lose, "every answer to be lost")
    assert (done.builds, done.troubles, project.calls("build"), project.calls("test")) == (1, 0, 1, 1)


@pytest.mark.slow
def test_worker_that_comes_back_after_its_lease_has_gone_changes_nothing_and_works_on(project, remote):
    hold, bisection = Hold(project), project.submit()
    run = queue_run(project, bisection)
    hold.next("build")
    worker = remote.start()
    hold.reached()
    remote.relay.tamper = lambda *_: None
    wait_for(lambda: worker._worker.fault, "the worker to be cut off")
    hold.release()
    wait_for(lambda: project.calls("build"), "its build to end")
    pass_time(project)
    take_back_leases(project.service)
    work(project)
    counted = stored(project, run)
    remote.relay.restore()
    later = judged(project, queue_run(project, bisection, 2))
    after = stored(project, run)
    assert counted.worker != later.worker
    assert (after.builds, after.build_seconds, after.build_log) == (1, counted.build_seconds, counted.build_log)
    assert len(stored_files(project)) == len(builds(project)) == 2


def test_worker_whose_config_differs_says_so_and_takes_only_what_that_leaves_alone(project, remote, caplog):
    other = project.folder / "other.toml"
    text = (project.folder / "lastgood.toml").read_text()
    other.write_text(text.replace("sh test.sh", "echo pass").replace("minutes = 45", "minutes = 1"))
    bisection = project.submit()
    run = queue_run(project, bisection)
    remote.start(load_config(other))
    why = "its config is not the service's in [tests.train]"
    wait_for(lambda: why in (project.view(bisection).waiting or ""), "the bisection to say why it waits")
    assert why in caplog.text
    assert (stored(project, run).state, stored(project, run).builds) == (RunState.QUEUED, 1)
    with project.service.database.read() as session:
        assert [queue.workers for queue in fleet_view(session).queues] == [0]


@pytest.mark.parametrize(
    ("token", "words"), [(None, "Set LASTGOOD_TOKEN"), ("guess", "unknown or revoked"), (TOKEN, "--scope work")]
)
def test_worker_without_a_work_token_is_refused_at_once(remote, token, words):
    with pytest.raises(InputError, match=words):
        remote.start(token=token)


def test_worker_whose_token_is_revoked_ends(project, remote):
    worker = remote.start()
    with project.service.database.write() as session:
        revoke_token(session, "worker")
    with pytest.raises(InputError, match="unknown or revoked"):
        worker.wait()


def test_worker_ends_with_a_message_when_its_service_is_upgraded(project, remote, monkeypatch, caplog):
    worker = remote.start()
    monkeypatch.setattr("lastgood.api.work.JOB_FORMAT", "next")
    with pytest.raises(InputError, match="Its release of lastgood is not the service's"):
        worker.wait()
    assert "Traceback" not in caplog.text


def far_away(project):
    return {"LASTGOOD_HOME": project.folder / "far", "LASTGOOD_DATABASE_URL": None}


@pytest.mark.slow
def test_worker_outlasts_a_restart_of_the_service_loads_no_sqlalchemy_and_ends_when_idle(project, plain_processes):
    processes, hold = plain_processes, Hold(project.configure(search="confidence = 0.9"))
    variables = far_away(project) | {"LASTGOOD_TOKEN": work_token(project), "PYTHONPROFILEIMPORTTIME": "1"}
    service = processes.serve("--no-worker")
    hold.next("build")
    number = processes.submit(project.report())
    worker = processes.worker("--url", processes.url, "--until-idle", "600", **variables)
    hold.reached()
    processes.kill(service)
    hold.release()
    wait_for(lambda: "store_away" in worker.log.read_text(), "the build to be ready")
    processes.serve("--no-worker")
    view = processes.ended(number)
    assert [commit["sha"] for commit in view["verdict"]["commits"]] == [project.core.line[1]]
    assert (view["spent"]["builds"], view["spent"]["runs"]) == (project.calls("build"), project.calls("test"))
    assert processes.kill(worker, signal.SIGTERM) == 0
    imported = {line.rpartition("|")[2].strip() for line in worker.log.read_text().splitlines()}
    assert "celery" in imported
    assert not imported & {"sqlalchemy", "psycopg", "sqlite3"}
    assert processes.run("worker", "--until-idle", "0.1", LASTGOOD_URL=processes.url, **variables).returncode == 0
    assert processes.http.get("/api/v1/workers").json()["workers"] == []


@pytest.mark.slow
def test_worker_that_never_reached_its_service_does_not_exit_with_0(project, plain_processes):
    url = f"http://127.0.0.1:{free_port()}"
    done = plain_processes.run("worker", "--url", url, "--until-idle", "0.1", **far_away(project))
    assert (done.returncode, f"Cannot reach {url}" in done.stderr) == (1, True)


@pytest.mark.slow
def test_worker_with_no_config_is_told_to_copy_the_service_s(plain_processes):
    done = plain_processes.run("worker", "--url", plain_processes.url, "--config", "elsewhere/lastgood.toml")
    assert (done.returncode, "a copy of the service's" in done.stderr, "init" in done.stderr) == (2, True, False)
